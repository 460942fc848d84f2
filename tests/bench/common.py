"""What the benchmarks share: where things are, timing a command, and printing Markdown tables."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("BUILDPROF_SHARED", SOURCE.parent / "shared"))
BUILD = Path(os.environ.get("BUILDPROF_BUILD", "build")).resolve()
BUILDPROF = BUILD / "buildprof"
PROBES = BUILD / "tests" / "probes"
GENERATE = BUILD / "tests" / "bench" / "generate"


def timed(argv, folder):
    """Returns the seconds that a command took, and drops its output."""
    started = time.perf_counter()
    subprocess.run(
        argv, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - started


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def run(*argv, first_line_only=False):
    """Runs a command, or only until it prints a line, and returns what that cost."""
    start = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.readline() if first_line_only else process.stdout.read()
        process.stdout.close()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status and not (first_line_only and output):
        sys.exit(f"failed: {argv}")
    cpu = usage.ru_utime + usage.ru_stime
    return Run(time.perf_counter() - start, cpu, usage.ru_maxrss * 1024 / 1e6, output)


def median_run(rounds, *argv, **options):
    runs = sorted(run(*argv, **options) for _ in range(rounds))
    return runs[len(runs) // 2]


def print_row(*cells):
    formats = {int: "{:,}", float: "{:,.2f}"}
    print(
        "| " + " | ".join(formats.get(type(cell), "{}").format(cell) for cell in cells) + " |",
        flush=True,
    )


def print_head(*cells):
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")
