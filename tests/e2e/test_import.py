"""The import command, whatever the format: its input, its output, and folded stacks."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor

from harness import BUILDPROF, FIXTURES, SAMPLES, main, needs_shared
from importing import ImportCase, read_answer

TRACE = FIXTURES / "time-trace/every-kind.json"
COUNTS = FIXTURES / "profdata/two-modules.profraw"
ONE_OF_EACH = [
    COUNTS,
    FIXTURES / "xctrace/every-shape.xml",
    TRACE,
    FIXTURES / "ninja-log/two-runs.ninja_log",
    FIXTURES / "sparkles/protocol-1.sprk",
    FIXTURES / "drone-heap/interrupted.heaptrace",
]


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
            (gzip.compress(b'{"a":') + gzip.compress(b" " * 2**20) * 200, "inflates over 300"),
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


@needs_shared
class Drawing(ImportCase):
    def test_perfetto_accepts_each_format_alone_and_all_together(self):
        def check(numbered):
            self.buildprof("import", "-o", f"{numbered[0]}.buildprof", *numbered[1])
            self.perfetto("check", f"{numbered[0]}.buildprof")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(check, enumerate([ONE_OF_EACH, *([path] for path in ONE_OF_EACH)])))

    def test_functions_are_as_wide_as_their_counts(self):
        text = ":ir\n_Z1fi\n1\n1\n100\n\nmain\n1\n2\n1\n300\n1\n0\n1\n1\n_Z1fi:75\n"
        self.imported(None, self.write("p", text))
        heading, *drawn = self.sql(
            "SELECT name, ts / 1e6 AS ts, dur / 1e6 AS dur, depth, "
            "extract_arg(arg_set_id, 'debug.count') AS count FROM slice ORDER BY ts, depth"
        )
        self.assertIn("not time", heading["name"])
        self.assertEqual(
            [tuple(row.values()) for row in drawn],
            [("main", 0, 750, 1, 300), ("f(int)", 0, 187.5, 2, None), ("f(int)", 750, 250, 1, 100)],
        )

    def test_crossing_ranges_keep_their_durations(self):
        rows = self.imported(None, SAMPLES / "sparkles/proto0-overlap.sprk")[1:]
        drawn = self.sql("SELECT name, ts, dur FROM slice")
        self.assertCountEqual(
            [(row["name"], row["ts"], row["ts"] + row["dur"]) for row in drawn],
            [(row["name"], row["start_ns"], row["end_ns"]) for row in rows],
        )

    def test_the_flame_graph_has_every_sample(self):
        sample = SAMPLES / "xctrace/jmh-counters-profile.xml"
        count = len(self.imported("sample", sample))
        self.assertEqual(self.sql("SELECT count(*) AS n FROM perf_sample"), [{"n": count}])

        self.imported(None, sample, COUNTS)
        widths = self.sql(
            "SELECT s.name, 1.0 * sum(s.dur) / (SELECT end_ts FROM trace_bounds) AS share "
            "FROM slice s WHERE category = 'buildprof.flame_graph' AND name = 'b'"
        )
        stacks = [line.rsplit(" ", 1) for line in read_answer(sample.with_suffix(".folded"))]
        in_b = sum(int(n) for stack, n in stacks if "b" in stack.split(";"))
        self.assertAlmostEqual(widths[0]["share"], in_b / count, delta=0.002)

    def test_the_heap_table_and_counters_give_the_answers(self):
        folder = SAMPLES / "drone-heap"
        for name in ("producer-interrupts", "handmade-full-width"):
            self.imported(None, folder / f"{name}.heaptrace")
            columns, *answer = [line.split("\t") for line in read_answer(folder / f"{name}.table")]
            fields = ", ".join(f"extract_arg(arg_set_id, 'debug.{c}') AS {c}" for c in columns)
            drawn = self.sql(
                f"SELECT {fields} FROM slice WHERE category = 'buildprof.heap_size' ORDER BY ts"
            )
            self.assertEqual([[str(n) for n in row.values()] for row in drawn], answer[:-1])
        for name in ("producer-resize", "producer-resize-interrupts"):
            self.imported(None, folder / f"{name}.heaptrace")
            values = self.sql(
                "SELECT value FROM counter c JOIN track t ON t.id = c.track_id "
                "WHERE t.name GLOB 'Live bytes*' ORDER BY ts"
            )
            values = [int(row["value"]) for row in values]
            self.assertEqual(
                [f"peak_bytes\t{max(values)}", f"end_bytes\t{values[-1]}"],
                read_answer(folder / f"{name}.live"),
            )


if __name__ == "__main__":
    main()
