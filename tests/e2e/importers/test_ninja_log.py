"""A .ninja_log: its runs are told apart, and one of them stands in for a recorded build."""

import json
import random
import re

import pytest
from support.harness import FIXTURES, SAMPLES, needs

FIXTURE = FIXTURES / "ninja-log/two-runs.ninja_log"
EPOCH_MS = 1_700_000_000_000
ANSWERS = sorted(SAMPLES.glob("ninja-log/*.tsv"))


def log(version, *lines):
    """Each line is a start, an end, a file time in milliseconds after EPOCH_MS, and an output."""
    return f"# ninja log v{version}\n" + "".join(
        f"{start}\t{end}\t{(EPOCH_MS + mtime) * 10**6 + 1}\t{name}\t{name.encode().hex()[-16:]}\n"
        for start, end, mtime, name in lines
    )


def commands_of(importer, *inputs):
    return [
        (row["start_ns"] // 10**6, row["end_ns"] // 10**6, row["name"])
        + tuple(filter(None, row["detail"].split("\t")))
        for row in importer.imported("span", *inputs)
    ]


def runs_of(importer, content):
    """Returns the outputs of each run."""
    path = importer.write("log", content)
    found = []
    while not importer.buildprof(
        "import", "-o", "t.buildprof", f"--run={len(found) + 1}", path, status=None
    ).returncode:
        found.append([row["name"] for row in importer.rows("span")])
    return found


def test_the_last_run_or_the_one_asked_for(importer):
    first = [(0, 40, "gen.h", "gen.c"), (40, 140, "sub dir/a.o"), (1, 200, "b.o")]
    assert commands_of(importer, FIXTURE) == [(0, 180, "b.o"), (180, 240, "app")]
    assert "last of 2 runs" in importer.notes
    for choice in ("1", "-2"):
        assert commands_of(importer, "--run", choice, FIXTURE) == [*first, (200, 250, "app")]
    refusal = importer.buildprof("import", "-o", "x", "--run", "3", FIXTURE, status=2)
    assert "from 1 to 2" in refusal.stderr


def test_commands_with_the_same_times_are_told_apart_by_their_hashes(importer):
    path = importer.write("log", log(5, (0, 50, 50, "a"), (0, 50, 50, "b")))
    assert commands_of(importer, path) == [(0, 50, "a"), (0, 50, "b")]


def test_why_claims_no_cpu_time(importer):
    importer.buildprof("import", "-o", "log.buildprof", FIXTURE)
    assert re.search(r"ran +for [^;]*?\n", importer.buildprof("why", "log.buildprof", "app").stdout)


def test_a_run_that_starts_with_a_longer_command_than_the_one_before(importer):
    by_output = log(5, (0, 50, 50, "a"), (0, 90, 90, "a"))
    by_end = log(5, (0, 50, 50, "a"), (0, 900, 5900, "b"), (900, 950, 5950, "c"))
    by_start = log(7, (0, 50, 0, "a"), (0, 900, 200, "b"), (900, 950, 1100, "c"))
    assert runs_of(importer, by_output) == [["a"], ["a"]]
    assert runs_of(importer, by_end) == [["a"], ["b", "c"]]
    assert runs_of(importer, by_start) == [["a"], ["b", "c"]]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(
            log(5, (0, 50, 50, "a"), (50, 60, -9000, "b"), (60, 90, 90, "c")), id="left alone"
        ),
        pytest.param(
            log(5, (0, 900, 1, "a"), (900, 950, 950, "b"), (0, 990, 990, "c")), id="written early"
        ),
        pytest.param(
            log(6, (0, 10, 0, "a"), (0, 20, 0, "b"), (20, 900, 899, "c")), id="restat, last"
        ),
        pytest.param(
            log(6, (0, 10, 0, "a"), (10, 900, 500, "b"), (900, 950, 900, "c")), id="restat, midway"
        ),
    ],
)
def test_file_times_that_stray_do_not_split_a_run(importer, content):
    assert runs_of(importer, content) == [["a", "b", "c"]]


@pytest.mark.parametrize("version", [5, 7])
def test_a_rewritten_log_is_put_back_in_order(importer, version):
    runs = [[f"r{run}-{i}" for i in range(40)] for run in range(3)]
    lines = [
        (i * 20, i * 20 + 30, run * 60_000 + i * 20 + 30 * (version == 5), name)
        for run, names in enumerate(runs)
        for i, name in enumerate(names)
    ]
    random.Random(version).shuffle(lines)
    later = (0, 70, 600_000, "r0-0")
    assert runs_of(importer, log(version, *lines, later)) == [*runs, ["r0-0"]]


def test_files_as_people_save_them(importer):
    text = FIXTURE.read_bytes()
    untidy = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n") + b"1\t2\n250\t260\t0\tcut\tf"
    assert commands_of(importer, FIXTURE) == commands_of(importer, importer.write("log", untidy))
    assert "last line has no newline" in importer.notes


def test_bad_files_are_named_with_the_line(importer):
    importer.assert_refused("# ninja log v4\n", "line 1: .*version 4.*5 to 7")
    importer.assert_refused("# ninja log v8\n", "line 1: .*version 8")
    importer.assert_refused("# ninja log v5\n", "no finished command")
    importer.assert_refused("# ninja log v5\n\nx\t2\t3\ta\tf\n", 'line 3: "x" is not a start')
    importer.assert_refused("# ninja log v5\n5\t2\t3\ta\tf\n", "line 2: .*at or after the start")
    importer.assert_refused("a\n", "line 1: expected", prefix="ninja-log:")


def test_report_has_the_commands_as_jobs(importer):
    commands_of(importer, "--run", "1", FIXTURE)
    report = importer.json("report", "t.buildprof")
    assert report["wall_ns"] == 250 * 10**6
    assert [(job["name"], job["outputs"], job["end_ns"] // 10**6) for job in report["jobs"]] == [
        ("gen.h", ["gen.h", "gen.c"], 40),
        ("b.o", ["b.o"], 200),
        ("a.o", ["sub dir/a.o"], 140),
        ("app", ["app"], 250),
    ]


def test_diff_compares_two_logs(importer):
    for name, end in (("base", 2000), ("new", 9000)):
        content = log(7, (0, 1000, 0, "same.o"), (0, end, 0, "slow.o"))
        importer.buildprof("import", "-o", name, importer.write("log", content))
    result = json.loads(importer.buildprof("diff", "base", "new", "--format", "json").stdout)
    first = result["jobs"][0]
    assert (first["name"], first["status"]) == ("slow.o", "slower")


@pytest.mark.shared
def test_jobs_get_lanes(importer):
    commands_of(importer, "--run", "1", FIXTURE)
    drawn = importer.sql(
        "SELECT t.name AS lane, s.name FROM slice s JOIN track t ON t.id = s.track_id "
        "WHERE t.name GLOB 'Lane*' ORDER BY ts"
    )
    assert [(row["lane"][-1], row["name"]) for row in drawn] == [
        ("1", "gen.h"),
        ("2", "b.o"),
        ("1", "a.o"),
        ("1", "app"),
    ]


@needs("ninja")
def test_the_installed_ninja(importer):
    rules = "rule r\n  command = sleep 0.05; touch $out\nbuild a: r\nbuild b c: r a\n"
    importer.write("build.ninja", rules)
    importer.command("ninja")
    (importer.dir / "b").unlink()
    importer.command("ninja")
    assert runs_of(importer, (importer.dir / ".ninja_log").read_bytes()) == [["a", "b"], ["b"]]


@pytest.mark.shared
def test_no_sample_is_missing():
    assert len(ANSWERS) >= 3


@pytest.mark.shared
@pytest.mark.parametrize("answer", ANSWERS)
def test_every_sample_gives_its_answer(importer, answer):
    lines = [line.split("\t") for line in answer.read_text().splitlines()[1:]]
    for run in sorted({line[0] for line in lines}):
        assert commands_of(importer, "--run", run, answer.with_suffix(".ninja_log")) == [
            (int(a), int(b), *rest) for n, a, b, *rest in lines if n == run
        ]


@pytest.mark.shared
def test_the_recompacted_sample_gives_its_last_run(importer):
    def without_order(name):
        commands = commands_of(importer, SAMPLES / f"ninja-log/ninja-1.11.1-{name}.ninja_log")
        return [(start, end, sorted(outputs)) for start, end, *outputs in commands]

    assert without_order("3-runs") == without_order("recompacted")
    assert "rewritten" in importer.notes
