#!/usr/bin/env python3
"""Measures the writing, reading and finishing of generated recordings of very large builds.

The larger one needs about 5 GB of memory and 1 GB in the temporary folder.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILDPROF_BUILD", "build")).resolve()
PERFETTO = Path(os.environ.get("BUILDPROF_SHARED", SOURCE.parent / "shared")) / "tools" / "perfetto"
ACCESSES_PER_PROCESS = 100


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


def generate(path, processes, jobs=32):
    sizes = (f"--processes={processes}", f"--accesses={processes * ACCESSES_PER_PROCESS}")
    result = run(BUILD / "tests" / "bench" / "generate", *sizes, f"--jobs={jobs}", path)
    return json.loads(result.output)


def finish_command(journal, trace):
    return (BUILD / "buildprof", "export", journal, "--format=perfetto", "-o", trace)


def measure(journal, trace, processes, rounds):
    totals = generate(journal, processes)
    finish = median_run(rounds, *finish_command(journal, trace))
    export = (BUILD / "buildprof", "export", trace, "--format=jsonl")
    read = median_run(rounds, *export, first_line_only=True)
    return {
        "Processes": totals["processes"],
        "File accesses": totals["accesses"],
        "Writing the journal, CPU ns an event": totals["writer_cpu_ns"] / totals["events"],
        "Journal, bytes an access": journal.stat().st_size / totals["accesses"],
        "Finished file, bytes an access": trace.stat().st_size / totals["accesses"],
        "Reading, s": read.wall,
        "Finishing (read, draw, write), s": finish.wall,
        "Finishing, CPU s": finish.cpu,
        "Finishing, peak MB": finish.megabytes,
    }


def load_in_perfetto(trace, processes):
    if not PERFETTO.exists():
        return f"Not loaded in Perfetto: {PERFETTO} is absent."
    run(PERFETTO, "check", trace)
    query = "SELECT count(*) AS n FROM slice WHERE category = 'buildprof.process'"
    load = run(PERFETTO, "sql", "--json", trace, query)
    slices = int(json.loads(load.output)["n"])
    if slices != processes:
        sys.exit(f"Perfetto has {slices} slices for {processes} processes")
    return f"Perfetto loads all {slices:,} processes without errors in {load.wall:.1f} s."


def print_row(*cells):
    formats = {int: "{:,}", float: "{:,.2f}", str: "{}"}
    print("| " + " | ".join(formats[type(cell)].format(cell) for cell in cells) + " |")


def print_head(*cells):
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the size, one round")
    processes, rounds = (2_000, 1) if parser.parse_args().quick else (100_000, 3)

    with tempfile.TemporaryDirectory(prefix="buildprof-scale-") as folder:
        journal, trace = Path(folder, "journal"), Path(folder, "trace")
        base = measure(journal, trace, processes, rounds)
        loaded = load_in_perfetto(trace, base["Processes"])
        tenfold = measure(journal, trace, processes * 10, rounds)
        print_head("Generated build", "1x", "10x", "Growth")
        for name, value in base.items():
            print_row(name, value, tenfold[name], tenfold[name] / value)
        print(f"\n{loaded}")

        print_head("Jobs at once", "Journal, CPU ns an event", "Journal, bytes an access")
        for jobs in (1, 32, 3000):
            totals = generate(journal, processes, jobs)
            cost = totals["writer_cpu_ns"] / totals["events"]
            print_row(jobs, cost, journal.stat().st_size / totals["accesses"])

        generate(journal, 4)
        tiny, idle = (
            statistics.median(run(*argv).wall for _ in range(21)) * 1000
            for argv in (finish_command(journal, trace), (BUILD / "buildprof", "--version"))
        )
        print(f"\nA tiny recording is finished in {tiny:.1f} ms; `--version` takes {idle:.1f} ms.")


if __name__ == "__main__":
    main()
