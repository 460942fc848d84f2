"""Profiles merged with a real build, by `record --import` and by `import --into`."""

import os
import re
from pathlib import Path

import pytest
from support.harness import FIXTURES, needs
from support.importing import TRACE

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


def build(importer, *flags):
    importer.write("Makefile", MAKEFILE)
    importer.write("one.c", "#include <stdio.h>\nint two(void);\nint main(void) { two(); }\n")
    importer.write("two.c", "int two(void) { return 2; }\n")
    importer.record("make", "-j2", flags=flags)


def merge(importer, *inputs):
    importer.imported(None, "--into", "t.buildprof", *inputs)


def assert_phases_lie_in_their_compilers(importer):
    processes = {row["id"]: row for row in importer.rows("process")}
    spans = importer.rows("span")
    assert {Path(span["source"]).stem for span in spans} == {"one", "two"}
    for span in spans:
        compiler = processes[span["process"]]
        assert Path(span["source"]).stem + ".c" in compiler["argv"]
        assert span["thread"] == compiler["pid"]
        assert compiler["start_ns"] <= span["start_ns"]
        assert span["end_ns"] <= compiler["end_ns"]


@needs("clang", "make")
def test_profiles_are_attached_to_their_writers(importer):
    build(importer, "--import", "*.json", "--import", "profdata:*.profraw")
    assert_phases_lie_in_their_compilers(importer)
    (app,) = [row["id"] for row in importer.rows("process") if row["argv"] == ["./app"]]
    assert sorted((row["name"], row["process"]) for row in importer.rows("function")) == [
        ("main", app),
        ("two", app),
    ]


@needs("clang", "make")
def test_time_traces_need_no_file_events(importer):
    build(importer, "--no-file-events")
    merge(importer, "one.json", "two.json")
    assert_phases_lie_in_their_compilers(importer)


@needs("clang", "make")
@pytest.mark.shared
def test_the_build_keeps_its_group_and_its_axis(importer):
    build(importer)
    outline = (
        "SELECT (SELECT end_ts FROM trace_bounds) AS end_ts, "
        "(SELECT count(*) FROM process WHERE pid > 0) AS groups, count(*) AS n, sum(dur) AS ns "
        "FROM slice WHERE category = 'buildprof.process'"
    )
    before = importer.sql(outline)
    merge(importer, "one.json", "two.json", "app.profraw", HEAP)
    assert importer.sql(outline) == before

    merge(importer, "--offset", "10ms", SAMPLES)
    importer.perfetto("check", "t.buildprof")
    assert importer.sql(outline)[0]["groups"] == 1
    parents = importer.sql(
        "SELECT p.category FROM slice s JOIN slice p ON p.id = s.parent_id "
        "WHERE s.name = 'ExecuteCompiler'"
    )
    assert parents == [{"category": "buildprof.process"}] * 2
    drawn = importer.sql("SELECT ts, dur FROM slice WHERE category = 'buildprof.span'")
    assert sorted([(row["ts"], row["ts"] + row["dur"]) for row in drawn]) == sorted(
        [(row["start_ns"], row["end_ns"]) for row in importer.rows("span")]
    )


def test_a_file_that_the_build_did_not_write_stays_unattached(importer):
    importer.record("cat", TRACE)
    merge(importer, TRACE)
    assert "--offset" in importer.notes
    assert "process" not in importer.rows("span")[0]


def test_a_failed_import_costs_nothing(importer):
    importer.write("bad.json", TRACE.read_bytes()[:99])
    importer.write("good.json", TRACE.read_bytes())
    os.mkfifo(importer.dir / "fifo.json")
    flags = ["--strict", "-q", "--import", "*.json", "--import", "absent/*"]
    for status in (0, 3):
        result = importer.record("sh", "-c", f"exit {status}", flags=flags, status=status)
        assert re.search("bad.json: byte 99.*\n.*'absent/\\*' matches no file", result.stderr)
        assert importer.rows("build")[0]["complete"]
        assert {row["source"] for row in importer.rows("span")} == {"good.json"}


def test_patterns(importer):
    for name in ("top.json", "a/x.json", "a/[b]/.c/y.json", "a/z.txt"):
        importer.write(name, TRACE.read_bytes())
    (importer.dir / "a/loop").symlink_to("..")
    cases = [
        (["**/*.json"], ["a/[b]/.c/y.json", "a/x.json", "top.json"]),
        (["a/**"], ["a/[b]/.c/y.json", "a/x.json", "a/z.txt"]),
        (["a/*.{txt,json}", "a/loop/a/x.json"], ["a/x.json", "a/z.txt"]),
    ]
    for patterns, sources in cases:
        importer.record("true", flags=[f"--import={pattern}" for pattern in patterns])
        roots = [row for row in importer.rows("span") if row["name"] == "ExecuteCompiler"]
        assert [row["source"] for row in roots] == sources
