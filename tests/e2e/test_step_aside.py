"""Debuggers, sanitizers and sandboxes work inside and around a recording, which says what it missed."""

import os
import shutil
import socket
import sys

from harness import BUILDPROF, main, needs, needs_root
from recording import FLAGS, NOBODY, TRACER, Recording, for_backends

LEAKER = """
    #include <pthread.h>
    #include <stdlib.h>
    #include <unistd.h>
    static void *idle(void *held) { for (;;) pause(); }
    int main(int argc, char **argv) {
        pthread_t thread;
        pthread_create(&thread, 0, idle, 0);
        for (int i = 0; argc > 1 && i < 9; i++) { void *volatile lost = malloc(77); }
    }
"""


@for_backends(globals())
class InnerTracers(Recording):
    def setUp(self):
        super().setUp()
        self.env.pop("ASAN_OPTIONS", None)

    def test_leak_sanitizer_gives_its_true_verdict(self):
        program = self.compile(LEAKER, "-fsanitize=address", "-pthread")
        self.record(program)
        self.assertEqual(self.gap_kinds(), set())
        self.assertIn("detected memory leaks", self.record(program, "leak", status=1).stderr)
        self.plain(self.probes / "confine", "listener", *self.recorder(), program)
        self.record("unshare", "-Urpf", "--mount-proc", program)

    @needs("strace")
    def test_strace(self):
        result = self.shell("strace -f -e openat -o log sh -c 'cat in; ls /proc/self/fd'; cat in")
        self.assertEqual(result.stdout.split(), ["hi", "0", "1", "2", "3", "hi"])
        self.assertRegex((self.dir / "log").read_text(), r'"in", O_RDONLY\) += 3')
        self.assertEqual(self.gap_kinds(), {"released"})
        self.assertIn("released", result.stderr)

    @needs("strace")
    def test_strace_where_a_container_forbids_taking_descriptors(self):
        confine = [self.probes / "confine", "deny", "pidfd_getfd"]
        result = self.plain(*confine, *self.recorder(), "strace", "-o", "log", "cat", "in")
        self.assertEqual(result.stdout, "hi\n")

    @needs("strace")
    def test_attaching_to_a_running_process(self):
        # Yama lets only an ancestor attach, so the shell becomes the tracer of its child.
        waiter = "until grep -q clock_nanosleep log; do sleep .02; done 2>/dev/null; cat in"
        result = self.shell(f"sh -c '{waiter}' & exec strace -f -o log -p $!")
        self.assertEqual(result.stdout, "hi\n")

    @needs("gdb")
    def test_gdb(self):
        commands = ["-ex", "catch syscall exit_group", "-ex", "run", "-ex", "continue"]
        result = self.record("gdb", "-nx", "-batch", *commands, "--args", "cat", "in")
        self.assertRegex(result.stdout, r"(?s)hi\n.*Catchpoint 1.*exited normally")

    def test_nested_buildprof(self):
        inner = [self.binary, "--no-open", "-o", "inner.buildprof", "--"]
        result = self.record(*inner, "sh", "-c", "cat in; exit 6", status=6)
        self.assertEqual(result.stdout, "hi\n")
        self.assertIn("released", self.gap_kinds())
        programs = [row["argv"][0] for row in self.rows("process", "inner.buildprof")]
        self.assertEqual(programs, ["sh", "cat"])
        self.assertEqual(self.build_row("inner.buildprof")["gaps"][0]["kind"], "seccomp")


@for_backends(globals())
class Gaps(Recording):
    def test_other_seccomp_listeners(self):
        listener = [self.probes / "confine", "listener"]
        self.assertEqual(self.plain(*listener, *self.recorder(), "cat", "in").stdout, "hi\n")
        self.assert_saw("read in")
        self.assertEqual(self.record(*listener, "cat", "in").stdout, "hi\n")
        self.assertEqual(self.gap_kinds(), {"seccomp"})

    def test_without_process_vm_readv(self):
        self.plain(
            self.probes / "confine", "deny", "process_vm_readv", *self.recorder(), "cat", "in"
        )
        self.assert_saw("read in")
        self.assertEqual(self.gap_kinds(), set())

    def test_a_process_that_hides_its_memory(self):
        self.write("before", "")
        self.probe("confine", "hide")
        self.assert_saw("read before")
        hidden = self.sees_files and not self.privileged
        self.assertEqual(self.gap_kinds(), {"unreadable"} if hidden else set())
        self.assertEqual("read in" in self.accesses(), self.sees_files and not hidden)

    def test_io_uring_is_a_gap_only_if_a_file_may_be_missed(self):
        for use in ("nothing", "open", "poll", "idle"):
            status = self.probe(
                "files", "io-uring", use, flags=["--strict"], status=None
            ).returncode
            self.assertIn(status, (0, 77, 125))  # the kernel may have it switched off
            missed = self.sees_files and status != 77 and use in ("open", "poll")
            self.assertEqual(self.gap_kinds(), {"io_uring"} if missed else set())
            if self.backend != "fanotify":  # which may not be able to watch all of this machine
                self.assertEqual(status == 125, missed)

    def test_servers_outside_the_build_but_not_inside(self):
        client = "import socket as s; s.socket(s.{}).connect({!r})"
        for name, kind in (("daemon.sock", "daemon"), ("docker.sock", "container"), (0, "daemon")):
            family = socket.AF_UNIX if name else socket.AF_INET
            with socket.socket(family) as server:
                server.bind(str(self.dir / name) if name else ("127.0.0.1", 0))
                server.listen()
                if name:
                    (self.dir / name).chmod(0o777)
                self.python(client.format(family.name, server.getsockname()))
            self.assertEqual(self.gap_kinds(), {kind})
        self.python(
            "import socket as s\n"
            "for family, address in (s.AF_UNIX, 'own.sock'), (s.AF_INET, ('127.0.0.1', 0)):\n"
            "    own = s.socket(family); own.bind(address); own.listen()\n"
            "    s.socket(family).connect(own.getsockname())"
        )
        self.assertEqual(self.gap_kinds(), set())

    def python(self, code):
        self.record(shutil.which("python3", path="/usr/bin") or sys.executable, "-S", "-c", code)

    def test_a_fifo_to_the_outside(self):
        os.mkfifo(self.dir / "q")
        (self.dir / "q").chmod(0o666)
        self.shell("cat q & echo go >q; wait")
        self.assertEqual(self.gap_kinds(), set())
        recording = self.start("sh", "-c", "echo go >q")
        self.assertEqual((self.dir / "q").read_text(), "go\n")
        recording.wait()
        self.assertEqual(self.gap_kinds(), {"daemon"} if self.sees_files else set())


class RecordLess(Recording):
    def denied(self, call, *flags, **options):
        recorder = [BUILDPROF, "--no-open", "-q", "-o", "t.buildprof", *flags, "--"]
        command = ["sh", "-c", "cat in; exit 7"]
        return self.command(self.probes / "confine", "deny", call, *recorder, *command, **options)

    def setUp(self):
        super().setUp()
        self.env["ASAN_OPTIONS"] = "detect_leaks=0"  # its own check needs ptrace

    def test_the_build_runs_with_one_message(self):
        for call, backend, processes in (("ptrace", "none", 0), ("seccomp", "ptrace", 2)):
            result = self.denied(call, status=7)
            self.assertEqual(result.stdout, "hi\n")
            self.assertRegex(result.stderr, rf"^buildprof: .*{call} is unavailable.*allow.*\n$")
            self.assertEqual((self.gap_kinds(), self.build_row()["backend"]), ({call}, backend))
            self.assertEqual(len(self.rows("process")), processes)

    def test_strict_and_named_back_ends_refuse_before_the_command_runs(self):
        for call in ("ptrace", "seccomp"):
            for flags in (["--strict"], FLAGS["ptrace"], FLAGS["fanotify"]):
                self.assertEqual(self.denied(call, *flags, status=125).stdout, "")
        self.assertEqual(os.listdir(self.dir), ["in"])

    def test_a_policy_against_the_stub_leaves_the_ptrace_back_end(self):
        self.denied("madvise", status=7)
        self.assertEqual((self.build_row()["backend"], self.gap_kinds()), ("ptrace", set()))

    def test_root_in_a_container(self):
        recorder = ["unshare", "-Ur", BUILDPROF, "--no-open", "-o", "t.buildprof"]
        self.command(*recorder, "--", "cat", "in")
        self.assert_saw("read in")
        result = self.command(*recorder, *FLAGS["fanotify"], "--", "cat", "in", status=125)
        self.assertIn("root", result.stderr)

    def test_proc_of_another_pid_namespace_is_not_believed(self):
        recorder = ["unshare", "-Urpf", BUILDPROF, "--no-open", "-o", "t.buildprof", "--"]
        self.mkdir("d")
        self.command(*recorder, "sh", "-c", "cd d; cat ../in")
        self.assertEqual((self.gap_kinds(), set(self.accesses())), ({"proc"}, {"read in"}))

    def test_doctor(self):
        self.assertRegex(
            self.buildprof("doctor").stdout, r"ptrace +works(?s:.*)will be recorded with"
        )
        confine = [self.probes / "confine", "deny"]
        report = self.command(*confine, "ptrace", BUILDPROF, "doctor").stdout
        self.assertRegex(
            report, r"(?s)seccomp profile.*processes +no:.*SYS_PTRACE.*not be recorded"
        )
        report = self.command(*confine, "seccomp", BUILDPROF, "doctor").stdout
        self.assertIn("without their file accesses", report)


@needs_root
class Privileges(Recording):
    user = "user"

    def test_run_as(self):
        self.write("private.rsp", "SECRET", 0o600)
        for backend in FLAGS:
            script = "id -u; grep CapEff /proc/self/status; env true @private.rsp; cat in"
            flags = [*FLAGS[backend], "--run-as", "nobody", "--no-open", "-o", "t.buildprof"]
            result = self.buildprof(*flags, "--", "sh", "-c", script)
            self.assertEqual(result.stdout.split(), [str(NOBODY), "CapEff:", "0" * 16, "hi"])
            self.assertEqual((self.dir / "t.buildprof").stat().st_uid, NOBODY)
            self.assertNotIn("SECRET", str(self.rows("process")))
            self.assertEqual("read in" in self.accesses(), backend != "processes")
        self.assertIn("root", self.record("true", flags=["--run-as", "root"], status=2).stderr)

    def test_run_as_imports_only_what_the_user_may_read(self):
        group = 54321  # one of the recorder's further groups
        for name, mode, gid in [
            ("public", 0o644, 0),
            ("owner", 0o600, 0),
            ("group", 0o640, 0),
            ("further-group", 0o640, group),
            ("closed/inner.log", 0o644, 0),
        ]:
            log = self.write(name, f"# ninja log v5\n0\t5\t0\t{name}.o\t1\n", mode)
            os.chown(log, 0, gid)
        (self.dir / "closed").chmod(0o700)
        script = "for f in public owner group further-group closed/inner.log; do "
        script += "ln -s $f $(basename $f .log).log; done"
        flags = ["--run-as", "nobody", "--no-open", "--import", "**/*.log"]
        flags += ["-o", "t.buildprof"]
        result = self.buildprof(*flags, "--", "sh", "-c", script, extra_groups=[group])
        spans = self.rows("span")
        self.assertEqual([span["name"] for span in spans], ["public.o"])
        self.assertRegex(result.stderr, "not imported: .*owner.log.*Permission denied")
        self.assertNotIn("inner.log:", result.stderr)

    @needs("setcap")
    def test_borrowed_privilege_is_given_up(self):
        for grant in (["setcap", "cap_sys_admin,cap_dac_read_search+ep"], ["chmod", "6755"]):
            self.command(*grant, self.binary)
            result = self.shell(f"grep -E '^(Uid|Gid|CapPrm)' /proc/{TRACER}/status")
            self.assertEqual(
                set(result.stdout.split()) - {"Uid:", "Gid:", "CapPrm:"}, {str(NOBODY), "0" * 16}
            )
            self.plain(self.binary, *FLAGS["fanotify"], "--", "true", status=125)


if __name__ == "__main__":
    main()
