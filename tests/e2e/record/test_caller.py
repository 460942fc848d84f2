"""Whoever runs a build sees what they would with no recorder: its status, usage and pipes."""

import fcntl
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest
from support.recording import on_backends, until

pytestmark = on_backends("inline", "processes")


def test_it_dies_of_the_commands_signal(recorder):
    for name in ("INT", "TERM", "HUP", "KILL", "SEGV", "QUIT", "PIPE", "USR1"):
        script = f"ulimit -c 0; kill -{name} $$"
        number = signal.Signals[f"SIG{name}"]
        prefix = ["env", "--default-signal", *recorder.prefix("-q")]
        recorder.plain(*prefix, "sh", "-c", script, status=-number)
        assert recorder.build_row()["exit_code"] == 128 + number
    recorder.shell("exit 130", status=130)
    assert sorted(os.listdir(recorder.dir)) == ["in", "t.buildprof"], "no core of its own"


def test_ctrl_c_ends_a_loop_in_bash(recorder):
    prefix = " ".join(map(str, recorder.prefix("-q")))
    loop = f"for i in 1 2; do {prefix} sh -c 'echo started; exec sleep 100'; done"
    argv = ["env", "--default-signal", *recorder.become, "bash", "-c", loop]
    shell = subprocess.Popen(
        argv, cwd=recorder.dir, env=recorder.env, stdout=subprocess.PIPE, start_new_session=True
    )
    recorder.callback(recorder.end, shell)
    shell.stdout.readline()
    os.killpg(shell.pid, signal.SIGINT)
    assert shell.stdout.readline() == b""
    assert shell.wait() == -signal.SIGINT


@pytest.mark.slow
def test_the_caller_gets_the_cpu_time_though_a_daemon_stays(recorder):
    os.mkfifo(recorder.dir / "go")
    (recorder.dir / "go").chmod(0o666)
    spin = "import time\nwhile time.process_time() < 1: pass"
    script = 'setsid cat go >/dev/null 2>&1 & /usr/bin/python3 -c "$0"'
    recording = recorder.start("sh", "-c", script, spin)
    usage = os.wait4(recording.pid, 0)[2]
    (recorder.dir / "go").write_text("")
    assert usage.ru_utime + usage.ru_stime >= 0.99


def test_pipes_close_when_the_command_closes_them(recorder):
    extra, extra_end = os.pipe()
    script = f"exec <&- >&- {extra_end}>&-; until [ -e go ]; do sleep .02; done"
    recording = recorder.start("bash", "-c", script, stdin=subprocess.PIPE, pass_fds=[extra_end])
    os.close(extra_end)
    for fd in (extra, recording.stdout.fileno()):
        assert select.select([fd], [], [], 60)[0], "it is still open"
        assert os.read(fd, 1) == b""
    os.close(extra)
    writable = select.poll()
    writable.register(recording.stdin, select.POLLERR)
    assert writable.poll(60_000), "standard input still has a reader"
    recorder.write("go", "")
    assert recording.wait() == 0


def test_a_lock_goes_when_the_command_closes_its_file(recorder):
    script = 'ulimit -n 2000; exec 1500<in; flock 1500; exec "$@"'
    recorder.become += ["bash", "-c", script, "-"]
    recording = recorder.start("bash", "-c", "exec 1500<&-; echo; read x", stdin=subprocess.PIPE)
    recording.stdout.readline()
    with open(recorder.dir / "in") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    recording.communicate("\n")


def test_ctrl_c_after_the_command_has_ended_is_not_swallowed(recorder):
    for handling, status in (("--default-signal", -signal.SIGINT), ("--ignore-signal=INT", 0)):
        recorder.become += ["env", handling]
        script = "sleep 100 >/dev/null 2>&1 & echo $$"
        recording = recorder.start("sh", "-c", script, flags=["--detach-after-exit", "100"])
        command = Path("/proc", recording.stdout.readline().strip())
        until(lambda command=command: not command.exists(), "the command to be reaped")
        os.killpg(recording.pid, signal.SIGINT)
        assert recording.wait() == status
        os.killpg(recording.pid, signal.SIGKILL)
        assert recorder.build_row()["complete"]


def test_a_message_that_nobody_reads_does_not_keep_the_build_from_running(recorder):
    unread, end = os.pipe()
    os.close(unread)
    recorder.record("true")
    leftover = recorder.scratch / "cache/buildprof/buildprof-AAAAAA.partial"  # to be mentioned
    recorder.plain("cp", "t.buildprof", leftover)
    script = "grep -E '^(Sig(Blk|Pnd)|ShdPnd)' /proc/self/status; exit 3"
    recording = recorder.start("sh", "-c", script, stderr=end)
    os.close(end)
    assert recording.communicate()[0] == recorder.plain("sh", "-c", script, status=3).stdout
    assert recording.returncode == 3
