"""Records with any back end, as root or as an ordinary user."""

import collections
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.harness import BUILDPROF, IS_ROOT, NOBODY, PROBES, Workspace

DEFAULT_BACKEND = "inline"
TRACER = "$(awk '/^TracerPid/ { print $2 }' /proc/$$/status)"  # its pid, in a recorded shell
FLAGS = {
    "inline": ["--backend", "inline"],
    "ptrace": ["--backend", "ptrace"],
    "fanotify": ["--backend", "fanotify"],
    "processes": ["--no-file-events"],
}


def kernel_is_at_least(*version):
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= version


def needs_kernel(*version, reason):
    return pytest.mark.skipif(not kernel_is_at_least(*version), reason=f"this kernel {reason}")


def on_backends(*backends, quick=False):
    """Returns a mark that runs a test on the back ends (default: all), as each kind of user.

    All cases but the first are marked slow, unless `quick` is set.
    """
    cases = []
    for backend in backends or FLAGS:
        for user in ["root"] if backend == "fanotify" else ["user", "root"]:
            is_slow = bool(cases) and not quick
            marks = [pytest.mark.root] * (user == "root") + [pytest.mark.slow] * is_slow
            cases.append(pytest.param(backend, user, marks=marks))
    return pytest.mark.parametrize(("backend", "user"), cases)


def until(condition, what, seconds=60):
    """Polls until a condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def child_named(pid, name):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return next((int(c) for c in children if Path(f"/proc/{c}/comm").read_text() == f"{name}\n"), 0)


def partial_file(recorder):
    (path,) = (recorder.scratch / "cache/buildprof").iterdir()
    return path


class Recorder(Workspace):
    """Records with `backend`, in a folder that has a file `in`.

    `user` is "root", "user" (an ordinary one, even if root runs the tests) or "caller".
    """

    def __init__(self, backend, user):
        super().__init__()
        self.backend, self.user = backend, user
        self.write("in", "hi\n")
        self.binary = BUILDPROF
        self.probes = PROBES
        self.become = []
        if user == "user" and IS_ROOT:
            # The checkout may be closed to other users.
            self.binary = shutil.copy(BUILDPROF, self.scratch)
            self.probes = shutil.copytree(PROBES, self.scratch / "probes")
            self.become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
            self.env["HOME"] = str(self.scratch)
            # A build for coverage would complain that it cannot save its counters.
            self.env["GCOV_PREFIX"] = str(self.scratch / "counters")
            for path in (self.scratch, self.dir):
                path.chmod(0o777)

    @property
    def sees_files(self):
        return self.backend != "processes"

    @property
    def sees_misses(self):
        return self.backend in ("inline", "ptrace")

    @property
    def privileged(self):
        return IS_ROOT and self.user != "user"

    def mkdir(self, name):
        (self.dir / name).mkdir()
        (self.dir / name).chmod(0o777)

    def prefix(self, *flags, output="t.buildprof"):
        """Returns the words to put before a command to record it, as whoever runs them."""
        return [self.binary, "--no-open", "-o", output, *FLAGS[self.backend], *flags, "--"]

    def plain(self, *argv, **options):
        return self.command(*self.become, *argv, **options)

    def record(self, *argv, flags=(), output="t.buildprof", **options):
        return self.plain(*self.prefix(*flags, output=output), *argv, **options)

    def shell(self, script, **options):
        return self.record("sh", "-c", script, **options)

    def probe(self, name, *arguments, **options):
        return self.record(self.probes / name, *arguments, **options)

    def start(self, *argv, flags=(), **options):
        """Starts a recording in a process group of its own."""
        process = subprocess.Popen(
            ["env", "--default-signal", *self.become, *self.prefix(*flags), *argv],
            **{"cwd": self.dir, "env": self.env, "text": True, "start_new_session": True}
            | {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            | options,
        )
        self.callback(self.end, process)
        return process

    @staticmethod
    def end(process):
        if process.poll() is None:
            os.killpg(process.pid, 9)
        with process:
            pass

    def compile(self, source, *flags, compiler="cc", name="a", suffix=".c"):
        self.command(compiler, "-w", self.write(name + suffix, source), "-o", name, *flags)
        return f"./{name}"

    def build_row(self, trace="t.buildprof"):
        return self.rows("build", trace)[0]

    def gap_kinds(self):
        """The kinds of gap, but for this machine's filesystems that fanotify cannot watch."""
        gaps = self.build_row()["gaps"]
        return {gap["kind"] for gap in gaps if gap["kind"] != "filesystem" or gap.get("process")}

    def accesses(self, process=None, trace="t.buildprof"):
        """Counts the accesses inside the test's folder, as "op path" or "op path to"."""
        prefix = f"{self.dir}/"
        counts = collections.Counter()
        for row in self.rows("file", trace):
            if row["path"].startswith(prefix) and process in (None, row["process"]):
                paths = [path.removeprefix(prefix) for path in (row["path"], row.get("to")) if path]
                counts[" ".join([row["op"], *paths])] += row["count"]
        return counts

    def assert_saw(self, access):
        assert (access in self.accesses()) == self.sees_files, self.accesses()

    def assert_only(self, expected):
        """Asserts that the recording has no gap, and just these accesses, where it can see them."""
        if not self.sees_misses:
            expected = [line for line in expected if self.sees_files and line[:4] != "miss"]
        assert sorted(self.accesses().elements()) == sorted(expected)
        assert self.gap_kinds() == set()

    def assert_counts(self, expected, process=None):
        assert dict(self.accesses(process)) == expected
        assert self.gap_kinds() == set()

    def assert_exact(self, *expected, gaps=()):
        """Asserts that the recording has these accesses, and only these kinds of gap."""
        assert self.gap_kinds() == set(gaps), self.build_row()["gaps"]
        assert {a for a in expected if self.sees_misses or "miss" not in a} <= set(self.accesses())
