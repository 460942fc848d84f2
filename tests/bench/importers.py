#!/usr/bin/env python3
"""Times the whole `buildprof import` command against xmlwf and llvm-profdata.

Needs xmlwf (Debian's expat), llvm-profdata 14 to 17, GNU time, and 600 MB in the temporary folder.
"""

import argparse
import gzip
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from common import BUILDPROF, SHARED

TOKIO = SHARED / "samples/llvm-profdata/upstream/tokio-rt.profraw.gz"

COLUMNS = "time", "thread", "process", "core", "thread-state", "weight", "stack"
THREADS, FUNCTIONS, STACKS = 8, 5000, 20000

# The share of rows that spell their stack out, rather than refer to an earlier row's.
SHAPES = {"mostly refs to stacks": 0.02, "every stack spelt out": 1.0}

Run = namedtuple("Run", "wall cpu peak_mb")


class Export:
    """Writes rows as xctrace does: each value in full once, and as a ref from then on."""

    def __init__(self):
        self.ids = {}
        self.last_id = 0

    def new_id(self):
        self.last_id += 1
        return self.last_id

    def shared(self, tag, key, attributes="", content=str):
        if (tag, key) in self.ids:
            return f'<{tag} ref="{self.ids[tag, key]}"/>'
        self.ids[tag, key] = number = self.new_id()
        return f'<{tag} id="{number}" {attributes}>{content(key)}</{tag}>'

    def process(self):
        return self.shared("process", 414, 'fmt="app (414)"', lambda pid: self.shared("pid", pid))

    def thread(self, tid):
        return self.shared(
            "thread",
            tid,
            f'fmt="worker  {tid:#x} (app, pid: 414)"',
            lambda _: self.shared("tid", tid) + self.process(),
        )

    def frame(self, number):
        return self.shared(
            "frame",
            number,
            f'name="app::Part{number}&lt;int&gt;::run(Job const&amp;)" addr="{number * 64:#x}"',
            lambda _: self.shared("binary", "", 'name="app" arch="arm64" path="/bin/app"'),
        )

    def backtrace(self, index, stack, spell):
        if spell:
            self.ids.pop(("backtrace", index), None)
        return self.shared("backtrace", index, "", lambda _: "".join(map(self.frame, stack)))

    def row(self, ns, tid, *backtrace):
        fmt = f"{ns // 60_000_000_000:02}:{ns // 10**9 % 60:02}.{ns // 10**6 % 1000:03}.000"
        return (
            f'<row><sample-time id="{self.new_id()}" fmt="{fmt}">{ns}</sample-time>'
            + self.thread(tid)
            + self.process()
            + self.shared("core", tid % 4, 'fmt="CPU"')
            + self.shared("thread-state", "Running", 'fmt="Running"')
            + self.shared("weight", 1000000, 'fmt="1.00 ms"')
            + self.backtrace(*backtrace)
            + "</row>\n"
        )


def make_stacks(rng):
    """Returns stacks, leaf first, that share their callers as those of a program do."""
    stacks = [[rng.randrange(FUNCTIONS) for _ in range(20)]]
    while len(stacks) < STACKS:
        callers = rng.choice(stacks)[rng.randrange(4) :]
        stacks.append([rng.randrange(FUNCTIONS) for _ in range(rng.randint(1, 4))] + callers)
    return stacks


def write_export(path, megabytes, spelt_share):
    """Returns the number of samples."""
    rng, export, samples = random.Random(1), Export(), 0
    stacks = make_stacks(rng)
    with path.open("w") as out:
        columns = "".join(f"<col><mnemonic>{name}</mnemonic></col>" for name in COLUMNS)
        size = out.write(
            '<?xml version="1.0"?>\n<trace-query-result>\n'
            f'<node><schema name="time-profile">{columns}</schema>'
        )
        while size < megabytes * 1_000_000:
            index = int(STACKS * rng.random() ** 4)
            ns = samples * 1_000_000 // THREADS + rng.randrange(1000)
            spell = rng.random() < spelt_share
            size += out.write(export.row(ns, 1000 + samples % THREADS, index, stacks[index], spell))
            samples += 1
        out.write("</node></trace-query-result>\n")
    return samples


def measure(argv, folder):
    """Runs under GNU time, since a child of this script would inherit its peak memory."""
    usage = folder / "usage"
    start = time.perf_counter()
    subprocess.run(["time", "-f", "%U %S %M", "-o", usage, *argv], check=True, capture_output=True)
    wall = time.perf_counter() - start
    user, system, kilobytes = map(float, usage.read_text().split())
    return Run(wall, user + system, kilobytes * 1024 / 1e6)


def compare(title, path, reference, target, rounds):
    """Prints one row. The two commands take turns, after a round that warms the caches."""
    ours = [BUILDPROF, "import", "-o", path.with_name("out.buildprof"), path]
    pairs = [[measure(argv, path.parent) for argv in (ours, reference)] for _ in range(rounds + 1)]
    pairs = pairs[1:]
    mine, other = (Run(*map(statistics.median, zip(*runs))) for runs in zip(*pairs))
    ratios = [a.wall / b.wall for a, b in pairs]
    print(
        f"| {title} | {mine.wall:.2f} s | {Path(reference[0]).name} {other.wall:.2f} s "
        f"| {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) | {target} "
        f"| {mine.cpu / other.cpu:.2f} | {mine.peak_mb:.0f} MB | {other.peak_mb:.0f} MB |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="25 MB exports, and one round")
    quick = parser.parse_args().quick
    megabytes, rounds = (25, 1) if quick else (500, 5)
    for program in "xmlwf", "llvm-profdata", "time":
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH; see --help")

    print(
        "| Input | Import | Reference | Ratio of wall times | Target | Ratio of CPU times "
        "| Peak memory | That of the reference |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
        export, raw = Path(name, "export.xml"), Path(name, "tokio-rt.profraw")
        for shape, spelt_share in SHAPES.items():
            samples = write_export(export, megabytes, spelt_share)
            title = f"xctrace, {megabytes} MB, {samples:,} samples, {shape}"
            compare(title, export, ["xmlwf", export], 1.5, rounds)
        if not TOKIO.exists():
            sys.exit(f"{TOKIO} is absent; set BUILDPROF_SHARED")
        raw.write_bytes(gzip.decompress(TOKIO.read_bytes()))
        merge = ["llvm-profdata", "merge", "-o", raw.with_suffix(".profdata"), raw]
        compare(raw.name, raw, merge, 2, rounds * 3)


if __name__ == "__main__":
    main()
