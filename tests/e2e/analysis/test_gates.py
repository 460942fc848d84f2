"""No gate of `diff` or `report` passes on a recording that could not have tripped it."""

import os
import re
import shutil

import pytest
from support import projects
from support.comparing import FAILING, compiles, diff, six_jobs
from support.harness import FIXTURES, needs
from support.synthetic import job, make, save

FORMATS = ("text", "markdown", "json", "html")
RULES = {"loose": "all: $(OBJECTS)\n", "linked": "app: $(OBJECTS)\n\tgcc -shared -o $@ $^\n"}


def assert_unjudged(work, *argv, words):
    """The reason is in the result, whatever its format, and in the log if that goes to a file."""
    work.env |= {"COLUMNS": "80", "LINES": "24"}  # where much else is cut
    for name in FORMATS:
        result = work.buildprof(*argv, "--format", name, "-o", "result", status=3)
        assert re.search(f"could not be judged: .*{words}", result.stderr)
        assert re.search(words, " ".join((work.dir / "result").read_text().split()))
    gates = work.json(*argv, status=3)["gates"]
    assert re.search(words, next(g["reason"] for g in gates if g["result"] == "unjudged"))


def test_a_daemon_gap_on_either_side(work):
    save(work, "whole", make(six_jobs()))
    for name in ("gap", "again"):
        save(work, name, make(six_jobs()), gaps=["daemon"])
    for sides in (("gap", "whole"), ("gap", "again")):
        for gate in ("cpu=500", "wall=500", "critical-path=900", "memory=900"):
            diff(work, *sides, "--fail-on", gate, status=3)
    words = "daemon.*no such server"
    assert_unjudged(work, "diff", "whole", "gap", "--fail-on", "cpu=500", words=words)
    assert_unjudged(work, "report", "gap", "--fail-on", "race", words=words)
    assert diff(work, "gap", "again")["metrics"]["cpu_ns"]["status"] != "same"
    work.buildprof("report", "gap")


def test_a_rise_in_what_is_seen_still_trips(work):
    save(work, "base", make(six_jobs()), gaps=["daemon"])
    save(work, "new", make(six_jobs(a=400)), gaps=["daemon"])
    diff(work, "base", "new", "--fail-on", "cpu=5,memory=900", status=1)


@pytest.mark.parametrize("name", ["cut", "failed"])
def test_a_cut_or_failed_build(work, name):
    whole = (work.dir / save(work, "base", make(six_jobs()))).read_bytes()
    work.write("cut", whole[:600])
    save(work, "failed", make([*six_jobs(), FAILING]))
    assert_unjudged(work, "diff", "base", name, "--fail-on", "cpu=5", words="record .* again")
    assert_unjudged(work, "report", name, "--fail-on", "race", words="record .* again")
    diff(work, name, "base", "--fail-on", "wall=5", status=3)
    diff(work, "base", name)


def test_without_file_events(work):
    save(work, "base", make(six_jobs(), slots=6), file_events=False)
    diff(work, "base", "base", "--fail-on", "cpu=5,wall=5,memory=5")
    words = "no file events"
    assert_unjudged(work, "diff", "base", "base", "--fail-on", "critical-path=5", words=words)
    assert_unjudged(work, "report", "base", "--fail-on", "race", words=words)
    work.buildprof("report", "base", "--fail-on", "lost-jobserver")


def test_an_imported_log(work):
    work.buildprof("import", "-o", "log", FIXTURES / "ninja-log/two-runs.ninja_log")
    diff(work, "log", "log", "--fail-on", "wall=5")
    assert_unjudged(work, "diff", "log", "log", "--fail-on", "critical-path=5", words="imported")
    assert_unjudged(work, "report", "log", "--fail-on", "race", words="imported")


def test_wall_time_on_another_number_of_cores(work):
    save(work, "base", make(six_jobs()), cores=8)
    save(work, "new", make(six_jobs()), cores=4)
    diff(work, "base", "new", "--fail-on", "cpu=5")
    words = "different numbers of CPUs"
    assert_unjudged(work, "diff", "base", "new", "--fail-on", "wall=5", words=words)


def test_builds_with_less_than_a_quarter_in_common(work):
    for name, targets in (("base", "abcdefgh"), ("two", "abstuvwx"), ("one", "arstuvwx")):
        jobs = [job(f"{unit}.o", 40, command=f"gcc -c {unit}.c") for unit in targets]
        save(work, name, make(jobs))
    diff(work, "base", "two", "--fail-on", "cpu=5")
    assert_unjudged(work, "diff", "base", "one", "--fail-on", "cpu=5", words="have 1 in common")


def test_added_jobs_trip_the_gate_by_what_they_cost(work):
    for name, sources in (("small", 4), ("large", 20)):
        save(work, name, make([job(f"{n}.out", 40, f"{n}.in") for n in range(sources)]))
    diff(work, "small", "large", "--fail-on", "cpu=399", status=1)
    diff(work, "small", "large", "--fail-on", "cpu=401")


def record_sources(work, name, rule, sources, stale=None):
    """Records a clean build of that many sources, or one that remakes the first `stale`."""
    if stale is None:
        shutil.rmtree(work.dir / "src", ignore_errors=True)
        work.write("src/Makefile", f"OBJECTS = $(patsubst %.c,%.o,$(wildcard *.c))\n{RULES[rule]}")
        for n in range(sources):
            work.write(f"src/f{n}.c", f"int f{n}(void) {{ return {n}; }}\n")
    for n in range(stale or 0):
        os.utime(work.dir / f"src/f{n}.o", (1, 1))
    work.record("make", "-sC", "src", "CC=gcc", output=name)


def gate(work, base, new, status):
    return work.buildprof("diff", base, new, "--fail-on", "cpu=5", status=status).stdout


@needs("make", "gcc")
def test_a_build_that_was_up_to_date(work):
    record_sources(work, "clean", "loose", 6)
    work.record("make", "-sC", "src", output="idle")
    for base in ("clean", "idle"):
        assert_unjudged(work, "diff", base, "idle", "--fail-on", "cpu=5", words="ran no jobs")
    assert_unjudged(work, "report", "idle", "--fail-on", "race", words="ran no jobs")


@pytest.mark.slow
@needs("make", "gcc")
def test_clean_builds_of_any_size_are_comparable(work):
    def summary(base, new):
        assert diff(work, base, new)["comparable"]
        return work.buildprof("diff", base, new).stdout

    for rule in RULES:
        record_sources(work, "small", rule, 3)
        record_sources(work, "large", rule, 20)
        assert "17 `gcc` jobs were added" in summary("small", "large")
    assert "17 `gcc` jobs were removed" in summary("large", "small")


@pytest.mark.slow
@needs("make", "gcc")
@pytest.mark.parametrize("rule", RULES)
def test_an_incremental_build_is_known_however_much_it_remade(work, rule):
    record_sources(work, "clean", rule, 10)
    for stale in (1, 8):
        record_sources(work, "again", rule, 10, stale)
        assert "new build looks incremental" in gate(work, "clean", "again", 3)
        assert "base build looks incremental" in gate(work, "again", "clean", 3)


@pytest.mark.slow
@projects.each()
def test_every_tool_shows_that_it_started_from_an_earlier_build(work, project):
    folder = work.dir / "project"
    options = {"cwd": folder, "env": {**work.env, **project.environment(folder)}}
    for output in ("first", "clean"):
        shutil.rmtree(folder, ignore_errors=True)
        project.create(folder)
        work.record(*project.command, output=work.dir / output, **options)
    work.record(*project.command, output=work.dir / "idle", **options)
    source = [f for f in project.files if f.endswith((".c", ".rs", ".go"))][-1]
    work.write(folder / source, project.files[source] + "// edited\n")
    work.record(*project.command, output=work.dir / "edited", **options)
    # No noise reaches this limit, so the gate passes unless it cannot be judged.
    diff(work, "first", "clean", "--fail-on", "cpu=1000000")
    for base, new in (("clean", "idle"), ("clean", "edited"), ("edited", "clean")):
        gate(work, base, new, 3)


def save_history(work, *builds):
    """Saves each list of jobs in the folder main, and the last as the new build."""
    for day, jobs in enumerate(builds):
        save(work, "new" if day == len(builds) - 1 else f"main/{day}", make(jobs), day=day)


LIGHT, HEAVY = six_jobs(), [*six_jobs(), job("table", 200)]


def test_an_accepted_slowdown_is_the_base_at_once(work):
    save_history(work, LIGHT, LIGHT, LIGHT, HEAVY, HEAVY)
    assert diff(work, "main", "new", "--fail-on", "cpu=5")["base"] == ["main/3"]


def test_one_fast_run_does_not_fail_an_empty_change(work):
    save_history(work, HEAVY, HEAVY, HEAVY, LIGHT, HEAVY)
    assert "left out main/3" in diff(work, "main", "new", "--fail-on", "cpu=5")["warnings"][0]


@pytest.mark.parametrize("cache", ["unused", "miss"])
def test_one_run_without_the_cache_is_not_the_base(work, cache):
    save_history(work, *map(compiles, ["hit", "hit", "hit", cache, cache]))
    result = diff(work, "main", "new", "--fail-on", "cpu=50", status=1)
    assert result["base"] == ["main/0", "main/1", "main/2"]


def test_two_runs_without_the_cache_are(work):
    save_history(work, *map(compiles, ["hit", "hit", "hit", "miss", "miss", "miss"]))
    assert diff(work, "main", "new")["base"] == ["main/3", "main/4"]


@pytest.mark.parametrize("output", ["past/a", "./past/../past/a", "link"])
def test_no_result_replaces_a_recording_that_was_read(work, output):
    before = (work.dir / save(work, "past/a", make(six_jobs()))).read_bytes()
    save(work, "b", make(six_jobs()))
    work.write("past/torn.buildprof", "")
    (work.dir / "link").symlink_to("past/a")
    for argv in (
        ("report", "past/a"),
        ("diff", "past/a", "b"),
        ("diff", "b", "link"),
        ("diff", "past", "b"),
        ("diff", "--base", "b", "--new", "b", "past"),
    ):
        assert "would be lost" in work.buildprof(*argv, "-o", output, status=2).stderr
    work.buildprof("diff", "past", "b", "-o", "past/torn.buildprof", status=2)
    assert (work.dir / "past/a").read_bytes() == before
