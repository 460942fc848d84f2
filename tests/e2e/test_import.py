"""The import command, whatever the format: its input, its output, and folded stacks."""

import gzip
import os

from harness import BUILDPROF, main
from importing import COUNTS, ONE_OF_EACH, TRACE, ImportCase


def without_source(rows):
    return [{**row, "source": None} for row in rows[1:]]


class Input(ImportCase):
    def test_gzip_and_standard_input_give_the_same_rows(self):
        for path in ONE_OF_EACH:
            with self.subTest(path.name):
                expected = without_source(self.imported(None, path))
                self.assertTrue(expected)
                packed = self.write("packed", gzip.compress(path.read_bytes()))
                self.assertEqual(without_source(self.imported(None, packed)), expected)
                pipeline = 'cat "$1" | "$2" import -o - - > t.buildprof'
                self.command("sh", "-c", pipeline, "sh", packed, BUILDPROF)
                self.assertEqual(without_source(self.rows()), expected)

    def test_a_prefix_names_the_format_unless_it_is_part_of_the_name(self):
        self.write("odd:name", TRACE.read_bytes())
        for word in ("odd:name", "time-trace:odd:name"):
            self.assertEqual(self.imported("span", word)[0]["source"], "odd:name")
        self.assert_refused(TRACE, "line 1", prefix="ninja-log:")
        refusal = self.buildprof("import", "-o", "x", f"json:{TRACE}", status=2)
        self.assertRegex(refusal.stderr, "no format 'json'.*time-trace")

    def test_strangers_are_named(self):
        packed = gzip.compress(TRACE.read_bytes())
        self.imported(None, TRACE)
        cases = [
            (self.write("default.profraw", ""), "is empty.*killed"),
            (self.dir / "absent", "No such file"),
            (self.dir, "is a directory"),
            (self.dir / "t.buildprof", "--into"),
            (BUILDPROF, "is a program"),
            (TRACE.read_text().encode("utf-16"), "UTF-16.*iconv"),
            (b"\x28\xb5\x2f\xfd1234", "zstd -dc"),
            (bytes(range(1, 200)), "byte 0: not a known format"),
            (packed[:-20], r"byte \d+: the gzip data is cut short"),
            (packed[:-8] + bytes(8), r"byte \d+: the gzip data is damaged"),
            (gzip.compress(b'{"a":') + gzip.compress(b" \n" * 2**19) * 200, "inflates over 300"),
        ]
        for source, pattern in cases:
            with self.subTest(pattern):
                self.assert_refused(source, pattern)

    def test_bad_usage(self):
        cases = [
            (["-o", "x"], "name a file"),
            ([TRACE], "with -o"),
            (["-o", "x", "-", "-"], "only once"),
            (["-o", "x", "--offset", "soon", TRACE], "--offset takes"),
            (["-o", "x", "--offset", "1e30", TRACE], "--offset takes"),
            (["-o", "x", "--run", "0", TRACE], "--run counts"),
            (["-o", "x", "--into", TRACE, TRACE], "every-kind.json"),
        ]
        for words, complaint in cases:
            self.assertIn(complaint, self.buildprof("import", *words, status=2).stderr)
        self.assertEqual(os.listdir(self.dir), [])


class Output(ImportCase):
    def test_a_failure_harms_nothing(self):
        self.imported(None, TRACE)
        before = (self.dir / "t.buildprof").read_bytes()
        bad = self.write("bad", TRACE.read_bytes()[:99])
        self.buildprof("import", "--into=t.buildprof", "-o", "t.buildprof", COUNTS, bad, status=2)
        self.assertEqual((self.dir / "t.buildprof").read_bytes(), before)
        self.assertEqual(sorted(os.listdir(self.dir)), ["bad", "t.buildprof"])

    def test_an_input_is_never_the_output(self):
        copy = self.write("a.json", TRACE.read_bytes())
        self.buildprof("import", "-o", "./a.json", "time-trace:a.json", status=2)
        self.assertEqual(copy.read_bytes(), TRACE.read_bytes())

    def test_profiles_survive_merging_and_export(self):
        expected = self.imported(None, *ONE_OF_EACH)
        self.assertLessEqual({"function", "sample", "span", "heap"}, {r["type"] for r in expected})
        self.imported(None, ONE_OF_EACH[0])
        for path in ONE_OF_EACH[1:]:
            self.buildprof("export", "t.buildprof", "--format", "perfetto", "-o", "again")
            self.buildprof("import", "--into", "again", "-o", "t.buildprof", path)
        self.assertEqual(self.rows(), expected)

    def test_an_offset_moves_what_has_times(self):
        for text, offset_ns in (("2.5", 25 * 10**8), ("300ms", 3 * 10**8), ("-7us", -7000)):
            first = self.imported("span", "--offset", text, TRACE)[0]
            self.assertEqual((first["start_ns"], first["end_ns"]), (offset_ns, offset_ns + 10**6))
        self.assertIn("before time 0", self.notes)
        self.imported(None, "--offset", "1s", COUNTS)
        self.assertIn("--offset had no effect", self.notes)


class Folded(ImportCase):
    def folded(self, *options, status=0):
        return self.buildprof("export", "t.buildprof", "--format=folded", *options, status=status)

    def test_a_time_trace_is_weighted_by_own_time(self):
        self.imported(None, TRACE)
        self.assertEqual(
            self.folded().stdout.splitlines(),
            [
                "ExecuteCompiler 110",
                "ExecuteCompiler;Backend;Optimizer 400",
                "ExecuteCompiler;Frontend 290",
                "ExecuteCompiler;Frontend;ParseClass a:b 200",
                "Worker 50",
            ],
        )
        self.assertEqual(
            self.folded("--stacks", "includes").stdout.splitlines(),
            ["Source /inc/größe.h 120", "Source /inc/größe.h;Source /inc/inner.h 10"],
        )

    def test_kinds_are_never_mixed(self):
        counts = self.write("p", "a.cc;_Z1fi\n1\n2\n3\n9\n\ncold\n1\n1\n0\n")
        self.imported(None, counts, TRACE)
        usual = self.folded()
        self.assertNotIn("f(int)", usual.stdout)
        self.assertIn("--stacks chooses from: time-trace, includes, profdata", usual.stderr)
        self.assertEqual(self.folded("--stacks", "profdata").stdout, "a.cc:f(int) 9\n")
        self.assertIn("choose from", self.folded("--stacks", "build", status=2).stderr)

    def test_a_heap_trace_has_no_stacks(self):
        self.imported(None, ONE_OF_EACH[-1])
        self.assertIn("no stacks", self.folded(status=2).stderr)

    def test_the_build_is_weighted_by_cpu(self):
        self.record("sh", "-c", "cat /dev/null; env true; exit 0")
        lines = [line.rsplit(" ", 1) for line in self.folded().stdout.splitlines()]
        processes = self.rows("process")
        cpu_us = sum(row["user_ns"] + row["sys_ns"] for row in processes) / 1000
        self.assertAlmostEqual(sum(int(n) for _, n in lines), cpu_us, delta=len(processes))
        self.assertTrue(any(stack.endswith(";cat") and "sh;" in stack for stack, _ in lines), lines)


if __name__ == "__main__":
    main()
