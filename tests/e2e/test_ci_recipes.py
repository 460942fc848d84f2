"""Runs the shell and GitLab recipes of docs/ci.md as printed. test_action.py has GitHub's."""

import base64
import io
import re
import tarfile
import tempfile
import textwrap

import manual
import mock_server
from harness import BUILD, PROBES, Case, main, needs

MAKEFILE = f"all: a b c d\na b c d:\n\t{PROBES / 'spend'} $@.out 30\n"
SLOWER = MAKEFILE + f"all:\n\t{PROBES / 'spend'} table 200\n"


class Recipe(Case):
    def setUp(self):
        super().setUp()
        self.env.update(PATH=f"{BUILD}:{self.env['PATH']}", TMPDIR=str(self.scratch))


@needs("make", "git")
class Shell(Recipe):
    def setUp(self):
        super().setUp()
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
        recipe = manual.block_with("docs/ci.md", "sh", "$HISTORY")
        return self.command("sh", "-c", recipe, status=status, **options)

    def checkout(self, revision, refs="+refs/heads/*:refs/remotes/origin/*"):
        """Makes a shallow and detached checkout with no local branch, as CI systems do."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        self.git("init", "-b", "unborn", cwd=folder)
        self.git("fetch", "--depth=1", self.dir.as_uri(), refs, cwd=folder)
        self.git("checkout", "--detach", revision, cwd=folder)
        return folder

    def test_main_is_stored_and_a_branch_is_gated(self):
        self.git("checkout", "-b", "topic")
        self.commit(MAKEFILE)
        self.assertIn("no baseline", self.run_recipe(cwd=self.checkout("origin/topic")).stdout)
        self.run_recipe(cwd=self.checkout("origin/main"))
        self.run_recipe(cwd=self.checkout("origin/topic"))
        self.commit(SLOWER)
        self.run_recipe(1, cwd=self.checkout("origin/topic"))
        self.run_recipe(1)
        self.assertIn("table", (self.dir / "comment.md").read_text())
        self.assertEqual(len(list(self.history.iterdir())), 1)

    def test_a_checkout_without_main_fails(self):
        result = self.run_recipe(None, cwd=self.checkout("FETCH_HEAD", "HEAD"))
        self.assertNotEqual(result.returncode, 0)


@needs("make", "curl")
class GitLab(Recipe):
    def setUp(self):
        super().setUp()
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
        job = manual.block_with("docs/ci.md", "yaml", "script:")
        steps = re.findall(r"(?m)^    - (?:\|\n((?: {6}.*\n)+)|(.*\n))", job)
        script = "".join(textwrap.dedent(block) + line for block, line in steps)
        self.pipelines += 1
        folder = self.write(f"{self.pipelines}/Makefile", makefile).parent
        env = {**self.env, "CI_PIPELINE_IID": str(self.pipelines + 5), **variables}
        options = {"cwd": folder, "env": env, "status": None}
        return self.command("bash", "-eo", "pipefail", "-c", script, **options).returncode

    def test_the_last_five_of_main_are_kept_and_the_rest_are_gated(self):
        self.assertEqual(self.pipeline(SLOWER), 0)
        self.assertIsNone(self.package)
        for _ in range(6):
            self.assertEqual(self.pipeline(CI_COMMIT_BRANCH="main"), 0)
        with tarfile.open(fileobj=io.BytesIO(self.package)) as kept:
            self.assertEqual(kept.getnames(), [f"{n}.buildprof" for n in range(8, 13)])
        self.assertEqual(self.pipeline(), 0)
        self.assertEqual(self.pipeline(SLOWER, CI_COMMIT_BRANCH="topic"), 1)
        self.assertIn("table", (self.dir / f"{self.pipelines}/diff.html").read_text())

    def test_no_error_is_taken_for_a_first_run(self):
        self.assertEqual(self.pipeline(CI_JOB_TOKEN="stale"), 3)
        for status in (403, 501):
            self.failures = {"GET": status}
            self.assertEqual(self.pipeline(), 3)
        self.failures = {"PUT": 403}
        self.assertNotEqual(self.pipeline(CI_COMMIT_BRANCH="main"), 0)
        self.failures, self.package = {}, b"<html>Sign in</html>"
        self.assertNotEqual(self.pipeline(), 0)


if __name__ == "__main__":
    main()
