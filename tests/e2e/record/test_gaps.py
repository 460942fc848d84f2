"""A recording says what it may have missed, and only then."""

import os
import shutil
import socket
import sys

from support.recording import on_backends

pytestmark = on_backends()


def test_other_seccomp_listeners(recorder):
    listener = [recorder.probes / "confine", "listener"]
    assert recorder.plain(*listener, *recorder.prefix(), "cat", "in").stdout == "hi\n"
    recorder.assert_saw("read in")
    assert recorder.record(*listener, "cat", "in").stdout == "hi\n"
    assert recorder.gap_kinds() == {"seccomp"}


def test_without_process_vm_readv(recorder):
    recorder.plain(
        recorder.probes / "confine", "deny", "process_vm_readv", *recorder.prefix(), "cat", "in"
    )
    recorder.assert_saw("read in")
    assert recorder.gap_kinds() == set()


def test_a_process_that_hides_its_memory(recorder):
    recorder.write("before", "")
    recorder.probe("confine", "hide")
    recorder.assert_saw("read before")
    hidden = recorder.sees_files and not recorder.privileged
    assert recorder.gap_kinds() == ({"unreadable"} if hidden else set())
    assert ("read in" in recorder.accesses()) == (recorder.sees_files and not hidden)


def test_io_uring_is_a_gap_only_if_a_file_may_be_missed(recorder):
    for use in ("nothing", "open", "poll", "idle"):
        status = recorder.probe(
            "files", "io-uring", use, flags=["--strict"], status=None
        ).returncode
        assert status in (0, 77, 125)  # the kernel may have it switched off
        missed = recorder.sees_files and status != 77 and use in ("open", "poll")
        assert recorder.gap_kinds() == ({"io_uring"} if missed else set())
        if recorder.backend != "fanotify":  # which may not be able to watch all of this machine
            assert (status == 125) == missed


def test_servers_outside_the_build_but_not_inside(recorder):
    client = "import socket as s; s.socket(s.{}).connect({!r})"
    for name, kind in (("daemon.sock", "daemon"), ("docker.sock", "container"), (0, "daemon")):
        family = socket.AF_UNIX if name else socket.AF_INET
        with socket.socket(family) as server:
            server.bind(str(recorder.dir / name) if name else ("127.0.0.1", 0))
            server.listen()
            if name:
                (recorder.dir / name).chmod(0o777)
            python(recorder, client.format(family.name, server.getsockname()))
        assert recorder.gap_kinds() == {kind}
    python(
        recorder,
        "import socket as s\n"
        "for family, address in (s.AF_UNIX, 'own.sock'), (s.AF_INET, ('127.0.0.1', 0)):\n"
        "    own = s.socket(family); own.bind(address); own.listen()\n"
        "    s.socket(family).connect(own.getsockname())",
    )
    assert recorder.gap_kinds() == set()


def python(recorder, code):
    recorder.record(shutil.which("python3", path="/usr/bin") or sys.executable, "-S", "-c", code)


def test_a_fifo_to_the_outside(recorder):
    os.mkfifo(recorder.dir / "q")
    (recorder.dir / "q").chmod(0o666)
    recorder.shell("cat q & echo go >q; wait")
    assert recorder.gap_kinds() == set()
    recording = recorder.start("sh", "-c", "echo go >q")
    assert (recorder.dir / "q").read_text() == "go\n"
    recording.wait()
    assert recorder.gap_kinds() == ({"daemon"} if recorder.sees_files else set())
