"""Records a small project of each common build tool, and checks it with strace and Perfetto."""

import os

import pytest
from support import oracle, projects
from support.harness import needs

pytestmark = pytest.mark.slow


def seen_by_fanotify(op, path):
    return op != "miss" and not path.startswith("/sys/")


@needs("strace")
@projects.each()
def test_the_recording_agrees_with_strace_and_has_the_jobs(work, project):
    rows = oracle.record_and_compare(work, project)
    assert rows[0]["gaps"] == []
    jobs = work.json("report", "t.buildprof")["jobs"]
    names = [job["name"] for job in jobs]
    for name in project.jobs:
        assert names.count(name) == 1, f"{name} in {names}"
    for job in jobs:
        for path in job["outputs"]:
            assert os.path.lexists(path), f"{job['name']} has the temporary {path}"


@needs("strace")
@projects.each("cmake_ninja", "configure_make", "recursive_make", "cargo")
@pytest.mark.parametrize("backend", ["ptrace", pytest.param("fanotify", marks=pytest.mark.root)])
def test_the_other_back_ends_agree_with_strace(work, project, backend):
    counts = seen_by_fanotify if backend == "fanotify" else None
    rows = oracle.record_and_compare(work, project, ["--backend", backend], counts)
    assert rows[0]["backend"] == backend


@pytest.mark.shared
@projects.each()
def test_perfetto_draws_the_processes_and_the_build_tools(work, project):
    project.create(work.dir)
    work.record(*project.command, env={**work.env, **project.environment(work.dir)})
    oracle.check_timeline(work)
    tools = work.sql(
        "SELECT s.name FROM slice s JOIN track t ON s.track_id = t.id"
        " WHERE t.name IN ('Build tools', 'Nested build tools')"
    )
    assert set(project.drivers) <= {row["name"].split()[0] for row in tools}
