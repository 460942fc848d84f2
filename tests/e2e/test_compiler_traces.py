"""record --compiler-traces, with the real Clang and LLD that are first on PATH."""

import os
import shutil

from harness import main, needs, needs_root
from recording import NOBODY, Recording, for_backends

# Each phase must outlast the half millisecond below which Clang leaves it out.
SOURCE = "#include <stdio.h>\n#include <stdlib.h>\nint %s(void) { return puts(__FILE__) < 0; }\n"


@needs("clang", "ld.lld")
class Traced(Recording):
    def setUp(self):
        super().setUp()
        self.write("x.c", SOURCE % "main")
        self.write("y.c", SOURCE % "other")

    def trace(self, script, *flags, **options):
        return self.record(
            "sh", "-ec", script, flags=["-q", "--compiler-traces", *flags], **options
        )

    def traced(self):
        """Returns the argv of the process of each trace, having checked that it lies within."""
        rows = self.rows()
        processes = {row["id"]: row for row in rows if row["type"] == "process"}
        found = []
        for row in rows:
            if row["type"] == "span" and row["name"] in ("ExecuteCompiler", "ExecuteLinker"):
                process = processes[row["process"]]
                self.assertLessEqual(process["start_ns"], row["start_ns"])
                self.assertLessEqual(row["end_ns"], process["end_ns"])
                found.append(process["argv"])
        return found

    def files(self):
        paths = [path for path in self.dir.rglob("*") if path.is_file()]
        return {
            str(path.relative_to(self.dir)): path.read_bytes()
            for path in paths
            if path.suffix != ".buildprof"
        }

    def assert_unnoticed(self, script, traces):
        """Compares the status, messages and files with those of an untraced run."""
        before = self.files()
        plain = self.plain("sh", "-ec", script, status=None)
        expected = self.files()
        for name in expected.keys() - before.keys():
            (self.dir / name).unlink()
        traced = self.trace(script, status=plain.returncode)
        self.assertEqual(traced.stdout, plain.stdout)
        messages = [line for line in traced.stderr.splitlines() if "gap (filesystem)" not in line]
        self.assertEqual(messages, plain.stderr.splitlines())
        self.assertEqual(self.files(), expected)
        found = self.traced()
        self.assertEqual(len(found), traces, found)
        self.assertNotIn("time-trace", str([row["argv"] for row in self.rows("process")]))
        self.assertEqual([path for path in self.scratch.glob("cache/**/*") if path.is_file()], [])
        return found


@for_backends(globals())
class EveryBackend(Traced):
    def test_phases_are_collected_and_the_build_is_unchanged(self):
        self.write("x.json", "the build's own", 0o666)
        script = "clang -g -c x.c -o x.o; clang -fuse-ld=lld x.o -o app; ./app"
        compiler, linker = self.assert_unnoticed(script, 2)
        self.assertEqual(compiler, ["clang", "-g", "-c", "x.c", "-o", "x.o"])
        self.assertTrue(linker[0].endswith("ld.lld"))
        self.assert_saw("read x.c")
        paths = [row["path"] for row in self.rows("file") if row["op"] == "write"]
        self.assertNotRegex(str(paths), "json|time-trace|memfd|/dev/null")

    def test_other_files_that_are_created_like_a_trace_are_recorded_once(self):
        self.trace('/usr/bin/python3 -Sc \'for _ in 1, 2: open("a.json", "w").write("a")\'')
        self.assertEqual(self.files()["a.json"], b"a")
        if self.sees_misses:
            self.assertEqual(self.accesses()["write a.json"], 2)


class Commands(Traced):
    def test_by_path_by_another_name_and_through_a_response_file(self):
        clang = shutil.which("clang")
        (self.dir / "cc").symlink_to(clang)
        self.write("flags", "-c y.c -o z.o")
        self.assert_unnoticed(f"{clang} -c x.c; ./cc -c y.c; clang @flags", 3)

    def test_objects_that_share_a_name(self):
        self.assert_unnoticed("clang -c x.c -o a.o & clang -c y.c -o a.lo; wait", 2)
        self.assertEqual({row["source"] for row in self.rows("span")}, {"a.o", "a.lo"})

    def test_separate_cc1(self):
        script = "clang -c x.c y.c; clang -fno-integrated-cc1 -S x.c; clang -fuse-ld=lld x.c y.c"
        found = self.assert_unnoticed(script, 6)
        self.assertEqual([argv[1] for argv in found[:5]], ["-cc1"] * 5)

    def test_outputs_that_hold_the_command_line(self):
        self.assert_unnoticed(
            "clang -g -grecord-command-line -c x.c; clang -frecord-command-line -c y.c;"
            "clang -MJ z.json -c y.c -o z.o; clang -fembed-bitcode -c y.c -o e.o",
            4,
        )

    def test_commands_that_compile_nothing(self):
        self.write("a.s", ".text\n")
        self.assert_unnoticed(
            "clang -Werror -c a.s; clang -Werror -x assembler -c a.s -o b.c; clang -E x.c;"
            "clang -M x.c; clang -### -c x.c; clang --version; ld.lld --version",
            0,
        )

    def test_link_time_optimisation_and_a_precompiled_header(self):
        self.write("h.h", SOURCE % "header")
        self.assert_unnoticed(
            "clang -x c-header h.h -o h.pch; clang -flto=thin -include-pch h.pch -c x.c;"
            "clang -flto=thin -fuse-ld=lld x.o -o app",
            3,
        )

    def test_very_many_arguments(self):
        self.assert_unnoticed("clang -c x.c $(yes -- -w | head -20000)", 1)

    def test_no_output_file(self):
        script = "clang -c x.c -o /dev/null; clang -S x.c -o -; clang -fsyntax-only x.c"
        self.assert_unnoticed(script, 3)

    def test_failures_stay_failures(self):
        self.write("bad.c", SOURCE % "1")
        self.write("bad.json", "the build's own")
        self.assert_unnoticed("clang -c bad.c || clang -Werror -c x.c -lm", 1)

    def test_a_limit_on_file_size_is_not_hit(self):
        self.assert_unnoticed("ulimit -f 4; clang -c x.c", 0)

    def test_a_killed_compiler_leaves_nothing(self):
        os.mkfifo(self.dir / "slow.c")
        self.assert_unnoticed("clang -c slow.c & exec 3>slow.c; kill -9 $!; clang -c x.c", 1)

    def test_a_trace_that_the_build_asks_for_is_kept_and_imported_once(self):
        script = (
            "clang -ftime-trace -c y.c -o x.o; clang -ftime-trace -c x.c;"
            "clang -fuse-ld=lld -Wl,--time-trace x.o -o app"
        )
        for flags in ([], ["--import", "*.{json,time-trace}"]):
            self.trace(script, *flags)
            self.assertEqual(len(self.traced()), 3)
            self.assertEqual(
                {row["source"] for row in self.rows("span")}, {"x.json", "app.time-trace"}
            )
            self.assertIn(b"ExecuteCompiler", self.files()["x.json"])
            self.assertIn(b"ExecuteLinker", self.files()["app.time-trace"])
            self.assert_saw("write x.json")

    @needs("ccache")
    def test_ccache_keeps_its_hits_and_its_misses_are_traced(self):
        self.mkdir("w")
        (self.dir / "w/clang").symlink_to(shutil.which("ccache"))
        self.env |= {"PATH": f"{self.dir}/w:{self.env['PATH']}", "CCACHE_DIR": f"{self.scratch}/c"}
        self.plain("clang", "-c", "x.c")
        self.trace("clang -c x.c; clang -c y.c")
        self.assertEqual(["y.c" in argv for argv in self.traced()], [True])
        self.plain("clang", "-c", "y.c")
        self.assertIn("\ncache_miss\t2\n", "\n" + self.plain("ccache", "--print-stats").stdout)

    def test_another_program_with_the_name_is_left_alone(self):
        shutil.copy("/bin/echo", self.dir / "clang")
        result = self.record("./clang", "-c", "x.c", flags=["--compiler-traces"])
        self.assertEqual(result.stdout, "-c x.c\n")
        self.assertIn("--compiler-traces found none", result.stderr)

    def test_a_compiler_that_outlives_the_recording_works(self):
        os.mkfifo(self.dir / "slow.c")
        os.mkfifo(self.dir / "done")
        self.trace("(clang -c slow.c x.c; echo $? >done) >/dev/null 2>&1 &")
        (self.dir / "slow.c").write_text("int x;\n")
        self.assertEqual((self.dir / "done").read_text(), "0\n")
        self.assertEqual(set(self.files()), {"in", "x.c", "y.c", "slow.o", "x.o"})

    @needs_root
    def test_run_as(self):
        for path in (self.scratch, self.dir):
            path.chmod(0o777)
        self.trace("clang -c x.c", "--run-as", str(NOBODY))
        self.assertEqual(self.traced(), [["clang", "-c", "x.c"]])

    @needs_root
    def test_in_a_mount_namespace(self):
        self.assert_unnoticed("unshare -m clang -c x.c", 1)


if __name__ == "__main__":
    main()
