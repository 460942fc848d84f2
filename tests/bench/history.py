#!/usr/bin/env python3
"""Times `history` and `diff --store` on stores of many large builds.

Three generated recordings are really added. SQL then copies their rows, with noise, ten steps and
some creep, to make the older builds. On the server, further projects get the jobs' rows but no
summaries. It needs about 30 GB in the temporary folder.
"""

import argparse
import contextlib
import json
import math
import random
import sqlite3
import statistics
import sys
import tempfile
from pathlib import Path

from common import BUILDPROF, GENERATE, SOURCE, median_run, print_head, print_row, run

sys.path.insert(0, str(SOURCE / "tests" / "e2e"))
from support import clickhouse

HOUR_NS = 3600 * 10**9
STEPS, STEP, CREEP = 10, 0.05, 0.2
ROUNDS = 5


def generate(folder, day, jobs):
    path = folder / f"{day}-{jobs}.buildprof"
    sizes = (f"--processes={4 * jobs}", f"--accesses={400 * jobs}")
    run(GENERATE, *sizes, "--noise=5", f"--seed={day + 1}", f"--day={day}", path)
    return path


def older_builds(count, first_id):
    """Yields, newest first, each one's number, the share of its cost that was measured, and the
    row of `changes` from it to the next."""
    noise = random.Random(1)
    level, later = 1, first_id
    for number in range(1, count + 1):
        is_step = number % (count // STEPS) == count // STEPS // 2
        change = STEP if is_step else math.expm1(math.log1p(CREEP) / count)
        level /= 1 + change
        name, cause = f"old{number}", "a planted step\n" if is_step else ""
        cpu, wall = (change, change - 0.002, change + 0.002), (change, change - 0.1, change + 0.1)
        yield (
            number,
            level * noise.gauss(1, 0.1),
            (later, name, name, 0, 1.0, *cpu, *wall, 1.0, cause),
        )
        later = name


def fill_sqlite(path, count):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = OFF")
        [[first_id]] = db.execute("SELECT id FROM recordings WHERE number = 1")
        [[trigger]] = db.execute("SELECT sql FROM sqlite_master WHERE name = 'sum_runs'")
        db.execute("CREATE TEMPORARY TABLE old (n INTEGER PRIMARY KEY, share)")
        for number, share, change in older_builds(count, first_id):
            db.execute("INSERT INTO old VALUES (?, ?)", (number, share))
            db.execute(f"INSERT INTO changes VALUES (1{', ?' * len(change)})", change)
        db.executescript(f"""
            DROP TRIGGER sum_runs;
            INSERT INTO recordings SELECT 100 + n, series, 'old' || n, start_unix_ns - n * {HOUR_NS},
                labels || 'commit=old' || n || char(10), command, machine, succeeded, is_clean, has_cpu,
                round(wall_ns * share), round(own_wall_ns * share), round(cpu_ns * share), job_count,
                cache, cache_hits, cache_misses FROM recordings, old WHERE number = 1;
            INSERT INTO summaries SELECT 100 + n, packed FROM summaries, old WHERE recording = 1;
            CREATE TEMPORARY TABLE model AS SELECT * FROM runs WHERE recording = 1;
            INSERT INTO runs SELECT job, start_unix_ns - n * {HOUR_NS}, 100 + n, round(cpu_ns * share),
                round(wall_ns * share), 0, 0, 0 FROM model CROSS JOIN old;
            {trigger};
        """)
        return db.execute("SELECT count(*) FROM runs").fetchone()[0]


def fill_clickhouse(url, count, projects):
    table = "buildprof_v1_recordings"
    first_id = clickhouse.query(url, f"SELECT argMin(id, start_unix_ns) FROM {table}").strip()
    clickhouse.query(
        url, f"CREATE TABLE model ENGINE = Memory AS SELECT * FROM {table} WHERE id = '{first_id}'"
    )
    builds = list(older_builds(count, first_id))
    for project in ["", *(f"other{number}" for number in range(1, projects))]:
        rows = "\n".join(
            json.dumps(row) for row in ((project, "", "main", *c) for _, _, c in builds)
        )
        values = rows.replace("[", "(").replace("]", ")").replace('"', "'")
        clickhouse.query(url, f"INSERT INTO buildprof_v1_changes VALUES {values}")
        packed = "''" if project else "packed"
        for start in range(0, count, 500):
            numbers, shares, _ = zip(*builds[start : start + 500], strict=True)
            clickhouse.query(
                url,
                f"""INSERT INTO {table} SELECT '{project}', ci_job, branch,
                concat('{project}old', toString(n)), start_unix_ns - toInt64(n) * {HOUR_NS},
                concat(labels, 'commit=old', toString(n), '\\n'), command, machine, succeeded,
                is_clean, has_cpu, toInt64(wall_ns * share), toInt64(own_wall_ns * share),
                toInt64(cpu_ns * share), job_count, cache, cache_hits, cache_misses, {packed},
                jobs.name, jobs.output, arrayMap(x -> toInt64(x * share), jobs.cpu_ns),
                arrayMap(x -> toInt64(x * share), jobs.wall_ns), jobs.failed, jobs.cache_hits,
                jobs.cache_misses FROM model ARRAY JOIN {list(numbers)} AS n, {list(shares)} AS share""",
            )
    clickhouse.query(url, f"OPTIMIZE TABLE {table} FINAL")
    return int(clickhouse.query(url, f"SELECT sum(length(jobs.failed)) FROM {table}"))


def measure(store, folder, jobs, fill):
    def add(day):
        path = generate(folder, day, jobs)
        return run(BUILDPROF, "history", "add", "--store", store, "--label=branch=main", path).wall

    def timed(*argv):
        return median_run(ROUNDS, BUILDPROF, *argv, "--store", store)

    for day in range(3):
        add(day)
    job_rows, size = fill()
    adding = statistics.median(add(day) for day in range(3, 3 + ROUNDS))
    trend = timed("history", "--project=", "--format=json")
    answer = json.loads(trend.output)
    clean, incremental = generate(folder, 20, jobs), generate(folder, 21, jobs // 20)
    job = f"--job=^{answer['costliest_jobs'][9]['name']}$"
    return {
        "Job rows": job_rows,
        "Size, GB": size / 1e9,
        "Builds in the trend": len(answer["builds"]),
        f"Steps found, of {STEPS}": len(answer["steps"]),
        f"Growth, % (planted: {100 * ((1 + STEP) ** STEPS * (1 + CREEP) - 1):.0f})": answer[
            "growth_percent"
        ],
        "Adding a build, s": adding,
        "The trend and the rankings, s": trend.wall,
        "The same in HTML, s": timed("history", "--project=", "--format=html").wall,
        "The trend of one job, s": timed("history", "--project=", job).wall,
        "The gate, s": timed("diff", clean, "--fail-on=cpu=2").wall,
        "The gate on an incremental build, s": timed("diff", incremental).wall,
    }


def on_sqlite(folder, options):
    path = folder / "history.db"
    return measure(
        path, folder, options.jobs, lambda: (fill_sqlite(path, options.builds), path.stat().st_size)
    )


def on_clickhouse(folder, options):
    with clickhouse.debian_cluster(folder) as nodes:
        [url] = clickhouse.new_database(nodes[0])

        def fill():
            rows = fill_clickhouse(url, options.builds, options.projects)
            return rows, int(
                clickhouse.query(url, "SELECT sum(bytes) FROM system.parts WHERE active")
            )

        return measure(url, folder, options.jobs, fill)


def main():
    stores = {"sqlite": on_sqlite, "clickhouse": on_clickhouse}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=stores, action="append")
    parser.add_argument("--builds", type=int, default=10_000, help="of each project")
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--projects", type=int, default=5, help="on the server")
    options = parser.parse_args()
    columns = {}
    for name in options.store or stores:
        with tempfile.TemporaryDirectory() as folder:
            columns[name] = stores[name](Path(folder), options)
    print_head("", *columns)
    for row in next(iter(columns.values())):
        print_row(row, *(column[row] for column in columns.values()))


if __name__ == "__main__":
    main()
