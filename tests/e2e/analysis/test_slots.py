"""Which processes are running jobs, and how many a driver could run at once."""

import os

import pytest
from support.harness import BUILDPROF, needs, new_tool

pytestmark = needs("make")


def jobs_of(work, *argv):
    work.record(*argv)
    return work.json("report", "t.buildprof")["jobs"]


def slots_of(work, *argv, **options):
    work.record(*argv, **options)
    return work.json("simulate", "t.buildprof")["recorded_jobs"]


def test_a_shell_function_beside_full_slots_is_no_further_slot(work):
    work.write("Makefile", "all: a b c d\na b c d:\n\tsleep 0.2 $(shell sleep 0.01)\n")
    assert slots_of(work, "make", "-j2") == 2


@needs("bash", "perl")
@pytest.mark.parametrize(
    "script",
    [
        "make 2>&1 | perl -pe 1",
        "make | perl -pe 1 | tee log",
        "make | while read -r line; do echo $line; done",
        "(make; make -q) | perl -pe 1; :",
        "yes | make",
        "exec > >(perl -pe 1); make; :",
        "make > >(perl -pe 1); :",
        "mkfifo p; perl -pe 1 <p & make >p; wait",
    ],
)
def test_what_waits_on_a_pipe_is_no_job(work, script):
    work.write("Makefile", "all: a b\na b:\n\tsleep 0.05; echo >$@\n")
    jobs = jobs_of(work, "bash", work.write("run.sh", script))
    assert [job["name"] for job in jobs if "mkfifo" not in job["name"]] == ["a", "b"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_pipeline_of_unknown_programs_is_one_job(work, shell):
    script = "seq 3 | rev | tac >a\necho x | rev >b\nseq 2 >c & seq 3 >d\nwait\n"
    jobs = jobs_of(work, shell, work.write("run.sh", script))
    assert sorted(os.path.basename(*job["outputs"]) for job in jobs) == list("abcd")


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("flags", [[], ["-O"]])
def test_shell_functions_run_in_turn(work, is_new, flags):
    reads = "".join(f"V{n} := $(shell echo {n}; :)\n" for n in range(3))
    work.write("Makefile", f"{reads}all: a b\na b:\n\techo >$@\n")
    jobs = jobs_of(work, new_tool("make") if is_new else "make", "-j2", *flags)
    assert [job["after"] for job in jobs] == [[], [1], [2], [3], [3]]


def test_a_shell_function_in_a_recipe_holds_make_up(work):
    work.write("Makefile", "all: a b c d\na b c d:\n\techo $(shell sleep 0.1) >$@\n")
    jobs = jobs_of(work, "make")
    (prediction,) = work.json("simulate", "t.buildprof", "--jobs", "8")["predictions"]
    assert len(jobs) == 8
    assert prediction["wall_ns"] >= 4 * 10**8


NINJA_FILE = "rule r\n  command = sleep 0.05; touch $out\n" + "".join(
    f"build o{n}: r\n" for n in range(4)
)


@needs("ninja")
@pytest.mark.parametrize(
    ("is_new", "flags", "slots"), [(True, "", 23), (True, "-j29", 29), (False, "-j29", 29)]
)
def test_ninja_below_a_jobserver(work, is_new, flags, slots):
    work.write("build.ninja", NINJA_FILE)
    work.write("Makefile", f"all:\n\t+{new_tool('ninja') if is_new else 'ninja'} {flags}\n")
    assert slots_of(work, new_tool("make"), "-j23") == slots


@needs("ninja")
def test_ninja_with_a_jobserver_from_outside_the_recording(work):
    work.write("build.ninja", NINJA_FILE)
    work.write("Makefile", f"all:\n\t+{BUILDPROF} -q -o t.buildprof -- {new_tool('ninja')}\n")
    work.command(new_tool("make"), "-j23")
    assert work.json("simulate", "t.buildprof")["recorded_jobs"] == 23


@pytest.mark.slow
@needs("cargo")
@pytest.mark.parametrize(
    ("command", "slots"),
    [
        ("CARGO_BUILD_JOBS=23 cargo check --offline", 23),
        ("CARGO_BUILD_JOBS=23 cargo check --offline -j29", 29),
        ("make -j23", 23),
        ("mkdir .cargo; echo 'build.jobs = 1' >.cargo/config.toml; cargo check --offline", 1),
    ],
)
def test_cargo(work, command, slots):
    work.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n')
    work.write("src/lib.rs", "")
    work.write("Makefile", "all:\n\t+cargo check --offline\n")
    assert slots_of(work, "sh", "-c", command) == slots
