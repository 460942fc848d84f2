#!/usr/bin/env python3
"""Follows the advice of each kind of finding on a real project, and measures what it gains.

The cases are in advice_cases/. They are written for two idle cores, and keep to two.
"""

import argparse
import contextlib
import importlib
import json
import os
import pkgutil
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import advice_cases
from common import BUILD, BUILDPROF, print_head, print_row, timed
from debian_sources import shell, unpack

TARGET_PERCENT = 25
NO_GAIN_PERCENT = 5  # of the build, for a finding that promises no time


class Trial:
    """One case, with its project before and after the change."""

    def __init__(self, case, scratch, sources):
        self.case, self.scratch, self.folder = case, scratch, scratch / "project"
        (scratch / "kept").mkdir(parents=True)
        self.enter()
        unpack(case.project, self.folder, sources)
        shell(case.prepare, self.folder)
        self.folder.rename(scratch / "before")
        finding = self.find()
        self.afresh("before")
        if callable(case.fix):
            case.fix(self.folder, finding)
        else:
            shell(case.fix, self.folder)
        self.folder.rename(scratch / "after")
        shell(case.fixed_build or case.build, self.afresh("after"))  # to fail before any timing

    def enter(self):
        os.environ["KEPT"] = str(self.scratch / "kept")

    def afresh(self, side):
        shutil.rmtree(self.folder, ignore_errors=True)
        timed(["cp", "-a", side, self.folder], self.scratch)
        return self.folder

    @contextlib.contextmanager
    def on_machine(self, side):
        if side == "after" or not self.case.beside:
            yield
            return
        with subprocess.Popen(self.case.beside) as other:
            try:
                yield
            finally:
                other.kill()

    def find(self):
        """Records the build, and returns the finding that the case is about."""
        case, trace = self.case, self.scratch / "t.buildprof"
        record = [BUILDPROF, "-q", "--no-open", "-o", trace, *case.record_flags, "--"]
        with self.on_machine("before"):
            timed([*record, "sh", "-ec", case.build], self.afresh("before"))
        argv = [BUILDPROF, "report", trace, "--format=json"]
        report = json.loads(subprocess.run(argv, check=True, capture_output=True).stdout)
        ranked = [row for row in report["findings"] if case.beside or row["kind"] != "busy-machine"]
        wall_ns = (report if case.beside else report["priced_for"])["wall_ns"]
        for rank, finding in enumerate(ranked, 1):
            if finding["kind"] == case.kind and re.search(case.advice, finding["advice"]):
                percent = 100 * finding["cost_ns"] / wall_ns
                return {**finding, "rank": rank, "percent": percent}
        said = "".join(f"\n  [{row['kind']}] {row['advice']}" for row in report["findings"])
        raise LookupError(f"{case.title} has no {case.kind} with '{case.advice}':{said}")

    def seconds(self, side):
        command = (side == "after" and self.case.fixed_build) or self.case.build
        with self.on_machine(side):
            return timed(["sh", "-ec", command], self.afresh(side))

    def measure(self, rounds):
        """Prints the case's row, and returns whether the promise was kept.

        Both are shares of their own build, since the machine's speed drifts between runs.
        """
        self.enter()
        findings, befores, gains = [], [], []
        for number in range(rounds):
            if number % 2 == 0:
                findings.append(self.find())
            sides = ("before", "after") if number % 2 else ("after", "before")
            seconds = {side: self.seconds(side) for side in sides}
            befores.append(seconds["before"])
            gains.append(100 * (1 - seconds["after"] / seconds["before"]))
        promise = statistics.median(finding["percent"] for finding in findings)
        gain, is_bound = statistics.median(gains), findings[0]["upper_bound"]
        error = 100 * (promise - gain) / max(abs(gain), 1e-9)
        print_row(
            f"`{self.case.kind}`",
            findings[0]["rank"],
            self.case.title + (f"; planted: {self.case.planted}" if self.case.planted else ""),
            self.case.change,
            f"{statistics.median(befores):.2f} s",
            f"{'≤' if is_bound else ''}{promise:.0f}%",
            f"{gain:.0f}% ({min(gains):.0f} to {max(gains):.0f})",
            f"{error:+.0f}%" if promise else "",
        )
        return abs(error) <= TARGET_PERCENT if promise else gain < NO_GAIN_PERCENT


def all_cases():
    for module in pkgutil.iter_modules(advice_cases.__path__):
        yield from importlib.import_module(f"advice_cases.{module.name}").CASES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="tried on 'KIND PROJECT'")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sources", type=Path, default=BUILD / "sources", help="for downloads")
    parser.add_argument("--wait", action="store_true", help="for a line of input, before timing")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    cases = [case for case in all_cases() if re.search(options.only, f"{case.kind} {case.title}")]
    trials, missed = [], 0
    with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
        for number, case in enumerate(cases):
            try:
                trials.append(Trial(case, Path(name, str(number)), options.sources.resolve()))
            except LookupError as error:
                print(error, file=sys.stderr)
        if options.wait:
            print("Ready.", flush=True)
            input()
        print_head("Finding", "Rank", "Project", "Change", "Build", "Promised", "Gained", "Error")
        for trial in trials:
            try:
                missed += not trial.measure(options.rounds)
            except LookupError as error:
                print(error, file=sys.stderr)
                missed += 1
    kept = len(trials) - missed
    print(f"\n{kept} of {len(cases)} promises are within {TARGET_PERCENT}% of the gain.")


if __name__ == "__main__":
    main()
