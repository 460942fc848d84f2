"""Each finding fires on a real build that has its fault, and stays silent on the mended build.

Those that depend on the machine's cores or memory are in tests/unit/analysis/test_findings.c.
"""

import json
import os
import unittest

from harness import Case, main, needs

SECOND = 10**9
needs_cores = unittest.skipUnless(len(os.sched_getaffinity(0)) > 1, "needs two cores")


def sleepers(names, seconds):
    return "".join(f"{name}:\n\tsleep {seconds}; touch $@\n" for name in names.split())


@needs("make", "gcc")
class Findings(Case):
    def build(self, makefile, *flags):
        """Records `make` on fresh targets, and returns the findings."""
        self.write("Makefile", makefile)
        return self.findings("make", "-sB", *flags)

    def findings(self, *argv):
        self.record(*argv)
        report = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)
        names = {job["id"]: job["name"] for job in report["jobs"]}
        costs = [finding["cost_ns"] for finding in report["findings"]]
        self.assertEqual(costs, sorted(costs, reverse=True))
        for finding in report["findings"]:
            self.assertTrue(finding["evidence"] and finding["advice"], finding)
            finding["names"] = [names[job] for job in finding["jobs"]]
        return report["findings"]

    def fires(self, kind, findings):
        matching = [finding for finding in findings if finding["kind"] == kind]
        self.assertEqual(len(matching), 1, findings)
        return matching[0]

    def silent(self, kind, findings):
        self.assertEqual([finding for finding in findings if finding["kind"] == kind], [])

    @needs_cores
    def test_low_parallelism(self):
        makefile = "all: a b c d\n" + sleepers("a b c d", 0.2)
        finding = self.fires("low-parallelism", self.build(makefile))
        self.assertGreater(finding["cost_ns"], 0.3 * SECOND)
        self.assertIn("-j", finding["advice"])
        self.assertEqual(self.build(makefile, "-j"), [])

    def test_a_chain_gains_nothing_from_more_jobs(self):
        makefile = "b: a\n\tsleep 0.2; cat a >b\na:\n\tsleep 0.2; echo >a\n"
        self.silent("low-parallelism", self.build(makefile))

    def test_the_chores_of_a_recipe_gain_nothing_from_more_jobs(self):
        self.silent("low-parallelism", self.build("all:\n" + "\tmkdir -p out\n" * 100))

    def test_what_make_reads_while_parsing_is_no_race(self):
        makefile = "OLD := $(shell cat version; sleep 0.1)\nall: other version\n"
        makefile += "other:\n\tsleep 0.2\nversion:\n\techo 1 >version\n"
        self.silent("race", self.build(makefile))

    def test_lost_jobserver(self):
        self.write("sub/Makefile", "all: a b c d\n" + sleepers("a b c d", 0.2))
        for call in ("env -u MAKEFLAGS make -B", "$(MAKE) -j1"):
            with self.subTest(call):
                findings = self.build(f"all:\n\t{call} -C sub\n", "-j4")
                finding = self.fires("lost-jobserver", findings)
                self.assertEqual(sorted(finding["names"]), list("abcd"))
                self.assertGreater(finding["cost_ns"], 0.4 * SECOND)
        self.silent("lost-jobserver", self.build("all:\n\t$(MAKE) -C sub\n", "-j4"))
        self.silent("lost-jobserver", self.build("all:\n\t$(MAKE) -C sub\n"))

    def test_bottleneck(self):
        users = "all: a b c\na b c: gen\n\tsleep 0.1; cat gen >$@\n"
        finding = self.fires("bottleneck", self.build(users + sleepers("gen", 0.7), "-j4"))
        self.assertEqual(finding["names"], ["gen"])
        self.assertGreater(finding["cost_ns"], 0.6 * SECOND)
        self.silent("bottleneck", self.build("all: a b c\n" + sleepers("a b c", 0.7), "-j4"))

    def test_late_start(self):
        rules = sleepers("a b c d e f", 0.2) + sleepers("long", 1.2)
        finding = self.fires("late-start", self.build("all: a b c d e f long\n" + rules, "-j2"))
        self.assertEqual(finding["names"], ["long"])
        self.silent("late-start", self.build("all: long a b c d e f\n" + rules, "-j2"))

    @needs_cores
    def test_serial_script(self):
        script = "#!/bin/sh\nfor i in $(seq 24); do sleep 0.05 {} done; wait\n"
        self.write("steps", script.format(";"), 0o755)
        self.assertIn("steps", self.fires("serial-script", self.findings("./steps"))["message"])
        self.write("steps", script.format("&"), 0o755)
        self.silent("serial-script", self.findings("./steps"))

    def test_repeated_command(self):
        self.write("flags", "#!/bin/sh\nsleep 0.03; cat flags.txt\n", 0o755)
        self.write("flags.txt", "-O2\n")
        makefile = (
            "FLAGS {} $(shell ./flags)\nall: a b c d e f\na b c d e f:\n\techo $(FLAGS) >$@\n"
        )
        finding = self.fires("repeated-command", self.build(makefile.format("=")))
        self.assertIn("6 times: ./flags", finding["message"])
        self.silent("repeated-command", self.build(makefile.format(":=")))

    def test_a_command_on_changing_input_is_no_repeat(self):
        self.write("check", "#!/bin/sh\nsleep 0.03; cat $1\n", 0o755)
        for step in ("echo $$i >in; ./check in", "echo $$i | ./check"):
            makefile = f"all:\n\tfor i in 1 2 3 4 5 6; do {step}; done\n"
            self.silent("repeated-command", self.build(makefile))

    def test_duplicate_compile(self):
        self.write("util.c", '#include "config.h"\nint util;\n')
        self.write("config.h", "")
        makefile = "all:\n\tgcc -MD -MF a.d -c util.c -o a.o\n\t{} -MD -MF b.d -c util.c -o b.o\n"
        finding = self.fires("duplicate-compile", self.build(makefile.format("gcc")))
        self.assertEqual(finding["names"], ["util.c", "util.c"])
        self.assertIn("a.o, b.o", finding["evidence"][0])
        for second in ("gcc -fPIC", "echo 'int more;' >config.h; gcc"):
            self.silent("duplicate-compile", self.build(makefile.format(second)))

    def test_failed_lookups(self):
        for i in range(60):
            self.write(f"empty{i}/other.h", "")
            self.write(f"include/h{i}.h", f"int v{i};\n")
        self.write("a.c", "".join(f"#include <h{i}.h>\n" for i in range(60)))
        empty = [f"-Iempty{i}" for i in range(60)]
        finding = self.fires(
            "failed-lookups", self.findings("gcc", *empty, "-Iinclude", "-c", "a.c")
        )
        self.assertIn("failed in empty", finding["evidence"][1])
        self.silent("failed-lookups", self.findings("gcc", "-Iinclude", *empty, "-c", "a.c"))

    def test_race_with_a_file_not_yet_made(self):
        makefile = (
            "all: user gen.h\nuser: {}\n\tcat gen.h >user; true\ngen.h:\n\tsleep 0.3; echo >$@\n"
        )
        for verb, jobs in (("looked for", "-j2"), ("read", "-j2"), ("looked for", "-j1")):
            if verb == "looked for":
                (self.dir / "gen.h").unlink(missing_ok=True)
            finding = self.fires("race", self.build(makefile.format(""), jobs))
            reader, writer = finding["jobs"]
            self.assertEqual(
                finding["message"],
                f"Race: user (job {reader}) {verb} gen.h before gen.h (job {writer}) wrote it",
            )
        (self.dir / "gen.h").unlink()
        self.silent("race", self.build(makefile.format("gen.h"), "-j2"))

    def test_race_with_a_file_half_written(self):
        makefile = (
            "all: gen.h user\ngen.h:\n\t(echo; sleep 1; echo) >$@\n"
            "user:\n\tuntil test -e gen.h; do sleep 0.05; done; cat gen.h >$@\n"
        )
        self.assertIn("while", self.fires("race", self.build(makefile, "-j2"))["message"])

    def test_race_of_two_writers(self):
        makefile = "all: a b\na b:\n\techo {} shared.txt; sleep 0.3; echo >/dev/null; touch $@\n"
        finding = self.fires("race", self.build(makefile.format(">"), "-j2"))
        self.assertIn("both wrote shared.txt", finding["message"])
        self.silent("race", self.build(makefile.format(">"), "-j1"))
        self.silent("race", self.build(makefile.format(">>"), "-j2"))

    def test_steps_in_order_are_no_race(self):
        self.write("config", "old")
        makefile = "all:\n\tcat config absent >backup; true\n\techo >config\n\techo >absent\n"
        self.silent("race", self.build(makefile, "-j2"))


if __name__ == "__main__":
    main()
