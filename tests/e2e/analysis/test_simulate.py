"""`simulate`, as a user runs it. How close its predictions come is for the benchmark."""

import json
import re

import pytest
from support.harness import needs
from support.synthetic import MS, job, make, save

JOBS = [
    job("first.out", 20, "source.txt"),
    job("slow.out", 300, "first.out", command="generate --thorough first.out"),
    job("quick.out", 100, "first.out", "inc/header.txt"),
    job("end.out", 10, "slow.out", "quick.out"),
]


@pytest.fixture(autouse=True)
def serial_build(work):
    save(work, "t.buildprof", make(JOBS))


def simulate(work, *options):
    return work.json("simulate", "t.buildprof", "--cores", "64", *options)


def test_slots(work):
    answer = simulate(work, "--jobs", "1", "--jobs", "2", "--jobs", "unlimited")
    assert (answer["recorded_wall_ns"], answer["critical_path_ns"]) == (430 * MS, 330 * MS)
    predictions = [(row["jobs"], row["wall_ns"]) for row in answer["predictions"]]
    assert predictions == [(1, 430 * MS), (2, 330 * MS), (None, 330 * MS)]


@pytest.mark.parametrize("pattern", ["^slow", "generate --thorough"])
def test_speedup(work, pattern):
    answer = simulate(work, "--speedup", f"{pattern}=2")
    assert answer["sped_up"] == ["slow.out"]
    assert answer["predictions"][0]["saved_ns"] == 150 * MS


def test_touch(work):
    answer = simulate(work, "--touch", "inc/header.txt")
    assert answer["rebuilt"] == ["quick.out", "end.out"]
    assert answer["predictions"][0]["wall_ns"] == 110 * MS


@needs("make")
def test_a_real_build_replayed_as_it_ran_loses_only_its_queueing(work):
    work.write("Makefile", "c: a b ; cat $^ >$@\na b: ; echo >$@\n")
    work.record("make")
    answer = simulate(work, "--jobs", "1")
    queued_ns = sum(row.get("queued_ns") or 0 for row in work.rows("process"))
    assert (
        -1000
        <= answer["recorded_wall_ns"] - answer["predictions"][0]["wall_ns"]
        <= queued_ns + 1000
    )


def test_unrecorded_takes_out_at_most_the_recorders_stops(work):
    work.record("sh", "-c", "for i in $(seq 30); do sleep 0.002; done", output="s.buildprof")
    argv = ["simulate", "s.buildprof", "--jobs=1", "--format=json"]
    recorded, unrecorded = (
        json.loads(work.buildprof(*argv, *flags).stdout)["predictions"][0]["wall_ns"]
        for flags in ([], ["--unrecorded"])
    )
    assert recorded > unrecorded
    (build,) = work.rows("build", "s.buildprof")
    assert recorded - unrecorded <= build["stopped_ns"]


def test_text_states_the_assumptions(work):
    text = work.buildprof("simulate", "t.buildprof").stdout
    assert re.search(r"(?s)\n +1 .* 100% +[\d.]+ MB\n +2 .*\n +16 .*Assumptions:\n  - ", text)


@pytest.mark.parametrize(
    ("option", "complaint"),
    {
        "--jobs=0": "a number from 1",
        "--cores=many": "a number from 1",
        "--format=xml": "text or json",
        "--speedup=slow": "REGEX=FACTOR",
        "--speedup=slow=0": "REGEX=FACTOR",
        "--speedup=slow=nan": "REGEX=FACTOR",
        "--speedup=(=2": "correct the pattern",
        "--speedup=absent=2": "matches no job",
        "--touch=absent": "no file 'absent'",
    }.items(),
)
def test_bad_requests_say_what_is_wrong(work, option, complaint):
    result = work.buildprof("simulate", "t.buildprof", option, status=2)
    assert complaint in result.stderr
    assert result.stdout == ""


def test_jobs_without_processes_are_replayed(work):
    spans = [(0, 1000, "gen"), (1000, 2000, "a"), (1000, 2000, "b"), (2000, 3000, "c")]
    lines = [f"{a}\t{b}\t0\t{name}\t{n + 1}" for n, (a, b, name) in enumerate(spans)]
    work.write(".ninja_log", "# ninja log v5\n" + "\n".join(lines) + "\n")
    work.buildprof("import", "-o", "t.buildprof", ".ninja_log")
    result = work.buildprof("simulate", "t.buildprof", "-j1", "-j2", "-j3", "--format=json")
    predictions = json.loads(result.stdout)["predictions"]
    assert [row["wall_ns"] for row in predictions] == [4e9, 3e9, 2e9]
    assert "ran it after gen" in work.buildprof("why", "t.buildprof", "4").stdout
