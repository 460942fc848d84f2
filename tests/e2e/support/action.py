"""Runs the steps of action.yml as a runner would, with the real gh against a mock of GitHub."""

import io
import json
import re
import zipfile
from urllib.parse import parse_qs

from support import mock_server
from support.harness import BUILDPROF, PROBES, SOURCE, Workspace

ACTION = (SOURCE / "action.yml").read_text()
DEFAULTS = dict(re.findall(r'(?m)^  ([\w-]+):\n(?:    .*\n)*?    default: "?(.*?)"?$', ACTION))
BOT = {"login": "github-actions[bot]", "type": "Bot"}
FORBIDDEN = 403, {"message": "Resource not accessible by integration"}


class GitHub:
    """The part of the API that gh uses. `failures` has a status for each pattern of paths."""

    def __init__(self):
        self.runs, self.failures = [], {}
        self.assets = {}  # of releases, by path
        self.comments, self.head = [], "f00d"  # of pull request 12
        self.user, self.may_write = BOT, True  # of the token

    def add_run(self, recording, branch="main", event="push", conclusion="success", **artifact):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as members:
            members.write(recording, "build.buildprof")
        number = len(self.runs)
        url = f"http://api.github.localhost/zip/{number}"
        artifact = {"name": "my trace", "expired": False, "archive_download_url": url, **artifact}
        run = {"id": number, "workflow_id": 7, "head_branch": branch, "event": event}
        self.runs.append(({**run, "conclusion": conclusion}, artifact, archive.getvalue()))

    def add_comment(self, body, user):
        self.comments.append({"id": 5_000_000_000 + len(self.comments), "body": body, "user": user})

    def write_comment(self, method, path, body):
        if not self.may_write:
            return FORBIDDEN
        if len(body) > 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        if (method, path) == ("POST", "/issues/12/comments"):
            self.add_comment(body, self.user)
            return 201, self.comments[-1]
        assert method == "PATCH"
        (comment,) = (old for old in self.comments if path == f"/issues/comments/{old['id']}")
        comment["body"] = body
        return 200, comment

    def list_comments(self, query):
        size, page = int(query.get("per_page", [30])[0]), int(query.get("page", [1])[0])
        url = f"http://api.github.localhost/repos/owner/name/issues/12/comments?per_page={size}"
        more = [("Link", f'<{url}&page={page + 1}>; rel="next"')] * (
            size * page < len(self.comments)
        )
        return 200, json.dumps(self.comments[size * (page - 1) : size * page]).encode(), *more

    def answer(self, method, url, _headers, body):
        path, query = url.path.removeprefix("/repos/owner/name"), parse_qs(url.query)
        workflow = {"id": 7, "name": "Build", "path": ".github/workflows/build.yml"}
        status, reply = 200, None
        if failures := [code for where, code in self.failures.items() if re.search(where, path)]:
            status, reply = failures[0], {"message": "Refused"}
        elif url.path in self.assets:
            return 200, self.assets[url.path]
        elif method != "GET":
            status, reply = self.write_comment(method, path, json.loads(body)["body"])
        elif path == "/issues/12/comments":
            return self.list_comments(query)
        elif path == "/pulls/12":
            reply = {"head": {"sha": self.head}}
        elif path == "/user":
            status, reply = FORBIDDEN if self.user is BOT else (200, self.user)
        elif match := re.fullmatch(r"/zip/(\d+)", path):
            return 200, self.runs[int(match[1])][2]
        elif match := re.fullmatch(r"/actions/runs/(\d+)/artifacts", path):
            reply = {"artifacts": [self.runs[int(match[1])][1]]}
        elif path in ("/actions/runs", "/actions/workflows/7/runs"):
            runs = [run for run, *_ in self.runs if [run["head_branch"]] == query.get("branch")]
            reply = {"total_count": len(runs), "workflow_runs": runs[::-1]}
        elif path == "/actions/workflows":
            reply = {"workflows": [workflow]}
        elif path in ("/actions/workflows/build.yml", "/actions/workflows/7", "/branches/main"):
            reply = workflow
        else:
            status, reply = 404, {"message": "Branch not found" if "branches" in path else "No"}
        return status, json.dumps(reply).encode()


class Runner(Workspace):
    def __init__(self):
        super().__init__()
        self.write("Makefile", f"all: a b c d\na b c d:\n\t{PROBES / 'spend'} $@.out 30 $(FLAGS)\n")
        self.github, self.event = GitHub(), {}
        self.address = proxy = mock_server.serve(self, self.github.answer)
        self.env = {name: value for name, value in self.env.items() if "proxy" not in name.lower()}
        self.env.update(
            # gh speaks plain HTTP to this host, and every request goes to the mock as its proxy.
            GH_HOST="github.localhost",
            HTTP_PROXY=proxy,
            HTTPS_PROXY=proxy,
            GH_CONFIG_DIR=str(self.scratch / "gh"),
            XDG_STATE_HOME=str(self.scratch / "state"),
            GH_NO_UPDATE_NOTIFIER="1",
            DO_NOT_TRACK="1",
            BUILDPROF=str(BUILDPROF),
            RUNNER_TEMP=str(self.scratch),
            GITHUB_ACTION_PATH=str(SOURCE),
            GITHUB_OUTPUT=str(self.scratch / "outputs"),
            GITHUB_STEP_SUMMARY=str(self.scratch / "summary"),
            GITHUB_REPOSITORY="owner/name",
            GITHUB_SERVER_URL="https://github.localhost",
            GITHUB_RUN_ID="99",
            GITHUB_EVENT_NAME="push",
            GITHUB_SHA="abc123",
            GITHUB_JOB="linux",
            GITHUB_REF_NAME="main",
            GITHUB_WORKFLOW_REF="owner/name/.github/workflows/build.yml@refs/heads/topic/x",
        )

    def outputs(self):
        return dict(
            line.split("=", 1) for line in (self.scratch / "outputs").read_text().splitlines()
        )

    def open_pull_request(self, head="f00d"):
        self.event = {"pull_request.number": "12", "pull_request.head.sha": head}
        self.env.update(
            GITHUB_EVENT_NAME="pull_request",
            GITHUB_REF="refs/pull/12/merge",
            GITHUB_REF_NAME="12/merge",
            GITHUB_BASE_REF="main",
            GITHUB_HEAD_REF="topic",
        )

    def evaluate(self, expression, inputs):
        """Returns the value of one of the few kinds of expression that action.yml has."""
        if " && " in expression:
            return all(self.evaluate(part, inputs) for part in expression.split(" && "))
        if match := re.fullmatch(r"(\S+) ([=!])= '(.*)'", expression):
            return (self.evaluate(match[1], inputs) == match[3]) == (match[2] == "=")
        if expression == "!cancelled()":
            return True
        context, name = re.fullmatch(
            r"(inputs|github.event|steps.\w+.outputs)\.(.*)", expression
        ).groups()
        if context == "inputs":
            return inputs[name]
        return (self.event if context == "github.event" else self.outputs()).get(name, "")

    def run_action(self, command, baseline="", fail_on="", **more):
        """Runs each step's `run` with its `if` and `env`, from action.yml. Returns their statuses."""
        for name in ("outputs", "summary"):
            (self.scratch / name).write_text("")
        given = {"artifact_name": "my trace", "token": "secret", **more}
        given |= {"command": command, "baseline": baseline, "fail_on": fail_on}
        inputs = DEFAULTS | {name.replace("_", "-"): value for name, value in given.items()}
        steps = []
        for step in ACTION.split("    - name: ")[1:]:
            run = re.search(r"run: '(.*)'", step)
            env = dict(re.findall(r"(\w+): \$\{\{ (.*) \}\}", step))
            if run and self.evaluate(env.pop("if", "!cancelled()"), inputs):
                env = self.env | {name: self.evaluate(text, inputs) for name, text in env.items()}
                steps.append(self.command("bash", "-c", run[1], env=env, status=None))
        self.summary = (self.scratch / "summary").read_text()
        self.log = "".join(step.stdout + step.stderr for step in steps)
        return [step.returncode for step in steps]

    def recording(self, command="make -s"):
        self.run_action(command)
        for made in self.dir.glob("*.out"):
            made.unlink()
        return self.outputs()["recording"]
