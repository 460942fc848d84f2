"""A path names the file that it meant at the time, whoever changes it."""

import os
import subprocess

import pytest
from support.recording import on_backends

pytestmark = on_backends("inline", "ptrace", "fanotify")


def meanwhile(recorder, before, change, after):
    """Records two pieces of shell, and makes a change from outside between them."""
    recording = recorder.start(
        "sh", "-c", f"{before}; echo; read x; {after}", stdin=subprocess.PIPE
    )
    recording.stdout.readline()
    recorder.command("sh", "-c", change)
    recording.communicate("\n")


@pytest.fixture(autouse=True)
def folders(recorder):
    for name in ("old/f", "old/g", "new/f", "new/g"):
        recorder.write(name, "\n")
    (recorder.dir / "link").symlink_to("old")


@pytest.mark.timing
def test_a_link_that_is_changed_from_outside(recorder):
    change = "sleep .1; ln -sfn new link; sleep .1"
    meanwhile(recorder, "cat link/f link/x >/dev/null", change, "cat link/f link/x")
    recorder.assert_exact("read old/f", "miss old/x", "read new/f", "miss new/x")


@pytest.mark.timing
def test_a_directory_that_becomes_a_link(recorder):
    change = "sleep .1; rm -r old; ln -s new old; sleep .1"
    meanwhile(recorder, "cat old/f >/dev/null", change, "cat old/g")
    recorder.assert_exact("read old/f", "read new/g")


def test_a_change_while_opens_wait_in_the_log_is_exact_or_a_gap(recorder):
    for change in ("ln -sfn new link", "rm link"):
        recorder.command("ln", "-sfn", "old", "link")
        meanwhile(recorder, "read x <in; read x <link/f", change, ":")
        assert "read old/f" in recorder.accesses() or recorder.gap_kinds() == {"path"}


def test_a_working_directory_that_is_renamed_from_outside(recorder):
    meanwhile(recorder, "cd old; cat f >/dev/null", "mv old moved", "cat g x")
    assert "read moved/g" in recorder.accesses()
    assert ("miss moved/x" in recorder.accesses()) == recorder.sees_misses


def test_the_builds_own_links_raise_no_gap(recorder):
    steps = "ln -sfn new link; read x <link/f; cp -a link copy; read x <copy/g; rm copy; "
    recorder.shell(f"read x <link/f; {steps} mkdir copy; : >copy/h; rm -r copy")
    recorder.assert_exact("read old/f", "read new/f", "read new/g", "write copy/h")


def test_a_file_has_the_type_that_it_had_when_it_was_opened(recorder):
    recorder.probe("files", "reused-names")
    marks = {
        os.path.basename(row["path"]): (row.get("directory", False), row.get("special", False))
        for row in recorder.rows("file")
        if row["op"] in ("read", "write") and "/was-" in row["path"]
    }
    file, folder = (False, False), (True, False)
    assert marks == {"was-written": file, "was-read": file, "was-folder": folder}
