"""The import command, whatever the format: its input, its output, and folded stacks."""

import gzip
import os
import re

import pytest
from support.harness import BUILDPROF
from support.importing import COUNTS, ONE_OF_EACH, TRACE


def without_source(rows):
    return [{**row, "source": None} for row in rows[1:]]


@pytest.mark.parametrize("path", ONE_OF_EACH)
def test_gzip_and_standard_input_give_the_same_rows(importer, path):
    expected = without_source(importer.imported(None, path))
    assert expected
    packed = importer.write("packed", gzip.compress(path.read_bytes()))
    assert without_source(importer.imported(None, packed)) == expected
    pipeline = 'cat "$1" | "$2" import -o - - > t.buildprof'
    importer.command("sh", "-c", pipeline, "sh", packed, BUILDPROF)
    assert without_source(importer.rows()) == expected


def test_a_prefix_names_the_format_unless_it_is_part_of_the_name(importer):
    importer.write("odd:name", TRACE.read_bytes())
    for word in ("odd:name", "time-trace:odd:name"):
        assert importer.imported("span", word)[0]["source"] == "odd:name"
    importer.assert_refused(TRACE, "line 1", prefix="ninja-log:")
    refusal = importer.buildprof("import", "-o", "x", f"json:{TRACE}", status=2)
    assert re.search("no format 'json'.*time-trace", refusal.stderr)


def test_strangers_are_named(importer):
    packed = gzip.compress(TRACE.read_bytes())
    importer.imported(None, TRACE)
    cases = [
        (importer.write("default.profraw", ""), "is empty.*killed"),
        (importer.dir / "absent", "No such file"),
        (importer.dir, "is a directory"),
        (importer.dir / "t.buildprof", "--into"),
        (BUILDPROF, "is a program"),
        (TRACE.read_text().encode("utf-16"), "UTF-16.*iconv"),
        (b"\x28\xb5\x2f\xfd1234", "zstd -dc"),
        (bytes(range(1, 200)), "byte 0: not a known format"),
        (packed[:-20], r"byte \d+: the gzip data is cut short"),
        (packed[:-8] + bytes(8), r"byte \d+: the gzip data is damaged"),
        (gzip.compress(b'{"a":') + gzip.compress(b" \n" * 2**19) * 200, "inflates over 300"),
    ]
    for source, pattern in cases:
        importer.assert_refused(source, pattern)


def test_bad_usage(importer):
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
        assert complaint in importer.buildprof("import", *words, status=2).stderr
    assert os.listdir(importer.dir) == []


def test_a_failure_harms_nothing(importer):
    importer.imported(None, TRACE)
    before = (importer.dir / "t.buildprof").read_bytes()
    bad = importer.write("bad", TRACE.read_bytes()[:99])
    importer.buildprof("import", "--into=t.buildprof", "-o", "t.buildprof", COUNTS, bad, status=2)
    assert (importer.dir / "t.buildprof").read_bytes() == before
    assert sorted(os.listdir(importer.dir)) == ["bad", "t.buildprof"]


def test_an_input_is_never_the_output(importer):
    copy = importer.write("a.json", TRACE.read_bytes())
    importer.buildprof("import", "-o", "./a.json", "time-trace:a.json", status=2)
    assert copy.read_bytes() == TRACE.read_bytes()


def test_profiles_survive_merging_and_export(importer):
    expected = importer.imported(None, *ONE_OF_EACH)
    assert {"function", "sample", "span", "heap"} <= {r["type"] for r in expected}
    importer.imported(None, ONE_OF_EACH[0])
    for path in ONE_OF_EACH[1:]:
        importer.buildprof("export", "t.buildprof", "--format", "perfetto", "-o", "again")
        importer.buildprof("import", "--into", "again", "-o", "t.buildprof", path)
    assert importer.rows() == expected


def test_an_offset_moves_what_has_times(importer):
    for text, offset_ns in (("2.5", 25 * 10**8), ("300ms", 3 * 10**8), ("-7us", -7000)):
        first = importer.imported("span", "--offset", text, TRACE)[0]
        assert (first["start_ns"], first["end_ns"]) == (offset_ns, offset_ns + 10**6)
    assert "before time 0" in importer.notes
    importer.imported(None, "--offset", "1s", COUNTS)
    assert "--offset had no effect" in importer.notes


def folded(importer, *options, status=0):
    return importer.buildprof("export", "t.buildprof", "--format=folded", *options, status=status)


def test_a_time_trace_is_weighted_by_own_time(importer):
    importer.imported(None, TRACE)
    assert folded(importer).stdout.splitlines() == [
        "ExecuteCompiler 110",
        "ExecuteCompiler;Backend;Optimizer 400",
        "ExecuteCompiler;Frontend 290",
        "ExecuteCompiler;Frontend;ParseClass a:b 200",
        "Worker 50",
    ]
    assert folded(importer, "--stacks", "includes").stdout.splitlines() == [
        "Source /inc/größe.h 120",
        "Source /inc/größe.h;Source /inc/inner.h 10",
    ]


def test_kinds_are_never_mixed(importer):
    counts = importer.write("p", "a.cc;_Z1fi\n1\n2\n3\n9\n\ncold\n1\n1\n0\n")
    importer.imported(None, counts, TRACE)
    usual = folded(importer)
    assert "f(int)" not in usual.stdout
    assert "--stacks chooses from: time-trace, includes, profdata" in usual.stderr
    assert folded(importer, "--stacks", "profdata").stdout == "a.cc:f(int) 9\n"
    assert "choose from" in folded(importer, "--stacks", "build", status=2).stderr


def test_a_heap_trace_has_no_stacks(importer):
    importer.imported(None, ONE_OF_EACH[-1])
    assert "no stacks" in folded(importer, status=2).stderr


def test_the_build_is_weighted_by_cpu(importer):
    importer.record("sh", "-c", "cat /dev/null; env true; exit 0")
    lines = [line.rsplit(" ", 1) for line in folded(importer).stdout.splitlines()]
    processes = importer.rows("process")
    cpu_us = sum(row["user_ns"] + row["sys_ns"] for row in processes) / 1000
    assert sum(int(n) for _, n in lines) == pytest.approx(cpu_us, abs=len(processes))
    assert any(stack.endswith(";cat") and "sh;" in stack for stack, _ in lines), lines
