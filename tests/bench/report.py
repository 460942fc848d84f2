#!/usr/bin/env python3
"""Times `buildprof report`, loading included, on 100,000 processes and 10 million file accesses."""

import argparse
import tempfile
from pathlib import Path

from common import BUILDPROF, median_run, print_head, print_row, run
from scale import finish_command, generate

TARGET_SECONDS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the size, one round")
    processes, rounds = (2_000, 1) if parser.parse_args().quick else (100_000, 3)

    with tempfile.TemporaryDirectory(prefix="buildprof-report-") as folder:
        journal, trace, result = (Path(folder, name) for name in ("journal", "trace", "result"))
        totals = generate(journal, processes)
        run(*finish_command(journal, trace))
        print(f"{totals['processes']:,} processes and {totals['accesses']:,} file accesses.")
        print_head("Format", "Wall s", "CPU s", "Peak MB", "Output kB", f"Under {TARGET_SECONDS} s")
        for name in ("text", "markdown", "html", "json"):
            command = (BUILDPROF, "report", trace, "--format", name, "-o", result)
            cost = median_run(rounds, *command)
            verdict = "yes" if cost.wall < TARGET_SECONDS else "NO"
            size = result.stat().st_size // 1000
            print_row(name, cost.wall, cost.cpu, round(cost.megabytes), size, verdict)


if __name__ == "__main__":
    main()
