"""The labels that a recording gets from git and from CI services."""

import pytest
from support.harness import needs
from support.history import project

SHA = "4f2a9c1e07b35d6688aa0c1f2e3d4b5a69788796"
GITHUB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_SHA": SHA,
    "GITHUB_REF_NAME": "main",
    "GITHUB_HEAD_REF": "",
    "GITHUB_BASE_REF": "",
    "GITHUB_REPOSITORY": "team/app",
    "GITHUB_JOB": "build",
    "GITHUB_RUN_ID": "17",
    "RUNNER_NAME": "big-3",
}
PULL = {"GITHUB_REF_NAME": "5/merge", "GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"}
GITLAB = {
    "GITLAB_CI": "true",
    "CI_COMMIT_SHA": SHA,
    "CI_COMMIT_REF_NAME": "main",
    "CI_PROJECT_PATH": "team/app",
    "CI_JOB_NAME": "build 2/3",
    "CI_NODE_INDEX": "2",
    "CI_PIPELINE_ID": "17",
    "CI_RUNNER_DESCRIPTION": "big-3",
}
BUILDKITE = {
    "BUILDKITE": "true",
    "BUILDKITE_COMMIT": SHA,
    "BUILDKITE_BRANCH": "main",
    "BUILDKITE_PIPELINE_SLUG": "app",
    "BUILDKITE_STEP_KEY": "build-linux-x64",
    "BUILDKITE_AGENT_NAME": "big-3",
    "BUILDKITE_BUILD_ID": "0190a2b4-7c1d-4e8f-9a3b-5c6d7e8f9a0b",
    "BUILDKITE_PARALLEL_JOB": "0",
}
JENKINS = {
    "JENKINS_URL": "https://ci.example.invalid/",
    "GIT_COMMIT": SHA,
    "GIT_BRANCH": "origin/main",
    "JOB_NAME": "team/build",
    "NODE_NAME": "big-3",
    "BUILD_NUMBER": "17",
}
USUAL = {"commit": SHA, "branch": "main", "job": "build", "runner": "big-3", "run": "17"}
APP = {**USUAL, "project": "team/app"}
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")


def recorded(work, *flags):
    work.record("true", flags=flags)
    return work.rows("build")[0]["labels"]


def commit(work):
    work.command(*GIT, "commit", "-q", "--allow-empty", "-m", "x")
    return work.command("git", "rev-parse", "HEAD").stdout.strip()


@pytest.mark.parametrize(
    ("variables", "labels"),
    [
        ({}, {}),
        (GITHUB, APP),
        (GITHUB | PULL, APP | {"branch": "fix", "target-branch": "main"}),
        (
            GITHUB | PULL | {"GITHUB_HEAD_REF": "main"},
            APP | {"branch": "pull:main", "target-branch": "main"},
        ),
        (
            GITHUB | PULL | {"GITHUB_HEAD_REF": "main", "GITHUB_BASE_REF": "release"},
            APP | {"branch": "pull:main", "target-branch": "release"},
        ),
        (JENKINS | {"GIT_BRANCH": "refs/heads/main"}, USUAL | {"job": "team/build"}),
        (GITLAB, APP | {"shard": "2"}),
        (
            BUILDKITE,
            USUAL
            | {
                "project": "app",
                "job": "build-linux-x64",
                "run": BUILDKITE["BUILDKITE_BUILD_ID"],
                "shard": "0",
            },
        ),
        (JENKINS, USUAL | {"job": "team/build"}),
        (JENKINS | {"BRANCH_NAME": "main", "JOB_NAME": "build/main"}, USUAL),
    ],
)
def test_each_service_labels_a_recording(work, variables, labels):
    work.env |= variables
    assert recorded(work) == labels


@needs("git")
@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("https://me:hunter2@git.example.invalid/team/app.git", "team/app"),
        ("git@git.example.invalid:team/app.git", "team/app"),
        ("ssh://git@git.example.invalid:22/team/app/", "team/app"),
        ("https://git.example.invalid/app?token=hunter2", None),
        ("/srv/app", None),
    ],
)
def test_git_gives_the_commit_the_branch_and_the_project_but_no_login(work, remote, name):
    work.command("git", "init", "-q", "-b", "topic/x")
    work.command("git", "remote", "add", "origin", remote)
    assert recorded(work) == {}
    expected = {"commit": commit(work), "branch": "topic/x"}
    assert recorded(work) == expected | ({"project": name} if name else {})


@needs("git")
def test_the_commit_is_the_one_that_is_checked_out_unless_one_is_given(work):
    work.command("git", "init", "-q")
    base = commit(work)
    work.env |= GITHUB | {"GITHUB_SHA": commit(work)}
    work.command("git", "checkout", "-q", base)
    assert recorded(work) == APP | {"commit": base}
    assert recorded(work, "--label=commit=mine", "--label=os=x") == APP | {
        "commit": "mine",
        "os": "x",
    }


def test_adding_labels_a_build_of_this_run_that_could_not_see_the_variables(work, file_store):
    old = file_store.record(project(), commit=None, branch=None)
    work.record("true", output="contained")
    work.record("true", flags=["--label=commit=another"], output="other")
    work.env |= GITHUB
    file_store.add(old, "contained", "other", "--label=runner=mine")
    mine = {"runner": "mine"}
    assert [build["labels"] for build in file_store.history()["builds"]] == [
        mine,
        APP | mine,
        {"commit": "another"} | mine,
    ]
