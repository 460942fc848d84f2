#!/usr/bin/env python3
"""Measures how often `buildprof diff` cries wolf, and how often it misses a planted regression.

The build is zlib, from Debian's binutils-source, with make -j2. Every comparison has one fresh
recording a side. Some are made in another folder, and some beside a busy neighbour. The recordings
stay in --folder, so that --evaluate can judge them again without building.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import BUILD, BUILDPROF, GENERATE, print_head, print_row

UNITS = ["adler32", "compress", "crc32", "deflate", "gzclose", "gzlib", "gzread", "gzwrite"]
UNITS += ["infback", "inffast", "inflate", "inftrees", "trees", "uncompr", "zutil", "minigzip"]
MAKEFILE = """\
CFLAGS = {optimise} -g -w -DHAVE_UNISTD_H -I$(CURDIR)
all: minigzip {extra}
minigzip: {objects}
\t$(CC) -o $@ $^
%.o: %.c
\t$(CC) $(CFLAGS) -c $(CURDIR)/$< -o $@
table.txt:
\tawk 'BEGIN {{ for (i = 0; i < {rounds}; i++) s += i % 7; print s }}' > $@
{special}
"""

# The (base, new) surroundings of a comparison.
SETTINGS = {
    "same folder": ("quiet", "quiet"),
    "other folder": ("quiet", "moved"),
    "neighbour beside new": ("quiet", "busy"),
    "neighbour beside base, other folder": ("busy", "moved"),
    "neighbour comes and goes, other folder": ("quiet", "moved fitful"),
}
# Each plant's gate, and the words that the first group must have.
PLANTS = {
    "heavy header in one file": ("cpu", ["`gzlib.c`", "heavy.h"]),
    "heavy header in all": ("cpu", [f"{len(UNITS)} jobs", "heavy.h"]),
    "-O0 to -O2": ("cpu", ["-O2", "-O0"]),
    "added slow generator": ("cpu", ["table.txt", "added"]),
    "lost parallelism": ("wall", []),
}
NEIGHBOUR = """
import sys, time
on, off = map(float, sys.argv[1:])
block = bytearray(32 << 20)
print(flush=True)
while True:
    until = time.monotonic() + on
    while time.monotonic() < until:
        bytes(block)
        sum(range(200000))
    time.sleep(off)
"""


def unpack(folder):
    archives = sorted(Path("/usr/src/binutils").glob("binutils-*.tar.*"))
    if not archives:
        sys.exit("install binutils-source, which holds the zlib that this builds")
    command = [
        "tar",
        "xf",
        archives[-1],
        "--wildcards",
        "--strip-components=2",
        "binutils-*/zlib/*",
    ]
    folder.mkdir()
    subprocess.run(command, cwd=folder, check=True)


def heavy_header(functions):
    """Unused inline functions: parsed, like most of a real header, but not compiled."""
    body = " ".join(f"x = x * {n} + (x >> {n % 7}) - y;" for n in range(3, 11))
    return "".join(
        f"static inline int heavy{n}(int x, int y) {{ {body} return x; }}\n"
        for n in range(functions)
    )


def check_out(sources, tree, plant):
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    for path in sources.glob("*.[ch]"):
        shutil.copy(path, tree)
    included = {"heavy header in one file": ["gzlib"], "heavy header in all": UNITS}.get(plant, [])
    if included:
        (tree / "heavy.h").write_text(heavy_header(4800 // len(included)))
    for unit in included:
        path = tree / f"{unit}.c"
        path.write_bytes(b'#include "heavy.h"\n' + path.read_bytes())
    (tree / "Makefile").write_text(
        MAKEFILE.format(
            optimise="-O2" if plant == "-O0 to -O2" else "-O0",
            extra="table.txt" if plant == "added slow generator" else "",
            special=".NOTPARALLEL:" if plant == "lost parallelism" else "",
            objects=" ".join(f"{unit}.o" for unit in UNITS),
            rounds=4_000_000,
        )
    )


@contextlib.contextmanager
def neighbours(surroundings):
    """Runs two busy processes throughout, or two that work in bursts, or none."""
    rhythms = []
    if "busy" in surroundings:
        rhythms = [("9", "0"), ("9", "0")]
    if "fitful" in surroundings:
        rhythms = [("0.2", "0.25"), ("0.3", "0.2")]
    with contextlib.ExitStack() as stack:
        for rhythm in rhythms:
            command = [sys.executable, "-c", NEIGHBOUR, *rhythm]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
        yield


def record(scratch, output, plant, surroundings):
    tree = scratch / ("runner-7/work/another-checkout" if "moved" in surroundings else "src")
    check_out(scratch / "zlib", tree, plant)
    with neighbours(surroundings):
        command = [BUILDPROF, "-q", "--no-open", "-o", output, "--", "make", "-s", "-j2"]
        subprocess.run(command, cwd=tree, check=True)


def record_all(folder, quick):
    """Records the comparisons, and quiet builds that tell how large each plant really is."""
    settings = list(SETTINGS)
    cases = [(None, settings[n % len(settings)]) for n in range(5 if quick else 40)]
    for turn in range(1 if quick else 4):
        cases += [(plant, settings[(turn + n) % len(settings)]) for n, plant in enumerate(PLANTS)]
    plan = {"cases": cases, "size_rounds": 1 if quick else 5}
    with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
        scratch = Path(name)
        unpack(scratch / "zlib")
        record(scratch, scratch / "warm-up.buildprof", None, "quiet")
        for n, (plant, setting) in enumerate(cases):
            base, new = SETTINGS[setting]
            record(scratch, folder / f"{n}-base.buildprof", None, base)
            record(scratch, folder / f"{n}-new.buildprof", plant, new)
        for turn in range(plan["size_rounds"]):
            for n, plant in enumerate([None, *PLANTS]):
                record(scratch, folder / f"size-{turn}-{n}.buildprof", plant, "quiet")
    (folder / "plan.json").write_text(json.dumps(plan))


def diff(base, new, gate):
    command = [BUILDPROF, "diff", base, new, "--format", "json", "--fail-on", f"{gate}=5"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr.decode())
    return done.returncode == 1, json.loads(done.stdout)


def measured_change(result, gate):
    metric = result["metrics"][f"{gate}_ns"]
    return metric["new"]["median"] / metric["base"]["median"] - 1


def table(title, header, rows):
    print(f"\n### {title}")
    print_head(*header)
    for row in rows:
        print_row(*row)


def evaluate_identical(pairs):
    counts = {setting: [0] * 6 for setting in SETTINGS}
    for base, new, setting in pairs:
        alarm, result = diff(base, new, "cpu")
        marks = [
            True,
            alarm,
            diff(base, new, "wall")[0],
            result["verdict"] == "inconclusive",
            measured_change(result, "wall") > 0.05,
            measured_change(result, "cpu") > 0.05,
        ]
        counts[setting] = [count + mark for count, mark in zip(counts[setting], marks)]
    total = [sum(column) for column in zip(*counts.values())]
    header = ["Surroundings", "Comparisons", "`--fail-on cpu=5`", "`--fail-on wall=5`"]
    header += ["Inconclusive", "Plain 5% of wall time", "Plain 5% of CPU time"]
    rows = [[setting, *row] for setting, row in counts.items()]
    table("False alarms on identical builds", header, [*rows, ["**all**", *total]])
    return total[1] * 40 <= max(total[0], 40)


def is_named(plant, result):
    if plant == "lost parallelism":
        return "Parallelism fell" in (result["schedule"] or "")
    first = result["groups"][0]["message"] if result["groups"] else ""
    return all(word in first for word in PLANTS[plant][1])


def plant_size(folder, rounds, plant):
    n, gate = 1 + list(PLANTS).index(plant), PLANTS[plant][0]
    pairs = [[folder / f"size-{turn}-{k}.buildprof" for k in (0, n)] for turn in range(rounds)]
    return statistics.median(measured_change(diff(*pair, gate)[1], gate) for pair in pairs)


def evaluate_plants(folder, plan, cases):
    rows, missed = [], []
    for plant, (gate, _) in PLANTS.items():
        estimates, caught, named = [], 0, 0
        for base, new, setting in cases[plant]:
            alarm, result = diff(base, new, gate)
            estimates.append(f"{result['metrics'][f'{gate}_ns']['change_percent']:+.0f}%")
            caught += alarm
            named += alarm and is_named(plant, result)
            if not (alarm and is_named(plant, result)):
                missed.append(f"Missed: {plant} ({setting}): {base.name}, {new.name}")
        size = f"{plant_size(folder, plan['size_rounds'], plant):+.0%}"
        rows.append(
            [plant, f"`{gate}=5`", size, ", ".join(estimates), len(estimates), caught, named]
        )
    total = [sum(row[column] for row in rows) for column in (4, 5, 6)]
    header = [
        "Plant",
        "Gate",
        "Size when quiet",
        "Estimates",
        "Planted",
        "Caught",
        "And named first",
    ]
    table("Planted regressions", header, [*rows, ["**all**", "", "", "", *total]])
    print("".join(f"\n{line}\n" for line in missed), end="")
    return len(missed) * 20 <= max(total[0], 20)


def evaluate_scale(quick):
    processes, accesses = (10_000, 100_000) if quick else (100_000, 10_000_000)
    with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
        files = [Path(name) / f"{seed}.buildprof" for seed in (1, 2)]
        for seed, path in enumerate(files, 1):
            sizes = [f"--processes={processes}", f"--accesses={accesses}"]
            command = [GENERATE, *sizes, f"--seed={seed}", "--noise=5", path]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        start = time.monotonic()
        with subprocess.Popen([BUILDPROF, "diff", *files], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
    row = [
        f"{processes:,}",
        f"{accesses:,}",
        f"{seconds:.2f} s",
        f"{usage.ru_maxrss / 1000:.0f} MB",
    ]
    table("Two large recordings", ["Processes", "File accesses", "Time", "Peak memory"], [row])
    return status == 0 and seconds < 6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few cases, to try the script")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench-diff")
    parser.add_argument("--evaluate", action="store_true", help="use the recordings in --folder")
    options = parser.parse_args()
    folder = options.folder.resolve()
    if not options.evaluate:
        folder.mkdir(parents=True, exist_ok=True)
        record_all(folder, options.quick)

    plan = json.loads((folder / "plan.json").read_text())
    cases = {plant: [] for plant in [None, *PLANTS]}
    for n, (plant, setting) in enumerate(plan["cases"]):
        cases[plant].append(
            (folder / f"{n}-base.buildprof", folder / f"{n}-new.buildprof", setting)
        )
    met = [
        evaluate_identical(cases[None]),
        evaluate_plants(folder, plan, cases),
        evaluate_scale(options.quick),
    ]
    print(f"\nTargets: {'met' if all(met) else 'MISSED'}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
