"""Whatever stops a recording from being finished, its journal stays and gives the whole trace."""

import os
import re
import resource
import signal
from pathlib import Path

from support.harness import is_limited
from support.recording import child_named, partial_file, until

RUNS = 60
# Each run has 100 KB of arguments like no other, which the finished recording must hold.
LARGE = f"""for i in $(seq {RUNS}); do /bin/true $(head -c 75000 /dev/urandom | base64); done"""
WAIT = "echo; until [ -e go ]; do sleep .02; done; exit 3"


def assert_journal_is_saved(recorder, stderr, runs):
    journal = partial_file(recorder)
    assert journal.name in stderr
    recorder.buildprof("export", journal, "--format=perfetto", "-o", "again.buildprof")
    build = recorder.build_row("again.buildprof")
    assert (build["complete"], build["exit_code"]) == (True, 3)
    programs = [row["argv"][0] for row in recorder.rows("process", "again.buildprof")]
    assert programs.count("/bin/true") == runs


def test_memory_runs_out(recorder):
    recorder.write("t.buildprof", "earlier", 0o666)
    recording = recorder.start("sh", "-c", f"{LARGE}; {WAIT}")
    recording.stdout.readline()
    export = ["export", partial_file(recorder), "--format=jsonl"]
    until(lambda: '["sleep",' in recorder.buildprof(*export, status=None).stdout, "the flush")
    writer = child_named(recording.pid, "bp-writer")
    used = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{writer}/status").read_text())[1]) * 1024
    resource.prlimit(writer, resource.RLIMIT_DATA, (used + (2 << 20),) * 2)
    recorder.write("go", "")
    stderr = recording.communicate()[1]
    assert recording.returncode == 3
    assert "out of memory" in stderr
    assert (recorder.dir / "t.buildprof").read_text() == "earlier"
    assert_journal_is_saved(recorder, stderr, RUNS)


# AddressSanitizer cannot run under a limit on memory, so only the plain build has this test.
test_memory_runs_out.__test__ = is_limited()


def test_the_disk_fills(recorder):
    recorder.mkdir("small")
    prefix = " ".join(map(str, recorder.prefix(output="small/t.buildprof")))
    script = f"""mount -t tmpfs -o size=1m t small; echo earlier >small/t.buildprof
        {prefix} sh -c '{LARGE}; exit 3'; status=$?; ls -A small; cat small/*; exit $status"""
    result = recorder.command("unshare", "-Urm", "sh", "-c", script, status=3)
    assert "No space left" in result.stderr
    assert result.stdout == "t.buildprof\nearlier\n"
    assert_journal_is_saved(recorder, result.stderr, RUNS)


def test_the_writer_is_killed_halfway(recorder):
    """The trace goes to a FIFO that it does not fit in, so the writer cannot get to its end."""
    os.mkfifo(recorder.dir / "t.buildprof")
    (recorder.dir / "t.buildprof").chmod(0o666)
    recording = recorder.start("sh", "-c", f"{LARGE}; exit 3")
    with open(recorder.dir / "t.buildprof", "rb") as trace:
        assert trace.read(1000)
        os.kill(child_named(recording.pid, "bp-writer"), signal.SIGKILL)
        stderr = recording.communicate()[1]
    assert recording.returncode == 3
    assert_journal_is_saved(recorder, stderr, RUNS)
