"""Clang's and LLD's time traces, imported on their own."""

import gzip
import json
from collections import Counter

import pytest
from support.harness import FIXTURES, SAMPLES

FIXTURE = FIXTURES / "time-trace/every-kind.json"
TEXT = FIXTURE.read_bytes()
EVENT = {"ph": "X", "name": "a", "ts": 1, "dur": 1}
ANSWERS = sorted(SAMPLES.glob("time-trace/*.tsv"))


def trace(*events):
    return json.dumps({"traceEvents": events})


def spans_of(importer, *inputs):
    return [
        (row["thread"], row["name"], row["detail"], row["start_ns"], row["end_ns"])
        for row in importer.imported("span", *inputs)
    ]


def test_every_kind_of_event(importer):
    assert spans_of(importer, FIXTURE) == [
        (70, "ExecuteCompiler", "", 0, 1000_000),
        (70, "Frontend", "", 10_000, 500_000),
        (70, "Source", "/inc/größe.h", 20_000, 150_000),
        (70, "Source", "/inc/inner.h", 30_000, 40_000),
        (70, "ParseClass", "a;b", 100_000, 300_000),
        (70, "DeferInstantiation", "f<int>", 120_000, 120_000),
        (70, "Backend", "", 500_000, 900_000),
        (70, "Optimizer", "", 500_000, 900_000),
        (71, "Worker", "", 600_000, 650_000),
    ]
    parse = importer.rows("span")[4]
    assert (parse["location"], parse["thread_name"]) == ("a.cc:7", "main")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"\xef\xbb\xbf\r\n" + TEXT.replace(b"\n", b"\r\n"), id="bom and crlf"),
        pytest.param(
            json.dumps(json.loads(TEXT), indent=2, sort_keys=True), id="indented, keys sorted"
        ),
        pytest.param(
            gzip.compress(TEXT[:100]) + gzip.compress(TEXT[100:]), id="gzip in two members"
        ),
    ],
)
def test_files_as_people_save_them(importer, content):
    expected = spans_of(importer, FIXTURE)
    assert spans_of(importer, importer.write("form", content)) == expected


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (TEXT[:500], "byte 500: the JSON is cut short"),
        (TEXT * 2, "text follows the end"),
        ('{"traceEvents":[{"ph":"X",?}]}', "byte 26: bad JSON"),
        ('{"traceEvents":[7]}', "byte 16: expected an event"),
        ('{"traceEvents":[' + "[" * 100_000, "nesting too deep"),
        (trace({**EVENT, "dur": -1}), 'byte 17: .*"dur"'),
        (trace({**EVENT, "ts": 2**63}), '"ts" is missing, negative or too large'),
        (trace({**EVENT, "pid": "n/a"}), '"pid" is not a whole number'),
        (trace({**EVENT, "ph": "e"}), 'has no "b"'),
        (trace({**EVENT, "ph": "b"}), 'has no "e"'),
        ('{"name": "a package"}', 'no "traceEvents".*-ftime-trace'),
    ],
)
def test_bad_files_are_named_with_the_position(importer, content, pattern):
    importer.assert_refused(content, pattern, prefix="time-trace:")


def test_foreign_events_are_counted(importer):
    importer.write("c.json", trace({"ph": "C", "ts": 1}))
    assert spans_of(importer, "time-trace:c.json") == []
    assert "left out 1 events" in importer.notes


@pytest.mark.shared
def test_includes_that_cross_phases_keep_their_times(importer):
    spans_of(importer, FIXTURE)
    drawn = importer.sql("SELECT name, ts, dur, depth FROM slice ORDER BY ts, depth")
    assert [tuple(row.values()) for row in drawn] == [
        ("ExecuteCompiler", 0, 1000_000, 0),
        ("Frontend", 10_000, 490_000, 1),
        ("Source größe.h", 20_000, 130_000, 0),
        ("Source inner.h", 30_000, 10_000, 1),
        ("ParseClass", 100_000, 200_000, 2),
        ("DeferInstantiation", 120_000, 0, 3),
        ("Backend", 500_000, 400_000, 1),
        ("Optimizer", 500_000, 400_000, 2),
        ("Worker", 600_000, 50_000, 0),
    ]


@pytest.mark.shared
def test_no_sample_is_missing():
    assert len(ANSWERS) >= 11


@pytest.mark.shared
@pytest.mark.parametrize("answer", ANSWERS)
def test_every_sample_gives_its_answer(importer, answer):
    sample = answer.with_suffix("")
    rows = importer.imported("span", sample if sample.exists() else f"{sample}.gz")
    lines = [line.split("\t") for line in answer.read_text().splitlines()]
    totals = {line[0]: line[1] for line in lines if line[0].startswith("#")}
    slices = [row for row in rows if not row.get("instant")]
    counts, sums = Counter(), Counter()
    for row in slices:
        counts[row["name"]] += 1
        sums[row["name"]] += (row["end_ns"] - row["start_ns"]) // 1000
    assert sorted([name, str(counts[name]), str(sums[name])] for name in counts) == sorted(
        lines[len(totals) + 1 :]
    )
    assert len(rows) - len(slices) == int(totals["#instants"])
    assert len({row["thread"] for row in rows}) == int(totals["#threads"])
    last_ns = max(row["end_ns"] for row in rows)
    assert last_ns == int(totals["#last_end_us"]) * 1000
