"""Where things are, and a scratch folder in which to run the real binary and the real Perfetto."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("BUILDPROF_BUILD", SOURCE / "build")).resolve()
SHARED = Path(os.environ.get("BUILDPROF_SHARED", SOURCE.parent / "shared")).resolve()
BUILDPROF = BUILD / "buildprof"
PROBES = BUILD / "tests" / "probes"
FIXTURES = SOURCE / "tests" / "fixtures"
SAMPLES = SHARED / "samples"
PERFETTO = SHARED / "tools" / "perfetto"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PERFETTO_UI = USER_CACHE / "buildprof-perfetto" / "ui"

IS_ROOT = os.geteuid() == 0
NOBODY = 65534

UNSET = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BROWSER", "DISPLAY", "CLICOLOR_FORCE", "TRACEPARENT")
UNSET += ("COLUMNS", "LINES")
# A CI service's variables would label the recordings, and the others would name a real store.
UNSET_PREFIXES = (
    "PYTEST_",
    "GITHUB_",
    "GITLAB_",
    "CI_",
    "BUILDKITE",
    "JENKINS_",
    "CLICKHOUSE_",
    "CCACHE_",
    "BUILDPROF_STORE",
)
FOR_SANITIZERS = {
    "G_SLICE": "always-malloc",
    "ASAN_OPTIONS": "abort_on_error=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


@functools.cache
def is_limited():
    """AddressSanitizer cannot start under a limit."""
    return b"__asan_init" not in BUILDPROF.read_bytes()


def needs(*programs):
    """Returns a mark that skips a test unless all the programs are on PATH."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def new_tool(program):
    """Returns the path of make 4.4 or Ninja 1.13, which scripts/test installs, or skips the test."""
    path = shutil.which(program, path=os.environ.get("BUILDPROF_NEW_TOOLS", ""))
    if not path:
        pytest.skip(f"needs a newer {program} in BUILDPROF_NEW_TOOLS")
    return path


class Workspace(contextlib.ExitStack):
    """Runs commands in the empty folder `dir`, with the variables `env`.

    `scratch` is the folder above, which also has the cache folder. When the test ends, each
    `callback()` is made, the latest first, and `scratch` is removed.
    """

    def __init__(self):
        super().__init__()
        # Other users cannot enter pytest's tmp_path, and it is too long for a socket's address.
        self.scratch = Path(tempfile.mkdtemp(prefix="buildprof-test-")).resolve()
        self.callback(shutil.rmtree, self.scratch, ignore_errors=True)
        self.dir = self.scratch / "work"
        self.dir.mkdir()
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in UNSET and not name.startswith(UNSET_PREFIXES)
        }
        self.env = {**inherited, **FOR_SANITIZERS, "XDG_CACHE_HOME": str(self.scratch / "cache")}
        self.env["XDG_DATA_HOME"] = str(self.scratch / "data")

    def write(self, name, content, mode=0o644):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def command(self, *argv, status=0, **options):
        """Runs a command and checks its status, unless that is None. Output is text."""
        options = {"cwd": self.dir, "env": self.env, "timeout": 300, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            argv, capture_output=True, errors="surrogateescape", check=False, **options
        )
        if status is not None:
            assert result.returncode == status, printable(f"{argv}\n{result.stdout}{result.stderr}")
        return result

    def buildprof(self, *argv, **options):
        return self.command(BUILDPROF, *argv, **options)

    def record(self, *argv, flags=(), output="t.buildprof", **options):
        """Records a command into `output` and returns the finished process."""
        return self.buildprof("--no-open", "-o", output, *flags, "--", *argv, **options)

    def json(self, *argv, **options):
        """Runs a subcommand with `--format json`, and returns what it printed."""
        return json.loads(self.buildprof(*argv, "--format", "json", **options).stdout)

    def rows(self, kind=None, trace="t.buildprof"):
        """Returns the JSONL rows of a recording: all, or those of one type."""
        lines = self.buildprof("export", trace, "--format", "jsonl").stdout.split("\n")[:-1]
        return [row for row in map(json.loads, lines) if kind in (None, row["type"])]

    def perfetto(self, *argv):
        """Runs the real Perfetto, which keeps its engine in the user's real cache folder."""
        if not shutil.which("node") or not (shutil.which("micromamba") or PERFETTO_UI.exists()):
            pytest.skip("Perfetto needs node and micromamba")
        return self.command(PERFETTO, *argv, env=os.environ)

    def sql(self, query, trace="t.buildprof"):
        lines = self.perfetto("sql", "--json", trace, query).stdout.split("\n")[:-1]
        return [json.loads(line) for line in lines]


def printable(text):
    """Spells out bytes that are not UTF-8, which pytest-xdist cannot put in a report."""
    return text.encode(errors="backslashreplace").decode()
