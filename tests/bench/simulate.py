#!/usr/bin/env python3
"""Compares the predictions of `buildprof simulate` with real runs. Needs two idle cores."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BUILDPROF, print_head, print_row, timed

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import random_graph

GOOGLETEST = Path("/usr/src/googletest")
BINUTILS = Path("/usr/src/binutils")
SLOTS = (1, 2, 4, 8, 16)
TARGET_PERCENT = 10


def record(argv, cwd, trace):
    timed([BUILDPROF, "-q", "--no-open", "-o", trace, "--", *argv], cwd)


def predict(trace, slots):
    """Returns the predicted seconds for each number of slots."""
    argv = [
        BUILDPROF,
        "simulate",
        trace,
        "--unrecorded",
        "--format=json",
        *(f"--jobs={n}" for n in slots),
    ]
    answer = json.loads(subprocess.run(argv, check=True, capture_output=True).stdout)
    return {row["jobs"]: row["wall_ns"] / 1e9 for row in answer["predictions"]}


def percent(predicted, real):
    return 100 * (predicted - real) / real


def sleeping_graphs(scratch, seeds, count):
    """Yields the errors of predictions from -j1 and from -j16, against unrecorded runs."""
    print_head("Graph", "Recorded at", *(f"-j{n}" for n in SLOTS))
    folder, trace = scratch / "graph", scratch / "graph.buildprof"
    for tool, seed in zip(random_graph.TOOLS, seeds):
        nodes = random_graph.generate(seed, count)
        real = {
            n: timed([random_graph.write(folder, nodes, tool), f"-j{n}"], folder) for n in SLOTS
        }
        print_row(
            f"{tool}, {count} jobs, seed {seed}", "(real)", *(f"{real[n]:.2f} s" for n in SLOTS)
        )
        for recorded in (SLOTS[0], SLOTS[-1]):
            record([random_graph.write(folder, nodes, tool), f"-j{recorded}"], folder, trace)
            errors = [percent(seconds, real[n]) for n, seconds in predict(trace, SLOTS).items()]
            print_row("", f"-j{recorded}", *(f"{error:+.1f}%" for error in errors))
            yield from errors


def googletest(_scratch):
    return f"cmake -G Ninja -DCMAKE_CXX_FLAGS=-O0 {GOOGLETEST} && ninja"


def libiberty(scratch):
    archive = next(BINUTILS.glob("binutils-*.tar.*"))
    wanted = ("libiberty", "include", "config*", "install-sh", "mkinstalldirs", "move-if-change")
    source = scratch / "binutils"
    source.mkdir()
    options = ["--strip-components=1", "--wildcards", "--no-wildcards-match-slash"]
    timed(["tar", "xf", archive, *options, *(f"*/{name}" for name in wanted)], source)
    return f"{source}/libiberty/configure && make"


def real_projects(scratch, rounds):
    """Yields the errors of -j2 from -j1 and back, against unrecorded runs. Each configures first.

    A prediction and its real run are made one after the other, and the median round counts, since
    the machine's speed drifts by more than the target.
    """
    print_head("Project", "Recorded at", "Predicted for", "Prediction", "Real", "Error", "Range")
    folder, trace = scratch / "build", scratch / "project.buildprof"

    def afresh():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    def one_round(script, recorded, wanted):
        record(["sh", "-c", f"{script} -j{recorded}"], afresh(), trace)
        predicted = predict(trace, [wanted])[wanted]
        real = timed(["sh", "-c", f"{script} -j{wanted}"], afresh())
        return percent(predicted, real), predicted, real

    for project, source in ((googletest, GOOGLETEST), (libiberty, BINUTILS)):
        if not source.is_dir():
            print_row(project.__name__, f"skipped: {source} is absent", "", "", "", "", "")
            continue
        script = project(scratch)
        for recorded, wanted in ((1, 2), (2, 1)):
            results = sorted(one_round(script, recorded, wanted) for _ in range(rounds))
            error, predicted, real = results[rounds // 2]
            times = (f"{predicted:.1f} s", f"{real:.1f} s", f"{error:+.1f}%")
            spread = f"{results[0][0]:+.1f}% to {results[-1][0]:+.1f}%"
            print_row(project.__name__, f"-j{recorded}", f"-j{wanted}", *times, spread)
            yield error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small graph and no project")
    parser.add_argument("--only", choices=("graphs", "projects"))
    parser.add_argument("--seed", type=int, default=1, help="of the first graph")
    parser.add_argument("--rounds", type=int, default=3, help="for each project")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + (1 if options.quick else len(random_graph.TOOLS)))
    errors = []
    with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
        if options.only != "projects":
            errors += sleeping_graphs(Path(name), seeds, 16 if options.quick else 48)
        if options.only != "graphs" and not options.quick:
            errors += real_projects(Path(name), options.rounds)
    worst = max(map(abs, errors), default=0)
    print(f"\nLargest error: {worst:.1f}% (target: {TARGET_PERCENT}%)")


if __name__ == "__main__":
    main()
