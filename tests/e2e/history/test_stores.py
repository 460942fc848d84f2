"""What every kind of store must do alike. Between them, these tests run all of each one's SQL."""

import os
from concurrent.futures import ThreadPoolExecutor

from pytest import approx
from support.comparing import compiles
from support.history import commits, project
from support.synthetic import MS, job, make

SLOW_C = {"c": 1200, "flags": {"c": "-O3"}}


def test_an_empty_store_has_no_builds_and_judges_no_gate(store):
    answer = store.history()
    assert (answer["builds"], answer["steps"], answer["growth_percent"]) == ([], [], None)
    new = store.record(project())
    assert store.diff(new)["verdict"] == "inconclusive"
    assert store.diff(new, "--fail-on=cpu=5", status=3)["gates"][0]["result"] == "unjudged"
    assert os.listdir(store.work.dir) == [new]


def test_builds_come_back_oldest_first_and_once_however_they_were_added(store):
    files = [store.record(project(factor)) for factor in (1, 2, 3)]
    store.add(files[2], files[0])
    store.add(files[1])
    answer = store.history()
    assert commits(answer["builds"]) == ["c1", "c2", "c3"]
    assert [build["cpu_ns"] for build in answer["builds"]] == [3300 * MS, 6600 * MS, 9900 * MS]
    assert [build["wall_ns"] for build in answer["builds"]] == [1700 * MS, 3400 * MS, 5100 * MS]

    store.work.write("copy", (store.work.dir / files[0]).read_bytes())
    assert "4 were there already" in store.add(*files, "copy", "--label=branch=other").stdout
    assert store.history() == answer


def test_many_jobs_add_at_once(store):
    files = [store.record(project()) for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(store.add, files * 2))
    answer = store.history()
    assert commits(answer["builds"]) == ["c1", "c2", "c3", "c4"]
    assert {job["runs"] for job in answer["costliest_jobs"]} == {4}
    assert answer["series"][0]["recordings"] == 4


def test_a_step_has_its_commit_size_and_cause_and_so_has_that_of_a_job(store):
    store.add_builds([project(1), project(1.3), project(0.9, **SLOW_C), project(1.2, **SLOW_C)])
    for arguments, percent in ((), 800 / 33), (("--job", r"^c\."), 200):
        answer = store.history(*arguments)
        [step] = answer["steps"]
        assert step["labels"]["commit"] == "c3"
        assert "`c.out` now has the flag `-O3`" in step["causes"][0]
        assert step["change_percent"] == answer["growth_percent"] == approx(percent, rel=0.1)
    assert [build["cpu_ns"] // MS for build in answer["builds"]] == [400, 520, 1080, 1440]


def test_jobs_are_ranked_over_all_branches_by_cost_failures_and_spread(store):
    store.add_builds(project(b=length, g=900) for length in (100, 700, 400))
    store.add_builds([make([job("h.out", 50, "h.in", status=1)])] * 2, branch="topic")
    answer = store.history()
    first = answer["costliest_jobs"][0]
    assert (first["name"], first["runs"], first["cpu_ns"]) == ("g.out", 3, 2700 * MS)
    assert [(job["name"], job["failures"], job["runs"]) for job in answer["failing_jobs"]] == [
        ("h.out", 2, 5)
    ]
    assert answer["varying_jobs"][0]["name"] == "b.out"
    assert answer["varying_jobs"][0]["spread_ns"] == approx(300 * MS)
    assert [build["succeeded"] for build in answer["builds"]] == [True] * 3 + [False] * 2
    assert commits(store.history("--branch", "topic")["builds"]) == ["c4", "c5"]


def test_a_gate_takes_its_base_from_the_store(store):
    store.add_builds([project(1), project(1.2)])
    same = store.record(project(1.4), branch="topic")
    assert store.diff(same, "--fail-on=cpu=2")["verdict"] == "same"
    slower = store.record(project(0.8, **SLOW_C), branch="topic")
    result = store.diff(slower, "--fail-on=cpu=2", status=1)
    assert result["base"] == ["c1", "c2"]
    assert "-O3" in result["groups"][0]["message"]


def test_an_incremental_build_is_judged_against_the_last_run_of_each_job(store):
    store.add_builds([project(), project(only="cd", **SLOW_C), project(only="e")])
    same = store.record(project(only="ace", **SLOW_C), branch="topic")
    result = store.diff(same, "--fail-on=cpu=2")
    assert result["verdict"] == "same"
    before = {job["name"]: job["base_cpu_ns"] / MS for job in result["jobs"]}
    assert before == approx({"a.out": 400, "c.out": 1200, "e.out": 400, "app": 100}, rel=0.03)
    slower = store.record(project(only="abe", a=800, flags={"a": "-O3"}), branch="topic")
    result = store.diff(slower, "--fail-on=cpu=2", status=1)
    assert "`a.out` now has the flag `-O3`" in result["groups"][0]["message"]


def test_cache_hits_are_counted_and_are_compared_only_with_hits(store):
    hits, misses = compiles("hit"), compiles("miss")
    store.add_builds([make(misses), make(hits), make(hits[:3] + misses[3:])])
    answer = store.history()
    assert answer["caches"] == [
        {"name": "ccache", "builds": 3, "hits": 7, "misses": 5, "hit_percent": 58.33}
    ]
    assert (answer["missing_jobs"][0]["name"], answer["steps"]) == ("d.c", [])
    new = store.record(make(misses[:2] + hits[2:]), branch="topic")
    result = store.diff(new, "--fail-on=cpu=2")
    assert all(job["base_cpu_ns"] == approx(job["new_cpu_ns"], rel=0.03) for job in result["jobs"])


def test_shards_of_a_run_are_one_build(store):
    def shards(run, **changes):
        parts = ("abcd", "efgh")
        return [
            store.record(project(only=only, **changes), commit=run, run=run, shard=only)
            for only in parts
        ]

    for name in (*shards("one"), *shards("two")):
        store.add(name)
    builds = store.history()["builds"]
    assert [(build["shards"], build["cpu_ns"], build["wall_ns"]) for build in builds] == [
        (2, 3400 * MS, 900 * MS)
    ] * 2
    result = store.diff(*shards("three", **SLOW_C), "--fail-on=cpu=5", status=1)
    assert result["metrics"]["cpu_ns"]["change_percent"] == approx(800 / 34, rel=0.1)


def test_any_text_is_stored_as_data(store):
    odd = "'); DROP TABLE jobs; --\t\\n\n\"`{x:String}?&=%\udcff"
    root = make([job(f"out{odd}", 400, "in", command="tool")])
    store.add_builds([root] * 2, branch=odd, job=odd, note=odd)
    answer = store.history("--branch", odd, "--ci-job", odd, "--job", "DROP")
    readable = odd.replace("\udcff", "\ufffd")
    assert [build["labels"]["note"] for build in answer["builds"]] == [readable] * 2
    assert answer["costliest_jobs"][0]["output"] == f"out{readable}"
    assert store.diff("--branch", odd, store.record(root))["verdict"] == "same"
