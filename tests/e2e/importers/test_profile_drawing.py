"""What the real Perfetto makes of imported profiles."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.harness import SAMPLES
from support.importing import COUNTS, ONE_OF_EACH, read_answer

pytestmark = pytest.mark.shared


def test_perfetto_accepts_each_format_alone_and_all_together(importer):
    def check(numbered):
        importer.buildprof("import", "-o", f"{numbered[0]}.buildprof", *numbered[1])
        importer.perfetto("check", f"{numbered[0]}.buildprof")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, enumerate([ONE_OF_EACH, *([path] for path in ONE_OF_EACH)])))


def test_functions_are_as_wide_as_their_counts(importer):
    text = ":ir\n_Z1fi\n1\n1\n100\n\nmain\n1\n2\n1\n300\n1\n0\n1\n1\n_Z1fi:75\n"
    importer.imported(None, importer.write("p", text))
    heading, *drawn = importer.sql(
        "SELECT name, ts / 1e6 AS ts, dur / 1e6 AS dur, depth, "
        "extract_arg(arg_set_id, 'debug.count') AS count FROM slice ORDER BY ts, depth"
    )
    assert "not time" in heading["name"]
    assert [tuple(row.values()) for row in drawn] == [
        ("main", 0, 750, 1, 300),
        ("f(int)", 0, 187.5, 2, None),
        ("f(int)", 750, 250, 1, 100),
    ]


def test_crossing_ranges_keep_their_durations(importer):
    rows = importer.imported("span", SAMPLES / "sparkles/proto0-overlap.sprk")
    drawn = importer.sql(
        "SELECT name, ts, dur FROM slice WHERE extract_arg(arg_set_id, 'debug.never_ended') IS NULL"
    )
    assert sorted([(row["name"], row["ts"], row["ts"] + row["dur"]) for row in drawn]) == sorted(
        [(row["name"], row["start_ns"], row["end_ns"]) for row in rows]
    )


def test_the_flame_graph_has_every_sample(importer):
    sample = SAMPLES / "xctrace/jmh-counters-profile.xml"
    count = len(importer.imported("sample", sample))
    assert importer.sql("SELECT count(*) AS n FROM perf_sample") == [{"n": count}]

    importer.imported(None, sample, COUNTS)
    widths = importer.sql(
        "SELECT s.name, 1.0 * sum(s.dur) / (SELECT end_ts FROM trace_bounds) AS share "
        "FROM slice s WHERE category = 'buildprof.flame_graph' AND name = 'b'"
    )
    stacks = [line.rsplit(" ", 1) for line in read_answer(sample.with_suffix(".folded"))]
    in_b = sum(int(n) for stack, n in stacks if "b" in stack.split(";"))
    assert widths[0]["share"] == pytest.approx(in_b / count, abs=0.002)


def test_the_heap_table_and_counters_give_the_answers(importer):
    folder = SAMPLES / "drone-heap"
    for name in ("producer-interrupts", "handmade-full-width"):
        importer.imported(None, folder / f"{name}.heaptrace")
        columns, *answer = [line.split("\t") for line in read_answer(folder / f"{name}.table")]
        fields = ", ".join(f"extract_arg(arg_set_id, 'debug.{c}') AS {c}" for c in columns)
        drawn = importer.sql(
            f"SELECT {fields} FROM slice WHERE category = 'buildprof.heap_size' ORDER BY ts"
        )
        assert [[str(n) for n in row.values()] for row in drawn] == answer[:-1]
    for name in ("producer-resize", "producer-resize-interrupts"):
        importer.imported(None, folder / f"{name}.heaptrace")
        values = importer.sql(
            "SELECT value FROM counter c JOIN track t ON t.id = c.track_id "
            "WHERE t.name GLOB 'Live bytes*' ORDER BY ts"
        )
        values = [int(row["value"]) for row in values]
        assert [f"peak_bytes\t{max(values)}", f"end_bytes\t{values[-1]}"] == read_answer(
            folder / f"{name}.live"
        )
