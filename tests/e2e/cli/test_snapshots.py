"""What each subcommand prints for fixed recordings. With BUILDPROF_UPDATE_SNAPSHOTS=1, it is stored."""

import os
import shlex

import pytest
from support.harness import SOURCE

SNAPSHOTS = SOURCE / "tests" / "snapshots"
ENDINGS = {"text": "txt", "markdown": "md", "html": "html", "json": "json"}
BUILDS = ("main/1", "faults", "failed", "no-files", "ninja", "log", "profiles")
COMPARISONS = {
    "same": "main/1.buildprof main/2.buildprof --fail-on cpu=50",
    "history": "main changed.buildprof --fail-on cpu=10 --fail-on memory=10",
    "failed": "main/1.buildprof failed.buildprof --fail-on wall=10",
}
COMMANDS = {
    **{
        f"report-{build.replace('/', '-')}.{ending}": f"report {build}.buildprof --format {name}"
        for build in BUILDS
        for name, ending in ENDINGS.items()
    },
    **{
        f"diff-{case}.{ending}": f"diff {words} --format {name}"
        for case, words in COMPARISONS.items()
        for name, ending in ENDINGS.items()
    },
    "report-top.txt": "report faults.buildprof --top 10 --fail-on bottleneck",
    "why-header.txt": "why main/1.buildprof version.h",
    "why-source.txt": "why main/1.buildprof include/util.h",
    "why-job.txt": "why main/1.buildprof 'link app' --all",
    "why-late.txt": "why faults.buildprof late.h",
    "why-late.md": "why faults.buildprof late.h --format markdown",
    "why-late.json": "why faults.buildprof late.h --format json",
    "why-header.json": "why main/1.buildprof version.h --format json",
    "why-log.json": "why log.buildprof main.o --format json",
    "why-unknown.txt": "why main/1.buildprof versoin.h",
    "why-log.txt": "why log.buildprof main.o",
    "simulate.txt": "simulate faults.buildprof",
    "simulate.json": "simulate faults.buildprof -j1 -j8 --speedup gate=2 --format json",
    "simulate-speedup.txt": "simulate faults.buildprof -j4 --cores 8 --speedup gate=2",
    "simulate-touch.txt": "simulate main/1.buildprof --touch include/util.h",
    "export.jsonl": "export no-files.buildprof --format jsonl",
    "export-profiles.jsonl": "export profiles.buildprof --format jsonl",
    "export-jobs.csv": "export main/1.buildprof --format csv --table jobs",
    "export-edges.csv": "export main/1.buildprof --format csv --table edges",
    "export-commands.json": "export ninja.buildprof --format compile-commands",
    "export-build.folded": "export main/1.buildprof --format folded",
    "export-includes.folded": "export ninja.buildprof --format folded --stacks includes",
    "help.txt": "--help",
    **{
        f"help-{name}.txt": f"{name} --help"
        for name in (
            "record",
            "open",
            "check",
            "import",
            "report",
            "diff",
            "history",
            "why",
            "simulate",
            "export",
            "doctor",
        )
    },
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_output_is_as_stored(work, name):
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "COLUMNS": "100"}
    argv = shlex.split(COMMANDS[name])
    result = work.buildprof(*argv, cwd=SNAPSHOTS / "recordings", env=env, status=None)
    text = result.stdout
    if result.returncode or result.stderr:
        text += f"--- status {result.returncode}\n{result.stderr}"
    path = SNAPSHOTS / "expected" / name
    if os.environ.get("BUILDPROF_UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()


def test_no_snapshot_is_left_over():
    assert set(os.listdir(SNAPSHOTS / "expected")) == set(COMMANDS)
