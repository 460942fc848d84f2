"""Records a project of language_projects, and reads the build tool's own account of that run.

Each function takes a Trial and returns an Account, in which units have the names of our jobs.
"""

import json
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from support import language_projects as projects


class Account(NamedTuple):
    seconds: dict  # of each unit
    path: list  # the critical path


class Trial:
    def __init__(self, buildprof, folder, scratch, env, size):
        self.buildprof, self.folder, self.scratch = buildprof, Path(folder), Path(scratch)
        self.env, self.size = dict(env), size
        self.trace = self.folder / "t.buildprof"

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def run(self, *argv):
        """Returns each line that a command printed, with the time at which it did."""
        with subprocess.Popen(
            argv,
            cwd=self.folder,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            lines = [(time.monotonic(), line) for line in process.stdout]
        assert process.returncode == 0, "".join(line for _, line in lines)
        return lines

    def record(self, *argv):
        lines = self.run(self.buildprof, "-q", "--no-open", "-o", self.trace, "--", *argv)
        self.text = "".join(line for _, line in lines)
        self.report = json.loads(
            subprocess.check_output([self.buildprof, "report", self.trace, "--format", "json"])
        )
        self.jobs = {job["name"]: job for job in self.report["jobs"]}
        return lines

    def ours(self, account):
        """Returns what the recording says of the units of `account`."""
        names = {job["id"]: job["name"] for job in self.report["jobs"]}
        seconds = {
            name: (job["end_ns"] - job["start_ns"]) / 1e9
            for name, job in self.jobs.items()
            if name in account.seconds
        }
        path = [names[job] for job in self.report["critical_path"]]
        return Account(seconds, [name for name in path if name in account.seconds])


def longest_chain(seconds, needs):
    def chain(name):
        before = [chain(other) for other in needs[name] if other in seconds]
        length, path = max(before, default=(0, []))
        return length + seconds[name], [*path, name]

    return Account(seconds, max(map(chain, seconds))[1])


def between_headings(lines, pattern):
    """A tool that only announces each unit is timed from one heading to the next."""
    marks = [(at, found[1]) for at, line in lines if (found := re.search(pattern, line))]
    ends = [at for at, _ in marks[1:]] + [lines[-1][0]]
    return {name: end - at for (at, name), end in zip(marks, ends, strict=True)}


def cargo(trial):
    trial.write(projects.cargo(trial.size))
    trial.record("cargo", "build", "--offline", "--timings", "-j4")
    page = (trial.folder / "target/cargo-timings/cargo-timing.html").read_text()
    units = json.loads(re.search(r"const UNIT_DATA = (\[.*?\n\]);", page, re.DOTALL)[1])

    def name(unit):
        if "script" not in unit["target"]:
            return unit["name"].replace("-", "_")
        return f"{unit['name']} ({'run' if 'run' in unit['mode'] else 'compile'} build script)"

    # Cargo says which unit set each other one going.
    before = {
        later: unit
        for unit in units
        for key, values in unit.items()
        if re.fullmatch(r"un(b?locked)_(rmeta_)?units", key)
        for later in values
    }
    path = [max(units, key=lambda unit: unit["start"] + unit["duration"])]
    while path[0]["i"] in before:
        path.insert(0, before[path[0]["i"]])
    return Account({name(unit): unit["duration"] for unit in units}, list(map(name, path)))


def go(trial):
    trial.write(projects.go(trial.size * 5))
    trial.env |= {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}
    trial.env |= {"GOCACHE": str(trial.scratch / "go-build"), "GOPATH": str(trial.scratch / "go")}
    trial.run("go", "build", "runtime")
    trial.record("go", "build", "-p", "4", "-debug-actiongraph=graph.json", "-o", "demo", "./app")
    actions = json.loads((trial.folder / "graph.json").read_text())
    names = {
        action["ID"]: "link demo" if action["Mode"] == "link" else action["Package"]
        for action in actions
        if action.get("CmdReal")
    }
    ran = [action for action in actions if action["ID"] in names]
    return longest_chain(
        {names[action["ID"]]: action["CmdReal"] / 1e9 for action in ran},
        {names[action["ID"]]: [names.get(i) for i in action.get("Deps", [])] for action in ran},
    )


def scons(trial):
    """SCons names a step for its target, so the two are matched by that file."""
    trial.write(projects.scons(trial.size))
    trial.record("scons", "-Q", "-j4", "--debug=time", "--tree=derived")
    makers = {}
    for job in trial.report["jobs"]:
        for output in job["outputs"]:
            makers.setdefault(str(Path(output).relative_to(trial.folder)), job)
            # One step is ar and then ranlib.
            makers[str(Path(output).relative_to(trial.folder))]["end_ns"] = job["end_ns"]
    seconds = {
        makers[target]["name"]: float(time)
        for target, time in re.findall(r"execution time: (\S+): ([\d.]+) seconds", trial.text)
        if (trial.folder / target).is_file()
    }
    needs, above = {name: [] for name in seconds}, {}
    for indent, target in re.findall(r"^([ |]*)\+-(\S+)$", trial.text, re.MULTILINE):
        above[len(indent)] = name = makers[target]["name"] if target in makers else None
        needs.get(above.get(len(indent) - 2), []).append(name)
    return longest_chain(seconds, needs)


def npm(trial):
    trial.write(projects.npm(trial.size))
    trial.env |= {"npm_config_update_notifier": "false", "npm_config_cache": str(trial.scratch)}
    lines = trial.record("sh", "-c", "npm run --offline build --workspaces && echo done")
    found = between_headings(lines, r"^> (@demo/\w+)@\S+ build")
    seconds = {f"{package} (build)": time for package, time in found.items()}
    return Account(seconds, list(seconds))  # npm runs one after another


def tsc(trial):
    trial.write(projects.npm(trial.size))
    lines = trial.record("sh", "-c", "tsc -b --verbose app && echo done")
    found = between_headings(lines, r"Building project '.*?(\w+)/tsconfig.json'")
    seconds = {f"tsc {project}": time for project, time in found.items()}
    return Account(seconds, list(seconds))


def maven(trial):
    repository = trial.scratch / "maven"
    # Maven writes in its repository. Some of Debian's links there lead nowhere.
    subprocess.call(["cp", "-rL", "/usr/share/maven-repo", repository], stderr=subprocess.DEVNULL)

    def newest(plugin):
        folder = repository / f"org/apache/maven/plugins/maven-{plugin}-plugin"
        return max((v.name for v in folder.iterdir()), key=lambda v: list(map(int, v.split("."))))

    trial.write(projects.maven(trial.size, {p: newest(p) for p in ("compiler", "resources")}))
    trial.record("mvn", "-o", "-B", f"-Dmaven.repo.local={repository}", "compile")
    found = re.findall(r"\] (\w+) \.+ SUCCESS \[ *([\d.]+) s\]", trial.text)
    return longest_chain({n: float(time) for n, time in found if n != "all"}, projects.NEEDS)


def gradle(trial):
    trial.write(projects.gradle(trial.size))
    trial.env["GRADLE_USER_HOME"] = str(trial.scratch / ".gradle")
    trial.record("gradle", "--offline", "--no-daemon", "--parallel", "--profile", "jar")
    page = next(trial.folder.glob("build/reports/profile/*.html")).read_text()
    rows = re.findall(r">(:\w+:\w+)</td>\s*<td[^>]*>([\d.]+)s</td>\s*<td></td>", page)
    needs = {}
    for module, others in projects.NEEDS.items():
        needs[f":{module}:compileJava"] = [f":{other}:jar" for other in others]
        needs[f":{module}:jar"] = [f":{module}:compileJava"]
    return longest_chain({task: float(time) for task, time in rows}, needs)


def bazel_command(trial):
    return ["bazel", f"--output_base={trial.scratch / 'bazel'}", "--max_idle_secs=120"]


BAZEL_BUILD = ["build", "--experimental_repository_disable_download", "//app"]


def bazel(trial):
    trial.write(projects.bazel(trial.size))
    profile = trial.scratch / "profile.json"
    options = ["--noslim_profile", "--experimental_profile_include_target_label"]
    try:
        trial.record(*bazel_command(trial), *BAZEL_BUILD, f"--profile={profile}", *options)
    finally:
        trial.run(*bazel_command(trial), "shutdown")
    events = json.loads(profile.read_text())["traceEvents"]
    names, seconds = {}, {}
    for action in (event for event in events if event.get("cat") == "action processing"):
        for run in (event for event in events if event["name"] == "subprocess.run"):
            if run["tid"] == action["tid"] and 0 <= run["ts"] - action["ts"] <= action["dur"]:
                is_link = action["name"].startswith("Linking")
                what = "link" if is_link else action["name"].rpartition("/")[2]
                names[f"action '{action['name']}'"] = name = f"{action['args']['target']} ({what})"
                seconds[name] = run["dur"] / 1e6
    path = [event["name"] for event in events if event.get("cat") == "critical path component"]
    return Account(seconds, [names[name] for name in path if name in names])
