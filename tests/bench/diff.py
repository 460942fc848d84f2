#!/usr/bin/env python3
"""Measures how often `buildprof diff` cries wolf, and how often it catches a slowdown of each size.

A round builds every variant of a C, a C++ and a Cargo project once, in a shuffled order. Each build
has a folder of its own, and half run beside bursts of other work. A comparison has one recording a
side: each recording of a variant is compared with several of the base. The recordings stay in
--folder, where a later run adds its rounds to them, and --rounds 0 only judges them again.
"""

import argparse
import contextlib
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import BUILD, BUILDPROF, GENERATE, print_head, print_row
from diff_projects import OTHER_PLANTS, PROJECTS

LIMIT = 2  # of the gate on CPU time, in percent
WALL_LIMIT = 5
BASES_EACH = 6

# By what share of the whole build's CPU time an edit slows a few jobs, and one slows all of them.
# An edit of 0 adds a comment, and None is no edit.
HARMLESS = {
    "nothing": (None, None),
    "a comment in a few jobs": (0, None),
    "a comment in every job": (None, 0),
}
SLOWDOWNS = {
    "2% in a few jobs": (0.02, None),
    "3% in a few jobs": (0.03, None),
    "5% in a few jobs": (0.05, None),
    "3% in a few, and a comment in every job": (0.03, 0),
    "3% in every job": (None, 0.03),
    "5% in every job": (None, 0.05),
    "10% in every job": (None, 0.10),
    "20% in every job": (None, 0.20),
}
TARGETS = ["3% in a few jobs", "10% in every job"]
EDITS = {"base": (None, None), **HARMLESS, **SLOWDOWNS}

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


@contextlib.contextmanager
def bursts(wanted):
    """Runs two processes that each copy memory and compute for about half of the time."""
    with contextlib.ExitStack() as stack:
        for rhythm in [("0.2", "0.25"), ("0.3", "0.2")] if wanted else []:
            command = [sys.executable, "-c", NEIGHBOUR, *rhythm]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
        yield


@contextlib.contextmanager
def checkout(template, dice):
    with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
        tree = Path(name, *dice.sample(["runner-7", "work", "builds", "ci"], dice.randint(1, 3)))
        yield shutil.copytree(template, tree)


def cpu_of_plain_build(project, template, lines):
    with checkout(template, random.Random(0)) as tree:
        project.edit(tree, "common", lines)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(project.command, cwd=tree, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def calibrate(project, template):
    """Returns how many planted lines cost as much as the build, from builds without buildprof."""
    lines = project.trial_lines
    cpu_of_plain_build(project, template, 0)
    costs = [cpu_of_plain_build(project, template, lines * (turn % 2)) for turn in range(5)]
    rises = [2 * costs[turn] / (costs[turn - 1] + costs[turn + 1]) - 1 for turn in (1, 3)]
    return lines * len(project.units(template)) / statistics.mean(rises)


def plant(project, tree, variant, lines_in_build, dice):
    """Returns the command to build with, and the texts of which one must name the first cause."""
    if variant in OTHER_PLANTS:
        _, words, change = OTHER_PLANTS[variant]
        return change(tree) or project.command, [words]
    few, every = EDITS[variant]
    units = list(project.units(tree))
    names = [f"own-{unit}" for unit in dice.sample(units, project.few)]
    if few is not None:
        for name in names:
            project.edit(tree, name, round(few * lines_in_build / len(names)))
    if every is not None:
        project.edit(tree, "common", round(every * lines_in_build / len(units)))
    return project.command, [f"{name}{project.suffix}`" for name in (names if few else ["common"])]


def record_round(folder, plan):
    turn = plan["rounds"]
    dice = random.Random(f"{folder.name} {turn}")
    for key, project in PROJECTS.items():
        template = folder / key
        if key not in plan["lines"]:
            shutil.rmtree(template, ignore_errors=True)
            project.prepare(template)
            plan["lines"][key] = calibrate(project, template)
        variants = list(enumerate([*EDITS, *(OTHER_PLANTS if key == "c" else [])]))
        for n, variant in dice.sample(variants, len(variants)):
            file = f"{key}-{turn}-{n}.buildprof"
            with checkout(template, dice) as tree:
                command, names = plant(project, tree, variant, plan["lines"][key], dice)
                with bursts((turn + n) % 2):
                    record = [BUILDPROF, "-q", "--no-open", "-o", folder / file, "--", *command]
                    subprocess.run(record, cwd=tree, check=True, stderr=subprocess.DEVNULL)
            plan["builds"].append(
                {"project": key, "variant": variant, "file": file, "names": names}
            )
    plan["rounds"] += 1


class Outcome(NamedTuple):
    """Of one comparison. Changes are in percent."""

    project: str
    tripped: dict
    named: bool
    inconclusive: bool
    estimate: float
    measured: float


def compare(folder, base, new):
    gates = f"cpu={LIMIT},wall={WALL_LIMIT}"
    command = [BUILDPROF, "diff", base["file"], new["file"], "--format", "json", "--fail-on", gates]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{command}: {(done.stderr or done.stdout).decode()}")
    result = json.loads(done.stdout)
    first = result["groups"][0]["message"].split(";")[0] if result["groups"] else ""
    if OTHER_PLANTS.get(new["variant"], ["cpu"])[0] == "wall":
        first = result["schedule"] or ""
    cpu = result["metrics"]["cpu_ns"]
    return Outcome(
        new["project"],
        {gate["metric"]: gate["result"] == "failed" for gate in result["gates"]},
        any(name in first for name in new["names"]),
        result["verdict"] == "inconclusive",
        cpu["change_percent"],
        100 * (cpu["new"]["median"] / cpu["base"]["median"] - 1),
    )


def compare_all(folder, builds):
    """Returns the outcomes of each variant."""
    dice, pairs = random.Random(0), []
    for new in builds:
        bases = [
            base
            for base in builds
            if base["project"] == new["project"]
            and base["variant"] in ("base", "nothing")
            and base is not new
        ]
        pairs += [(base, new) for base in dice.sample(bases, min(BASES_EACH, len(bases)))]
    outcomes = {}
    with ThreadPoolExecutor(2) as pool:
        for (_, new), outcome in zip(pairs, pool.map(lambda pair: compare(folder, *pair), pairs)):
            variant = "nothing" if new["variant"] == "base" else new["variant"]
            outcomes.setdefault(variant, []).append(outcome)
    return outcomes


def table(title, header, rows):
    print(f"\n### {title}")
    print_head(*header)
    for row in rows:
        print_row(*row)


def share(marks):
    return statistics.mean(map(float, marks))


def evaluate_harmless(outcomes):
    """Returns whether the target is met, and the plain threshold that would meet it too."""
    groups = {variant: outcomes[variant] for variant in HARMLESS}
    groups["**all**"] = every = [one for group in groups.values() for one in group]
    rows = [
        [
            variant,
            len(group),
            sum(one.tripped["cpu"] for one in group),
            sum(one.tripped["wall"] for one in group),
            sum(one.inconclusive for one in group),
            sum(one.measured > LIMIT for one in group),
        ]
        for variant, group in groups.items()
    ]
    header = ["Change", "Comparisons", f"`cpu={LIMIT}`", f"`wall={WALL_LIMIT}`", "Inconclusive"]
    table("False alarms", [*header, f"A plain {LIMIT}% of CPU time"], rows)
    safe = sorted(one.measured for one in every)[-1 - len(every) // 100]
    return share(one.tripped["cpu"] for one in every) <= 0.01, safe


def evaluate_slowdowns(outcomes, safe):
    rows, met = [], True
    for variant in SLOWDOWNS:
        group = outcomes[variant]
        caught = [
            share(one.tripped["cpu"] for one in group if one.project == key) for key in PROJECTS
        ]
        named = share(one.tripped["cpu"] and one.named for one in group)
        plain = [share(one.measured > limit for one in group) for limit in (LIMIT, safe)]
        sizes = [
            f"{statistics.mean(one.measured for one in group):+.1f}%",
            f"{statistics.mean(one.estimate for one in group):+.1f}%",
        ]
        rows.append([variant, len(group), *sizes, *(f"{n:.0%}" for n in (*caught, named, *plain))])
        met &= variant not in TARGETS or min(*caught, named) >= 0.9
    header = ["Slowdown", "Comparisons", "Mean rise", "As `diff` sized it"]
    header += [*(project.title for project in PROJECTS.values()), "Caught and named first"]
    table("Catches", [*header, f"A plain {LIMIT}%", f"A plain {safe:.0f}%"], rows)
    return met


def evaluate_other_plants(outcomes):
    rows = [
        [
            variant,
            f"`{gate}={LIMIT if gate == 'cpu' else WALL_LIMIT}`",
            len(outcomes[variant]),
            sum(one.tripped[gate] and one.named for one in outcomes[variant]),
        ]
        for variant, (gate, _, _) in OTHER_PLANTS.items()
    ]
    table("Other causes", ["Change", "Gate", "Comparisons", "Caught and named first"], rows)
    return all(row[3] >= 0.9 * row[2] for row in rows)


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
    parser.add_argument("--rounds", type=int, default=7, help="to add, of about two minutes each")
    parser.add_argument("--quick", action="store_true", help="one round, to try the script")
    parser.add_argument("--record-only", action="store_true", help="judge nothing")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench-diff")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    plan = {"rounds": 0, "lines": {}, "builds": []}
    if (folder / "plan.json").exists():
        plan = json.loads((folder / "plan.json").read_text())
    for _ in range(1 if options.quick else options.rounds):
        record_round(folder, plan)
        (folder / "plan.json").write_text(json.dumps(plan))
    if options.record_only:
        return

    print(f"{plan['rounds']} rounds, {len(plan['builds'])} recordings")
    outcomes = compare_all(folder, plan["builds"])
    is_calm, safe = evaluate_harmless(outcomes)
    met = [
        is_calm,
        evaluate_slowdowns(outcomes, safe),
        evaluate_other_plants(outcomes),
        evaluate_scale(options.quick),
    ]
    print(f"\nTargets: {'met' if all(met) else 'MISSED'}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
