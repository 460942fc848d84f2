"""Runs the shell and GitLab recipes of ci.md as printed. test_action.py has GitHub's."""

import base64
import io
import re
import tarfile
import tempfile
import textwrap

import pytest
from support import manual, mock_server
from support.harness import BUILD, PROBES, Workspace, needs

MAKEFILE = f"all: a b c d\na b c d:\n\t{PROBES / 'spend'} $@.out 30\n"
SLOWER = MAKEFILE + f"all:\n\t{PROBES / 'spend'} table 200\n"


class Job(Workspace):
    """A job of a CI system, which has buildprof on its PATH."""

    def __init__(self):
        super().__init__()
        self.env.update(PATH=f"{BUILD}:{self.env['PATH']}", TMPDIR=str(self.scratch))


class Repository(Job):
    def __init__(self):
        super().__init__()
        self.history = self.scratch / "the history"
        self.env["HISTORY"] = str(self.history)
        self.git("init", "-b", "main")
        self.commit(MAKEFILE)

    def git(self, *argv, **options):
        self.command("git", "-c", "user.name=ci", "-c", "user.email=ci@invalid", *argv, **options)

    def commit(self, makefile):
        self.write("Makefile", makefile)
        self.git("add", "Makefile")
        self.git("commit", "--allow-empty", "-m", "A change")

    def run_recipe(self, status=0, **options):
        recipe = manual.block_with("ci.md", "sh", "$HISTORY")
        return self.command("sh", "-c", recipe, status=status, **options)

    def checkout(self, revision, refs="+refs/heads/*:refs/remotes/origin/*"):
        """Makes a shallow and detached checkout with no local branch, as CI systems do."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        self.git("init", "-b", "unborn", cwd=folder)
        self.git("fetch", "--depth=1", self.dir.as_uri(), refs, cwd=folder)
        self.git("checkout", "--detach", revision, cwd=folder)
        return folder


@pytest.fixture
def repository():
    with Repository() as workspace:
        yield workspace


@pytest.mark.timing
@needs("make", "git")
def test_main_is_stored_and_a_branch_is_gated(repository):
    repository.git("checkout", "-b", "topic")
    repository.commit(MAKEFILE)
    assert "no baseline" in repository.run_recipe(cwd=repository.checkout("origin/topic")).stdout
    repository.run_recipe(cwd=repository.checkout("origin/main"))
    repository.run_recipe(cwd=repository.checkout("origin/topic"))
    repository.commit(SLOWER)
    repository.run_recipe(1, cwd=repository.checkout("origin/topic"))
    repository.run_recipe(1)
    assert "table" in (repository.dir / "comment.md").read_text()
    assert len(list(repository.history.iterdir())) == 1


@pytest.mark.timing
@needs("make", "git")
def test_a_gate_with_history_starts_from_nothing(repository):
    def run(status=0):
        recipe = manual.block_with("ci.md", "sh", "$BUILDPROF_STORE")
        return repository.command("sh", "-c", recipe, status=status).stdout

    repository.env["BUILDPROF_STORE"] = str(repository.history)
    assert "no build to compare with" in run(3)
    assert "Gate cpu=5 passed" in run()
    repository.git("checkout", "-b", "topic")
    for _ in range(2):
        repository.commit(SLOWER)
        assert "table" in run(1)
    repository.git("checkout", "main")
    repository.git("merge", "topic")
    run(1)
    run()
    assert "table" in (repository.dir / "history.html").read_text()


@needs("make", "git")
def test_a_checkout_without_main_fails(repository):
    result = repository.run_recipe(None, cwd=repository.checkout("FETCH_HEAD", "HEAD"))
    assert result.returncode != 0


class GitLab(Job):
    def __init__(self):
        super().__init__()
        self.package, self.failures, self.pipelines = None, {}, 0
        self.env.update(
            CI_API_V4_URL=mock_server.serve(self, self.answer) + "/api/v4",
            CI_PROJECT_ID="12",
            CI_JOB_NAME_SLUG="build",
            CI_JOB_TOKEN="of-this-job",
            CI_DEFAULT_BRANCH="main",
            CI_COMMIT_SHA="abc123",
            no_proxy="127.0.0.1",
        )

    def answer(self, method, url, headers, body):
        """Answers as the Free tier does, where a job's token opens only the package registry."""
        login = base64.b64decode(headers.get("Authorization", " ").split(" ")[1])
        if not login.endswith(b":of-this-job"):
            return 401, b"{}"
        if method in self.failures:
            return self.failures[method], b"{}"
        if not re.fullmatch(r"/api/v4/projects/12/packages/generic(/[\w.-]+){3}", url.path):
            return 404, b"{}"
        if method == "PUT":
            self.package = body
            return 201, b"{}"
        return (200, self.package) if self.package else (404, b"{}")

    def pipeline(self, makefile=MAKEFILE, **variables):
        """Runs the job's script in a new checkout. A merge request has no CI_COMMIT_BRANCH."""
        job = manual.block_with("ci.md", "yaml", "script:")
        steps = re.findall(r"(?m)^    - (?:\|\n((?: {6}.*\n)+)|(.*\n))", job)
        script = "".join(textwrap.dedent(block) + line for block, line in steps)
        self.pipelines += 1
        folder = self.write(f"{self.pipelines}/Makefile", makefile).parent
        env = {**self.env, "CI_PIPELINE_IID": str(self.pipelines + 5), **variables}
        options = {"cwd": folder, "env": env, "status": None}
        return self.command("bash", "-eo", "pipefail", "-c", script, **options).returncode


@pytest.fixture
def gitlab():
    with GitLab() as workspace:
        yield workspace


@pytest.mark.timing
@needs("make", "curl")
def test_the_last_five_of_main_are_kept_and_the_rest_are_gated(gitlab):
    assert gitlab.pipeline(SLOWER) == 0
    assert gitlab.package is None
    for _ in range(6):
        assert gitlab.pipeline(CI_COMMIT_BRANCH="main") == 0
    with tarfile.open(fileobj=io.BytesIO(gitlab.package)) as kept:
        assert kept.getnames() == [f"{n}.buildprof" for n in range(8, 13)]
    assert gitlab.pipeline() == 0
    assert gitlab.pipeline(SLOWER, CI_COMMIT_BRANCH="topic") == 1
    assert "table" in (gitlab.dir / f"{gitlab.pipelines}/diff.html").read_text()


@pytest.mark.slow
@needs("make", "curl")
def test_no_error_is_taken_for_a_first_run(gitlab):
    assert gitlab.pipeline(CI_JOB_TOKEN="stale") == 3
    for status in (403, 501):
        gitlab.failures = {"GET": status}
        assert gitlab.pipeline() == 3
    gitlab.failures = {"PUT": 403}
    assert gitlab.pipeline(CI_COMMIT_BRANCH="main") != 0
    gitlab.failures, gitlab.package = {}, b"<html>Sign in</html>"
    assert gitlab.pipeline() != 0
