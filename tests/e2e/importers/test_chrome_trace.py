"""Chrome's trace event format: against Perfetto's own reader, and from the tools that write it."""

import gzip
import json
import random
import re

import pytest
from support.harness import needs
from support.projects import GO
from support.synthetic import MS, Process, save


def event(phase, ts, name="a", tid=1, **more):
    return {"ph": phase, "ts": ts, "name": name, "pid": 1, "tid": tid, **more}


EVENTS = [
    {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "worker"}},
    event("X", -1500, "launch", dur=1500, cat="phase"),
    event("B", 10, "outer", args={"file": "a.c"}),
    event("B", 20.5, "inner"),
    event("s", 25, "needs", cat="order", id=7),
    event("E", 30),
    event("E", 40),
    event("f", 45, "needs", tid=2, cat="order", id=7),
    event("X", 50, "later", tid=2, dur=10),
    event("i", 55, "mark", tid=2),
    event("C", 60, "memory", args={"heap": 1.5, "stack": 2}),
]
ARRAY = json.dumps(EVENTS, indent=1)


def spans(importer, *inputs):
    rows = importer.imported("span", *inputs)
    return sorted((row["start_ns"], row["end_ns"], row["name"]) for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(ARRAY, id="array"),
        pytest.param(json.dumps({"otherData": {}, "traceEvents": EVENTS}), id="object"),
        pytest.param(json.dumps(EVENTS[::-1]), id="any order"),
        pytest.param(re.sub(r": (-?[\d.]+)", r': "\1"', ARRAY), id="numbers in quotes"),
        pytest.param(ARRAY[:-1], id="no last bracket"),
        pytest.param(ARRAY[:-1] + ",\n", id="a last comma"),
        pytest.param("\ufeff\r\n" + ARRAY.replace("\n", "\r\n"), id="bom and crlf"),
        pytest.param(gzip.compress(ARRAY.encode()), id="gzip"),
    ],
)
def test_every_kind_of_event_in_every_form(importer, content):
    assert spans(importer, importer.write("t.json", content)) == [
        (0, 1500_000, "launch"),
        (1510_000, 1540_000, "outer"),
        (1520_500, 1530_000, "inner"),
        (1550_000, 1560_000, "later"),
        (1555_000, 1555_000, "mark"),
    ]
    assert importer.notes == ""
    rows = importer.rows("span")
    named = {row["name"]: row for row in rows}
    assert named["launch"]["category"] == "phase"
    assert named["outer"]["detail"] == "a.c"
    assert named["later"]["thread_name"] == "worker"
    (flow,) = importer.rows("flow")
    assert (rows[flow["from"]]["name"], rows[flow["to"]]["name"]) == ("inner", "later")
    assert [(row["name"], row["ts_ns"], row["value"]) for row in importer.rows("counter")] == [
        ("memory: heap", 1560_000, 1.5),
        ("memory: stack", 1560_000, 2),
    ]


def nested_events(rng, start, end, tid, depth=0):
    while depth < 4 and (start := start + rng.randint(1, 200)) < end - 2:
        stop, name = rng.randint(start + 1, end - 1), f"n{rng.getrandbits(32)}"
        inner = list(nested_events(rng, start, stop, tid, depth + 1))
        if rng.random() < 0.5:
            yield from [event("X", start, name, tid, dur=stop - start), *inner]
        else:
            yield from [event("B", start, name, tid), *inner, event("E", stop, name, tid)]
        start = stop


@pytest.mark.shared
def test_perfetto_reads_the_same_from_the_file_and_from_our_trace(importer):
    rng = random.Random(1)
    events = [each for tid in range(3, 9) for each in nested_events(rng, 100, 9000, tid)]
    importer.write("t.json", json.dumps({"traceEvents": EVENTS[2:] + events}))
    importer.imported("span", "t.json")
    slices = "SELECT ts, dur, name FROM slice WHERE name GLOB 'n[0-9]*' ORDER BY name"
    flows = """SELECT a.name AS out, b.name AS into_ FROM flow
               JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"""
    for query in (slices, flows, "SELECT ts, value FROM counter ORDER BY value"):
        expected = importer.sql(query, "t.json")
        assert expected
        assert importer.sql(query) == expected
    assert not importer.sql("SELECT name FROM stats WHERE severity != 'info' AND value")


def test_what_is_left_out_is_told(importer):
    text = json.dumps([event("B", 1, "open"), event("X", 2, dur=1), event("P", 3), event("i", 4)])
    assert spans(importer, importer.write("t.json", text[:-9])) == [(2000, 3000, "a")]
    assert [row["name"] for row in importer.rows("open_span")] == ["open"]
    assert "ends inside an event" in importer.notes
    assert "left out 1 events of other kinds" in importer.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"ph": "X", "name": "a", "dur": 1}]', r'byte 1: the event\'s "ts" is missing'),
        ('[{"ph": "X", "ts": 1, "dur": "long"}]', r'byte 1: the event\'s "dur" is not a time'),
        ('[{"ph": "X", "ts": 1e300}]', '"ts" is missing or not a time'),
        ('[{"directory": "/", "file": "a.c"}]', "compile_commands.json is no trace"),
        ('{"name": "app"}', 'JSON with no "traceEvents"'),
    ],
)
def test_a_bad_file_is_refused(importer, content, message):
    importer.assert_refused(content, message)


def test_a_trace_with_no_clock_is_lined_up_by_the_commands_that_its_writer_ran(work):
    """Bazel opens its profile some tenths of a second after its time 0, here 700 ms."""
    times = [(2000, 2300), (2100, 3500), (2400, 2750), (3600, 3800)]
    children = [Process(f"cc {start}.c", start, end) for start, end in times]
    server = Process("java", 0, 6000, writes=("p.json",), children=children)
    save(work, "b.buildprof", server, cwd=str(work.dir))
    events = [
        event("X", (start - 705) * 1000, "run", tid=start, dur=(end - start + 10) * 1000)
        for start, end in times
    ]
    work.write("p.json", json.dumps([event("X", -500_000, "launch", dur=500_000), *events]))
    work.buildprof("import", "--into", "b.buildprof", "-o", "t.buildprof", "p.json")
    starts = sorted(row["start_ns"] / MS for row in work.rows("span"))
    assert starts == pytest.approx([200, 1995, 2095, 2395, 3595], abs=0.1)


def lined_up(work, program):
    """Returns the spans, having checked that all belong to that program and lie within it."""
    rows = work.rows("span")
    (owner,) = {row["process"] for row in rows}
    (process,) = (row for row in work.rows("process") if row["id"] == owner)
    assert process["argv"][0].endswith(program)
    assert process["start_ns"] <= min(row["start_ns"] for row in rows)
    assert max(row["end_ns"] for row in rows) <= process["end_ns"]
    return rows


@needs("go")
def test_each_of_gos_actions_holds_its_compiler(work):
    GO.create(work.dir)
    work.env.update(GO.environment(work.dir))
    work.record("go", "build", "-debug-trace=go.json", "./...", flags=["--import", "go.json"])
    actions = {row["name"]: row for row in lined_up(work, "go")}
    compilers = [row for row in work.rows("process") if "-p" in row["argv"]]
    assert len(compilers) == len(GO.jobs)
    for compiler in compilers:
        package = compiler["argv"][compiler["argv"].index("-p") + 1]
        (action,) = (row for name, row in actions.items() if f"action (build {package})" in name)
        assert action["start_ns"] <= compiler["start_ns"] < action["end_ns"]
    assert work.rows("flow")


@needs("cmake")
def test_cmakes_command_holds_the_process_that_it_ran(work):
    work.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(a NONE)\nexecute_process(COMMAND sleep 0.5)",
    )
    profiling = ["--profiling-format=google-trace", "--profiling-output=cmake.json"]
    work.record("cmake", "-B", "out", *profiling, flags=["--import", "cmake.json"])
    (span,) = (row for row in lined_up(work, "cmake") if "sleep 0.5" in row["detail"])
    (sleep,) = (row for row in work.rows("process") if row["argv"] == ["sleep", "0.5"])
    assert span["name"] == "execute_process"
    assert span["start_ns"] < (sleep["start_ns"] + sleep["end_ns"]) / 2 < span["end_ns"]
