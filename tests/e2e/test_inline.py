"""The inline back end gives exactly what the ptrace back end does, and does so without stopping."""

import unittest

from harness import SOURCE, main, needs, needs_root
from recording import HAS_INLINE, Recording, for_backends, until

CANCELLED = """
    #include <fcntl.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <sys/stat.h>
    #include <unistd.h>
    struct Guard { ~Guard() { puts("unwound"); } };
    static void *block(void *) { Guard guard; open("fifo", O_RDONLY); return 0; }
    int main() {
        mkfifo("fifo", 0600);
        close(open("in", O_RDONLY));
        pthread_t thread;
        pthread_create(&thread, 0, block, 0);
        usleep(100000);
        pthread_cancel(thread);
        return pthread_join(thread, 0);
    }
"""

# Calls open from a site that is diverted, and checks every register that a system call keeps.
REGISTERS = r"""
    int main(void) {
        for (int i = 0; i < 5000; i++) {
            const char *path = i % 2 ? "in" : "absent", *si = path;
            long ax, di = -100, dx = 0;
            register long r8 __asm__("r8") = 8, r9 __asm__("r9") = 9, r10 __asm__("r10") = 10;
            __asm__ volatile("mov $257, %%eax; syscall"
                             : "=a"(ax), "+D"(di), "+S"(si), "+d"(dx), "+r"(r8), "+r"(r9), "+r"(r10)
                             : : "rcx", "r11", "memory", "cc");
            if (di != -100 || si != path || dx || r8 != 8 || r9 != 9 || r10 != 10) return 1;
            if (i % 2 ? close(ax) : ax != -2) return 2;
        }
    }
"""


class Hazard(Recording):
    def setUp(self):
        super().setUp()
        for folder in "ab":
            self.mkdir(folder)
            self.write(f"{folder}/x", "")

    def assert_counts(self, expected, process=None):
        self.assertEqual(dict(self.accesses(process)), expected)
        self.assertEqual(self.gap_kinds(), set())


@for_backends(globals(), "inline", "ptrace")
class SameResults(Hazard):
    def test_many_opens_fill_the_log_many_times(self):
        self.probe("hazards", "count-stops", "12000")
        self.assert_counts({"read in": 12000})

    def test_threads(self):
        self.probe("hazards", "threads")
        self.assert_counts({"read a/x": 1, "read in": 4000, "miss absent": 4000})

    def test_signal_handlers_that_open_files(self):
        loops, handled = map(int, self.probe("hazards", "signal-storm", "3000").stdout.split())
        self.assert_counts({"read in": loops, "read a/x": handled})

    def test_fork_and_vfork(self):
        self.probe("hazards", "children")
        for process, expected in enumerate(({"read in": 7}, {"read a/x": 5}, {"read b/x": 1}), 1):
            self.assert_counts(expected, process)

    def test_exec_and_kill_with_the_log_unread(self):
        for how, status in (("exec", 0), ("kill", -9)):
            self.probe("hazards", "abruptly", how, status=status)
            self.assert_counts({"read in": 7}, process=1)

    def test_a_process_that_never_stops_again(self):
        self.start(self.probes / "hazards", "abruptly", "sleep")
        (partial,) = until(lambda: list(self.scratch.glob("cache/buildprof/*")), "the partial file")
        export = ["export", partial, "--format", "jsonl"]
        until(lambda: '"count":7' in self.buildprof(*export, status=None).stdout, "the opens")

    def test_the_directory_changes(self):
        self.probe("hazards", "moving")
        self.assert_counts(
            {"read in": 1, "read a/x": 2, "read b/x": 3, "rename b c": 1, "read c/x": 4}
        )

    def test_links_change(self):
        self.probe("hazards", "relinking")
        changes = {"symlink a link": 1, "symlink b new": 1, "rename new link": 1}
        opens = {"miss link/x": 1, "read a/x": 2, "read b/x": 3, "miss b/absent": 1, "read in": 1}
        self.assert_counts(changes | opens | {"read b": 1})

    def test_a_link_that_another_process_keeps_replacing(self):
        counts = list(map(int, self.probe("hazards", "flipping").stdout.split()))
        self.assertEqual([self.accesses()[f"read {folder}/x"] for folder in "ab"], counts)

    def test_bad_and_long_paths(self):
        self.probe("hazards", "bad-paths")
        self.assert_counts({"read in": 1, "read a/x": 2})

    def test_paths_through_descriptors(self):
        self.probe("hazards", "descriptors")
        self.assert_counts({"read a/x": 3, "read b/x": 3, "read in": 1})

    def test_without_the_time_stamp_counter(self):
        self.probe("hazards", "no-clock")
        self.assert_counts({"read in": 4})

    @needs("c++")
    def test_cancellation_unwinds_through_an_open(self):
        program = self.compile(CANCELLED, "-pthread", compiler="c++", name="p", suffix=".cc")
        self.assertEqual(self.record(program).stdout, "unwound\n")

    def test_times_order_reads_against_another_processs_writes(self):
        script = """mkfifo go back
            sh -c 'while read x; do : <f$x; echo; done <go >back' &
            for i in $(seq 20); do : >f$i; echo $i; read x; done >go <back; wait"""
        self.shell(script)
        rows = [row for row in self.rows("file") if row["path"].startswith(f"{self.dir}/f")]
        order = [row["op"] for row in sorted(rows, key=lambda row: row["ts_ns"])]
        self.assertEqual(order, ["write", "read"] * 20)


@for_backends(globals(), "inline")
class FastPath(Hazard):
    OPENS = 2000

    def is_fast(self, *command):
        stops = int(self.record(*command, str(self.OPENS)).stdout)
        self.assertEqual(self.accesses()["read in"], self.OPENS)
        return stops < self.OPENS / 20

    def test_glibc(self):
        for scene in ("count-stops", "count-stops-threaded", "blocked"):
            self.assertTrue(self.is_fast(self.probes / "hazards", scene), scene)

    @needs("musl-gcc")
    def test_static_glibc_and_musl(self):
        source = SOURCE / "tests/probes/hazards.c"
        for compiler in (
            ["cc", "-static"],
            ["cc", "-static-pie"],
            ["musl-gcc"],
            ["musl-gcc", "-static"],
        ):
            self.command(*compiler, "-D_GNU_SOURCE", "-O2", "-pthread", source, "-o", "p")
            for scene in ("count-stops", "count-stops-threaded", "blocked"):
                (self.dir / "fifo").unlink(missing_ok=True)
                self.assertTrue(self.is_fast("./p", scene), (compiler, scene))
            loops, handled = map(int, self.record("./p", "signal-storm", "500").stdout.split())
            self.assert_counts({"read p": 1, "read in": loops, "read a/x": handled})

    def test_registers_are_kept(self):
        self.record(self.compile(REGISTERS, "-O2", "-static", "-include", "unistd.h", name="p"))
        self.assert_counts({"read p": 1, "read in": 2500, "miss absent": 2500})

    def test_limits_and_filters_leave_the_process_untouched(self):
        look = [self.probes / "hazards", "scribble"]
        self.assertEqual(self.record(*look).stdout, "found\n")
        for around in (["prlimit", "--as=900000000"], [self.probes / "confine", "deny", "getppid"]):
            self.assertEqual(self.record(*around, *look).stdout, "none\n")
            self.assert_counts({"read in": 3})

    def test_a_log_that_was_overwritten_is_a_gap(self):
        for rubbish in ("255", "1"):
            self.probe("hazards", "scribble", rubbish)
            self.assertEqual(self.gap_kinds(), {"lost"})
            self.assertEqual(self.accesses()["read in"], 3)

    def test_a_program_that_maps_over_the_stub_goes_on(self):
        self.probe("hazards", "take-region")
        self.assertEqual((self.gap_kinds(), self.accesses()["read in"]), ({"lost"}, 3))

    @needs("valgrind")
    def test_valgrind_gets_the_low_addresses(self):
        self.assertEqual(self.record("valgrind", "-q", "--tool=none", "cat", "in").stdout, "hi\n")

    def test_it_is_the_default(self):
        self.plain(self.binary, "--no-open", "-o", "t.buildprof", "--", "true")
        self.assertEqual(self.build_row()["backend"], "inline")


@needs_root
@unittest.skipUnless(HAS_INLINE, "needs x86-64")
class AsRoot(Hazard):
    def test_a_log_that_can_no_longer_be_read_is_a_gap(self):
        container = ["setpriv", "--bounding-set=-sys_ptrace"]
        self.plain(*container, *self.recorder(), self.probes / "hazards", "become-nobody")
        self.assertEqual(self.gap_kinds(), {"lost"})

    def test_run_as_keeps_the_fast_path(self):
        self.scratch.chmod(0o755)
        self.dir.chmod(0o777)
        self.command("cp", self.probes / "hazards", "p")
        result = self.record("./p", "scribble", flags=["--run-as", "nobody"])
        self.assertEqual(result.stdout, "found\n")


if __name__ == "__main__":
    main()
