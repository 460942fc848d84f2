"""`diff` tells a changed job from a control by its inputs, and measures the machine without one."""

import pytest
from support.comparing import diff
from support.harness import needs
from support.synthetic import job, make, save

UNITS = "abcdefghijkl"


def library(machine=1, slowed=UNITS, by=1):
    """Every unit reads common.h, the first three read few.h, and a short link reads them all."""
    jobs = [
        job(
            f"{unit}.o",
            400 * machine * (by if unit in slowed else 1),
            f"{unit}.c",
            "common.h",
            *["few.h"] * (unit in "abc"),
            command=f"gcc -c {unit}.c -o {unit}.o",
        )
        for unit in UNITS
    ]
    return make([*jobs, job("app", 2 * machine, *(f"{unit}.o" for unit in UNITS))], slots=2)


def judge(work, new, edited, pace, status):
    save(work, "base", library(), contents={}, pace=pace and 1)
    save(work, "new", new, cwd="/ci/2", contents=dict.fromkeys(edited, "new"), pace=pace)
    result = diff(work, "base", "new", "--fail-on", "cpu=2", status=status)
    return result, result["metrics"]["cpu_ns"], [group["message"] for group in result["groups"]]


@pytest.mark.parametrize("machine", [0.8, 1, 1.1])
def test_an_edit_that_slows_every_job_is_told_from_the_machine(work, machine):
    _, cpu, groups = judge(work, library(machine, by=1.2), ["common.h"], machine, 1)
    assert cpu["change_percent"] == pytest.approx(20, abs=0.5)
    assert groups == ["12 jobs read the changed file `common.h`"]


def test_a_harmless_edit_on_a_slower_machine_is_none(work):
    result, cpu, groups = judge(work, library(1.5), ["common.h"], 1.5, 0)
    assert (result["verdict"], groups) == ("same", [])
    assert cpu["change_percent"] == pytest.approx(0, abs=0.1)
    assert result["machine"]["timed_factor"] == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("machine", [1, 1.3])
def test_without_controls_or_timed_work_the_interval_is_wide(work, machine):
    result, cpu, _ = judge(work, library(machine), ["common.h"], None, 0)
    assert cpu["low_percent"] < -10
    assert cpu["high_percent"] > 100 * (machine - 1) + 25
    assert result["machine"]["timed_factor"] is None


def test_controls_prevail_over_timed_work_that_missed_a_slowdown(work):
    _, cpu, groups = judge(work, library(1.4), ["few.h"], 1, 0)
    assert groups == []
    assert cpu["change_percent"] == pytest.approx(0, abs=0.2)


def test_jobs_that_shared_their_cpus_are_allowed_a_little_more(work):
    root = library(machine=2)
    for one in root.children:
        one.queued = (one.end - one.start) / 2
        one.cpu = 1.035 * one.queued
    _, cpu, _ = judge(work, root, ["common.h"], 1, 0)
    assert abs(cpu["change_percent"]) < 0.5


def test_the_machine_is_followed_through_the_build(work):
    root = library()
    for late in root.children[8:12]:
        late.cpu = 1.5 * (late.end - late.start)
    edited = [f"{unit}.c" for unit in UNITS[8:]]
    _, cpu, _ = judge(work, root, edited, lambda now: 1.5 if now >= 1600 else 1, 0)
    assert cpu["low_percent"] < 0 < cpu["high_percent"]


@pytest.mark.parametrize("others", [[], ["a.c", "b.c", "k.c"], ["common.h"], ["common.h", "a.c"]])
def test_the_file_that_the_slowed_jobs_share_is_named(work, others):
    _, cpu, groups = judge(work, library(slowed="abc", by=1.16), ["few.h", *others], 1, 1)
    assert cpu["change_percent"] == pytest.approx(4, abs=0.1)
    assert groups == ["3 jobs read the changed file `few.h`"]


def test_a_source_is_named_before_a_header_that_did_no_harm(work):
    _, _, groups = judge(work, library(slowed="b", by=2), ["few.h", "common.h", "b.c"], 1, 1)
    assert groups == ["`b.c` reads the changed file `b.c` (and 2 others)"]


def test_an_object_that_only_moved_leaves_its_reader_a_control(work):
    result, _, _ = judge(work, library(), ["a.o"], 1, 0)
    assert [job["causes"] for job in result["jobs"]] == [[]] * (len(UNITS) + 1)


@pytest.mark.parametrize(("pace", "verdict"), [(None, "same"), (1, "inconclusive")])
def test_without_contents_a_slowdown_of_all_stays_in_the_interval(work, pace, verdict):
    save(work, "base", library(), pace=pace)
    save(work, "new", library(by=1.5), pace=pace)
    result = diff(work, "base", "new", "--fail-on", "cpu=2")
    assert result["verdict"] == verdict
    assert result["metrics"]["cpu_ns"]["high_percent"] >= 50


@pytest.mark.parametrize(("pace", "verdict"), [(1.4, "same"), (1, "inconclusive")])
def test_a_lone_control_needs_the_timed_work_to_bear_it_out(work, pace, verdict):
    save(work, "base", make([job("a", 1000, "a.in")]), contents={}, pace=1)
    save(work, "new", make([job("a", 1400, "a.in")]), contents={}, pace=pace)
    assert diff(work, "base", "new")["verdict"] == verdict


@needs("make", "awk")
def test_a_real_build_has_timed_work_and_names_its_changed_file(work):
    work.write("Makefile", "all: a b\na b:\n\tawk -f count.awk >$@\n")
    for name, digit in ("base", 8), ("new", 9):
        work.write("count.awk", f"BEGIN {{ for (i = 0; i < {digit}e6; i++) s += i; print s }}")
        work.record("make", "-sB", output=work.dir / name)
    result = diff(work, "base", "new")
    assert result["machine"]["timed_factor"] > 0
    assert [job["causes"] for job in result["jobs"]] == [["reads the changed file `count.awk`"]] * 2
