"""`buildprof watch`, beside real builds whose jobs wait until the test lets them go."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time

import pytest
from support.harness import BUILDPROF, needs

pytestmark = needs("make")

WAIT = "until [ -e go ]; do sleep 0.05; done"
GIVE_BACK = b"\x1b[?25h\x1b[?1049l"


@pytest.fixture(autouse=True)
def own_temporary_folder(work):
    work.env |= {"TMPDIR": str(work.scratch), "TERM": "xterm"}


def start(work, *argv, **options):
    options = {"cwd": work.dir, "env": work.env, "stdin": subprocess.DEVNULL, **options}
    process = subprocess.Popen([BUILDPROF, *argv], **options)
    work.callback(process.wait)
    work.callback(process.terminate)
    return process


def start_build(work, *command, output="t.buildprof", **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    build = start(work, "--no-open", "-o", output, "--", *command, **quiet, **options)
    work.callback(work.write, "go", "")
    return build


class Output:
    """What a watch has written so far."""

    def __init__(self, fd):
        self.fd, self.seen, self.matched = fd, b"", 0

    def until(self, pattern):
        """Returns the next match."""
        deadline = time.monotonic() + 30
        while not (match := re.compile(pattern.encode()).search(self.seen, self.matched)):
            assert select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0], (
                self.seen
            )
            more = os.read(self.fd, 65536)
            assert more, self.seen
            self.seen += more
        self.matched = match.end()
        return match


def start_plain(work, *argv, **options):
    watch = start(work, "watch", *argv, stdout=subprocess.PIPE, **options)
    work.callback(watch.stdout.close)
    return watch, Output(watch.stdout.fileno())


def partial_files(work, count=1):
    while (
        len(found := [p for p in work.scratch.glob("cache/*/*.partial") if p.stat().st_size])
        < count
    ):
        time.sleep(0.02)
    return found


def test_plain_lines_show_jobs_failures_and_the_end(work):
    work.write("bad.c", "nonsense")
    work.write(
        "Makefile", f"all: slow.txt bad\nslow.txt: ; {WAIT} >slow.txt\nbad: ; cmp bad.c Makefile\n"
    )
    start_build(work, "make", "-k", "-j2")
    partial_files(work)
    watch, output = start_plain(work)
    output.until(f"Watching make -k -j2 in {work.dir}\n")
    output.until("Failed: cmp exited with status 1\n")
    output.until(
        r"1 running, 1 done, 1 failed; [\d.]+ of [\d.]+ cores busy; [\d.]+ MB.*slow.txt \("
    )
    work.write("go", "")
    output.until("The build failed with status 2 after .*: 2 jobs")
    assert watch.wait(60) == 0
    assert b"\x1b" not in output.seen


@pytest.mark.parametrize("named", ["nothing", "output", "partial", "earlier"])
def test_time_left_comes_from_an_earlier_recording(work, named):
    work.write("Makefile", f"c: b ; echo >c\nb: a ; {WAIT} >b\na: ; echo >a\n")
    work.write("go", "")
    work.record("make", "-B", output="old.buildprof" if named == "earlier" else "t.buildprof")
    (work.dir / "go").unlink()
    start_build(work, "make", "-B")
    (partial,) = partial_files(work)
    words = {
        "nothing": [],
        "output": ["t.buildprof"],
        "partial": [partial],
        "earlier": ["old.buildprof"],
    }
    watch, output = start_plain(work, *words[named])
    output.until(r"\d+%, about \d+ s left; 1 running, 1 done, 1 to come")
    work.write("go", "")
    output.until("The build succeeded .*: 3 jobs")
    assert watch.wait(60) == 0


def test_it_counts_the_jobs_that_report_does(work):
    """The jobs of a script are told from a script that is one job, long after the first are gone."""
    work.write("Makefile", "all: $(shell seq 40)\n%: ; @sleep 0.03; echo >$@.txt\n")
    work.write("build.sh", f"make -j2\nsleep 0.6\ncat Makefile | wc\nmake -j4\nsh -c '{WAIT}'\n")
    build = start_build(work, "sh", "build.sh")
    partial_files(work)
    _, output = start_plain(work)
    output.until("1 running, 8[3-9] done")
    work.write("go", "")
    count = int(output.until(r"succeeded .*: (\d+) jobs")[1])
    build.wait(60)
    assert count == len(work.json("report", "t.buildprof")["jobs"])


def test_of_several_builds_it_takes_that_of_its_folder(work):
    work.write("one/x", "")
    work.write("two/x", "")
    for count, folder in enumerate(("one", "two"), 1):
        start_build(work, "sh", "-c", f"cd ..; {WAIT}", cwd=work.dir / folder)
        partial_files(work, count)
    _, output = start_plain(work, cwd=work.dir / "one")
    output.until(f"in {work.dir}/one\nAnother .* buildprof watch {work.dir}/two/t.buildprof\n")


@pytest.mark.slow
def test_an_earlier_recording_is_not_held_against_an_unrelated_build(work):
    for folder in ("one", "two", "three"):
        work.write(f"{folder}/x", "")
    work.write("go", "")
    command = ("sh", "-c", f"cd ..; {WAIT}")
    work.record(*command, cwd=work.dir / "one")
    (work.dir / "go").unlink()
    start_build(work, "sh", "-c", f"cd .. && {WAIT}", cwd=work.dir / "two")
    partial_files(work)
    assert "no build like that" in work.buildprof("watch", "one/t.buildprof", status=2).stderr
    start_build(work, *command, cwd=work.dir / "three")
    start_plain(work, "one/t.buildprof")[1].until(f"in {work.dir}/three\n")


def test_the_checks_of_cmake_are_no_failures(work):
    trial = "CMakeFiles/CMakeScratch/TryCompile-1"
    work.write(f"{trial}/Makefile", "all: ; cmp Makefile /dev/null\n")
    start_build(work, "sh", "-c", f"make -C {trial}; sh -c '{WAIT}'; :")
    partial_files(work)
    _, output = start_plain(work)
    output.until("1 running, [1-9]\\d* done")
    assert b"ailed" not in output.seen


def test_without_a_build(work):
    assert "no build of yours is being recorded" in work.buildprof("watch", status=2).stderr
    assert "not a recording" in work.buildprof("watch", work.write("x", "text"), status=2).stderr


def test_it_follows_a_journal_that_is_rewritten_to_hide_a_secret(work):
    secret = "kq83hfs7Gw0pLx92mZ"
    work.write(
        "Makefile",
        f"all: ; sleep 0.1; echo {secret} >a\n"
        "\tuntil [ -e tell ]; do sleep 0.05; done\n"
        f"\tAPI_TOKEN={secret} sleep 1\n\t{WAIT}\n",
    )
    start_build(work, "make")
    (partial,) = partial_files(work)
    _, output = start_plain(work)
    output.until("1 running, 1 done")
    before = partial.read_bytes()
    work.write("tell", "")
    output.until("1 running, 3 done")
    assert not partial.read_bytes().startswith(before)
    work.write("go", "")
    output.until("succeeded .*: 4 jobs")


def test_it_ends_when_the_recorder_is_killed(work):
    build = start_build(work, "sh", "-c", WAIT, start_new_session=True)
    partial_files(work)
    watch, output = start_plain(work)
    output.until("Watching")
    os.killpg(build.pid, signal.SIGKILL)
    output.until("The (recording stopped|build failed)")
    assert watch.wait(60) == 0


def resize(terminal, lines, columns):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it in a job in the background


@pytest.mark.parametrize("ending", ["q", "ctrl-c", "sigterm", "build"])
def test_on_a_terminal(work, ending):
    hostile = work.write("evil\x1b]0;title\x07", f"#!/bin/sh\nread line <{work.dir}/fifo\n", 0o755)
    os.mkfifo(work.dir / "fifo")
    fifo = os.open(work.dir / "fifo", os.O_RDWR)
    master, slave = pty.openpty()
    for fd in (fifo, master, slave):
        work.callback(os.close, fd)
    resize(master, 24, 100)
    modes = termios.tcgetattr(slave)
    watch = start(
        work,
        "watch",
        stdin=slave,
        stdout=slave,
        stderr=slave,
        start_new_session=True,
        preexec_fn=take_terminal,
    )
    output = Output(master)
    output.until("waiting for a build")
    start_build(work, hostile)
    work.callback(os.write, fifo, b"\n")
    output.until(r"(?s)Running for.*evil\\x1b\]0;title\\x07")
    assert termios.tcgetattr(slave) != modes

    resize(master, 5, 30)
    while True:
        frame = output.until(r"(?s)\x1b\[H(.*?)(?=\x1b\[H)")[1]
        lines = re.sub(rb"\x1b\[[\d;]*[A-Za-z]|\r", b"", frame).decode().split("\n")
        if len(lines) <= 5:
            break
    assert max(map(len, lines)) == 30

    if ending == "sigterm":
        watch.terminate()
    else:
        os.write(*{"q": (master, b"q"), "ctrl-c": (master, b"\3"), "build": (fifo, b"\n")}[ending])
    output.until(re.escape(GIVE_BACK.decode()))
    assert watch.wait(60) == {"ctrl-c": -signal.SIGINT, "sigterm": -signal.SIGTERM}.get(ending, 0)
    assert termios.tcgetattr(slave) == modes
    assert b"\x1b]" not in output.seen
