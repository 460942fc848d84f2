"""The stub gets out of the way of a process that restricts itself, even while it is in use."""

import pytest
from support.recording import needs_kernel, on_backends

pytestmark = on_backends("inline")


def test_a_filter_for_one_thread_loses_no_call_of_another(recorder):
    recorder.probe("withdrawal", "filter")
    recorder.assert_exact("read fifo")


@needs_kernel(5, 13, reason="keeps the threads of this probe out of the stub")
def test_a_filter_for_all_threads_sees_no_call_of_the_stub(recorder):
    recorder.probe("withdrawal", "filter", "all")
    assert "lost" in recorder.gap_kinds()


@pytest.mark.parametrize("signal", [[], ["signal"]])
def test_a_process_hides_its_memory_during_an_open(recorder, signal):
    recorder.probe("withdrawal", "hide", *signal)
    if recorder.privileged:
        recorder.assert_exact("read fifo")
    else:
        assert recorder.gap_kinds() == {"unreadable"}


def test_a_process_with_threads_takes_signals_after_it_is_released(recorder):
    recorder.probe("withdrawal", "attached")
    assert recorder.gap_kinds() == {"released"}


def test_a_child_that_was_forked_during_the_withdrawal(recorder):
    recorder.shell(
        f"for i in 1 2 3 4 5; do {recorder.probes}/withdrawal fork-meanwhile || exit; done"
    )
    assert recorder.accesses() == {"read in": 10}


def test_another_process_changes_a_shared_root(recorder):
    recorder.write("a/x", "")
    # The namespace is the recorder's too, so the stub is in use.
    around = [] if recorder.privileged else ["unshare", "-Ur"]
    recorder.plain(*around, *recorder.prefix(), recorder.probes / "withdrawal", "shared-root")
    recorder.assert_exact("read a/x")
