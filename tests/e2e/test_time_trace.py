"""Clang's and LLD's time traces, imported on their own."""

import gzip
import json
from collections import Counter

from harness import FIXTURES, SAMPLES, main, needs_shared
from importing import ImportCase

FIXTURE = FIXTURES / "time-trace/every-kind.json"


def trace(*events):
    return json.dumps({"traceEvents": events})


class TimeTrace(ImportCase):
    def spans(self, *inputs):
        return [
            (row["thread"], row["name"], row["detail"], row["start_ns"], row["end_ns"])
            for row in self.imported("span", *inputs)
        ]

    def test_every_kind_of_event(self):
        self.assertEqual(
            self.spans(FIXTURE),
            [
                (70, "ExecuteCompiler", "", 0, 1000_000),
                (70, "Frontend", "", 10_000, 500_000),
                (70, "Source", "/inc/größe.h", 20_000, 150_000),
                (70, "Source", "/inc/inner.h", 30_000, 40_000),
                (70, "ParseClass", "a;b", 100_000, 300_000),
                (70, "DeferInstantiation", "f<int>", 120_000, 120_000),
                (70, "Backend", "", 500_000, 900_000),
                (70, "Optimizer", "", 500_000, 900_000),
                (71, "Worker", "", 600_000, 650_000),
            ],
        )
        parse = self.rows("span")[4]
        self.assertEqual((parse["location"], parse["thread_name"]), ("a.cc:7", "main"))

    def test_files_as_people_save_them(self):
        expected = self.spans(FIXTURE)
        text = FIXTURE.read_bytes()
        forms = {
            "bom and crlf": b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b"\r\n"),
            "indented, keys sorted": json.dumps(json.loads(text), indent=2, sort_keys=True),
            "gzip in two members": gzip.compress(text[:100]) + gzip.compress(text[100:]),
        }
        for name, content in forms.items():
            with self.subTest(name):
                self.assertEqual(self.spans(self.write("form", content)), expected)

    def test_bad_files_are_named_with_the_position(self):
        event = {"ph": "X", "name": "a", "ts": 1, "dur": 1}
        cases = [
            (FIXTURE.read_bytes()[:500], "byte 500: the JSON is cut short"),
            (FIXTURE.read_bytes() * 2, "text follows the end"),
            ('{"traceEvents":[{"ph":"X",?}]}', "byte 26: bad JSON"),
            ('{"traceEvents":[7]}', "byte 16: expected an event"),
            ('{"traceEvents":[' + "[" * 100_000, "nesting too deep"),
            (trace({**event, "dur": -1}), 'byte 17: .*"dur"'),
            (trace({**event, "ts": 2**63}), '"ts" is missing, negative or too large'),
            (trace({**event, "pid": "n/a"}), '"pid" is not a whole number'),
            (trace({**event, "ph": "e"}), 'has no "b"'),
            (trace({**event, "ph": "b"}), 'has no "e"'),
            ('[{"directory": "/", "file": "a.c"}]', "compile_commands.json.*-ftime-trace"),
            ('{"name": "a package"}', 'no "traceEvents".*-ftime-trace'),
        ]
        for content, pattern in cases:
            with self.subTest(pattern):
                self.assert_refused(content, pattern)

    def test_foreign_events_are_counted(self):
        self.assertEqual(self.spans(self.write("c.json", trace({"ph": "C", "ts": 1}))), [])
        self.assertIn("left out 1 events", self.notes)

    @needs_shared
    def test_includes_that_cross_phases_keep_their_times(self):
        self.spans(FIXTURE)
        drawn = self.sql("SELECT name, ts, dur, depth FROM slice ORDER BY ts, depth")
        self.assertEqual(
            [tuple(row.values()) for row in drawn],
            [
                ("ExecuteCompiler", 0, 1000_000, 0),
                ("Frontend", 10_000, 490_000, 1),
                ("Source größe.h", 20_000, 130_000, 0),
                ("Source inner.h", 30_000, 10_000, 1),
                ("ParseClass", 100_000, 200_000, 2),
                ("DeferInstantiation", 120_000, 0, 3),
                ("Backend", 500_000, 400_000, 1),
                ("Optimizer", 500_000, 400_000, 2),
                ("Worker", 600_000, 50_000, 0),
            ],
        )

    @needs_shared
    def test_every_sample_gives_its_answer(self):
        answers = sorted((SAMPLES / "time-trace").glob("*.tsv"))
        self.assertGreaterEqual(len(answers), 11)
        for answer in answers:
            with self.subTest(answer.name):
                sample = answer.with_suffix("")
                rows = self.imported("span", sample if sample.exists() else f"{sample}.gz")
                lines = [line.split("\t") for line in answer.read_text().splitlines()]
                totals = {line[0]: line[1] for line in lines if line[0].startswith("#")}
                slices = [row for row in rows if not row.get("instant")]
                counts, sums = Counter(), Counter()
                for row in slices:
                    counts[row["name"]] += 1
                    sums[row["name"]] += (row["end_ns"] - row["start_ns"]) // 1000
                self.assertEqual(
                    sorted([name, str(counts[name]), str(sums[name])] for name in counts),
                    sorted(lines[len(totals) + 1 :]),
                )
                self.assertEqual(len(rows) - len(slices), int(totals["#instants"]))
                self.assertEqual(len({row["thread"] for row in rows}), int(totals["#threads"]))
                last_ns = max(row["end_ns"] for row in rows)
                self.assertEqual(last_ns, int(totals["#last_end_us"]) * 1000)


if __name__ == "__main__":
    main()
