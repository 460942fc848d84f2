"""Records a project's build, and reads the build tool's own account of that run.

Each function takes a Trial, whose folder holds the project, and the arguments that say what to
build. It returns an Account, in which units have the names that their jobs should have.
"""

import functools
import itertools
import json
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class Account(NamedTuple):
    seconds: dict  # of each unit
    path: list  # the critical path
    by_output: bool = False  # a unit is a file, and stands for the jobs that wrote it
    overlap: Callable = lambda _unit, _needed: 0  # how long before its need ends a unit may start

    def length(self, path):
        overlaps = sum(self.overlap(unit, needed) for needed, unit in itertools.pairwise(path))
        return sum(self.seconds[name] for name in path) - overlaps


class Trial:
    def __init__(self, buildprof, folder, scratch, env):
        self.buildprof, self.folder, self.scratch = buildprof, Path(folder), Path(scratch)
        self.env = dict(env)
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
        spans, units = {}, {}
        for job in self.report["jobs"]:
            made = [path.removeprefix(f"{self.folder}/") for path in job["outputs"]]
            for name in set(made if account.by_output else [job["name"]]) & account.seconds.keys():
                spans.setdefault(name, [job["start_ns"], 0])[1] = job["end_ns"]
                units[job["id"]] = name
        path = dict.fromkeys(units[job] for job in self.report["critical_path"] if job in units)
        return Account({name: (end - at) / 1e9 for name, (at, end) in spans.items()}, list(path))


def longest_chain(seconds, needs, overlap=lambda _unit, _needed: 0):
    """`needs` may lead through names that are no units, and take no time."""

    @functools.cache
    def chain(name):
        before = [(chain(n)[0] - overlap(name, n), chain(n)[1]) for n in needs.get(name, ())]
        length, path = max(before, default=(0, []))
        return length + seconds.get(name, 0), path + [name] * (name in seconds)

    return Account(seconds, max(map(chain, seconds))[1], overlap=overlap)


def between_headings(lines, pattern):
    """A tool that only announces each unit is timed from one heading to the next."""
    marks = [(at, found[1]) for at, line in lines if (found := re.search(pattern, line))]
    ends = [at for at, _ in marks[1:]] + [lines[-1][0]]
    return {name: end - at for (at, name), end in zip(marks, ends, strict=True)}


def cargo(trial, *arguments):
    build = ["cargo", "build", "--offline", *arguments]
    trial.record(*build, "--timings")
    page = (trial.folder / "target/cargo-timings/cargo-timing.html").read_text()
    timings = json.loads(re.search(r"const UNIT_DATA = (\[.*?\n\]);", page, re.DOTALL)[1])
    ask = ["env", "RUSTC_BOOTSTRAP=1", *build, "-q", "-Zunstable-options", "--unit-graph"]
    graph = json.loads(trial.run(*ask)[-1][1])["units"]

    def named(package, crate, mode):
        if "script" not in crate:
            return crate.replace("-", "_")
        return f"{package} ({'run' if 'run' in mode else 'compile'} build script)"

    seconds, after_metadata = {}, {}
    for unit in timings:  # whose target is empty for a library, or like ' bin "rg"' or ' rg "bin"'
        crate = re.sub(r'(^| |")bin\b|"', "", unit["target"]).strip() or unit["name"]
        name = named(unit["name"], crate, unit["mode"])
        assert name not in seconds
        seconds[name] = unit["duration"]
        checked = unit.get("rmeta_time") or dict(unit.get("sections") or []).get(
            "frontend", {}
        ).get("end")
        after_metadata[name] = unit["duration"] - checked if checked else 0

    packages = [re.search(r"([\w-]+)(?:[@ ]|#\d)", unit["pkg_id"])[1] for unit in graph]
    names = [named(p, u["target"]["name"], u["mode"]) for p, u in zip(packages, graph, strict=True)]
    units = dict(zip(names, graph, strict=True))
    libraries = {name for name, unit in units.items() if "lib" in unit["target"]["kind"]}
    direct = {n: {names[d["index"]] for d in u["dependencies"]} for n, u in units.items()}

    def below(name):
        return direct[name].union(*map(below, direct[name] & libraries))

    # A library needs only the metadata of those that it uses. What links needs all below it, whole.
    return longest_chain(
        seconds,
        {name: direct[name] if name in libraries else below(name) for name in names},
        lambda unit, needed: after_metadata[needed] if {unit, needed} <= libraries else 0,
    )


def go(trial, *arguments):
    trial.env |= {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}
    trial.env["GOCACHE"] = str(trial.scratch / "go-build")
    trial.env.setdefault("GOPATH", str(trial.scratch / "go"))
    trial.run("go", "build", "runtime")
    trial.record("go", "build", "-debug-actiongraph=graph.json", "-o", "program", *arguments)
    actions = json.loads((trial.folder / "graph.json").read_text())
    names = {
        action["ID"]: "link program" if action["Mode"] == "link" else action["Package"]
        for action in actions
        if action.get("CmdReal")
    }
    ran = [action for action in actions if action["ID"] in names]
    return longest_chain(
        {names[action["ID"]]: action["CmdReal"] / 1e9 for action in ran},
        {names[action["ID"]]: [names.get(i) for i in action.get("Deps", [])] for action in ran},
    )


def scons(trial, *arguments):
    trial.record("scons", "-Q", "--debug=time", "--tree=derived,prune", *arguments)
    times = re.findall(r"execution time: (\S+): ([\d.]+) seconds", trial.text)
    needs, above = {}, {}
    for indent, target in re.findall(r"^([ |]*)\+-\[?(\S+?)\]?$", trial.text, re.MULTILINE):
        above[len(indent)] = target
        needs.setdefault(above.get(len(indent) - 2), set()).add(target)
    # An alias is timed too, but is no file.
    seconds = {name: float(time) for name, time in times if (trial.folder / name).is_file()}
    return longest_chain(seconds, needs)._replace(by_output=True)


def npm(trial, *packages):
    trial.env |= {"npm_config_update_notifier": "false", "npm_config_cache": str(trial.scratch)}
    workspaces = " ".join(f"-w {package}" for package in packages)
    lines = trial.record("sh", "-c", f"npm run --offline build {workspaces} && echo done")
    found = between_headings(lines, r"^(?:>|npm notice run) (\S+)@\S+ build")
    seconds = {f"{package} (build)": time for package, time in found.items()}
    needs = {}
    for package in packages:
        about = json.loads((trial.folder / package / "package.json").read_text())
        needed = about.get("dependencies", {}) | about.get("peerDependencies", {})
        needs[f"{about['name']} (build)"] = [f"{name} (build)" for name in needed]
    return longest_chain(seconds, needs)


def tsc(trial, *projects):
    lines = trial.record("sh", "-c", f"tsc -b --verbose {' '.join(projects)} && echo done")
    found = between_headings(lines, rf"Building project '{trial.folder}/(.*)/tsconfig.json'")
    seconds = {f"tsc {project}": time for project, time in found.items()}
    return Account(seconds, list(seconds))


def maven(trial, *arguments):
    """Each module is in a folder of its name. A parent POM makes nothing, and so is no unit."""
    trial.record("mvn", "-o", "-B", *arguments)
    headings = re.findall(r"< \S+:(\S+) >-+\n.* Building (.*) \S+ +\[.*\n.*\[ jar \]", trial.text)
    times = dict(re.findall(r"\] (.*?) \.+ SUCCESS \[ *([\d.]+) s\]", trial.text))
    needs = {
        module: [
            name.text
            for name in ElementTree.parse(trial.folder / module / "pom.xml").iterfind(
                "{*}dependencies/{*}dependency/{*}artifactId"
            )
        ]
        for module, _ in headings
    }
    return longest_chain({module: float(times[title]) for module, title in headings}, needs)


LIST_NEEDS = """gradle.taskGraph.whenReady { graph ->
  graph.allTasks.each { println "${it.path} needs ${graph.getDependencies(it)*.path.join(' ')}" }
}
"""


def gradle(trial, *arguments):
    trial.env["GRADLE_USER_HOME"] = str(trial.scratch / ".gradle")
    (script := trial.scratch / "needs.gradle").write_text(LIST_NEEDS)
    trial.record("gradle", "--offline", "--no-daemon", "--profile", "-I", script, *arguments)
    page = next(trial.folder.glob("build/reports/profile/*.html")).read_text()
    rows = re.findall(r">(:[\w.:-]+)</td>\s*<td[^>]*>([\d.]+)s</td>\s*<td></td>", page)
    needs = re.findall(r"^(:\S+) needs (.*)", trial.text, re.MULTILINE)
    return longest_chain(
        {task: float(time) for task, time in rows}, {task: text.split() for task, text in needs}
    )


def bazel_command(trial):
    return ["bazel", f"--output_base={trial.scratch / 'bazel'}", "--max_idle_secs=120"]


BAZEL_BUILD = ["build", "--experimental_repository_disable_download"]


def bazel(trial, *arguments):
    profile = trial.scratch / "profile.json"
    options = ["--noslim_profile", "--experimental_profile_include_target_label"]
    try:
        trial.record(
            *bazel_command(trial), *BAZEL_BUILD, f"--profile={profile}", *options, *arguments
        )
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
