"""The drawing of a build, as the real Perfetto reads it."""

import re

import pytest
from support import manual, oracle, projects
from support.harness import needs

pytestmark = [pytest.mark.shared, needs("make", "gcc")]


def test_overlapping_children_and_leftovers_keep_their_times(work):
    work.write(
        "Makefile",
        "NAMES := $(shell seq 14)\nall: $(NAMES)\n$(NAMES):\n"
        "\t@sleep 0.1 & sleep 0.5 & (sleep 0.7 &); printf '\\377' | tr a b | cat >$@; wait\n",
    )
    work.record("make", "-j16", flags=["--label", "who=test"])
    oracle.check_timeline(work)
    counts = work.sql("SELECT category, count(*) AS n FROM slice GROUP BY 1")
    counts = {row["category"]: row["n"] for row in counts}
    assert counts["buildprof.job"] == 15
    labels = work.sql("SELECT string_value FROM args WHERE key = 'debug.build_labels'")
    assert labels == [{"string_value": "who=test"}]


def test_the_documented_queries(work):
    project = projects.CONFIGURE_MAKE
    project.create(work.dir)
    work.record(*project.command, env={**work.env, **project.environment(work.dir)})
    page = manual.find("sql.md").read_text()
    recipes = dict(re.findall(r"### (.*?)\n\n```sql\n(.*?)```", page, re.DOTALL))
    assert len(recipes) == page.count("```sql")
    rows = {title: work.sql(query) for title, query in recipes.items()}

    def column(title, name):
        return [row[name] for row in rows.pop(title)]

    processes = work.rows("process")
    assert "link app" in column("Slowest jobs", "name")
    assert sum(column("CPU time by program", "cpu_seconds")) == pytest.approx(
        sum(row["user_ns"] + row["sys_ns"] for row in processes) / 1e9, abs=5e-5
    )
    assert column("Largest processes", "megabytes")[0] == pytest.approx(
        max(row["max_rss_bytes"] for row in processes) / 1e6, abs=5e-5
    )
    readers = {r["path"]: r["readers"] for r in rows.pop("Headers by the time of their readers")}
    assert readers[f"{work.dir}/parser.h"] == 2
    assert column("Who wrote a file", "name") == ["version.h"]
    assert {
        ("main.c", "version.h"),
        ("link app", "main.c"),
        ("link app", "archive libparser.a"),
    } <= {(row["job"], row["needs"]) for row in rows.pop("What each job needed")}
    assert sum(column("The critical path", "seconds")) == pytest.approx(
        work.rows()[0]["wall_ns"] / 1e9, abs=5e-5
    )
    assert "gcc -c conftest.c" in column("Processes that failed", "command")
    assert column("Time with only one job running", "seconds")[0] > 0
    assert rows == {}, "every recipe has its assertion"
