"""`export --format csv`, against SQLite and the JSONL rows."""

import csv
import shlex

import pytest
from support.harness import FIXTURES, PROBES, needs


def export(work, *flags, trace="t.buildprof", **options):
    return work.buildprof("export", trace, "--format", "csv", *flags, **options)


def table(work, name, trace="t.buildprof"):
    text = export(work, "--table", name, trace=trace).stdout
    return list(csv.DictReader(text.splitlines(keepends=True)))


@needs("sqlite3", "make")
def test_sqlite_joins_the_tables_of_two_builds(work):
    work.write("Makefile", "b: a\n\tcat a >b\na:\n\techo >a\n")
    script = []
    for number, name in enumerate(("one", "two")):
        work.record("make", "-B", flags=("--label", f"run={name}"))
        export(work, "-o", f"tables/{name}")
        for path in sorted((work.dir / "tables" / name).iterdir()):
            script.append(f".import --csv --skip {number} {path} {path.stem}")
    script.append("""select l.value, j.name, o.name from edges e join labels l using (recording_id)
        join jobs j on j.recording_id = e.recording_id and j.id = e.job
        join jobs o on o.recording_id = e.recording_id and o.id = e.other_job
        where e.kind = 'needs' order by 1;""")
    result = work.command("sqlite3", input="\n".join(script))
    assert (result.stdout, result.stderr) == ("one|b|a\ntwo|b|a\n", "")


def test_rows_agree_with_jsonl_whatever_the_bytes(work):
    name = 'a,"b"\n\udcff'
    work.record("sh", "-c", 'echo >"$0"; cat "$0"', name, flags=("--label", "x==1+1"))
    assert [(row["op"], row["path"], int(row["ts_ns"])) for row in table(work, "files")] == [
        (row["op"], row["path"], row["ts_ns"]) for row in work.rows("file")
    ]
    assert [shlex.split(row["command"]) for row in table(work, "processes")] == [
        row["argv"] for row in work.rows("process")
    ]
    assert table(work, "labels")[0]["value"] == "'=1+1"


def test_the_id_belongs_to_the_recording(work):
    def identity(trace):
        return table(work, "builds", trace)[0]["recording_id"]

    heap = FIXTURES / "drone-heap/interrupted.heaptrace"
    work.record("true")
    work.record("true", output="again")
    work.buildprof("export", "t.buildprof", "--format", "perfetto", "-o", "redrawn")
    work.buildprof("import", "--into", "t.buildprof", "-o", "merged", heap)
    work.buildprof("import", "-o", "heap", heap)
    work.buildprof("import", "-o", "samples", FIXTURES / "xctrace/every-shape.xml")
    assert len({identity(name) for name in ("t.buildprof", "redrawn", "merged")}) == 1
    assert len(set(map(identity, ("t.buildprof", "again", "heap", "samples")))) == 4
    assert len(table(work, "heap", "heap")) == len(work.rows("heap", "heap"))
    assert len(table(work, "samples", "samples")) == len(work.rows("sample", "samples"))


@pytest.mark.timing
@needs("make")
def test_a_jobs_memory_is_what_its_processes_held_together(work):
    hold = f"{PROBES / 'hold'} +20 w500"
    work.write("Makefile", f"all:\n\t{hold} | {hold}\n")
    work.record("make")
    (row,) = table(work, "jobs")
    (job,) = work.json("report", "t.buildprof")["jobs"]
    assert int(row["peak_rss_bytes"]) == job["peak_rss_bytes"] > 1.5 * int(row["max_rss_bytes"])


def test_one_table_goes_to_standard_output_or_a_file(work):
    work.record("true")
    export(work, "-o", "one.csv")
    assert (work.dir / "one.csv").read_text() == export(work).stdout
    assert export(work).stdout == export(work, "--table", "processes").stdout
    assert "processes, builds" in export(work, "--table", "nothing", status=2).stderr
