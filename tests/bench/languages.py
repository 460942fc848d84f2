"""usage: scripts/bench languages [TOOL...]

Records one project with each build tool, and compares the jobs with the tool's own account. It
also runs the recipes of docs/guide/daemons.md. Gradle and Bazel come from conda-forge.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BUILDPROF, SOURCE, print_head, print_row

sys.path.insert(0, str(SOURCE / "tests" / "e2e"))
from support import language_accounts as accounts
from support import language_projects as projects

TOOLS = ["cargo", "go", "scons", "npm", "tsc", "maven", "gradle", "bazel"]
# Later versions of Bazel have no C rules of their own, and must download them.
FROM_CONDA = {"gradle": "9.3.1", "bazel": "6.6.0"}
SIZE = 300
LEAST_SECONDS = 0.1  # Cargo rounds to 10 ms


def environment(tool):
    if tool not in FROM_CONDA:
        return dict(os.environ)
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    prefix = cache / "buildprof-bench" / f"{tool}-{FROM_CONDA[tool]}"
    if not prefix.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"install micromamba, which fetches {tool}; or name the other tools")
        package = f"{tool}={FROM_CONDA[tool]}"
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package]
        subprocess.run(create, check=True)
    path = f"{os.environ['PATH']}:{prefix}/bin"
    if shutil.which(tool):
        path = f"{prefix}/bin:{os.environ['PATH']}"
    return os.environ | {"PATH": path, "JAVA_HOME": f"{prefix}/lib/jvm"}


def compare(tool, trial):
    theirs = getattr(accounts, tool)(trial)
    ours = trial.ours(theirs)
    errors = {name: abs(time - theirs.seconds[name]) for name, time in ours.seconds.items()}
    shares = [
        error / theirs.seconds[name]
        for name, error in errors.items()
        if theirs.seconds[name] >= LEAST_SECONDS
    ]
    print_row(
        tool,
        f"{len(ours.seconds)} of {len(theirs.seconds)}",
        f"{sum(share <= 0.1 for share in shares)} of {len(shares)}",
        f"{max(shares):.0%}",
        f"{max(errors.values()) * 1000:.0f} ms",
        "same" if ours.path == theirs.path else f"{ours.path}, not {theirs.path}",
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
    build, clean = [*bazel, *accounts.BAZEL_BUILD], [*bazel, "clean"]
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


def in_new_folder(tool, function):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "project"
        folder.mkdir()
        return function(accounts.Trial(BUILDPROF, folder, folder.parent, environment(tool), SIZE))


def main():
    recipes = {"cargo": cargo_recipe, "gradle": gradle_recipe, "bazel": bazel_recipe}
    wanted = sys.argv[1:] or TOOLS + [f"{tool}-server" for tool in recipes]
    print_head("Tool", "Same name", "Within 10%", "Worst share", "Worst time", "Critical path")
    results = [
        in_new_folder(tool, lambda trial, tool=tool: compare(tool, trial))
        for tool in TOOLS
        if tool in wanted
    ]
    print_head("Recipe", "The gap gives it", "Then no gap")
    results += [
        in_new_folder(t, recipe) for t, recipe in recipes.items() if f"{t}-server" in wanted
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
