"""Time in the queue for a CPU is named, and kept out of predictions, savings and gates."""

import pytest
from support.comparing import six_jobs
from support.synthetic import MS, Process, job, make, save


def starved(targets, cpu, queued):
    return [job(target, cpu + queued, queued=queued) for target in targets]


def findings(work, root, **facts):
    report = work.json("report", save(work, "t.buildprof", root, **facts))
    return {finding["kind"]: finding for finding in report["findings"]}


def predict(work, *flags):
    return [
        row["wall_ns"] / MS for row in work.json("simulate", "t.buildprof", *flags)["predictions"]
    ]


def test_other_work_is_named_and_more_jobs_do_not_help(work):
    found = findings(work, make(starved("abcd", 100, 300)), cores=1, other_work=1200)
    assert list(found) == ["busy-machine"]
    assert found["busy-machine"]["cost_ns"] == 1200 * MS
    assert "other work held 75% of its 1 CPU" in found["busy-machine"]["message"]
    assert predict(work, "-j1", "-j8") == [400, 400]
    assert predict(work, "-j8", "--cores", "4") == [100]
    assert "The machine was busy: 1.2 s" in work.buildprof("simulate", "t.buildprof").stdout


def test_jobs_that_queue_behind_each_other_blame_nobody(work):
    root = make(starved("abcdefgh", 100, 300), slots=8)
    assert list(findings(work, root, cores=2, other_work=20)) == ["oversubscribed"]
    assert predict(work, "-j1", "-j2", "-j8") == [800, 400, 400]


def test_other_work_on_spare_cores_is_no_hindrance(work):
    assert findings(work, make(starved("ab", 200, 0), slots=8), other_work=1200) == {}


def test_a_quota_is_named_and_stays_in_the_predictions(work):
    found = findings(work, make(starved("abcd", 100, 300)), quota=0.25, throttled=1200)
    assert found["busy-machine"]["cost_ns"] == 1200 * MS
    assert "quota held the build to 0.25 of 8 CPUs" in found["busy-machine"]["message"]
    assert predict(work, "-j1", "-j8") == [1600, 1600]


def test_a_driver_that_queued_is_not_slow(work):
    root = Process("make", 0, 1100, cpu=100, queued=900, children=[job("a", 100).moved(1000)])
    assert findings(work, root, cores=1, other_work=900)["busy-machine"]["cost_ns"] == 900 * MS
    assert predict(work, "-j1") == [200]


def test_threads_queue_side_by_side(work):
    save(work, "t.buildprof", make([job("a", 400, cpu=800, queued=2400)]), cores=2)
    assert predict(work, "-j1") == [400]
    assert predict(work, "-j1", "--cores", "8") == [100]


def test_threads_that_queue_behind_each_other_do_not_shorten_their_job(work):
    root = make([job("a", 6000, cpu=7000, queued=14000), job("b", 10, "a")], slots=2)
    assert findings(work, root, cores=2, other_work=60)["bottleneck"]["cost_ns"] == 5940 * MS
    assert predict(work, "-j2") == [5950]


@pytest.mark.parametrize(("cpu", "cost"), [(100, None), (500, 500)])
def test_a_bottleneck_is_priced_without_its_queueing(work, cpu, cost):
    root = make([*starved(["gen"], cpu, 2000), job("a", 50, "gen")], slots=2)
    found = findings(work, root, cores=2, other_work=4000).get("bottleneck")
    assert (found and found["cost_ns"] / MS) == cost


def test_only_a_gate_that_names_the_machine_trips_on_it(work):
    save(work, "t.buildprof", make(starved("abcd", 100, 300)), cores=1, other_work=1200)
    work.buildprof("report", "t.buildprof", "--fail-on", "any")
    work.buildprof("report", "t.buildprof", "--fail-on", "busy-machine", status=1)


def test_a_recording_without_the_facts_says_so(work):
    assert findings(work, make([job(name, 400, cpu=100) for name in "ab"]), cores=1, facts=0) == {}
    assert "was not recorded" in work.buildprof("simulate", "t.buildprof").stdout
    work.buildprof("report", "t.buildprof", "--fail-on", "busy-machine", status=3)


def build(slots=1, sleep=0, queued=0, driver_queued=0):
    """Six jobs, of which the last may sleep or queue, as may their driver before the first."""
    jobs = six_jobs(5)
    jobs[-1].cpu, jobs[-1].queued = jobs[-1].end, queued
    jobs[-1].end += sleep + queued
    root = make(jobs, slots).moved(100 + driver_queued)
    root.start, root.cpu, root.queued = 0, 100, driver_queued
    return root


def gate(work, base, new, status, **facts):
    names = [
        save(work, name, root, other_work=8 * sum(p.queued for p in root.family()), **facts)
        for name, root in (("base.buildprof", base), ("new.buildprof", new))
    ]
    gates = "--fail-on", "wall=5", "--fail-on", "critical-path=5"
    return work.json("diff", *names, *gates, status=status)


@pytest.mark.parametrize("slots", [1, 6])
@pytest.mark.parametrize("who", ["queued", "driver_queued"])
def test_queueing_moves_no_gate(work, slots, who):
    assert gate(work, build(slots), build(slots, **{who: 3000}), 0)["verdict"] == "same"
    assert gate(work, build(slots, **{who: 3000}), build(slots), 0)["verdict"] == "same"


@pytest.mark.parametrize("slots", [1, 6])
def test_a_busy_base_hides_no_new_sleep(work, slots):
    assert gate(work, build(slots, queued=3000), build(slots, sleep=2000), 1)["verdict"] == "slower"


def test_another_j_on_few_cores_needs_the_facts(work):
    crowded, calm = make(starved("abcdefgh", 100, 300), 8), make(starved("abcdefgh", 100, 0), 2)
    for facts, status in ({}, 0), ({"facts": 0}, 3):
        base = save(work, "base.buildprof", crowded, cores=2, **facts)
        new = save(work, "new.buildprof", calm, cores=2, **facts)
        work.buildprof("diff", base, new, "--fail-on", "wall=5", status=status)
