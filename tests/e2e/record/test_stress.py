"""Forks, execs, threads, signals and kills at random: no hang, no lost process, no wrong status."""

import os

import pytest
from support.recording import needs_kernel, on_backends

pytestmark = [on_backends(), pytest.mark.slow]

RUNS = int(os.environ.get("BUILDPROF_STRESS_RUNS", "30"))  # for each back end and user


def test_stress(recorder):
    for seed in range(RUNS):
        flags = ["-q", "--detach-after-exit", "30"]
        result = recorder.probe("stress", "stress", str(seed), flags=flags, status=42, timeout=60)
        waited = {tuple(map(int, line.split())) for line in result.stdout.splitlines()}
        rows = recorder.rows("process")
        assert len(waited) >= 24
        assert waited - {(row["pid"], row["exit_code"]) for row in rows} == set(), seed
        replaced = {row["parent"] for row in rows}
        unfinished = [r for r in rows if r["exit_code"] is None and r["id"] not in replaced]
        assert unfinished == [], seed


@needs_kernel(5, 17, reason="loses the signal, as docs/reference/side-effects.md says")
def test_signals_that_race_with_an_exec_by_a_thread(recorder):
    recorder.probe("stress", "exec-race", "600", flags=["-q"], timeout=120)
    children = [row for row in recorder.rows("process") if row["parent"] == 1]
    assert len(children) == 600


def test_a_signal_that_was_survived_does_not_come_back_at_exec(recorder):
    recorder.record("unshare", "-rpf", recorder.probes / "stress", "survive")
    assert recorder.rows("process")[-1]["argv"][1:] == ["no-sigterm"]
