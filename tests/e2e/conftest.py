"""The fixtures of the end-to-end tests, and when a test may be skipped. pytest.ini has the marks."""

import os
import re
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.harness import IS_ROOT, SHARED, Workspace
from support.importing import Importer
from support.recording import DEFAULT_BACKEND, Recorder

NO_SHARED = f"{SHARED} is absent"

collect_ignore = [
    f"record/test_{machine}.py"
    for machine in ("x86_64", "aarch64")
    if machine != os.uname().machine
]


@pytest.fixture
def work():
    """An empty folder in which to run buildprof."""
    with Workspace() as workspace:
        yield workspace


@pytest.fixture
def importer():
    """The same, for the tests of `buildprof import`."""
    with Importer() as workspace:
        yield workspace


@pytest.fixture
def recorder(backend, user):
    """The same, for the tests of recording. `on_backends()` varies the back end and the user."""
    with Recorder(backend, user) as workspace:
        yield workspace


@pytest.fixture
def backend():
    return DEFAULT_BACKEND


@pytest.fixture
def user():
    return "caller"


def pytest_make_parametrize_id(val):
    """Keeps the names of tests short and easy to type, since a parameter may be a whole file."""
    if isinstance(val, Path):
        return val.name
    if isinstance(val, (list, tuple)) and all(isinstance(word, str) for word in val):
        val = " ".join(val)
    if isinstance(val, bytes):
        val = val[:100].decode("latin-1")
    if isinstance(val, str):
        return re.sub(r"[^\w.=-]+", "_", val[:100], flags=re.ASCII).strip("_")[:40]
    return None


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("root") and not IS_ROOT:
            item.add_marker(pytest.mark.skip(reason="needs root"))
        if item.get_closest_marker("shared") and not SHARED.is_dir():
            # First, since a test that has a case for each sample is also skipped for having none.
            item.add_marker(pytest.mark.skip(reason=NO_SHARED), append=False)


def fail_if_skipped_in_ci(report):
    if not (report.skipped and os.environ.get("CI")):
        return
    reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "expected to fail"
    if not (reason.endswith(NO_SHARED) and os.environ.get("BUILDPROF_SHARED_OPTIONAL")):
        report.outcome, report.longrepr = "failed", f"With CI set, no test may skip. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped_in_ci((yield).get_result())
