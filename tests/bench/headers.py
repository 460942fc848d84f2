"""Compares the five headers that `report` finds dearest to parse with a direct measurement.

That takes nothing from buildprof. Each header is compiled alone with `-fsyntax-only`, and the
instructions that Valgrind counts, less those for an empty file, are multiplied by the number of
objects that Ninja says depend on it. That is done for the dozen whose preprocessed size, times that
number, is largest, and for any other in buildprof's five.
"""

import argparse
import collections
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
from advice_cases.headers import GOOGLETEST, configure
from common import BUILD, BUILDPROF, print_head, print_row
from debian_sources import shell, unpack

PROJECTS = (GOOGLETEST, "leveldb", "yaml-cpp")
TOP, CANDIDATES = 5, 12


def output(*argv, folder):
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False).stdout


def ranking(folder, *flags):
    record = shlex.join([str(BUILDPROF), "-q", "--no-open", "-o", "t.buildprof", *flags])
    shell(f"ninja -C b clean; {record} -- ninja -C b -j2", folder)
    report = json.loads(output(BUILDPROF, "report", "t.buildprof", "--format=json", folder=folder))
    return {row["path"]: row["cost_ns"] for row in report["header_parse"]}


def count_users(folder):
    """Returns them for the project's headers, and for the system's that its files name."""
    lines = output("ninja", "-t", "deps", folder=folder / "b").splitlines()
    users = collections.Counter(
        os.path.realpath(folder / "b" / line.strip()) for line in lines if line.startswith(" ")
    )
    own = [path for path in users if path.startswith(str(folder))]
    named = {
        name
        for path in own
        for name in re.findall(r"#\s*include\s*<(.*?)>", Path(path).read_text(errors="replace"))
    }
    return {
        path: count
        for path, count in users.items()
        if (path.endswith(".h") if path in own else os.path.basename(path) in named)
    }


def instructions(compiler, path, folder):
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
    argv = [*counter, "--cachegrind-out-file=/dev/null", *compiler, "-fsyntax-only", path]
    log = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True).stderr
    return sum(int(count.replace(",", "")) for count in re.findall(r"I\s+refs:\s+([\d,]+)", log))


def measure(folder, also):
    command = output("ninja", "-t", "commands", folder=folder / "b").splitlines()[0]
    compiler = [*shlex.split(command.partition(" -MD ")[0]), "-w", "-x", "c++"]
    users = count_users(folder)
    sizes = {
        path: count * len(output(*compiler, "-E", "-P", path, folder=folder / "b"))
        for path, count in users.items()
    }
    chosen = {*sorted(sizes, key=sizes.get)[-CANDIDATES:], *also}
    empty = instructions(compiler, os.devnull, folder / "b")
    costs = {
        path: users[path] * (instructions(compiler, path, folder / "b") - empty) for path in chosen
    }
    return sorted(costs, key=costs.get, reverse=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="tried on the project's name")
    parser.add_argument("--sources", type=Path, default=BUILD / "sources", help="for downloads")
    options = parser.parse_args()
    print_head("Project", "Dearest five, directly", "Estimated", "Traced", "Estimate over trace")
    for project in (project for project in PROJECTS if re.search(options.only, str(project))):
        with tempfile.TemporaryDirectory(prefix="buildprof-bench-") as name:
            folder = Path(name, "project").resolve()
            unpack(project, folder, options.sources.resolve())
            shell(configure(project), folder)
            estimated, traced = ranking(folder), ranking(folder, "--compiler-traces")
            tops = [list(costs)[:TOP] for costs in (estimated, traced)]
            direct = measure(folder, tops[0] + tops[1])[:TOP]
            ratios = [estimated[path] / traced[path] for path in direct]
            print_row(
                Path(project).name,
                ", ".join(f"`{os.path.basename(path)}`" for path in direct),
                *(f"{len(set(top) & set(direct))} of {TOP}" for top in tops),
                f"{min(ratios):.2f} to {max(ratios):.2f}",
            )


if __name__ == "__main__":
    main()
