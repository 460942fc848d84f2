"""Measures what recording costs: whole-command wall time over the untraced run's.

Each round runs every variant once, in a shuffled order, and a variant's figure is the median of its
per-round ratios with their quartiles. A second table gives stops and the recorder's time for each
process, which are steady where wall time is not. Run it as root, for fanotify, on an otherwise idle machine.
BUILDPROF_OTHER may name another buildprof to compare with.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BUILD, BUILDPROF, PROBES, print_head, print_row, timed

JOBS = f"-j{len(os.sched_getaffinity(0))}"
HEADERS = (
    "assert ctype errno fcntl limits math pthread signal stdint stdio stdlib string time unistd"
)


def small_units(folder):
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())
    for i in range(100):
        (folder / f"u{i}.c").write_text(f"{includes}int f{i}(int x) {{ return x + {i}; }}\n")
    for i in range(6):
        (folder / f"i{i}").mkdir()
    flags = " ".join(f"-Ii{i}" for i in range(6))
    (folder / "Makefile").write_text(
        f"CPPFLAGS = {flags}\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n"
    )
    return "rm -f *.o", ["make", "-s", JOBS]


def cat_loop(folder):
    (folder / "in").write_text("text\n")
    return "true", ["sh", "-c", "for i in $(seq 400); do cat in; done"]


def libiberty(folder):
    parts = ["libiberty", "include", "config*", "install-sh", "mkinstalldirs", "move-if-change"]
    (tarball,) = Path("/usr/src/binutils").glob("binutils-*.tar.xz")
    patterns = ["--wildcards", "--no-wildcards-match-slash", *(f"*/{part}" for part in parts)]
    subprocess.run(
        ["tar", "xf", tarball, "--strip-components=1", *patterns], cwd=folder, check=True
    )
    return "rm -rf b; mkdir b", ["sh", "-c", "cd b && ../libiberty/configure"]


def redis(folder):
    """Fetches Debian's source package, with lists of its own that leave the system's alone."""
    query = ["apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main"]
    known = subprocess.check_output([*query, "Origin: Debian"], text=True)
    (folder / "sources.list").write_text("".join(sorted(set(known.splitlines(True)))))
    (folder / "lists").mkdir()
    settings = [f"Etc::SourceList={folder}/sources.list", "Etc::SourceParts=-"]
    settings += [f"State::Lists={folder}/lists", f"Cache={folder}"]
    apt = ["apt-get", "-qq", *(f"-oDir::{setting}" for setting in settings)]
    for step in (["update"], ["source", "--download-only", "redis"]):
        subprocess.run([*apt, *step], cwd=folder, check=True, capture_output=True)
    unpack = "rm -rf r; mkdir r; tar xf redis_*.orig.tar.gz --strip-components=1 -C r"
    return unpack, ["make", "-C", "r", JOBS, "OPTIMIZATION=-O0", "MALLOC=libc"]


def googletest(_folder):
    build = f"cmake -G Ninja -S /usr/src/googletest -B b && ninja -C b {JOBS}"
    return "rm -rf b", ["sh", "-c", build]


def open_loop(folder, files=10_000, opens=500_000):
    for i in range(files):
        (folder / f"f{i}").touch()
    return "true", [PROBES / "files", "in-turn", str(files), str(opens)]


def open_once(folder):
    return open_loop(folder, 100_000, 100_000)


WORKLOADS = {
    "units": ("100 small C units", small_units),
    "cat": ("a shell loop of 400 cat", cat_loop),
    "configure": ("libiberty's configure", libiberty),
    "redis": ("Redis: make, -O0", redis),
    "googletest": ("googletest: CMake + Ninja", googletest),
    "loop": ("open() in a loop: 10,000 files, 50 times", open_loop),
    "once": ("open() in a loop: 100,000 files, once", open_once),
}


def variants(trace):
    record = [BUILDPROF, "-q", "--no-open", "-o", trace]
    return {
        "untraced": [],
        "floor": [BUILD / "tests/bench/follower", f"{trace}.json"],
        "floor+facts": [BUILD / "tests/bench/follower", "--facts", f"{trace}.json"],
        "inline": [*record, "--backend", "inline", "--"],
        "fanotify": [*record, "--backend", "fanotify", "--"],
        "processes": [*record, "--no-file-events", "--"],
        "ptrace": [*record, "--backend", "ptrace", "--"],
        "other": [os.environ.get("BUILDPROF_OTHER"), *record[1:], "--"],
        "strace": ["strace", "-f", "--seccomp-bpf", "-e", "%process,open,openat", "-o", trace],
        "bear": ["bear", "--output", trace, "--"],
    }


def read_counts(variant, trace):
    if variant.startswith("floor"):
        return json.loads(Path(f"{trace}.json").read_text())
    argv = [BUILDPROF, "export", trace, "--format", "jsonl"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as export:
        return json.loads(export.stdout.readline())


def count_processes(trace):
    argv = [BUILDPROF, "export", trace, "--format", "jsonl"]
    lines = subprocess.check_output(argv).splitlines()
    return sum(line.startswith(b'{"type":"process"') for line in lines)


def spread(values):
    low, middle, high = statistics.quantiles(
        values * 2 if len(values) < 2 else values, method="inclusive"
    )
    return f"{middle:.2f} ({low:.2f}-{high:.2f})"


def measure(name, scratch, options):
    title, prepare = WORKLOADS[name]
    folder = scratch / name
    folder.mkdir()
    clean, command = prepare(folder)
    trace = scratch / "trace"
    chosen = {n: v for n, v in variants(trace).items() if n == "untraced" or n in options.variants}
    seconds = {variant: [] for variant in chosen}
    rows = {
        variant: [] for variant in chosen if variant not in ("untraced", "other", "strace", "bear")
    }
    processes = 0
    order = random.Random(1)
    for number in range(options.rounds):
        wanted = [v for v in chosen if v not in ("ptrace", "strace", "bear")]
        wanted = list(chosen) if number < options.reference_rounds else wanted
        for variant in order.sample(wanted, len(wanted)):
            subprocess.run(clean, shell=True, cwd=folder, check=True)
            seconds[variant].append(timed([*chosen[variant], *command], folder))
            if variant in rows:
                rows[variant].append(read_counts(variant, trace))
            if BUILDPROF in chosen[variant] and not processes:
                processes = count_processes(trace)
    base = seconds.pop("untraced")
    cells = [spread([t / b for t, b in zip(times, base)]) for times in seconds.values()]
    print(f"| {title} | {statistics.median(base):.2f} s | {' | '.join(cells)} |", flush=True)

    def each(counts, key):
        return statistics.median(row[key] for row in counts) / max(processes, 1)

    return [
        [title, processes, variant, each(counts, "stops")]
        + [round(each(counts, key) / 1000) for key in ("stopped_ns", "recorder_cpu_ns")]
        for variant, counts in rows.items()
    ]


def crowd(scratch, rounds):
    """The same loop of forks, beside few and many sleeping processes."""
    print(
        "\n| Live processes | Untraced, per fork | Recorded, per fork | Added |\n|---|---|---|---|"
    )
    forks, recorder = 2000, variants(scratch / "trace")["inline"]
    for sleepers in (0, 3000):
        command = [PROBES / "processes", "crowd", str(sleepers), str(forks)]
        runs = [
            [float(subprocess.check_output([*prefix, *command])) for prefix in ([], recorder)]
            for _ in range(rounds)
        ]
        plain, recorded = (statistics.median(times) / forks * 1e6 for times in zip(*runs))
        print(f"| {sleepers} | {plain:.0f} us | {recorded:.0f} us | {recorded - plain:.0f} us |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(variants(""))[1:]
    parser.add_argument(
        "--only", nargs="+", choices=[*WORKLOADS, "crowd"], default=[*WORKLOADS, "crowd"]
    )
    parser.add_argument("--variants", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument(
        "--reference-rounds", type=int, default=3, help="for ptrace, strace and Bear"
    )
    options = parser.parse_args()
    options.variants = [
        name for name in names if name in options.variants and variants("")[name][0]
    ]
    missing = [
        name for name in ("strace", "bear") if name in options.variants and not shutil.which(name)
    ]
    if missing:
        sys.exit(f"install {' and '.join(missing)}, or leave them out with --variants")

    with tempfile.TemporaryDirectory() as scratch:
        print(f"| Workload, {JOBS} | Untraced | {' | '.join(options.variants)} |")
        print("|---" * (len(options.variants) + 2) + "|")
        results = [measure(n, Path(scratch), options) for n in options.only if n in WORKLOADS]
        if results:
            columns = ["Stops each", "Held, us each", "Recorder's CPU, us each"]
            print_head("Workload", "Processes", "Recorder", *columns)
        for row in (row for rows in results for row in rows):
            print_row(*row)
        if "crowd" in options.only:
            crowd(Path(scratch), min(options.rounds, 5))


if __name__ == "__main__":
    main()
