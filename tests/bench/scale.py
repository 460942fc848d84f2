#!/usr/bin/env python3
"""Measures very large builds: one that is really recorded, and generated recordings.

The larger one needs about 1 GB of memory and 2 GB in the temporary folder.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import BUILDPROF, GENERATE, PROBES, SHARED, median_run, print_head, print_row, run

PERFETTO = SHARED / "tools" / "perfetto"
ACCESSES_PER_PROCESS = 100
# A secret that first shows now makes the writer search all that it has written.
LATE_SECRET = "/bin/true --password=$(head -c 15 /dev/urandom | base32)"


def generate(path, processes, jobs=32):
    sizes = (f"--processes={processes}", f"--accesses={processes * ACCESSES_PER_PROCESS}")
    result = run(GENERATE, *sizes, f"--jobs={jobs}", path)
    return json.loads(result.output)


def finish_command(journal, trace, program=BUILDPROF):
    return (program, "export", journal, "--format=perfetto", "-o", trace)


def measure(journal, trace, processes, rounds):
    totals = generate(journal, processes)
    finish = median_run(rounds, *finish_command(journal, trace))
    export = (BUILDPROF, "export", trace, "--format=jsonl")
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


def peak_megabytes(pid):
    """Adds up the peaks of a process and its children, which for buildprof is the whole recorder."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    texts = (Path(f"/proc/{each}/status").read_text() for each in (pid, *children))
    return sum(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in texts) * 1024 / 1e6


def record(folder, trace, processes, last_command="true"):
    files = processes // 4
    for i in range(files):
        (folder / f"f{i}").touch()
    jobs = f'seq {processes} | xargs -n 1 -P "$(nproc)" "$0" job {files}'
    build = f"{jobs}; {last_command}; echo; read -r _ || true"
    argv = [BUILDPROF, "--no-open", "-o", trace, "--", "sh", "-c", build, PROBES / "files"]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, cwd=folder, **streams) as child:
        child.stdout.readline()
        recording = peak_megabytes(child.pid)
        started = time.perf_counter()
        child.stdin.close()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        finishing = time.perf_counter() - started
    if child.returncode:
        sys.exit(f"failed: {argv}")
    counts = Counter()
    with subprocess.Popen(
        [BUILDPROF, "export", trace, "--format=jsonl"], stdout=subprocess.PIPE
    ) as export:
        gaps = json.loads(export.stdout.readline())["gaps"]
        counts.update(re.match(rb'{"type": ?"(\w+)', line)[1] for line in export.stdout)
    return {
        "Processes": counts[b"process"],
        "File accesses": counts[b"file"],
        "Gaps": len(gaps),
        "Recorder while the build runs, peak MB": recording,
        "Finishing, s": finishing,
        "Finishing, peak MB": usage.ru_maxrss * 1024 / 1e6,
        "Finished file, bytes an access": trace.stat().st_size / counts[b"file"],
    }


def print_recorded(processes):
    columns = []
    for last_command in ("true", LATE_SECRET):
        with tempfile.TemporaryDirectory(prefix="buildprof-scale-") as folder:
            columns.append(record(Path(folder), Path(folder, "trace"), processes, last_command))
    print_head("Recorded build", "Plain", "With a late secret")
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


def print_comparison(other, journal, trace, processes, rounds):
    generate(journal, processes)
    pairs = [
        [run(*finish_command(journal, trace, program)) for program in (BUILDPROF, other)]
        for _ in range(rounds)
    ]
    print_head(f"Finishing {processes:,}", "This build", "The other", "Ratio", "Lowest", "Highest")
    for name, field in (("Wall s", "wall"), ("CPU s", "cpu"), ("Peak MB", "megabytes")):
        ours, theirs = ([getattr(pair[side], field) for pair in pairs] for side in (0, 1))
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        print_row(name, *map(statistics.median, (ours, theirs, ratios)), min(ratios), max(ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the size, one round")
    parser.add_argument(
        "--against", metavar="PROGRAM", help="only finish, in turn with another buildprof"
    )
    options = parser.parse_args()
    processes, rounds = (2_000, 1) if options.quick else (100_000, 3)

    with tempfile.TemporaryDirectory(prefix="buildprof-scale-") as folder:
        journal, trace = Path(folder, "journal"), Path(folder, "trace")
        if options.against:
            print_comparison(options.against, journal, trace, processes, rounds * 3)
            print_comparison(options.against, journal, trace, processes * 10, rounds)
            return
        print_recorded(processes)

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
            for argv in (finish_command(journal, trace), (BUILDPROF, "--version"))
        )
        print(f"\nA tiny recording is finished in {tiny:.1f} ms; `--version` takes {idle:.1f} ms.")


if __name__ == "__main__":
    main()
