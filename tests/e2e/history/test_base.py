"""Which stored builds `diff --store` takes as its base, and that they are as good as the files."""

import os
import time

import pytest
from support.comparing import compiles
from support.harness import PROBES, needs
from support.history import commits, project
from support.synthetic import job, make

SLOW_C = {"c": 1200, "flags": {"c": "-O3"}}
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")


def commit(work):
    work.command(*GIT, "commit", "-q", "--allow-empty", "-m", str(len(list(work.dir.iterdir()))))
    return work.command("git", "rev-parse", "HEAD").stdout.strip()


@needs("git")
def test_the_base_is_at_the_merge_base_unless_a_branch_is_named(work, file_store):
    work.command("git", "init", "-q", "-b", "main")
    fork = commit(work)
    file_store.add_builds([project(**SLOW_C)], commit=fork)
    file_store.add_builds([project()], commit=commit(work))
    work.command("git", "checkout", "-q", "-b", "topic", fork)
    file_store.add_builds([project(**SLOW_C)] * 3, commit=commit(work), branch="topic")
    new = file_store.record(project(**SLOW_C), commit=commit(work), branch="topic")
    assert file_store.diff(new, "--fail-on=cpu=2")["base"] == [fork[:12]]
    file_store.diff(new, "--branch=main", "--fail-on=cpu=2", status=1)


def test_a_pull_request_goes_against_its_target_and_never_against_itself(file_store):
    labels = {"branch": "fix", "target-branch": "release"}
    file_store.add_builds([project()], **labels)
    new = file_store.record(project(), **labels)
    assert file_store.diff(new)["base"] == []
    file_store.add_builds([project()])
    file_store.add_builds([project()], branch="release")
    assert file_store.diff(new)["base"] == ["c4"]


@needs("git")
def test_a_shallow_checkout_goes_against_its_parent(work, file_store):
    work.command("git", "init", "-q", "-b", "main")
    stored = []
    for root in project(**SLOW_C), project(**SLOW_C):
        stored.append(commit(work))
        file_store.add_builds([root], commit=stored[-1])
    file_store.add_builds([project()], commit="a-later-speed-up")
    new = file_store.record(project(**SLOW_C), commit=commit(work), branch="topic")
    work.command("git", "clone", "-q", "--depth=1", f"file://{work.dir}", "shallow")
    arguments = "diff", "--store=../history.db", work.dir / new, "--fail-on=cpu=2"
    assert work.json(*arguments, cwd=work.dir / "shallow")["base"] == [c[:12] for c in stored]


def test_a_pull_request_never_goes_against_another(file_store):
    file_store.add_builds([project()], **{"branch": "other", "target-branch": "main"})
    new = file_store.record(project(), **{"branch": "fix", "target-branch": "main"})
    assert file_store.diff(new)["base"] == []


def test_a_stored_pull_request_goes_against_old_recordings_that_have_only_a_branch(file_store):
    file_store.add_builds([project()])
    labels = {"project": "app", "job": "gcc", "branch": "fix", "target-branch": "main"}
    file_store.add_builds([project()], **labels)
    assert file_store.diff("2.buildprof")["base"] == ["c1"]


@needs("git")
@pytest.mark.parametrize(
    "variables",
    [
        {"CI_DEFAULT_BRANCH": "develop"},
        {"BUILDKITE_PIPELINE_DEFAULT_BRANCH": "develop"},
        {"GITHUB_EVENT_PATH": "event.json"},
        {},
    ],
)
def test_the_default_branch_may_have_any_name(work, file_store, variables):
    file_store.add_builds([project()], branch="develop")
    file_store.add_builds([project()], branch="master")
    file_store.add_builds([project()] * 2, branch="topic")
    work.write("event.json", '{"repository": {"default_branch": "develop"}}')
    work.env |= variables
    if not variables:
        work.command("git", "init", "-q")
        origin = "refs/remotes/origin"
        work.command("git", "symbolic-ref", f"{origin}/HEAD", f"{origin}/develop")
    assert file_store.diff("4.buildprof")["base"] == ["c1"]
    assert [s["branch"] for s in file_store.history()["series"] if s["followed"]] == ["develop"]


def test_a_renamed_default_branch_is_followed(file_store):
    file_store.add_builds([project()] * 2, branch="master")
    file_store.add_builds([project()])
    assert file_store.diff(file_store.record(project(), branch="topic"))["base"] == ["c3"]


def test_shards_that_the_base_still_lacks_are_no_added_jobs(file_store):
    def shards(run, *parts, **changes):
        return [
            file_store.record(project(only=only, **changes), commit=run, run=run, shard=only)
            for only in parts
        ]

    file_store.add(*shards("1", "abcde", "fgh"), *shards("2", "abcde"))
    file_store.diff(*shards("3", "abcde", "fgh"), "--fail-on=cpu=5")
    file_store.diff(*shards("4", "abcde", "fgh", **SLOW_C), "--fail-on=cpu=5", status=1)


@needs("make")
def test_a_build_with_nothing_to_do_or_only_a_new_job_is_judged_and_is_no_whole_build(
    work, file_store
):
    def build(status):
        work.record("make")
        file_store.add("t.buildprof")
        return file_store.diff("t.buildprof", "--fail-on=cpu=50", status=status)

    work.write(
        "Makefile",
        f"all: $(patsubst %.in,%.out,$(wildcard *.in))\n%.out: %.in; {PROBES}/spend $@ 0 $<\n",
    )
    for name in "abcdefgh":
        work.write(f"{name}.in", "60")
    build(3)
    assert "the new build ran no job" in build(0)["warnings"]
    work.write("small.in", "1")
    assert "1 job, which took" in build(0)["warnings"][0]
    for output in work.dir.glob("*.out"):
        output.unlink()
    build(0)
    assert abs(file_store.history()["growth_percent"]) < 50
    work.write("large.in", "200")
    assert [job["name"] for job in build(1)["jobs"]] == ["large.out"]


def test_imported_logs_are_in_the_order_of_their_files_and_get_the_labels_of_ci(work, file_store):
    for number in range(1, 6):
        work.write(".ninja_log", f"# ninja log v5\n0\t{1000 * number}\t1\ta.o\tabc\n")
        work.buildprof("import", ".ninja_log", "-o", "log.buildprof")
        written = time.time() - 100 + number
        os.utime(work.dir / "log.buildprof", (written, written))
        work.env |= {"GITHUB_SHA": f"c{number}", "GITHUB_REF_NAME": "main"}
        file_store.add("log.buildprof")
    assert commits(file_store.history()["builds"]) == ["c1", "c2", "c3", "c4", "c5"]
    assert file_store.diff("log.buildprof")["base"][-1] == "c4"


def test_a_build_that_is_stored_goes_against_those_before_it(file_store):
    file_store.add_builds([project(), project(**SLOW_C), project(**SLOW_C)])
    assert file_store.diff("2.buildprof", "--fail-on=cpu=5", status=1)["base"] == ["c1"]


def test_other_projects_and_jobs_are_no_base(file_store):
    file_store.add_builds([project()], project="app", job="gcc")
    file_store.add_builds([project()] * 2, project="app", job="clang")
    file_store.add_builds([project()] * 2, project="lib", job="gcc")
    assert file_store.diff(file_store.record(project(), project="app", job="gcc"))["base"] == ["c1"]
    assert file_store.diff(file_store.record(project(), project="app", job="icc"))["base"] == []


def test_like_machines_are_preferred_but_not_from_before_a_change(file_store):
    file_store.add_builds([project()] * 2, cores=4)
    file_store.add_builds([project()], cores=8)
    assert file_store.diff(file_store.record(project(), cores=4))["base"] == ["c1", "c2"]
    file_store.add_builds([project(**SLOW_C)], cores=8)
    result = file_store.diff(file_store.record(project(**SLOW_C), cores=4), "--fail-on=cpu=2")
    assert result["base"] == ["c5"]
    assert "8 and 4 CPUs" in result["warnings"][0]


def test_creep_that_no_commit_trips_a_gate_with_trips_it_since_a_commit(work, file_store):
    roots = [project(d=length, flags={"d": f"-fx{length}"}) for length in range(400, 800, 40)]
    file_store.add_builds(roots[:-1])
    new = file_store.record(roots[-1])
    file_store.diff(new, "--fail-on=cpu=5")
    assert file_store.diff(new, "--since=c2", "--fail-on=cpu=5", status=1)["base"] == ["c2"]
    result = work.buildprof("diff", "--store=history.db", new, "--since=c99", status=2)
    assert "no build of c99" in result.stderr


def test_the_length_of_an_incremental_build_is_not_judged(file_store):
    file_store.add_builds([project()])
    new = file_store.record(project(only="ah"))
    result = file_store.diff(new, "--fail-on=wall=5", status=3)
    assert "each job was compared with its last run" in result["gates"][0]["reason"]


def test_a_large_new_job_counts_in_a_cached_build(file_store):
    hits = compiles("hit")
    file_store.add_builds([make(compiles("miss")), make(hits)])
    file_store.diff(file_store.record(make([*hits, job("small", 20)])), "--fail-on=cpu=5")
    large = file_store.record(make([*hits, job("table", 100)]))
    assert (
        "`table` was added"
        in file_store.diff(large, "--fail-on=cpu=5", status=1)["groups"][0]["message"]
    )


def test_no_gate_passes_for_want_of_earlier_runs(file_store):
    file_store.add_builds([make(compiles("hit"))])
    new = file_store.record(make(compiles("hit")[:2] + compiles("miss")[2:]))
    result = file_store.diff(new, "--fail-on=cpu=5", status=3)
    assert "add a clean build to the history" in result["gates"][0]["reason"]


def test_a_failed_build_is_not_judged(file_store):
    file_store.add_builds([project()])
    failed = project(only="a")
    failed.status = 2
    result = file_store.diff(file_store.record(failed), "--fail-on=cpu=5", status=3)
    assert "failed with status 2" in result["gates"][0]["reason"]


def test_labelled_shards_are_one_build_without_a_store_too(file_store):
    def shards(**changes):
        run = str(file_store.days)
        return [
            file_store.record(project(only=only, **changes), commit=run, run=run, shard=only)
            for only in ("abcd", "efgh")
        ]

    result = file_store.work.json("diff", "--base", *shards(), "--new", *shards(**SLOW_C))
    assert result["metrics"]["cpu_ns"]["base"]["median"] == 3400e6
    assert [job["name"] for job in result["jobs"] if job["status"] != "same"] == ["c.out"]


MAKEFILE = """VPATH = $(TOP)/src
app: a.o b.o c.o; $(CC) -o $@ $^
%.o: %.c; $(CC) -g -I$(TOP)/include -I$(CURDIR) $(EXTRA) -c $< -o $@
"""


@needs("gcc", "make", "ccache")
@pytest.mark.parametrize("folder", ["build", "."])
def test_a_stored_base_gives_the_same_answer_as_its_file(work, file_store, folder):
    for side, header, extra in ("old", "", ""), ("new", "#include <regex.h>\n", "-O1"):
        top = work.dir / side
        work.write(f"{side}/include/common.h", header)
        work.write(f"{side}/build/Makefile", MAKEFILE)
        for name in "a", "b", "c":
            body = "int main(void) { return 0; }" if name == "a" else f"int {name};"
            work.write(f"{side}/src/{name}.c", f'#include "common.h"\n{body}\n')
        place = ("-C", "build") if side == "old" and folder == "." else ()
        command = ("make", *place, f"TOP={top}", f"EXTRA={extra}", "CC=ccache gcc")
        work.record(*command, output=work.dir / side / "r", cwd=top if place else top / "build")
    file_store.add("old/r")
    from_file, from_store = work.json("diff", "old/r", "new/r"), file_store.diff("new/r")
    assert from_file["cache_misses"]
    assert {**from_store, "base": None} == {**from_file, "base": None}


@needs("make")
def test_a_real_incremental_build_leaves_out_a_small_new_job_and_catches_a_slower_one(
    work, file_store
):
    work.write(
        "Makefile",
        f"all: $(patsubst %.in,%.out,$(wildcard *.in))\n%.out: %.in; {PROBES}/spend $@ 0 $<\n",
    )
    for name in "abcdef":
        work.write(f"{name}.in", "60")
    work.record("make")
    file_store.add("t.buildprof")
    work.write("b.in", "300")
    work.write("g.in", "1")
    work.record("make")
    result = file_store.diff("t.buildprof", "--fail-on=cpu=20", status=1)
    assert [job["name"] for job in result["jobs"]] == ["b.out"]
    assert "1 job, which took" in result["warnings"][0]
    file_store.add("t.buildprof")
    assert [build["incremental"] for build in file_store.history()["builds"]] == [False, True]
