"""Where a container forbids what the recorder needs, the build still runs and less is recorded."""

import os
import re

import pytest
from support.harness import BUILDPROF
from support.recording import FLAGS


def denied(recorder, call, *flags, **options):
    prefix = [BUILDPROF, "--no-open", "-q", "-o", "t.buildprof", *flags, "--"]
    command = ["sh", "-c", "cat in; exit 7"]
    return recorder.command(recorder.probes / "confine", "deny", call, *prefix, *command, **options)


@pytest.fixture(autouse=True)
def no_leak_check(recorder):
    recorder.env["ASAN_OPTIONS"] = "detect_leaks=0"  # its own check needs ptrace


@pytest.mark.parametrize(
    ("call", "used", "processes"), [("ptrace", "none", 0), ("seccomp", "ptrace", 2)]
)
def test_the_build_runs_with_one_message(recorder, call, used, processes):
    result = denied(recorder, call, status=7)
    assert result.stdout == "hi\n"
    assert re.search(rf"^buildprof: .*{call} is unavailable.*allow.*\n$", result.stderr)
    assert (recorder.gap_kinds(), recorder.build_row()["backend"]) == ({call}, used)
    assert len(recorder.rows("process")) == processes


def test_strict_and_named_back_ends_refuse_before_the_command_runs(recorder):
    for call in ("ptrace", "seccomp"):
        for flags in (["--strict"], FLAGS["ptrace"], FLAGS["fanotify"]):
            assert denied(recorder, call, *flags, status=125).stdout == ""
    assert os.listdir(recorder.dir) == ["in"]


def test_a_policy_against_the_stub_leaves_the_ptrace_back_end(recorder):
    denied(recorder, "shmat", status=7)
    assert (recorder.build_row()["backend"], recorder.gap_kinds()) == ("ptrace", set())


def test_root_in_a_container(recorder):
    prefix = ["unshare", "-Ur", BUILDPROF, "--no-open", "-o", "t.buildprof"]
    recorder.command(*prefix, "--", "cat", "in")
    recorder.assert_saw("read in")
    result = recorder.command(*prefix, *FLAGS["fanotify"], "--", "cat", "in", status=125)
    assert "root" in result.stderr


def test_proc_of_another_pid_namespace_is_not_believed(recorder):
    prefix = ["unshare", "-Urpf", BUILDPROF, "--no-open", "-o", "t.buildprof", "--"]
    recorder.mkdir("d")
    recorder.command(*prefix, "sh", "-c", "cd d; cat ../in")
    assert (recorder.gap_kinds(), set(recorder.accesses())) == ({"proc"}, {"read in"})


def test_doctor(recorder):
    assert re.search(
        r"ptrace +works(?s:.*)will be recorded with", recorder.buildprof("doctor").stdout
    )
    assert re.search("fast path +engages", recorder.buildprof("doctor").stdout)
    # The stub keeps away from a program that has a filter of its own.
    wrapper = f'#!/bin/sh\nexec {recorder.probes}/confine deny getppid /bin/sh "$@"\n'
    recorder.env["PATH"] = f"{recorder.write('bin/sh', wrapper, 0o755).parent}:{os.environ['PATH']}"
    assert re.search("fast path +no", recorder.buildprof("doctor").stdout)
    confine = [recorder.probes / "confine", "deny"]
    report = recorder.command(*confine, "ptrace", BUILDPROF, "doctor").stdout
    assert re.search(r"(?s)seccomp profile.*processes +no:.*SYS_PTRACE.*not be recorded", report)
    report = recorder.command(*confine, "seccomp", BUILDPROF, "doctor").stdout
    assert "without their file accesses" in report
