"""The build inherits, sees and does what it would with no recorder."""

import fcntl
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

from harness import main
from recording import IS_ROOT, NOBODY, TRACER, Recording, for_backends, until

INHERITANCE = """
    grep -E '^(Sig(Ign|Blk|Pnd)|ShdPnd|Specul|Umask|Cpus_allowed|Uid|Gid|Groups)' /proc/self/status
    ls /proc/self/fd; cat /proc/self/limits; nice; grep -E '^(policy|prio|se.slice)' /proc/self/sched
    env -u _ | sort
"""


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


@for_backends(globals())
class SameBuild(Recording):
    def test_inheritance(self):
        for odd in (
            [],
            ["env", "--ignore-signal=CHLD,INT,PIPE", "--block-signal=USR1,ALRM", "nice"],
            ["sh", "-c", 'umask 027; ulimit -n 60; exec "$@" 7<in <&- 2>&-', "sh"],
        ):
            command = ["bash", "-c", INHERITANCE]
            recorded = self.plain(*odd, *self.recorder(), *command)
            self.assertEqual(recorded.stdout, self.plain(*odd, *command).stdout)
            self.assertTrue(self.build_row()["complete"])

    def test_the_jobserver_passes_through(self):
        self.write("inner", "all: a b\na b:\n\t@touch $@; until [ -e a -a -e b ]; do :; done\n")
        recorder = " ".join(map(str, self.recorder("-q")))
        self.write("Makefile", f"all:\n\t+@{recorder} make -s -f inner\n")
        self.assertNotIn("jobserver", self.plain("make", "-j2", timeout=60).stderr)

    def test_no_signal_turns_a_call_into_an_error(self):
        self.shell("for i in $(seq 30); do echo x | cat | cat >o || exit 1; done")
        if os.uname().machine == "x86_64":
            self.probe("signals", "ignored")

    def test_signals_with_handlers_arrive_and_interrupt(self):
        self.probe("signals", "handled")
        self.probe("signals", "queued")

    def test_a_signal_to_the_recorder_or_its_group_arrives_once(self):
        for send in (os.kill, os.killpg):
            for number in (signal.SIGTERM, signal.SIGRTMIN):
                recording = self.start(self.probes / "signals", "tally", str(int(number)))
                recording.stdout.readline()
                send(recording.pid, number)
                self.assertEqual(recording.communicate()[0], "1\n")
                self.assertEqual(recording.returncode, 0)

    def test_a_stopped_process_stays_stopped(self):
        recording = self.start("sh", "-c", "sh -c 'echo $$; kill -STOP $$; echo on' & wait")
        pid = int(recording.stdout.readline())
        until(lambda: state_of(pid) in "Tt", "the stop")
        self.assertEqual(select.select([recording.stdout], [], [], 0.2)[0], [])
        os.kill(pid, signal.SIGCONT)
        self.assertEqual(recording.communicate()[0], "on\n")

    def test_job_control_on_a_terminal(self):
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(self.dir)
            argv = ["env", "--default-signal", *self.become, "bash", "--norc", "-i"]
            os.execvpe(argv[0], argv, {**self.env, "TERM": "dumb", "HISTFILE": "/dev/null"})
        self.addCleanup(os.waitpid, pid, 0)
        self.addCleanup(os.close, terminal)

        def answer(keys, expected):
            os.write(terminal, keys.encode())
            seen = ""
            while not re.search(expected, seen):
                self.assertTrue(select.select([terminal], [], [], 60)[0], seen)
                seen += os.read(terminal, 4096).decode(errors="replace")

        recorder = " ".join(map(str, self.recorder("-q")))
        script = "while echo $((1+1))waiting; read x; do echo got $x; done"
        answer(f"{recorder} timeout 200 sh -c '{script}'\n", "2waiting")
        answer("\x1a", "Stopped")
        answer("echo status $?\n", "status 148")
        answer("fg\nword\n", "got word")
        answer("\x03", r"[#$] $")
        answer("echo status $?\n", "status 130")
        self.assertEqual(self.build_row()["exit_code"], 130)

    def test_leftovers_neither_delay_the_return_nor_break(self):
        os.mkfifo(self.dir / "go")
        (self.dir / "go").chmod(0o666)
        result = self.shell(
            "setsid sh -c 'read x <go; cat in >o' >/dev/null 2>&1 & exit 3", status=3
        )
        self.assertIn("running", result.stderr)
        self.assertIsNone(self.rows("process")[-1]["exit_code"])
        (self.dir / "go").write_text("\n")
        until(lambda: (self.dir / "o").exists() and (self.dir / "o").read_text() == "hi\n", "o")

    def test_leftovers_can_be_waited_for(self):
        self.shell("(sleep .5; cat in) >/dev/null 2>&1 &", flags=["--detach-after-exit", "100"])
        self.assertEqual({row["exit_code"] for row in self.rows("process")}, {0})

    def test_setuid_works_or_is_explained(self):
        if not IS_ROOT:
            self.skipTest("needs root")
        self.command("install", "-m4755", "/usr/bin/id", "id")
        self.scratch.chmod(0o755)
        drop = ["setpriv", f"--reuid={NOBODY}"] if self.privileged else []
        result = self.record(*drop, "./id", "-u")
        self.assertEqual(result.stdout, "0\n" if self.privileged else f"{NOBODY}\n")
        self.assertEqual("setuid" in result.stderr, not self.privileged)

    def test_the_first_process_of_a_pid_namespace_can_crash(self):
        program = self.compile("int main() { return *(volatile int *)0; }")
        self.record("prlimit", "--core=0", "unshare", "-Urpf", program, status=-11, timeout=60)
        self.assertEqual(self.rows("process")[-1]["exit_code"], 139)

    def test_an_ignored_signal_is_no_interrupt(self):
        result = self.plain("nohup", *self.recorder(), "sh", "-c", "kill -HUP $$; cat in")
        self.assertNotIn("nterrupted", result.stderr)

    def test_the_builds_limits_are_not_the_tracers(self):
        script = "ulimit -t; awk '/cpu time/ { print $4 }' /proc/" + TRACER + "/limits"
        result = self.plain("prlimit", "--cpu=50:unlimited", *self.recorder(), "sh", "-c", script)
        self.assertEqual(result.stdout.split(), ["50", "unlimited"])

    def test_a_programs_own_filter_means_what_it_meant(self):
        self.probe("confine", "own-trace-rule")
        self.probe("confine", "kill-on", "madvise", "cat", "in")
        self.assert_saw("read in")


@for_backends(globals(), "inline", "processes")
class SameToTheCaller(Recording):
    def test_it_dies_of_the_commands_signal(self):
        for name in ("INT", "TERM", "HUP", "KILL", "SEGV", "QUIT", "PIPE", "USR1"):
            script = f"ulimit -c 0; kill -{name} $$"
            number = signal.Signals[f"SIG{name}"]
            recorder = ["env", "--default-signal", *self.recorder("-q")]
            self.plain(*recorder, "sh", "-c", script, status=-number)
            self.assertEqual(self.build_row()["exit_code"], 128 + number)
        self.shell("exit 130", status=130)
        self.assertEqual(sorted(os.listdir(self.dir)), ["in", "t.buildprof"], "no core of its own")

    def test_ctrl_c_ends_a_loop_in_bash(self):
        recorder = " ".join(map(str, self.recorder("-q")))
        loop = f"for i in 1 2; do {recorder} sh -c 'echo started; exec sleep 100'; done"
        argv = ["env", "--default-signal", *self.become, "bash", "-c", loop]
        shell = subprocess.Popen(
            argv, cwd=self.dir, env=self.env, stdout=subprocess.PIPE, start_new_session=True
        )
        self.addCleanup(self.end, shell)
        shell.stdout.readline()
        os.killpg(shell.pid, signal.SIGINT)
        self.assertEqual(shell.stdout.readline(), b"")
        self.assertEqual(shell.wait(), -signal.SIGINT)

    def test_the_caller_gets_the_cpu_time_though_a_daemon_stays(self):
        os.mkfifo(self.dir / "go")
        (self.dir / "go").chmod(0o666)
        spin = "import time\nwhile time.process_time() < 1: pass"
        script = 'setsid cat go >/dev/null 2>&1 & /usr/bin/python3 -c "$0"'
        recording = self.start("sh", "-c", script, spin)
        usage = os.wait4(recording.pid, 0)[2]
        (self.dir / "go").write_text("")
        self.assertGreaterEqual(usage.ru_utime + usage.ru_stime, 0.99)

    def test_pipes_close_when_the_command_closes_them(self):
        extra, extra_end = os.pipe()
        script = f"exec <&- >&- {extra_end}>&-; until [ -e go ]; do sleep .02; done"
        recording = self.start("bash", "-c", script, stdin=subprocess.PIPE, pass_fds=[extra_end])
        os.close(extra_end)
        for fd in (extra, recording.stdout.fileno()):
            self.assertTrue(select.select([fd], [], [], 60)[0], "it is still open")
            self.assertEqual(os.read(fd, 1), b"")
        os.close(extra)
        writable = select.poll()
        writable.register(recording.stdin, select.POLLERR)
        self.assertTrue(writable.poll(60_000), "standard input still has a reader")
        self.write("go", "")
        self.assertEqual(recording.wait(), 0)

    def test_a_lock_goes_when_the_command_closes_its_file(self):
        script = 'ulimit -n 2000; exec 1500<in; flock 1500; exec "$@"'
        self.become += ["bash", "-c", script, "-"]
        recording = self.start("bash", "-c", "exec 1500<&-; echo; read x", stdin=subprocess.PIPE)
        recording.stdout.readline()
        with open(self.dir / "in") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        recording.communicate("\n")

    def test_ctrl_c_after_the_command_has_ended_is_not_swallowed(self):
        for handling, status in (("--default-signal", -signal.SIGINT), ("--ignore-signal=INT", 0)):
            self.become += ["env", handling]
            script = "sleep 100 >/dev/null 2>&1 & echo $$"
            recording = self.start("sh", "-c", script, flags=["--detach-after-exit", "100"])
            command = Path("/proc", recording.stdout.readline().strip())
            until(lambda command=command: not command.exists(), "the command to be reaped")
            os.killpg(recording.pid, signal.SIGINT)
            self.assertEqual(recording.wait(), status)
            os.killpg(recording.pid, signal.SIGKILL)
            self.assertTrue(self.build_row()["complete"])

    def test_a_message_that_nobody_reads_does_not_keep_the_build_from_running(self):
        unread, end = os.pipe()
        os.close(unread)
        self.record("true")
        leftover = self.scratch / "cache/buildprof/buildprof-AAAAAA.partial"  # to be mentioned
        self.plain("cp", "t.buildprof", leftover)
        script = "grep -E '^(Sig(Blk|Pnd)|ShdPnd)' /proc/self/status; exit 3"
        recording = self.start("sh", "-c", script, stderr=end)
        os.close(end)
        self.assertEqual(
            recording.communicate()[0], self.plain("sh", "-c", script, status=3).stdout
        )
        self.assertEqual(recording.returncode, 3)


if __name__ == "__main__":
    main()
