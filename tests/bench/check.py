#!/usr/bin/env python3
"""Holds `buildprof check` against oracles that know nothing of it, on Debian's source packages.

problems  Each problem that it reports is put to the build tool itself.
edges     Declared edges are deleted one at a time, and each that matters must be reported.
kernel    What checking adds to recording a Linux tinyconfig build.
"""

import argparse
import collections
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
from common import BUILD, BUILDPROF, SOURCE, print_head, print_row, timed
from debian_sources import shell, unpack

CONFIGURE = "./configure CFLAGS=-O0"
AUTORECONF = f"autoreconf -fi; {CONFIGURE}"
CMAKE = "cmake -S . -B out -DCMAKE_BUILD_TYPE=None"
MESON = "meson setup out --optimization=0 -Ddebug=false"
NINJA, CMAKE_MAKE = "ninja -C out", "make -C out"

# The source package, what prepares it, and what builds it.
PROJECTS = {
    "byacc": (CONFIGURE, "make"),
    "bzip2": ("", "make CFLAGS=-O0 libbz2.a bzip2 bzip2recover"),
    "cjson": (CMAKE, CMAKE_MAKE),
    "cmark": (f"{CMAKE} -DCMARK_TESTS=OFF", CMAKE_MAKE),
    "dash": (AUTORECONF, "make"),
    "dos2unix": ("", "make CFLAGS_USER=-O0 ENABLE_NLS= dos2unix unix2dos"),
    "ed": (CONFIGURE, "make"),
    "expat": (f"{CMAKE.replace('-S .', '-S expat')} -G Ninja -DEXPAT_BUILD_TESTS=OFF", NINJA),
    "figlet": ("", "make CFLAGS=-O0"),
    "giflib": ("", "make OFLAGS=-O0 libgif.a libutil.a gif2rgb gifbuild giftext"),
    "json-c": (f"{CMAKE} -G Ninja -DBUILD_TESTING=OFF", NINJA),
    "less": (CONFIGURE, "make"),
    "libdrm": (f"{MESON} -Dtests=false -Dauto_features=disabled", NINJA),
    "libpng1.6": (f"{CMAKE} -G Ninja -DPNG_TESTS=OFF", NINJA),
    "libyaml": (AUTORECONF, "make"),
    "lmdb": ("", "make -C libraries/liblmdb OPT=-O0"),
    "lua5.4": ("", "make MYCFLAGS=-O0 linux"),
    "lz4": ("", "make CFLAGS=-O0"),
    "mawk": (CONFIGURE, "make"),
    "pciutils": ("", "make OPT=-O0 ZLIB=no DNS=no LIBKMOD=no HWDB=no"),
    "pkgconf": (f"{MESON} -Dtests=false", NINJA),
    "readline": (CONFIGURE, "make"),
    "redis": ("", "make OPTIMIZATION=-O0 MALLOC=libc LUA_DEBUG=yes"),
    "tree": ("", "make CFLAGS=-O0"),
}
KINDS = ["missing-order", "missing-input", "undeclared-output", "shared-output", "unneeded-order"]


def stamp(path):
    return os.stat(path).st_mtime_ns if os.path.exists(path) else None


class Project:
    """A source tree at one path, which can be put back as it was before or after its build."""

    def __init__(self, name, scratch, sources):
        self.name, self.scratch, self.folder = name, scratch, scratch / "project"
        prepare, self.build = PROJECTS[name]
        self.is_ninja = self.build.startswith("ninja")
        unpack(name, self.folder, sources)
        shell(prepare, self.folder)
        self.keep("clean")

    def keep(self, state):
        shutil.rmtree(self.scratch / state, ignore_errors=True)
        timed(["cp", "-a", self.folder, self.scratch / state], self.scratch)

    def restore(self, state):
        shutil.rmtree(self.folder)
        timed(["cp", "-a", self.scratch / state, self.folder], self.scratch)

    def run(self, *argv, folder=None):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        return subprocess.run(argv, cwd=folder or self.folder, check=False, **options)

    def make(self):
        return self.run(*self.build.split(), "-j2")

    def check(self, jobs=2):
        argv = [BUILDPROF, "check", "--format=json", "-o", self.scratch / "t.buildprof", "--"]
        result = subprocess.run(
            [*argv, *self.build.split(), f"-j{jobs}"],
            cwd=self.folder,
            capture_output=True,
            check=False,
        )
        return json.loads(result.stdout)

    def settle(self):
        """CMake takes in its depfiles with the second build."""
        self.make()
        self.keep("built")

    def alone(self, rule, *options):
        """Returns the command that builds one rule, with the project's own variables."""
        variables = [word for word in self.build.split() if "=" in word]
        tool = ["ninja", "-k0"] if self.is_ninja else ["make", "-k", *variables]
        return [*tool, "-C", rule["directory"], *options, rule["target"]]

    def stays_stale(self, paths, targets):
        """Touches `paths` in the built tree, and returns those of `targets` that are not rebuilt."""
        self.restore("built")
        before = {target: stamp(target) for target in targets}
        time.sleep(0.02)
        for path in paths:
            os.utime(path)
        self.make()
        return {target for target in targets if before[target] and stamp(target) == before[target]}

    def confirm_missing_inputs(self, problems):
        """What stays stale when all the files are touched would do so for each by itself."""
        stale = self.stays_stale(
            [row["path"] for row in problems],
            {target for row in problems for target in row["targets"]},
        )
        rest = [row for row in problems if not stale >= set(row["targets"])]
        if len(problems) == 1:
            return [] if rest else problems
        halves = [half for half in (rest[: len(rest) // 2], rest[len(rest) // 2 :]) if half]
        found = [row for half in halves for row in self.confirm_missing_inputs(half)]
        return [row for row in problems if row not in rest] + found

    def confirm_missing_order(self, problem):
        """Built alone from clean, the target does not get the file made."""
        self.restore("clean")
        before = stamp(problem["path"])
        result = self.run(*self.alone(problem["rules"][0]))
        is_the_reason = not result.returncode or Path(problem["path"]).name in result.stdout
        return stamp(problem["path"]) == before and is_the_reason

    def confirm_undeclared_output(self, problem):
        """Once deleted, the file is not made again."""
        self.restore("built")
        os.unlink(problem["path"])
        self.make()
        return not os.path.exists(problem["path"])

    def confirm_shared_output(self, problem):
        """Built alone from clean, each of the two targets writes the file, as strace sees it."""
        rule, log = problem["rules"][0], self.scratch / "strace.log"
        name = re.escape(Path(problem["path"]).name)
        for target in (rule["target"], rule["other"]):
            self.restore("clean")
            argv = self.alone({**rule, "target": target})
            self.run("strace", "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", log, *argv)
            if not re.search(rf'{name}", O_(WRONLY|RDWR)|(rename|link).*{name}"', log.read_text()):
                return False
        return True

    def confirm_unneeded_order(self, problem):
        """The target can be built without the other."""
        rule = problem["rules"][0]
        if not self.is_ninja:
            self.restore("clean")
            before = stamp(problem["path"])
            result = self.run(*self.alone(rule, "-o", rule["other"]))
            return not result.returncode and stamp(problem["path"]) == before
        self.restore("built")
        if os.path.isfile(problem["path"]):
            os.unlink(problem["path"])
        else:
            self.run("ninja", "-t", "clean", rule["other"], folder=rule["directory"])
        command = self.run(
            "ninja", "-t", "commands", "-s", rule["target"], folder=rule["directory"]
        )
        return not self.run("sh", "-c", command.stdout, folder=rule["directory"]).returncode

    def confirm(self, problems):
        inputs = [row for row in problems if row["kind"] == "missing-input"]
        return (self.confirm_missing_inputs(inputs) if inputs else []) + [
            row
            for row in problems
            if row not in inputs and getattr(self, "confirm_" + row["kind"].replace("-", "_"))(row)
        ]

    def missingdeps(self):
        """Returns the pairs of a target and a generated file that Ninja itself finds unordered."""
        text = self.run("ninja", "-C", "out", "-t", "missingdeps").stdout if self.is_ninja else ""
        return {
            tuple(os.path.normpath(self.folder / "out" / name) for name in pair)
            for pair in re.findall(r"Missing dep: (.*) uses (.*) \(generated by", text)
        }


def pairs(problems, *kinds):
    return {
        (target, row["path"])
        for row in problems
        if row["kind"] in kinds
        for target in row["targets"]
    }


def each_project(names, sources):
    for name in names:
        with tempfile.TemporaryDirectory(prefix="buildprof-check-") as scratch:
            yield Project(name, Path(scratch).resolve(), sources)


def measure_problems(arguments):
    print_head("Project", "Jobs", *KINDS, "Confirmed")
    total = collections.Counter()
    for project in each_project(arguments.projects or PROJECTS, arguments.sources):
        answer = project.check()
        problems = answer["problems"]
        unfound = project.missingdeps() - pairs(problems, "missing-order")
        project.settle()
        confirmed = project.confirm(problems)
        counts = collections.Counter(row["kind"] for row in problems)
        counts.update(jobs=answer["checked_jobs"], confirmed=len(confirmed), all=len(problems))
        total.update(counts)
        print_row(
            project.name,
            *(counts[key] for key in ("jobs", *KINDS)),
            f"{len(confirmed)} of {len(problems)}",
        )
        remarks = [f"not confirmed: {row['message']}" for row in problems if row not in confirmed]
        remarks += [f"only missingdeps finds: {pair}" for pair in unfound]
        if arguments.verbose:
            remarks += answer["unchecked"]
            remarks += {
                row["cause"]: f"{row['message']} {row['fix'][:300]}" for row in problems
            }.values()
        for remark in remarks:
            print("  " + remark, file=sys.stderr)
    print_row(
        "All", *(total[key] for key in ("jobs", *KINDS)), f"{total['confirmed']} of {total['all']}"
    )


# The file whose edges are deleted. Each of its lines that a pattern matches has a target and its
# prerequisites.
MAKE_RULE = r"(?m)^([\w./ -]+?) *:(?![:=])((?:[^\n#=;]|(?<=\\)\n)*)$"
NINJA_RULE = r"(?m)^build ([^ :]+)[^:\n]*: (?!phony|RERUN|REGEN|CLEAN|HELP)\S+(.*)$"
EDITED = {
    "lmdb": ("libraries/liblmdb/Makefile", MAKE_RULE),
    "lua5.4": ("src/Makefile", MAKE_RULE),
    "mawk": ("Makefile", MAKE_RULE),
    "libpng1.6": ("out/build.ninja", NINJA_RULE),
    "libdrm": ("out/build.ninja", NINJA_RULE),
}


def list_edges(text, pattern):
    """Yields the target, the prerequisite and its place. The first of a line is often $< or $in."""
    for rule in re.finditer(pattern, text):
        words = list(re.finditer(r"[^\s\\|]+", rule[2]))[1:]
        for word in words:
            if "$" not in word[0] and not word[0].startswith("/usr") and " " not in rule[1]:
                yield rule[1], word[0], (rule.start(2) + word.start(), rule.start(2) + word.end())


def reads(project, rule, target):
    """Returns the files that strace sees the recipe of a target read, in the built tree."""
    project.restore("built")
    os.unlink(target)
    log = project.scratch / "strace.log"
    project.run(
        "strace", "-f", "-y", "--seccomp-bpf", "-e", "trace=openat", "-o", log, *project.alone(rule)
    )
    return set(re.findall(r"O_RDONLY.* = \d+<(.*)>", log.read_text()))


def command_of(project, rule):
    """Returns the lines of a recipe, in the built tree."""
    if project.is_ninja:
        return project.run(
            "ninja", "-C", rule["directory"], "-t", "commands", "-s", rule["target"]
        ).stdout
    lines = project.run(*project.alone(rule, "-nB", "--trace")).stdout
    return lines.rpartition(f"target '{rule['target']}'")[2].partition("\n")[2]


def write_keeping_time(file, text):
    old = file.stat()
    file.write_text(text)
    os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))


def choose_edges(project, file, pattern, count):
    """Returns a rule, a prerequisite and the file without it. The recipe stays as it was."""
    text, chosen = file.read_text(), []
    edges = [edge for edge in list_edges(text, pattern) if (file.parent / edge[0]).is_file()]
    for name, needed, (start, end) in random.Random(1).sample(edges, len(edges)):
        rule = {"directory": str(file.parent), "target": name}
        command = command_of(project, rule)
        write_keeping_time(file, text[:start] + text[end:])
        if command and command_of(project, rule) == command:
            chosen.append((rule, os.path.realpath(file.parent / needed), file.read_text()))
        write_keeping_time(file, text)
        if len(chosen) == count:
            break
    return chosen


def matters(project, rule, path):
    """Whether the build now fails, leaves the target stale, or cannot make it alone."""
    target = os.path.join(rule["directory"], rule["target"])
    if project.make().returncode:
        return True
    project.keep("built")
    if path not in reads(project, rule, target):
        return False
    is_stale = project.stays_stale([path], [target])
    project.restore("edited")
    return bool(is_stale or project.run(*project.alone(rule)).returncode)


def measure_edges(arguments):
    print_head(
        "Project",
        "Edges deleted",
        "That matter",
        "Reported",
        "Reported in vain",
        "Of missingdeps' finds",
    )
    for project in each_project(arguments.projects or EDITED, arguments.sources):
        name, pattern = EDITED[project.name]
        file, counts = project.folder / name, collections.Counter()
        known = pairs(project.check()["problems"], *KINDS[:2])
        for rule, path, text in choose_edges(project, file, pattern, arguments.edges):
            project.restore("clean")
            write_keeping_time(file, text)
            project.keep("edited")
            found = pairs(project.check()["problems"], *KINDS[:2])
            by_ninja = project.missingdeps()
            is_real, is_reported = matters(project, rule, path), bool(found - known)
            counts.update(deleted=1, real=is_real, reported=is_real and is_reported)
            counts.update(
                vain=is_reported > is_real, ninja=len(by_ninja), both=len(by_ninja & found)
            )
            if is_real != is_reported or by_ninja - found:
                print(f"  {rule['target']} without {path}: found {found - known}", file=sys.stderr)
        cells = (int(counts[key]) for key in ("deleted", "real", "reported", "vain"))
        print_row(project.name, *cells, f"{counts['both']} of {counts['ninja']}")


def measure_kernel(arguments):
    with tempfile.TemporaryDirectory(prefix="buildprof-check-") as scratch:
        folder, trace = Path(scratch) / "linux", Path(scratch) / "t.buildprof"
        timed(["scripts/setup", "kernel"], SOURCE)
        folder.mkdir()
        archive = max(Path("/usr/src").glob("linux-source-*.tar.xz"))
        timed(["tar", "xf", archive, "--strip-components=1"], folder)
        shell("make tinyconfig", folder)
        print_head("Round", "The build (s)", "After it, record (s)", "After it, check (s)", "Added")
        for number in range(1, arguments.rounds + 1):
            extra, walls = {}, []
            for name, words in (("record", ["-q", "--no-open"]), ("check", ["check"])):
                shell("make clean", folder)
                started = time.perf_counter()
                argv = [BUILDPROF, *words, "-o", trace, "--", "make", "-s", f"-j{os.cpu_count()}"]
                subprocess.run(argv, cwd=folder, stdout=subprocess.DEVNULL, check=False)
                took = time.perf_counter() - started
                report = subprocess.check_output([BUILDPROF, "report", trace, "--format=json"])
                walls.append(json.loads(report)["wall_ns"] / 1e9)
                extra[name] = took - walls[-1]
            wall = statistics.mean(walls)
            added = (extra["check"] - extra["record"]) / (wall + extra["record"])
            print_row(number, wall, extra["record"], extra["check"], f"{added:.1%}")


def main():
    parts = {"problems": measure_problems, "edges": measure_edges, "kernel": measure_kernel}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts, default="problems")
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--edges", type=int, default=8, help="how many to delete in each project")
    parser.add_argument("--rounds", type=int, default=1, help="of the kernel")
    parser.add_argument(
        "--sources", type=Path, default=BUILD / "sources", help="where to keep downloads"
    )
    parser.add_argument(
        "--verbose", action="store_true", help="also print one problem of each cause"
    )
    arguments = parser.parse_args()
    arguments.sources = arguments.sources.resolve()
    # Meson would pick up a compiler cache.
    os.environ.update(CC="gcc", CXX="g++")
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
