"""No mistake on the command line costs a file, and --run-as lends the build none of root's rights."""

import os
import re
import shlex
import stat

from harness import BUILDPROF, SOURCE, Case, main, needs_root
from recording import NOBODY

COMMANDS = re.findall(r"(?m)^COMMAND\((\w+)\)", (SOURCE / "cli/commands.def").read_text())
NINJA_LOG = "# ninja log v5\n0\t5\t0\ta.o\t1\n"


class Files(Case):
    def shell(self, line, status=0):
        script = f'bp() {{ {shlex.quote(str(BUILDPROF))} "$@"; }}; {line}'
        return self.command("sh", "-c", script, status=status)

    def assert_refused(self, line, name, status=2):
        with self.subTest(line):
            before = (self.dir / name).read_bytes()
            result = self.shell(line, status)
            self.assertEqual((self.dir / name).read_bytes(), before)
            self.assertRegex(result.stderr, "would be lost|goes before its options")

    def recover(self, messages):
        """Follows the advice in the messages, and returns the command that was recorded."""
        kept = shlex.split(re.search("The recording is kept: (.*)", messages)[1])[2]
        self.addCleanup(os.unlink, kept)
        return self.rows("build", kept)[0]["argv"]


class Inputs(Files):
    def test_a_subcommand_after_options_is_not_a_build(self):
        self.shell("bp -q -- true")
        for name in (*COMMANDS, "help"):
            for options in ("-q", "--no-open --label a=b", "-o output.buildprof"):
                self.assert_refused(f"bp {options} {name} output.buildprof", "output.buildprof")
        for words in ("-q --", "record -q", "-q env"):
            self.shell(f"bp {words} diff /dev/null /dev/null")
            self.assertIn("diff", self.rows("build", "output.buildprof")[0]["argv"])

    def test_record_spares_what_it_is_given(self):
        self.write("build.sh", "#!/bin/sh\n", 0o755)
        self.write("log", NINJA_LOG)
        self.shell("ln -s log link")
        for line, name in [
            ("bp -o build.sh -- ./build.sh", "build.sh"),
            ("PATH=$PWD bp -o build.sh -- build.sh", "build.sh"),
            ("bp -o build.sh -- sh build.sh", "build.sh"),
            ("bp -o build.sh -- sh <build.sh", "build.sh"),
            ("bp -o log --import 'ninja-log:**/lo?' -- true", "log"),
            ("bp -o link --import log -- true", "log"),
        ]:
            self.assert_refused(line, name, 125)

    def test_record_spares_a_profile_that_the_build_makes(self):
        self.write("log", NINJA_LOG)
        result = self.shell("bp -q -o made --import 'mad?' -- sh -c 'cp log made'")
        self.assertEqual((self.dir / "made").read_text(), NINJA_LOG)
        self.assertEqual(self.recover(result.stderr)[2], "cp log made")

    def test_record_replaces_an_earlier_recording(self):
        self.shell("bp -q -o t -- true; bp -q -o t --import '*' -- ls t")
        self.assertEqual(self.rows("build", "t")[0]["argv"], ["ls", "t"])

    def test_import_spares_its_inputs(self):
        self.write("log", NINJA_LOG)
        self.shell("ln -s log link; ln log twin; bp -q -o t -- true")
        for words in (
            "-o log log",
            "-o link log",
            "-o twin log",
            "-o log - <log",
            "-o - log >>log",
        ):
            self.assert_refused(f"bp import {words}", "log")
        self.assert_refused("bp import --into t -o /dev/stdout log >>t", "t")
        self.shell("bp import --into t -o t log; echo more >>t")
        self.assertEqual(len(self.rows("span", "t")), 1)
        self.assert_refused("bp import --into t -o t log", "t")

    def test_what_reads_a_recording_spares_it(self):
        self.shell("bp -q -o t -- true; ln -s t link; ln t twin; mkdir d; ln t d/jobs.csv")
        for name in ("./t", "link", "twin", "d/../t"):
            self.assert_refused(f"bp export t --format jsonl -o {name}", "t")
            self.assert_refused(f"bp export - --format folded -o {name} <t", "t")
        self.assert_refused("bp export t --format csv -o d", "t")
        for words in ("export t --format perfetto", "why t true", "simulate t", "open t --wait 1"):
            self.assert_refused(f"bp {words} >>twin", "t")
            self.assert_refused(f"bp {words} 1<>t", "t")

    def test_a_recording_is_drawn_again_in_place_unless_that_loses_a_part(self):
        self.shell("bp -q -o t -- true; bp export t --format perfetto -o t; cat t t >both")
        self.assert_refused("bp export both --format perfetto -o both", "both")


@needs_root
class RunAs(Files):
    def setUp(self):
        super().setUp()
        os.chown(self.dir, NOBODY, NOBODY)  # inside a folder that the user cannot pass
        self.closed = self.write("closed/t", "root's", 0o600).parent
        os.mkfifo(self.closed / "fifo", 0o600)

    def run_as(self, output, script, status=0):
        flags = ["-q", "--run-as", "nobody"]
        result = self.record("sh", "-c", script, flags=flags, output=output, status=status)
        self.assertEqual(sorted(os.listdir(self.closed)), ["fifo", "t"])
        kept = self.closed / "t"
        self.assertEqual((kept.read_text(), kept.stat().st_uid), ("root's", 0))
        return result

    def test_what_the_user_cannot_write_is_refused_before_the_build(self):
        os.mknod(self.dir / "device", stat.S_IFCHR | 0o600, os.stat("/dev/null").st_rdev)
        for target in ("closed/t", "closed/new", "closed/fifo", "device"):
            link = self.dir / f"to-{os.path.basename(target)}"
            link.symlink_to(target)
            for output in (target, link.name):
                result = self.run_as(output, "echo ran", 125)
                self.assertEqual(result.stdout, "")
                self.assertIn("Permission denied", result.stderr)

    def test_a_link_that_the_build_plants_leads_no_further_than_the_user_may(self):
        targets = ["../closed/t", "../closed/new", "../closed/fifo"]
        targets += [f"/proc/self/fd/{fd}" for fd in (3, 4)]
        scripts = [f"ln -s {target} out/t" for target in targets] + ["rmdir out; ln -s closed out"]
        for script in scripts:
            self.shell("rm -rf out; install -d -o nobody out")
            self.assertEqual(self.recover(self.run_as("out/t", script).stderr)[2], script)

    def test_the_output_and_its_folders_are_the_users(self):
        self.scratch.chmod(0o755)
        self.shell("install -d -o nobody out")
        self.run_as("out/t", "rmdir out")
        self.assertEqual({(self.dir / name).stat().st_uid for name in ("out", "out/t")}, {NOBODY})

    def test_the_cache_folder_is_no_way_in(self):
        self.scratch.chmod(0o755)
        self.env["XDG_CACHE_HOME"] = str(self.dir)
        (self.dir / "buildprof").symlink_to("closed")
        self.assertEqual(self.run_as("t", "ls closed").stdout, "fifo\nt\n")

    def test_the_folders_above_need_not_be_open(self):
        self.run_as("t", "true")
        self.assertEqual((self.dir / "t").stat().st_uid, NOBODY)


if __name__ == "__main__":
    main()
