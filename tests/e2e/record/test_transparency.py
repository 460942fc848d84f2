"""The build inherits, sees and does what it would with no recorder."""

import os
import pty
import re
import select
import signal
from pathlib import Path

import pytest
from support.harness import NOBODY
from support.recording import TRACER, on_backends, until

pytestmark = on_backends()

INHERITANCE = """
    grep -E '^(Sig(Ign|Blk|Pnd)|ShdPnd|Specul|Umask|Cpus_allowed|Uid|Gid|Groups)' /proc/self/status
    ls /proc/self/fd; cat /proc/self/limits; nice; grep -E '^(policy|prio|se.slice)' /proc/self/sched
    env -u _ | sort
"""


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def test_inheritance(recorder):
    for odd in (
        [],
        ["env", "--ignore-signal=CHLD,INT,PIPE", "--block-signal=USR1,ALRM", "nice"],
        ["sh", "-c", 'umask 027; ulimit -n 60; exec "$@" 7<in <&- 2>&-', "sh"],
    ):
        command = ["bash", "-c", INHERITANCE]
        recorded = recorder.plain(*odd, *recorder.prefix(), *command)
        assert recorded.stdout == recorder.plain(*odd, *command).stdout
        assert recorder.build_row()["complete"]


def test_the_jobserver_passes_through(recorder):
    recorder.write("inner", "all: a b\na b:\n\t@touch $@; until [ -e a -a -e b ]; do :; done\n")
    prefix = " ".join(map(str, recorder.prefix("-q")))
    recorder.write("Makefile", f"all:\n\t+@{prefix} make -s -f inner\n")
    assert "jobserver" not in recorder.plain("make", "-j2", timeout=60).stderr


def test_no_signal_turns_a_call_into_an_error(recorder):
    recorder.shell("for i in $(seq 30); do echo x | cat | cat >o || exit 1; done")
    if os.uname().machine == "x86_64":  # docs/reference/side-effects.md has the difference
        recorder.probe("signals", "ignored")


def test_signals_with_handlers_arrive_and_interrupt(recorder):
    recorder.probe("signals", "handled")
    recorder.probe("signals", "queued")
    recorder.probe("signals", "both")


def test_a_signal_that_interrupts_an_open_keeps_its_sender_value_and_order(recorder):
    # buildprof would stop with its command.
    recorder.shell(f"{recorder.probes}/signals in-open; exit", timeout=60)


@pytest.mark.slow
def test_a_signal_to_the_recorder_or_its_group_arrives_once(recorder):
    for send in (os.kill, os.killpg):
        for number in (signal.SIGTERM, signal.SIGRTMIN):
            recording = recorder.start(recorder.probes / "signals", "tally", str(int(number)))
            recording.stdout.readline()
            send(recording.pid, number)
            assert recording.communicate()[0] == "1\n"
            assert recording.returncode == 0


def test_a_signal_to_the_recorder_keeps_its_value(recorder):
    recording = recorder.start(recorder.probes / "signals", "value")
    recording.stdout.readline()
    recorder.command("kill", "--queue", "42", "-s", "RTMIN", str(recording.pid))
    assert recording.communicate()[0] == "42\n"


def test_a_stopped_process_stays_stopped(recorder):
    recording = recorder.start("sh", "-c", "sh -c 'echo $$; kill -STOP $$; echo on' & wait")
    pid = int(recording.stdout.readline())
    until(lambda: state_of(pid) in "Tt", "the stop")
    assert select.select([recording.stdout], [], [], 0.2)[0] == []
    os.kill(pid, signal.SIGCONT)
    assert recording.communicate()[0] == "on\n"


def test_job_control_on_a_terminal(recorder):
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(recorder.dir)
        argv = ["env", "--default-signal", *recorder.become, "bash", "--norc", "-i"]
        os.execvpe(argv[0], argv, {**recorder.env, "TERM": "dumb", "HISTFILE": "/dev/null"})
    recorder.callback(os.waitpid, pid, 0)
    recorder.callback(os.close, terminal)

    def answer(keys, expected):
        os.write(terminal, keys.encode())
        seen = ""
        while not re.search(expected, seen):
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096).decode(errors="replace")

    def is_reader_stopped():
        pid = (recorder.dir / "pid").read_text().strip()
        with open(f"/proc/{pid}/stat") as status:
            return status.read().split()[2] in "Tt"

    prefix = " ".join(map(str, recorder.prefix("-q")))
    script = "echo $$ >pid; while echo $((1+1))waiting; read x; do echo got $x; done"
    answer(f"{prefix} timeout 200 sh -c '{script}'\n", "2waiting")
    answer("\x1a", "Stopped")
    # Until it has had a CPU, a reader takes what is typed before it takes its signal.
    until(is_reader_stopped, "the reader's stop")
    answer("echo status $?\n", "status 148")
    answer("fg\nword\n", "got word")
    answer("\x03", r"[#$] $")
    answer("echo status $?\n", "status 130")
    assert recorder.build_row()["exit_code"] == 130


def test_leftovers_neither_delay_the_return_nor_break(recorder):
    os.mkfifo(recorder.dir / "go")
    (recorder.dir / "go").chmod(0o666)
    result = recorder.shell(
        "setsid sh -c 'read x <go; cat in >o' >/dev/null 2>&1 & exit 3", status=3
    )
    assert "running" in result.stderr
    assert recorder.rows("process")[-1]["exit_code"] is None
    (recorder.dir / "go").write_text("\n")
    until(lambda: (recorder.dir / "o").exists() and (recorder.dir / "o").read_text() == "hi\n", "o")


@pytest.mark.slow
def test_leftovers_can_be_waited_for(recorder):
    recorder.shell("(sleep .5; cat in) >/dev/null 2>&1 &", flags=["--detach-after-exit", "100"])
    assert {row["exit_code"] for row in recorder.rows("process")} == {0}


@pytest.mark.root
def test_setuid_works_or_is_explained(recorder):
    recorder.command("install", "-m4755", "/usr/bin/id", "id")
    recorder.scratch.chmod(0o755)
    drop = ["setpriv", f"--reuid={NOBODY}"] if recorder.privileged else []
    result = recorder.record(*drop, "./id", "-u")
    assert result.stdout == ("0\n" if recorder.privileged else f"{NOBODY}\n")
    assert ("setuid" in result.stderr) == (not recorder.privileged)


def test_the_first_process_of_a_pid_namespace_can_crash(recorder):
    program = recorder.compile("int main() { return *(volatile int *)0; }")
    recorder.record("prlimit", "--core=0", "unshare", "-Urpf", program, status=-11, timeout=60)
    assert recorder.rows("process")[-1]["exit_code"] == 139


def test_an_ignored_signal_is_no_interrupt(recorder):
    result = recorder.plain("nohup", *recorder.prefix(), "sh", "-c", "kill -HUP $$; cat in")
    assert "nterrupted" not in result.stderr


def test_the_builds_limits_are_not_the_tracers(recorder):
    script = "ulimit -t; awk '/cpu time/ { print $4 }' /proc/" + TRACER + "/limits"
    result = recorder.plain("prlimit", "--cpu=50:unlimited", *recorder.prefix(), "sh", "-c", script)
    assert result.stdout.split() == ["50", "unlimited"]


def test_a_programs_own_filter_means_what_it_meant(recorder):
    recorder.probe("confine", "own-trace-rule")
    recorder.probe("confine", "kill-on", "shmat", "cat", "in")
    recorder.assert_saw("read in")
