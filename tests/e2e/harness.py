"""What the end-to-end tests share: a scratch folder, the real binary and the real Perfetto."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILDPROF_BUILD", SOURCE / "build")).resolve()
SHARED = Path(os.environ.get("BUILDPROF_SHARED", SOURCE.parent / "shared"))
BUILDPROF = BUILD / "buildprof"
PROBES = BUILD / "tests" / "probes"
FIXTURES = SOURCE / "tests" / "fixtures"
SAMPLES = SHARED / "samples"
PERFETTO = SHARED / "tools" / "perfetto"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PERFETTO_UI = USER_CACHE / "buildprof-perfetto" / "ui"

NO_SHARED = f"{SHARED} is absent"
needs_shared = unittest.skipUnless(SHARED.is_dir(), NO_SHARED)
needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def needs(*programs):
    """Skips a test unless all the programs are on PATH."""
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


class Case(unittest.TestCase):
    """Each test runs in its own empty folder, `self.dir`, with its own cache folder."""

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="buildprof-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.scratch, ignore_errors=True)
        self.dir = self.scratch / "work"
        self.dir.mkdir()
        self.env = dict(os.environ, XDG_CACHE_HOME=str(self.scratch / "cache"))
        for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BROWSER", "DISPLAY", "CLICOLOR_FORCE"):
            self.env.pop(name, None)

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
            self.assertEqual(result.returncode, status, f"{argv}\n{result.stdout}{result.stderr}")
        return result

    def buildprof(self, *argv, **options):
        return self.command(BUILDPROF, *argv, **options)

    def record(self, *argv, flags=(), output="t.buildprof", **options):
        """Records a command into `output` and returns the finished process."""
        return self.buildprof("--no-open", "-o", output, *flags, "--", *argv, **options)

    def rows(self, kind=None, trace="t.buildprof"):
        """Returns the JSONL rows of a recording: all, or those of one type."""
        lines = self.buildprof("export", trace, "--format", "jsonl").stdout.split("\n")[:-1]
        return [row for row in map(json.loads, lines) if kind in (None, row["type"])]

    def perfetto(self, *argv):
        """Runs the real Perfetto, which keeps its engine in the user's real cache folder."""
        if not shutil.which("node") or not (shutil.which("micromamba") or PERFETTO_UI.exists()):
            self.skipTest("Perfetto needs node and micromamba")
        return self.command(PERFETTO, *argv, env=os.environ)

    def sql(self, query, trace="t.buildprof"):
        lines = self.perfetto("sql", "--json", trace, query).stdout.split("\n")[:-1]
        return [json.loads(line) for line in lines]


def main():
    """Runs a file's tests. A skip shows in ctest as status 77, and is a failure in CI."""
    result = unittest.main(verbosity=2, exit=False).result
    excused = {NO_SHARED} if os.environ.get("BUILDPROF_SHARED_OPTIONAL") else set()
    unexcused = {reason for _, reason in result.skipped} - excused
    if not result.wasSuccessful() or (unexcused and os.environ.get("CI")):
        sys.exit(1)
    sys.exit(77 if result.skipped else 0)
