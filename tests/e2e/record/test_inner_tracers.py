"""Debuggers, sanitizers and other tracers work inside a recording."""

import re

import pytest
from support.harness import needs
from support.recording import on_backends

pytestmark = on_backends()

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


@pytest.fixture(autouse=True)
def usual_sanitizer_options(recorder):
    recorder.env.pop("ASAN_OPTIONS", None)


def test_leak_sanitizer_gives_its_true_verdict(recorder):
    program = recorder.compile(LEAKER, "-fsanitize=address", "-pthread")
    recorder.record(program)
    assert recorder.gap_kinds() == set()
    assert "detected memory leaks" in recorder.record(program, "leak", status=1).stderr
    recorder.plain(recorder.probes / "confine", "listener", *recorder.prefix(), program)
    recorder.record("unshare", "-Urpf", "--mount-proc", program)


@needs("strace")
def test_strace(recorder):
    result = recorder.shell("strace -f -e openat -o log sh -c 'cat in; ls /proc/self/fd'; cat in")
    assert result.stdout.split() == ["hi", "0", "1", "2", "3", "hi"]
    assert re.search(r'"in", O_RDONLY\) += 3', (recorder.dir / "log").read_text())
    assert recorder.gap_kinds() == {"released"}
    assert "released" in result.stderr


@needs("strace")
def test_strace_where_a_container_forbids_taking_descriptors(recorder):
    confine = [recorder.probes / "confine", "deny", "pidfd_getfd"]
    result = recorder.plain(*confine, *recorder.prefix(), "strace", "-o", "log", "cat", "in")
    assert result.stdout == "hi\n"


@needs("strace")
def test_attaching_to_a_running_process(recorder):
    # Yama lets only an ancestor attach, so the shell becomes the tracer of its child.
    waiter = "until grep -q clock_nanosleep log; do sleep .02; done 2>/dev/null; cat in"
    result = recorder.shell(f"sh -c '{waiter}' & exec strace -f -o log -p $!")
    assert result.stdout == "hi\n"


@needs("gdb")
def test_gdb(recorder):
    commands = ["-ex", "catch syscall exit_group", "-ex", "run", "-ex", "continue"]
    result = recorder.record("gdb", "-nx", "-batch", *commands, "--args", "cat", "in")
    assert re.search(r"(?s)hi\n.*Catchpoint 1.*exited normally", result.stdout)


def test_nested_buildprof(recorder):
    inner = [recorder.binary, "--no-open", "-o", "inner.buildprof", "--"]
    result = recorder.record(*inner, "sh", "-c", "cat in; exit 6", status=6)
    assert result.stdout == "hi\n"
    assert "released" in recorder.gap_kinds()
    programs = [row["argv"][0] for row in recorder.rows("process", "inner.buildprof")]
    assert programs == ["sh", "cat"]
    assert recorder.build_row("inner.buildprof")["gaps"][0]["kind"] == "seccomp"
