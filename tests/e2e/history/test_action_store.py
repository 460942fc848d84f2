"""The Action with a store. The runner's temporary folder lasts here, and so stands in for the cache."""

import json
import re
from pathlib import Path

import pytest
from support import clickhouse, manual, mock_server
from support.action import Runner
from support.harness import needs

pytestmark = needs("make", "gh")


@pytest.fixture
def runner():
    with Runner() as workspace:
        workspace.env["no_proxy"] = "127.0.0.1"
        yield workspace


def stored(runner, store, *options):
    return json.loads(
        runner.buildprof("history", "--store", store, *options, "--format=json").stdout
    )["builds"]


@pytest.mark.timing
def test_the_documented_workflow(runner):
    workflow = manual.block_with("ci.md", "yaml", "uses:")
    inputs = dict(re.findall(r"(?m)^ {10}([\w-]+): (.*)$", workflow))
    gates = re.search(r"'pull_request' && '(.*?)'", inputs.pop("fail-on"))[1]
    assert runner.run_action(**inputs) == [0, 0, 0]
    assert runner.outputs()["stored"] == "true"
    runner.open_pull_request()
    runner.env.update(FLAGS="-O3", SPEND_FACTOR="3", GITHUB_SHA="def456", GITHUB_RUN_ID="100")
    assert runner.run_action(**inputs, fail_on=gates) == [0, 0, 1, 0]
    assert (runner.outputs()["verdict"], runner.outputs().get("stored")) == ("slower", None)
    assert "4 jobs now have the flag `-O3`" in runner.github.comments[0]["body"]
    assert "<html" in (Path(runner.outputs()["folder"]) / "history.html").read_text()
    (build,) = stored(runner, runner.scratch / "buildprof-history/history.db")
    assert (build["labels"]["commit"], build["labels"]["branch"]) == ("abc123", "main")


def test_the_jobs_of_a_matrix_are_no_base_for_each_other(runner):
    prefixes = set()
    for name in ("gcc", "gcc-12"):
        assert runner.run_action(
            "make -s", fail_on="cpu=5", store="new/h.db", artifact_name=name
        ) == [0, 0, 0]
        assert "no build of this job and branch yet" in runner.summary
        assert "verdict" not in runner.outputs()
        prefixes.add(runner.outputs()["cache-prefix"])
    assert len(prefixes) == 2
    assert {build["labels"]["job"] for build in stored(runner, "new/h.db")} == {
        "build/linux/gcc",
        "build/linux/gcc-12",
    }


def test_a_failed_build_is_stored_and_a_baseline_goes_first(runner):
    baseline = runner.recording()
    assert runner.run_action("make -s; exit 7", baseline, store="h.db") == [0, 7, 0]
    assert f"Base: {baseline}" in runner.summary.replace("\\_", "_")
    assert [build["succeeded"] for build in stored(runner, "h.db")] == [False]


@needs("curl")
def test_a_store_that_is_down_fails_nothing(runner):
    url = mock_server.serve(runner, lambda *_: (503, b"down"))
    assert runner.run_action("make -s", fail_on="cpu=5", store=url) == [0, 0, 0]
    assert "could not be added" in runner.summary
    assert "no gate was checked" in runner.summary
    assert "Build report" in runner.summary


@pytest.mark.slow
def test_a_server_and_its_login(runner, nodes):
    (url,) = clickhouse.new_database(nodes[0])
    inputs = {"store": url, "store_user": clickhouse.USER}
    for commit in ("abc123", "def456"):
        runner.env.update(GITHUB_SHA=commit, GITHUB_RUN_ID=commit)
        assert runner.run_action("make -s", **inputs, store_password=clickhouse.PASSWORD) == [
            0,
            0,
            0,
        ]
        assert clickhouse.PASSWORD not in runner.log + runner.summary
    assert "verdict" in runner.outputs()
    runner.open_pull_request()
    assert runner.run_action("make -s", fail_on="cpu=5", **inputs) == [0, 0, 0, 0]
    assert "forks get no secrets" in runner.summary
