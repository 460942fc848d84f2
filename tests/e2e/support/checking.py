"""Runs `buildprof check`, and puts its answer in a form that is easy to compare."""

import json
import os

import pytest

from support.harness import new_tool

MAKES = pytest.mark.parametrize("version", ["4.3", pytest.param("4.4", marks=pytest.mark.slow)])
NINJAS = pytest.mark.parametrize("version", ["1.11", pytest.param("1.13", marks=pytest.mark.slow)])


def program(name, version):
    return new_tool(name) if version in ("4.4", "1.13") else name


def write_all(work, files):
    for name, text in files.items():
        work.write(name, text, 0o755 if name.endswith(".sh") else 0o644)


def check(work, *command, status=None, flags=(), **options):
    """Records and checks a build. Unless `status` is given, it must agree with the problems."""
    result = work.buildprof(
        *("check", "--format", "json", "-o", work.scratch / "t.buildprof", *flags, "--", *command),
        status=status,
        **options,
    )
    answer = json.loads(result.stdout)
    fails = any(problem["kind"] != "unneeded-order" for problem in answer["problems"])
    assert status is not None or result.returncode == fails, result.stderr + result.stdout
    return answer


def problems(work, answer):
    """Returns a sorted list of "KIND PATH: TARGET...", with paths from the test's folder."""

    def short(path):
        return os.path.relpath(path, work.dir)

    return sorted(
        f"{row['kind']} {short(row['path'])}: {' '.join(map(short, row['targets']))}"
        for row in answer["problems"]
    )


def tree_state(folder):
    """Returns all that can change about the files and folders below `folder`."""
    return {
        path: (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for path in [folder, *folder.rglob("*")]
        for status in [path.lstat()]
    }
