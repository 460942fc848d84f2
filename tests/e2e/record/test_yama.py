"""Recording does what this machine's setting of Yama allows. scripts/test-vm tries each setting."""

import re
from pathlib import Path

import pytest
from support.harness import needs
from support.recording import on_backends

SETTING = Path("/proc/sys/kernel/yama/ptrace_scope")
SCOPE = int(SETTING.read_text()) if SETTING.exists() else 0

# A grandchild that has lost its parent is a descendant of the tracer only if that adopts it.
BUILD = (
    "(sh -c 'sleep .2; cat in >orphan; : >done' &); until [ -e done ]; do sleep .1; done; exit 7"
)


def may_trace(recorder):
    return SCOPE < 2 or (SCOPE == 2 and recorder.privileged)


def record(recorder, *argv, **options):
    return recorder.plain(recorder.binary, "--no-open", "-o", "t.buildprof", *argv, **options)


@pytest.mark.parametrize("user", ["user", pytest.param("root", marks=pytest.mark.root)])
def test_the_build_runs_and_is_recorded_or_says_why_not(recorder):
    result = record(recorder, "--", "sh", "-c", BUILD, status=7)
    assert (recorder.dir / "orphan").read_text() == "hi\n"
    doctor = recorder.plain(recorder.binary, "doctor").stdout
    assert f"ptrace_scope {SCOPE}" in doctor or not SETTING.exists()
    if may_trace(recorder):
        recorder.assert_exact("read in", "write orphan")
        assert (recorder.build_row()["backend"], "Yama" in result.stderr) == ("inline", False)
        assert re.search("fast path +engages", doctor)
    else:
        assert recorder.gap_kinds() == {"ptrace"}
        assert re.search(r"(?s)Yama.*ptrace_scope=1", result.stderr)
        assert re.search(r"(?s)processes +no:.*Yama.*not be recorded", doctor)
        assert record(recorder, "--strict", "--", "echo", "ran", status=125).stdout == ""


@pytest.mark.root
def test_root_records_for_a_user(recorder):
    recorder.scratch.chmod(0o755)
    recorder.dir.chmod(0o777)
    record(recorder, "--run-as", "nobody", "--", "sh", "-c", BUILD, status=7)
    assert ("write orphan" in recorder.accesses()) == (SCOPE < 3)


@on_backends("inline")
@needs("strace")
@pytest.mark.parametrize(
    "script",
    [
        "strace -o /dev/null cat in",
        "sleep 2 & strace -o /dev/null -p $! 2>/dev/null",  # a sibling, which only scope 0 allows
    ],
)
def test_a_debugger_in_the_build_may_do_what_it_could_without(recorder, script):
    plain = recorder.plain("sh", "-c", script, status=None)
    recorded = record(recorder, "--", "sh", "-c", script, status=plain.returncode)
    assert recorded.stdout == plain.stdout
