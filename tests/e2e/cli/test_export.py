"""Reading recordings as users keep them, and where the results of commands go."""

import gzip
import json
import os
import re
import resource
import stat
import subprocess

import pytest
from support.harness import BUILD, BUILDPROF, FIXTURES

RELEASED = FIXTURES / "recordings" / "format-1.buildprof"
WHOLE = RELEASED.read_bytes()


@pytest.fixture(autouse=True)
def released_recording(work):
    work.write("t.buildprof", WHOLE)


def export(work, *argv, trace="t.buildprof", kind="jsonl", **options):
    return work.buildprof("export", trace, "--format", kind, *argv, **options)


def names(work):
    return sorted(path.name for path in work.dir.iterdir())


def test_a_file_of_format_1_reads_as_it_always_has(work):
    expected = RELEASED.with_suffix(".jsonl").read_text().splitlines()
    rows = work.rows()
    assert len(rows) == len(expected)
    for row, old in zip(rows, map(json.loads, expected)):
        assert {key: row[key] for key in old} == old


def test_gzip_and_pipes_give_the_same(work):
    expected = export(work).stdout
    work.write("t.gz", gzip.compress(WHOLE))
    assert export(work, trace="t.gz").stdout == expected
    piped = work.command("sh", "-c", 'cat t.gz | "$0" export - --format jsonl', BUILDPROF)
    assert piped.stdout == expected


def test_a_cut_gzip_file_is_flagged(work):
    work.write("t.gz", gzip.compress(WHOLE)[:-100])
    assert not work.rows("build", "t.gz")[0]["complete"]


def test_gzip_cannot_multiply_memory(work):
    work.write("t.gz", gzip.compress(WHOLE[:-9] + b"\n\0" * 10_000_000))
    assert "unpack it" in export(work, trace="t.gz", status=2).stderr


@pytest.mark.parametrize(
    ("content", "words"),
    {
        b"": "empty",
        b"# ninja log v5\n": "Ninja log",
        b'{"traceEvents": []}': "buildprof import",
        b"\x28\xb5\x2f\xfd....": "zstd",
        b"\x0a\x04\x40\x01\x50\x01": "Perfetto trace",
        b"hello\n": "not a recording",
    }.items(),
)
def test_other_files_are_named_for_what_they_are(work, content, words):
    work.write("other", content)
    result = export(work, trace="other", status=2)
    assert words in result.stderr
    assert "other: " in result.stderr
    assert result.stdout == ""


def test_so_are_an_export_a_device_and_a_folder(work):
    export(work, "-o", "other")
    result = export(work, trace="other", status=2)
    assert re.search("other: .*export", result.stderr)
    assert result.stdout == ""
    assert "not a recording" in export(work, trace="/dev/zero", status=2).stderr
    assert "is a folder" in export(work, trace=".", status=2).stderr


def test_a_cut_file_warns_and_stays_flagged_when_redrawn(work):
    work.write("cut", WHOLE[:-1])
    assert "cut short" in export(work, "-o", "new", trace="cut", kind="perfetto").stderr
    (build,) = work.rows("build", "new")
    assert not build["complete"]
    assert [gap["kind"] for gap in build["gaps"]] == ["cut"]
    assert work.rows("process", "new") == work.rows("process")


def test_bad_usage(work):
    assert "jsonl" in work.buildprof("export", "t.buildprof", status=2).stderr
    assert "jsonl" in export(work, kind="yaml", status=2).stderr
    assert "one recording" in export(work, "another", status=2).stderr


@pytest.mark.shared
def test_perfetto_shows_what_the_journal_holds(work):
    sizes = ("--processes", "800", "--accesses", "80000")
    work.command(BUILD / "tests" / "bench" / "generate", *sizes, "journal")
    export(work, "-o", "t.buildprof", trace="journal", kind="perfetto")
    work.perfetto("check", "t.buildprof")
    rows = work.rows()
    slices = work.sql("SELECT ts, dur FROM slice WHERE category = 'buildprof.process'")
    assert sorted([(int(row["ts"]), int(row["ts"]) + int(row["dur"])) for row in slices]) == sorted(
        [(row["start_ns"], row["end_ns"]) for row in rows if row["type"] == "process"]
    )
    reads = work.sql("SELECT DISTINCT string_value p FROM args WHERE flat_key = 'debug.reads'")
    expected = {row["path"] for row in rows if row.get("op") == "read"}
    assert {row["p"] for row in reads} == expected


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(work):
    export(work, "-o", "new", umask=0o027)
    work.write("old", "x", 0o600)
    export(work, "-o", "old", umask=0)
    modes = [stat.S_IMODE((work.dir / name).stat().st_mode) for name in ("new", "old")]
    assert modes == [0o640, 0o600]
    assert names(work) == ["new", "old", "t.buildprof"]


def test_an_earlier_file_survives_a_failure(work):
    old = work.write("out", "earlier")
    result = export(
        work,
        "-o",
        "out",
        status=2,
        # The limit would cut the counters that a build for coverage saves, so they go nowhere.
        env={**work.env, "GCOV_PREFIX": "/dev/null"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert "too large" in result.stderr
    export(work, "-o", "out", trace="absent", status=2)
    assert old.read_text() == "earlier"
    assert names(work) == ["out", "t.buildprof"]


def test_only_a_recording_may_replace_its_input(work):
    expected = work.rows()
    assert "is the input" in export(work, "-o", "./t.buildprof", status=2).stderr
    export(work, "-o", "t.buildprof", kind="perfetto")
    assert work.rows() == expected


def test_links_are_followed_even_to_a_new_file(work):
    (work.dir / "folder").mkdir()
    (work.dir / "folder" / "link").symlink_to("../real")
    for _ in range(2):
        export(work, "-o", "folder/link")
        assert (work.dir / "folder" / "link").is_symlink()
        assert (work.dir / "real").read_text() == export(work).stdout


def test_devices_and_fifos_are_written_in_place(work):
    export(work, "-o", "/dev/null")
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode)
    os.mkfifo(work.dir / "fifo")
    with subprocess.Popen(["cat", "fifo"], cwd=work.dir, stdout=subprocess.PIPE) as reader:
        export(work, "-o", "fifo")
        assert reader.stdout.read().decode() == export(work).stdout


def test_a_file_mounted_into_a_container_is_written_in_place(work):
    outside = work.write("outside", "x" * 100_000)
    work.write("inside", "")
    if work.command("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    script = 'mount --bind outside inside && "$0" export t.buildprof --format jsonl -o inside'
    work.command("unshare", "-rm", "sh", "-c", script, BUILDPROF)
    assert outside.read_text() == export(work).stdout


def test_dev_stdout_continues_a_redirection(work):
    script = '{ echo first; "$0" export t.buildprof --format jsonl -o /dev/stdout; } > log'
    work.command("sh", "-c", script, BUILDPROF)
    assert (work.dir / "log").read_text() == "first\n" + export(work).stdout


@pytest.mark.parametrize(
    ("path", "words"),
    {
        "/dev/full": "No space",
        "absent/out": "make its folder",
        ".": "directory",
        "loop": "symbolic links",
        "t.buildprof/x": "Not a directory",
        "": "No such file",
    }.items(),
)
def test_what_cannot_be_written_is_reported(work, path, words):
    (work.dir / "loop").symlink_to("loop")
    assert words in export(work, "-o", path, status=2).stderr


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_so_is_a_standard_output_that_cannot(work, redirection):
    script = f'"$0" export t.buildprof --format jsonl {redirection}'
    result = work.command("sh", "-c", script, BUILDPROF, status=2)
    assert "standard output" in result.stderr
