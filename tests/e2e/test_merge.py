"""Profiles merged with a real build, by `record --import` and by `import --into`."""

import os
from pathlib import Path

from harness import FIXTURES, main, needs, needs_shared
from importing import TRACE, ImportCase

SAMPLES = FIXTURES / "xctrace/every-shape.xml"
HEAP = FIXTURES / "drone-heap/interrupted.heaptrace"

MAKEFILE = """\
app.profraw: app
	LLVM_PROFILE_FILE=part ./app && mv part $@
app: one.o two.o
	clang -fprofile-generate -o $@ $^
%.o: %.c
	clang -fprofile-generate -ftime-trace -ftime-trace-granularity=0 -c $<
"""


class Merge(ImportCase):
    def build(self, *flags):
        self.write("Makefile", MAKEFILE)
        self.write("one.c", "#include <stdio.h>\nint two(void);\nint main(void) { two(); }\n")
        self.write("two.c", "int two(void) { return 2; }\n")
        self.record("make", "-j2", flags=flags)

    def merge(self, *inputs):
        self.imported(None, "--into", "t.buildprof", *inputs)

    def assert_phases_lie_in_their_compilers(self):
        processes = {row["id"]: row for row in self.rows("process")}
        spans = self.rows("span")
        self.assertEqual({Path(span["source"]).stem for span in spans}, {"one", "two"})
        for span in spans:
            compiler = processes[span["process"]]
            self.assertIn(Path(span["source"]).stem + ".c", compiler["argv"])
            self.assertEqual(span["thread"], compiler["pid"])
            self.assertLessEqual(compiler["start_ns"], span["start_ns"])
            self.assertLessEqual(span["end_ns"], compiler["end_ns"])

    @needs("clang", "make")
    def test_profiles_are_attached_to_their_writers(self):
        self.build("--import", "*.json", "--import", "profdata:*.profraw")
        self.assert_phases_lie_in_their_compilers()
        (app,) = [row["id"] for row in self.rows("process") if row["argv"] == ["./app"]]
        self.assertEqual(
            sorted((row["name"], row["process"]) for row in self.rows("function")),
            [("main", app), ("two", app)],
        )

    @needs("clang", "make")
    def test_time_traces_need_no_file_events(self):
        self.build("--no-file-events")
        self.merge("one.json", "two.json")
        self.assert_phases_lie_in_their_compilers()

    @needs("clang", "make")
    @needs_shared
    def test_the_build_keeps_its_group_and_its_axis(self):
        self.build()
        outline = (
            "SELECT (SELECT end_ts FROM trace_bounds) AS end_ts, "
            "(SELECT count(*) FROM process WHERE pid > 0) AS groups, count(*) AS n, sum(dur) AS ns "
            "FROM slice WHERE category = 'buildprof.process'"
        )
        before = self.sql(outline)
        self.merge("one.json", "two.json", "app.profraw", HEAP)
        self.assertEqual(self.sql(outline), before)

        self.merge("--offset", "10ms", SAMPLES)
        self.perfetto("check", "t.buildprof")
        self.assertEqual(self.sql(outline)[0]["groups"], 1)
        parents = self.sql(
            "SELECT p.category FROM slice s JOIN slice p ON p.id = s.parent_id "
            "WHERE s.name = 'ExecuteCompiler'"
        )
        self.assertEqual(parents, [{"category": "buildprof.process"}] * 2)
        drawn = self.sql("SELECT ts, dur FROM slice WHERE category = 'buildprof.span'")
        self.assertCountEqual(
            [(row["ts"], row["ts"] + row["dur"]) for row in drawn],
            [(row["start_ns"], row["end_ns"]) for row in self.rows("span")],
        )

    def test_a_file_that_the_build_did_not_write_stays_unattached(self):
        self.record("cat", TRACE)
        self.merge(TRACE)
        self.assertIn("--offset", self.notes)
        self.assertNotIn("process", self.rows("span")[0])

    def test_a_failed_import_costs_nothing(self):
        self.write("bad.json", TRACE.read_bytes()[:99])
        self.write("good.json", TRACE.read_bytes())
        os.mkfifo(self.dir / "fifo.json")
        flags = ["--strict", "-q", "--import", "*.json", "--import", "absent/*"]
        for status in (0, 3):
            result = self.record("sh", "-c", f"exit {status}", flags=flags, status=status)
            self.assertRegex(result.stderr, "bad.json: byte 99.*\n.*'absent/\\*' matches no file")
            self.assertTrue(self.rows("build")[0]["complete"])
            self.assertEqual({row["source"] for row in self.rows("span")}, {"good.json"})

    def test_patterns(self):
        for name in ("top.json", "a/x.json", "a/[b]/.c/y.json", "a/z.txt"):
            self.write(name, TRACE.read_bytes())
        (self.dir / "a/loop").symlink_to("..")
        cases = [
            (["**/*.json"], ["a/[b]/.c/y.json", "a/x.json", "top.json"]),
            (["a/**"], ["a/[b]/.c/y.json", "a/x.json", "a/z.txt"]),
            (["a/*.{txt,json}", "a/loop/a/x.json"], ["a/x.json", "a/z.txt"]),
        ]
        for patterns, sources in cases:
            self.record("true", flags=[f"--import={pattern}" for pattern in patterns])
            roots = [row for row in self.rows("span") if row["name"] == "ExecuteCompiler"]
            self.assertEqual([row["source"] for row in roots], sources)


if __name__ == "__main__":
    main()
