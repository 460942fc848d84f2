"""usage: scripts/bench languages [--keep FOLDER] [TOOL | TOOL-server]...

Records a real project with each build tool, and compares the jobs with the tool's own account. It
also runs the recipes of docs/guide/daemons.md, on small projects. The tools that Debian lacks, or
has only in old versions, come from conda-forge.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import language_sources
from common import BUILD, BUILDPROF, SOURCE, print_head, print_row, timed

sys.path.insert(0, str(SOURCE / "tests" / "e2e"))
from support import language_accounts as accounts
from support import language_projects as projects

TOOLS = ["cargo", "go", "scons", "npm", "tsc", "maven", "gradle", "bazel"]
FROM_CONDA = {
    "cargo": ["rust=1.90"],
    "npm": ["nodejs=22"],
    "tsc": ["nodejs=22"],
    "gradle": ["gradle=6", "openjdk=11"],  # the last that runs Procyon's build files
    "gradle-server": ["gradle=9.3.1"],
    "bazel": ["bazel=6.6.0"],  # later ones have no C rules of their own, and must download them
    "bazel-server": ["bazel=6.6.0"],
}
LEAST_SECONDS = 0.1  # Cargo rounds to 10 ms


def environment(tool):
    if tool not in FROM_CONDA:
        return dict(os.environ)
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    prefix = cache / "buildprof-bench" / FROM_CONDA[tool][0].replace("=", "-")
    if not prefix.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"install micromamba, which fetches {tool}; or name the other tools")
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, *FROM_CONDA[tool]], check=True)
    path = f"{prefix}/bin:{os.environ['PATH']}"
    return os.environ | {"PATH": path, "JAVA_HOME": f"{prefix}/lib/jvm"}


def compare(trial, tool, sources):
    theirs = getattr(accounts, tool)(trial, *getattr(language_sources, tool)(trial, sources))
    ours = trial.ours(theirs)
    errors = {name: abs(time - theirs.seconds[name]) for name, time in ours.seconds.items()}
    shares = [
        error / theirs.seconds[name]
        for name, error in errors.items()
        if theirs.seconds[name] >= LEAST_SECONDS
    ]
    print_row(
        tool,
        f"{trial.report['wall_ns'] / 1e9:.0f} s",
        f"{len(ours.seconds)} of {len(theirs.seconds)}",
        f"{sum(share <= 0.1 for share in shares)} of {len(shares)}",
        f"{max(shares):.0%}",
        f"{max(errors.values()) * 1000:.0f} ms",
        f"same, of {len(ours.path)}"
        if ours.path == theirs.path
        else f"another, {(theirs.length(theirs.path) - theirs.length(ours.path)) * 1000:.0f} ms shorter",
    )
    if ours.path != theirs.path:
        print(f"{tool}: the path is {ours.path}, not {theirs.path}", file=sys.stderr)
    for name in sorted(theirs.seconds.keys() - ours.seconds.keys()):
        print(f"{tool}: no job for {name}", file=sys.stderr)
    for name, error in errors.items():
        if error > 0.1 * theirs.seconds[name] >= 0.1 * LEAST_SECONDS:
            print(
                f"{tool}: {name} took {ours.seconds[name]:.3f} s, not {theirs.seconds[name]:.3f} s",
                file=sys.stderr,
            )
    return ours.seconds.keys() == theirs.seconds.keys() and ours.path == theirs.path


def check_recipe(trial, build, clean, stop, advice, job):
    """A server that is running must give the advice, and following that must give the job."""
    try:
        trial.run(*build)
        trial.run(*clean)
        trial.record(*build)
        was_advised = any(f"Run '{advice}'" in gap["detail"] for gap in trial.report["gaps"])
        trial.run(*clean)
        trial.run(*stop)
        trial.record(*build)
    finally:
        trial.run(*stop)
    is_whole = job in trial.jobs and not trial.report["gaps"]
    print_row(advice, "yes" if was_advised else "no", "yes" if is_whole else "no")
    return was_advised and is_whole


def gradle_recipe(trial):
    trial.write(projects.gradle(1))
    trial.env["GRADLE_USER_HOME"] = str(trial.scratch / ".gradle")
    build, clean = ["gradle", "--offline", "jar"], ["rm", "-r", "big/build"]
    return check_recipe(trial, build, clean, ["gradle", "--stop"], "gradle --stop", ":big:jar")


def bazel_recipe(trial):
    trial.write(projects.bazel(1))
    bazel = accounts.bazel_command(trial)
    build, clean = [*bazel, *accounts.BAZEL_BUILD, "//app"], [*bazel, "clean"]
    stop = [*bazel, "shutdown"]
    return check_recipe(trial, build, clean, stop, "bazel shutdown", "//app:app (link)")


def cargo_recipe(trial):
    trial.write(projects.cargo(1))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        trial.env["SCCACHE_SERVER_PORT"] = str(probe.getsockname()[1])
    trial.env |= {"SCCACHE_DIR": str(trial.scratch / "sccache"), "RUSTC_WRAPPER": "sccache"}
    trial.env["CARGO_INCREMENTAL"] = "0"
    build, clean = ["cargo", "build", "--offline"], ["cargo", "clean", "--offline"]
    stop = ["sccache", "--stop-server"]
    is_right = check_recipe(trial, build, clean, stop, " ".join(stop), "demo_big")
    return is_right and trial.jobs["demo_big"]["cache"] == "hit"


def run_trial(name, keep, function, *arguments):
    # Gradle's daemon still writes for a moment after it has been stopped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        trial = accounts.Trial(BUILDPROF, scratch / "project", scratch, environment(name))
        result = function(trial, *arguments)
        if keep:
            shutil.copy(trial.trace, keep / f"{name}.buildprof")
        return result


def main():
    recipes = {
        "cargo-server": cargo_recipe,
        "gradle-server": gradle_recipe,
        "bazel-server": bazel_recipe,
    }
    parser = argparse.ArgumentParser(usage=__doc__.removeprefix("usage: "))
    parser.add_argument("tools", nargs="*", default=[*TOOLS, *recipes])
    parser.add_argument("--sources", type=Path, default=BUILD / "sources", help="for downloads")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the recordings")
    options = parser.parse_args()
    if unknown := set(options.tools) - {*TOOLS, *recipes}:
        parser.error(f"there is no {min(unknown)}; choose from {' '.join([*TOOLS, *recipes])}")
    timed(["scripts/setup", "languages"], SOURCE)
    options.sources.mkdir(parents=True, exist_ok=True)
    print_head(
        "Tool", "Build", "Units found", "Within 10%", "Worst share", "Worst time", "Critical path"
    )
    results = [
        run_trial(tool, options.keep, compare, tool, options.sources.resolve())
        for tool in TOOLS
        if tool in options.tools
    ]
    print_head("Recipe", "The gap gives it", "Then no gap")
    results += [
        run_trial(n, options.keep, recipe) for n, recipe in recipes.items() if n in options.tools
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
