"""The memory of jobs and of replays, against programs that hold known amounts at known times."""

import sys

import pytest
from support.harness import FIXTURES, PROBES, needs
from support.synthetic import job, make, save

HOLD = PROBES / "hold"
MB = 1_000_000
OVERHEAD = 12  # MB, for the code and stacks of a few small processes

# A recipe, and the megabytes that it holds at most.
RECIPES = {
    "together": ("$H +60 w900 | $H +60 w900 | $H +60 w900", 180),
    "one after another": ("$H +60 w300; $H +90 w300; $H +60 w300", 90),
    "alive together and large in turn": ("$H +80 w300 - w1200 | $H w1000 +80 w300", 80),
    "forks that share": ("$H +100 f3 w600", 100),
    "forks that grow": ("$H +100 f3 +30 w1200", 190),
    "vfork": ("$H +100 v600", 100),
    "between two samples": ("$H +40 -", 40),
}


@needs("make")
@pytest.mark.parametrize("case", RECIPES)
def test_a_job_holds_what_its_processes_hold_together(work, case):
    recipe, megabytes = RECIPES[case]
    work.write("Makefile", f"H = {HOLD}\nall: ; {recipe}\n")
    work.record("make")
    report = work.json("report", "t.buildprof")
    (only,) = report["jobs"]
    assert megabytes - 4 <= only["peak_rss_bytes"] / MB <= megabytes + OVERHEAD
    assert megabytes - 4 <= report["memory_peak"]["bytes"] / MB <= megabytes + OVERHEAD
    assert only["max_rss_bytes"] == max(row["max_rss_bytes"] for row in work.rows("process")[1:])
    assert report["largest_jobs"] == [only["id"]]


THREADS = """import threading, time
held, end = bytearray(100_000_000), time.time() + 1.5
while time.time() < end:
    thread = threading.Thread(target=int)
    thread.start()
    thread.join()
"""


@pytest.mark.shared
def test_a_thread_that_ends_takes_no_memory_with_it(work):
    work.record(sys.executable, "-c", THREADS)
    rows = work.sql(
        "SELECT value FROM counter JOIN counter_track t ON t.id = track_id "
        "WHERE name LIKE 'Active memory%' ORDER BY ts"
    )
    is_held = "".join("x" if float(row["value"]) > 90 else " " for row in rows)
    assert len(is_held.split()) == 1


TARGETS = {f"big{i}": 100 for i in range(2)} | {f"small{i}": 5 for i in range(6)}


def peak_of(work, *command):
    work.record(*command, output="real.buildprof")
    return work.json("report", "real.buildprof")["memory_peak"]["bytes"]


def write_makefile(work, more=""):
    rules = "".join(f"{name}: ; {HOLD} +{size} w350 >$@\n" for name, size in TARGETS.items())
    work.write("Makefile", f"all: {' '.join(TARGETS)}\n{rules}{more}")


def plan(work, size):
    return work.json("simulate", "t.buildprof", "--cores", "64", "--memory", size)["memory"]


@needs("make")
def test_the_best_j_and_a_pool_for_make(work):
    write_makefile(work)
    work.record("make", "-j8")
    rows = work.json("simulate", "t.buildprof", "--cores", "64", "-j1", "-j2")["predictions"]
    assert [row["peak_rss_bytes"] / MB for row in rows] == [
        pytest.approx(105, abs=5),
        pytest.approx(206, abs=6),
    ]
    assert plan(work, "50M")["jobs"] is None
    assert plan(work, "1GiB")["limit_bytes"] == 1 << 30
    assert plan(work, "1GiB")["pool"] is None
    tight = plan(work, "180MB")
    pool = tight["pool"]
    assert (tight["jobs"], pool["depth"], sorted(pool["members"])) == (1, 1, ["big0", "big1"])
    assert "Largest jobs" in work.buildprof("report", "t.buildprof", "--top", "3").stdout
    assert (
        pool["lines"][0]
        in work.buildprof("simulate", "t.buildprof", "--cores", "64", "--memory", "180MB").stdout
    )

    write_makefile(work, "\n".join(pool["lines"]))
    assert 100 * MB < peak_of(work, "make", "-B", f"-j{pool['jobs']}") <= 180 * MB


def test_a_recipe_of_two_lines_does_not_wait_for_itself(work):
    large = [
        job("lib.a", 100, command="ar rc lib.a", memory=100 * MB),
        job("lib.a", 100, "lib.a", command="ranlib lib.a", memory=100 * MB),
        job("big", 100, memory=100 * MB),
    ]
    small = [job(f"small{number}", 100) for number in range(8)]
    save(work, "t.buildprof", make(large + small, slots=8))
    assert plan(work, "190MB")["pool"]["lines"] == ["big: | lib.a"]


@needs("make", "flock")
def test_jobs_of_several_makes_get_locks(work):
    work.write("Makefile", "all: a b\na b: ; $(MAKE) -f $@.mk\n")
    for name in "ab":
        work.write(
            f"{name}.mk",
            # With two large jobs in each, -j2 does not fit whichever make gets the slots.
            f"all: big{name} huge{name} small{name}\nbig{name} huge{name}: ; {HOLD} +100 w350 >$@\n"
            f"small{name}: ; {HOLD} w350 >$@\n",
        )
    work.record("make", "-j4")
    lines = plan(work, "160MB")["pool"]["lines"]
    for name in "ab":
        with (work.dir / f"{name}.mk").open("a") as makefile:
            makefile.writelines(f"{line}\n" for line in lines if line.endswith(f" {name}.mk"))
    assert 100 * MB < peak_of(work, "make", "-B", "-j4", f"HOME={work.dir}") <= 160 * MB


@needs("cmake", "ninja", "cc")
def test_a_pool_for_cmake(work):
    """The compiler is wrapped, so that the sources of one target take much memory."""
    work.write(
        "wrap",
        f'#!/bin/sh\ncase "$*" in *big*) {HOLD} +150 w400;; *) {HOLD} w400;; esac\nexec "$@"\n',
        0o755,
    )
    for name in ("big0", "big1", "small0", "small1", "small2"):
        work.write(f"{name}.c", f"int {name};\n")
    project = (
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\n"
        f"set(CMAKE_C_COMPILER_LAUNCHER {work.dir}/wrap)\n"
        "add_library(heavy big0.c big1.c)\nadd_library(light small0.c small1.c small2.c)\n"
    )
    work.write("CMakeLists.txt", project)
    work.command("cmake", "-G", "Ninja", "-B", "b", "-DCMAKE_C_COMPILER=cc")
    work.record("ninja", "-C", "b", "-j5")
    pool = plan(work, "280MB")["pool"]
    assert pool["lines"][1:] == ["set_property(TARGET heavy PROPERTY JOB_POOL_COMPILE large)"]
    work.write("CMakeLists.txt", project + "\n".join(pool["lines"]))
    work.command("ninja", "-C", "b", "clean")
    assert 150 * MB < peak_of(work, "ninja", "-C", "b", f"-j{pool['jobs']}") <= 280 * MB


def test_an_old_recording_says_what_it_lacks(work):
    old = FIXTURES / "recordings" / "format-1.buildprof"
    assert {row["peak_rss_bytes"] for row in work.json("report", old)["jobs"]} == {None}
    answer = work.json("simulate", old, "--memory", "8G")
    assert answer["memory"]["jobs"] >= 1
    assert any("largest process" in text for text in answer["assumptions"])


@pytest.mark.parametrize("size", ["8", "-1G", "nan", "8 apples", "", "1e30G"])
def test_a_bad_size(work, size):
    assert "such as 8G" in work.buildprof("simulate", "x", f"--memory={size}", status=2).stderr
