"""A failed build leads with what stopped it, and not with the errors that its tools ignored."""

import subprocess
import time

import pytest
from support.harness import BUILDPROF, needs
from support.synthetic import OOM_KILLS, Process, job, make, save

BAD = "int f(void) { return oops; }\n"


def failures(work, name="t.buildprof"):
    return [(row["name"], row["standing"]) for row in work.json("report", name)["failures"]]


def imagined(work, root, **facts):
    return failures(work, save(work, "t.buildprof", root, **facts))


def driver(command, *children, status=2, **facts):
    end = max(child.end for child in children) + 1
    return Process(command, 0, end, children=children, status=status, **facts)


def run(command, start, end, status=0, flags=""):
    return Process(command, start, end, status=status, env={"MAKEFLAGS": flags, "MAKELEVEL": "1"})


@needs("make", "cc")
@pytest.mark.parametrize("flags", ["-s", "-sj4", "-sk", "-skj4"])
def test_probes_and_ignored_lines_are_not_blamed(work, flags):
    work.write("bad.c", BAD)
    work.write(
        "Makefile",
        "HAVE := $(shell cc -E -include no.h -x c /dev/null >/dev/null 2>&1)\n"
        "app: tidy bad.o\ntidy:\n\t-rm old1\n\t-rm old2\n",
    )
    assert "Failed: bad.c\n" in work.record("make", flags, status=2).stderr
    assert [name for name, standing in failures(work) if standing != "doubtful"] == ["bad.c"]
    assert work.buildprof("report", "t.buildprof").stdout.split("\n")[1] == "Failed: bad.c"
    assert work.buildprof("why", "t.buildprof", "bad.c").stdout.startswith("Failed: bad.c (job")


@needs("make", "cc")
def test_the_command_of_a_failure_can_be_pasted(work):
    work.write("a dir/bad.c", "#error MESSAGE\n")
    work.write("a dir/Makefile", "all:\n\tcc -DM='\"a  b\"' -DN=" + "n" * 150 + " -c bad.c\n")
    work.write("Makefile", "all:\n\t$(MAKE) -C 'a dir'\n")
    texts = [work.record("make", "-s", status=2).stderr]
    texts.append(work.buildprof("report", "t.buildprof").stdout)
    texts.append(work.buildprof("why", "t.buildprof", "bad.c").stdout)
    work.write("a dir/bad.c", '_Static_assert(sizeof M == 5, "");\n')
    for text in texts:
        (line,) = [line for line in text.split("\n") if " && " in line]
        work.command("bash", "-c", line.removeprefix("  command"), cwd="/")
        (work.dir / "a dir/bad.o").unlink()


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_command_of_a_script_keeps_its_pipes_and_redirections(work, shell):
    work.write("in", "b\na\n")
    work.write("steps", "cat /dev/null\nsort <in | tr 'a\n' 'x\t' >out\ncat /dev/null\n")
    work.record(shell, "steps")
    (work.dir / "out").unlink()
    text = work.buildprof("why", "t.buildprof", "out", "--all").stdout
    (line,) = [line for line in text.split("\n") if line.startswith("  command")]
    work.command("bash", "-c", line.removeprefix("  command"))
    assert (work.dir / "out").read_text() == "x\tb\t"


def test_the_first_of_several_failures_leads(work):
    flags = "k -j2 --jobserver-auth=3,4"
    jobs = [run("cc -c a.c", 0, 50, 1, flags), run("cc -c b.c", 0, 20, 1, flags)]
    root = driver("make -kj2", *jobs, run("cc -c c.c", 21, 90, 0, flags))
    assert imagined(work, root) == [("b.c", "cause"), ("a.c", "cause")]


def test_a_serial_make_that_went_on_ignored_the_error_and_failed_by_itself(work):
    root = driver("make", run("cc -c a.c", 0, 10, 1), run("cc -c b.c", 11, 20))
    assert imagined(work, root) == [("make", "cause")]
    assert "make itself exited with status 2" in work.buildprof("report", "t.buildprof").stdout
    assert "did not stop the build" in work.buildprof("why", "t.buildprof", "a.c").stdout


def test_a_parallel_make_may_go_on_after_a_real_failure(work):
    flags = " -j2 --jobserver-auth=3,4"
    jobs = [run("cc -c a.c", 0, 10, 1, flags), run("cc -c b.c", 0, 20, 0, flags)]
    root = driver("make -j2", *jobs, run("strip b.o", 21, 30, 0, flags))
    assert imagined(work, root) == [("a.c", "likely")]


def test_the_failures_of_an_ignored_submake_do_not_count(work):
    inner = driver("make -C docs", run("cc -c a.c", 0, 10, 1))
    assert imagined(work, driver("make", inner, run("cc -c b.c", 12, 20, 1))) == [("b.c", "cause")]


def test_a_job_that_was_stopped_for_another_is_cancelled(work):
    victim = Process("cc -c a.c", 0, 21, signal=15)
    root = driver("ninja", victim, Process("cc -c b.c", 1, 20, status=1), status=1)
    assert imagined(work, root) == [("b.c", "cause"), ("a.c", "cancelled")]


def test_a_script_may_clean_up_after_its_failure(work):
    steps = [run("grep x y", 0, 1, 1), run("cc -c a.c", 2, 9, 1), run("rm -f tmp", 10, 11)]
    assert imagined(work, driver("sh steps", *steps, status=1)) == [("a.c", "likely")]
    steps[2] = run("cc -c b.c", 10, 11)
    assert imagined(work, driver("sh steps", *steps, status=1)) == [("steps", "cause")]


def test_a_script_may_wait_for_a_failure_in_the_background(work):
    steps = [run("cc -c a.c", 0, 5, 1), run("cc -c b.c", 1, 9), run("cc -c c.c", 10, 11)]
    assert imagined(work, driver("sh steps", *steps, status=1)) == [("a.c", "likely")]


def test_a_timeout_is_not_the_fault_of_the_job_that_it_ended(work):
    root = driver("make", Process("cc -c a.c", 0, 10, signal=15), status=0, signal=15)
    assert imagined(work, driver("timeout 1 make", root, status=124)) == [("make", "cause")]


def test_a_driver_that_was_killed_blames_no_job(work):
    root = driver("ninja", run("cc -c a.c", 0, 10, 1), status=0, signal=11)
    assert imagined(work, root) == [("ninja", "cause")]


@pytest.mark.parametrize(
    ("facts", "oom", "words"),
    [
        (OOM_KILLS, True, "ran out of memory"),
        (OOM_KILLS, False, "(Killed)."),
        (0, None, "whether memory ran out was not recorded"),
    ],
)
def test_a_compiler_that_was_killed(work, facts, oom, words):
    compiler = Process("cc1plus a.cc", 0, 9, signal=9, oom_killed=bool(oom))
    root = make([job("a.o", 10, command="g++ -c a.cc", children=[compiler], status=1)])
    (row,) = work.json("report", save(work, "t.buildprof", root, facts=facts))["failures"]
    assert (row["exit_code"], row["signal"], row["out_of_memory"]) == (1, 9, oom)
    text = " ".join(work.buildprof("report", "t.buildprof").stdout.split())
    assert "after cc1plus was killed by signal 9" in text and words in text


@needs("make", "cc")
@pytest.mark.parametrize("script", ["make -skB | cat", "cc -c a.c; cc -c b.c; cc -c c.c"])
def test_a_failure_that_the_status_hides_is_no_gain(work, script):
    work.write("Makefile", "all: a.o b.o c.o\n")
    for name in "abc":
        work.write(f"{name}.c", "int x;\n")
    work.record("sh", "-c", script, output="base.buildprof")
    work.write("b.c", BAD)
    for name in "abc":
        (work.dir / f"{name}.o").unlink()
    work.record("sh", "-c", script)
    result = work.json("diff", "base.buildprof", "t.buildprof", "--fail-on", "cpu=5", status=3)
    assert result["verdict"] == "inconclusive" and "b.c failed" in result["warnings"][0]


def test_a_build_that_is_being_recorded_is_not_called_cut(work):
    argv = [BUILDPROF, "-q", "-o", "t.buildprof", "--", "sh", "-c", "ls; ls; read line"]
    with subprocess.Popen(argv, cwd=work.dir, env=work.env, stdin=subprocess.PIPE) as recorder:
        result = None
        while not result or result.returncode:
            assert recorder.poll() is None
            time.sleep(0.1)
            for path in (work.scratch / "cache").glob("buildprof/*.partial"):
                result = work.buildprof("report", path, status=None)
                work.write("copy.buildprof", path.read_bytes())
        recorder.communicate(b"\n")
    text = result.stdout + result.stderr
    assert "still running" in text and "cut short" not in text and "killed" not in text
    assert "cut short" in work.buildprof("report", "copy.buildprof").stdout
