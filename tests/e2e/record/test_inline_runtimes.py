"""The stub works beside runtimes that manage their own memory and signals, and under limits."""

import os
import signal
from pathlib import Path

import pytest
from support.harness import SOURCE, needs
from support.recording import on_backends, until

pytestmark = on_backends("inline")

JAVA = """
    import java.io.*;
    import java.nio.file.*;
    import java.util.stream.*;
    public class P {
        static int deep(int n) { return deep(n + 1) + 1; }
        public static void main(String[] arguments) throws Exception {
            IntStream.range(0, 2000).parallel().forEach(i -> {
                try {
                    Files.readAllBytes(Path.of("in"));
                    if (i % 200 == 0) deep(0);
                } catch (StackOverflowError error) {
                    System.gc();
                } catch (IOException error) {
                    System.exit(1);
                }
            });
            System.exit(new ProcessBuilder("cat", "in").inheritIO().start().waitFor());
        }
    }
"""

RUST = """
    fn main() {
        let read = || for _ in 0..500 { std::fs::read("in").unwrap(); };
        std::thread::scope(|scope| for _ in 0..4 { scope.spawn(read); });
        assert!(std::process::Command::new("cat").arg("in").status().unwrap().success());
        assert!(std::process::Command::new("./absent").status().is_err());
    }
"""

NO_NEW_CODE = """
    #include <sys/prctl.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        prctl(65 /* PR_SET_MDWE, from Linux 6.3 */, 1, 0, 0, 0);
        execvp(argv[1], argv + 1);
    }
"""


def assert_read(recorder, times):
    assert (recorder.accesses()["read in"], recorder.gap_kinds()) == (times, set())


def assert_read_with_few_stops(recorder, times):
    assert_read(recorder, times)
    assert recorder.build_row()["stops"] < times / 2


@pytest.mark.slow
@needs("clang")
@pytest.mark.parametrize("sanitizer", ["address", "thread", "memory"])
def test_sanitizers(recorder, sanitizer):
    recorder.write("a/x", "")
    source = SOURCE / "tests/probes/hazards.c"
    recorder.command("clang", f"-fsanitize={sanitizer}", "-D_GNU_SOURCE", source, "-o", "p")
    # Old sanitizers fail by themselves under some random layouts.
    recorder.record("setarch", "-R", "./p", "threads")
    assert_read_with_few_stops(recorder, 4000)


@pytest.mark.slow
@needs("java", "javac")
def test_java(recorder):
    recorder.command("javac", recorder.write("P.java", JAVA))
    assert recorder.record("java", "-cp", ".", "P").stdout == "hi\n"
    assert_read_with_few_stops(recorder, 2001)


@pytest.mark.slow
@needs("rustc")
def test_rust(recorder):
    recorder.command("rustc", recorder.write("p.rs", RUST), env=os.environ)
    assert recorder.record("./p").stdout == "hi\n"
    assert_read_with_few_stops(recorder, 2001)
    assert recorder.accesses()["exec-miss absent"] == 1


@pytest.mark.parametrize(
    "around",
    [
        ["prlimit", "--stack=65536"],
        ["prlimit", "--stack=unlimited"],
        ["prlimit", "--fsize=0", "--nofile=4", "--memlock=0"],
        ["prlimit", "--data=900000000"],
        ["setarch", "--addr-compat-layout", "--read-implies-exec"],
        ["unshare", "-Uri"],
        ["unshare", "-Urpf"],
    ],
)
def test_limits_layouts_and_namespaces(recorder, around):
    assert recorder.record(*around, "sh", "-c", "cat in; cat in in").stdout == "hi\n" * 3
    assert_read(recorder, 3)


def test_a_process_that_may_not_make_code_starts_without_the_stub(recorder):
    program = recorder.compile(NO_NEW_CODE)
    assert recorder.record(program, "sh", "-c", "cat in; cat in in").stdout == "hi\n" * 3
    assert_read(recorder, 3)


def test_more_programs_than_logs_and_more_threads_than_frames(recorder):
    recorder.probe("hazards", "crowd")
    assert_read(recorder, 80 * 20)


def test_a_killed_recorder_leaves_no_shared_memory(recorder):
    def segments():
        rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines()[1:])
        return [row for row in rows if row[4] == tracer]

    script = "awk '/^TracerPid/ { print $2 }' /proc/self/status; sleep 60"
    recording = recorder.start("sh", "-c", script)
    tracer = recording.stdout.readline().strip()
    assert segments()
    os.kill(int(tracer), signal.SIGKILL)
    until(lambda: not segments(), "the segments to go")
