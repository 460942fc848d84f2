"""Checks that includes run one way. docs/internals/architecture.md explains the order."""

from __future__ import annotations

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The other folders that each may include.
FOLDERS: dict[str, list[str]] = {
    "base": [],
    "model": ["base"],
    "render": ["base"],
    "recorder": ["base", "model"],
    "tracefmt": ["base", "model"],
    "importers": ["base", "model"],
    "analysis": ["base", "model"],
    "history": ["base", "model", "analysis"],
    "timeline": ["base", "model", "analysis"],
    "cli": [
        *("base", "model", "render", "recorder", "tracefmt", "importers"),
        *("analysis", "history", "timeline"),
    ],
}

# A subfolder includes only those before it. "." is the files at the top of the folder.
SUBFOLDERS = {
    "recorder": [
        *("sys", "stub", "arch", "sandbox", "redact", "states", "outlines", "pace"),
        *("events", "tracer", "backends", "."),
    ],
    "analysis": [
        *("tools", "jobs", "files", "names", "graph", "simulate", "metrics", "."),
        *("profiles", "races", "causes", "findings", "check", "snapshot", "compare"),
    ],
    "history": ["store", "."],
}

# The recorder's options and results, which any part of it may read.
PUBLIC_HEADERS = ["recorder/recorder.h"]

# The handlers of stops are one state machine, and call each other.
MAY_HAVE_CYCLES = "recorder/tracer/"

MOST_FILES = 30

Include = tuple[str, int, str]  # the file, the line, and the header that it names


def sources() -> list[Path]:
    return sorted(
        path
        for folder in FOLDERS
        for path in Path(folder).rglob("*")
        if path.suffix in (".c", ".h", ".S", ".def")
    )


def includes_of(source: Path) -> Iterator[Include]:
    """Yields all but the system's headers."""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        found = re.match(r'\s*#\s*include\s*(["<])(.*)[">]', line)
        if found and (found[1] == '"' or ".." in found[2] or Path(found[2]).exists()):
            yield str(source), number, found[2]


def subfolder(path: str) -> str:
    parts = PurePosixPath(path).parts
    return parts[1] if len(parts) > 2 else "."


def order_fault(source: str, header: str) -> str | None:
    folder, other = PurePosixPath(source).parts[0], PurePosixPath(header).parts[0]
    if ".." in header or not Path(header).exists():
        return "name it by its path from the top of the checkout"
    if other != folder:
        return None if other in FOLDERS[folder] else f"{folder}/ may not include {other}/"
    order = SUBFOLDERS.get(folder)
    if not order or header in PUBLIC_HEADERS:
        return None
    ours, theirs = subfolder(source), subfolder(header)
    if ours not in order or theirs not in order:
        return f"give each subfolder of {folder}/ its place in {Path(__file__).name}"
    if order.index(theirs) > order.index(ours):
        return f"{folder}/{theirs} comes after {folder}/{ours}"
    return None


def module(path: str) -> str:
    """A source and its header are one module."""
    if path.startswith(MAY_HAVE_CYCLES):
        return MAY_HAVE_CYCLES
    return path if path in PUBLIC_HEADERS else re.sub(r"\.[chS]$", "", path)


def cycles(includes: list[Include]) -> Iterator[list[str]]:
    needs: dict[str, set[str]] = {}
    for source, _, header in includes:
        if module(source) != module(header):
            needs.setdefault(module(source), set()).add(module(header))
    while True:
        try:
            graphlib.TopologicalSorter(needs).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            needs[cycle[0]].remove(cycle[1])
            yield cycle


def faults() -> Iterator[str]:
    files = sources()
    includes = [include for source in files for include in includes_of(source)]
    for source, line, header in includes:
        if fault := order_fault(source, header):
            yield f"{source}:{line}: {header}: {fault}"
    for cycle in cycles(includes):
        yield "include cycle: " + " -> ".join(cycle)
    for folder in sorted({path.parent for path in files}):
        if (count := sum(path.parent == folder for path in files)) > MOST_FILES:
            yield f"{folder}/ has {count} files: give some a subfolder"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
