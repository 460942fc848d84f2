"""The Action's comment on a pull request."""

import re

import pytest
from support.action import BOT, Runner
from support.harness import needs
from support.synthetic import job, make, save

pytestmark = needs("make", "gh")

PERSON = {"login": "someone", "type": "User"}


@pytest.fixture
def runner():
    with Runner() as workspace:
        workspace.open_pull_request()
        yield workspace


def bodies(runner):
    return [comment["body"] for comment in runner.github.comments]


@pytest.mark.timing
def test_one_comment_follows_the_pull_request(runner):
    runner.github.add_run(runner.recording())
    assert runner.run_action("SPEND_FACTOR=3 make -s FLAGS=-O3", "main", "cpu=5") == [0, 0, 1, 0]
    (body,) = bodies(runner)
    assert "Gate cpu=5 failed" in body
    assert "at f00d. [The run](https://github.localhost/owner/name/actions/runs/99)" in body
    comparison = body.split("\n\n", 1)[1]
    assert runner.summary.startswith(comparison)
    assert len(runner.summary) > len(comparison)

    runner.github.head = "beef"
    runner.open_pull_request("beef")
    assert runner.run_action("make -s; exit 7") == [0, 7, 0, 0]
    (body,) = bodies(runner)
    assert "at beef" in body
    assert body.endswith(runner.summary)


def test_a_late_run_of_an_older_commit_leaves_the_comment(runner):
    runner.run_action("true")
    before = bodies(runner)
    runner.open_pull_request("01d")
    assert runner.run_action("true") == [0, 0, 0, 0]
    assert bodies(runner) == before


@pytest.mark.slow
@pytest.mark.parametrize("user", [BOT, {"login": "owner-of-the-token", "type": "User"}])
def test_it_finds_its_own_among_pages_of_others(runner, user):
    runner.github.user = user
    runner.run_action("true")
    ours = runner.github.comments.pop()["body"]
    runner.github.add_comment(ours, PERSON)
    for _ in range(120):
        runner.github.add_comment(f"> {ours}", user)
    others = bodies(runner)
    runner.run_action("true")
    runner.run_action("true", artifact_name="arm64")
    runner.run_action(": again")
    assert bodies(runner)[:-2] == others
    assert ["again" in body for body in bodies(runner)[-2:]] == [True, False]
    assert "`arm64`" in bodies(runner)[-1]


@pytest.mark.slow
def test_a_comment_that_cannot_be_posted_fails_nothing(runner):
    runner.github.may_write = False
    assert runner.run_action("true") == [0, 0, 0, 0]
    assert re.search("::notice::.*pull-requests: write.*forks", runner.log)
    runner.github.may_write = True
    runner.github.failures = {"comments": 502}
    assert runner.run_action("true") == [0, 0, 0, 0]
    assert "::warning::The comment could not be posted" in runner.log
    assert runner.summary
    assert not bodies(runner)


def test_there_is_none_if_turned_off_or_for_a_push(runner):
    assert runner.run_action("true", comment="false") == [0, 0, 0]
    runner.event = {}
    assert runner.run_action("true") == [0, 0, 0]
    assert not bodies(runner)


@needs("cmark-gfm")
def test_names_notify_nobody_and_a_long_result_is_cut(runner):
    names = [f"@team #{number} {'é' * 200}/" * 20 + "x" for number in range(10)]
    recording = save(runner, "t.buildprof", make([job(name, 100) for name in names]))
    result = runner.write(
        "result", runner.buildprof("report", recording, "--format", "markdown").stdout * 100
    )
    runner.env.update(
        INPUT_RESULT=str(result), INPUT_PULL_REQUEST="12", INPUT_HEAD="f00d", GH_TOKEN="secret"
    )
    runner.command(f"{runner.env['GITHUB_ACTION_PATH']}/scripts/action", "comment")
    (body,) = bodies(runner)
    assert body.endswith("The summary of the run has the rest.\n")
    page = runner.command("cmark-gfm", "--unsafe", "-e", "table", input=body).stdout
    assert "@team #1" in page.replace("<!-- -->", "")
    assert not re.search(r"@\w|[^&]#\d", re.sub(r"(?s)<code.*?</code>", "", page))
