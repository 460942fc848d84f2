"""Whatever happens to the build or the recorder, what was recorded can be read, and holds no secret."""

import fcntl
import os
import re
import select
import signal
from pathlib import Path

import pytest
from support.recording import TRACER, child_named, on_backends, partial_file, until

F_GETPIPE_SZ = 1032  # fcntl has it from Python 3.10 on
WAITING = "cat in; until [ -e go ]; do sleep .02; done; cat in >o; exit 3"


def begin(recorder, script=WAITING):
    recording = recorder.start("sh", "-c", script)
    recording.stdout.readline()
    return recording


@on_backends()
def test_an_interrupt_leaves_a_finished_trace_with_the_running_jobs_marked(recorder):
    recorder.write(
        "Makefile",
        "all: quick slow\nquick:\n\t@cat in >o\nslow:\n\t@echo; while sleep .1; do :; done\n",
    )
    for send, number in ((os.killpg, 2), (os.kill, 15), (os.killpg, 1)):
        recording = begin(recorder, "exec make")
        send(recording.pid, number)
        # make exits 2 if its child dies before it has handled the signal itself.
        assert recording.wait() in (-number, 2)
        shown = 2 if recording.returncode == 2 else 128 + number
        assert recorder.build_row()["exit_code"] == shown
        assert recorder.build_row()["complete"]
        shells = [r for r in recorder.rows("process") if r["argv"][0] == "/bin/sh" and r["execed"]]
        assert [row.get("interrupted", False) for row in shells] == [False, True]


@on_backends()
def test_the_build_outlives_the_recorder_and_the_partial_file_is_read(recorder):
    recorder.write("t.buildprof", "earlier", 0o666)
    recording = begin(recorder)
    export = ["export", partial_file(recorder), "--format", "jsonl"]
    wanted = f'"{recorder.dir}/in"' if recorder.sees_files else '["cat","in"]'
    until(lambda: wanted in recorder.buildprof(*export, status=None).stdout, "the flush")
    recording.kill()
    recording.wait()
    recorder.write("go", "")
    recording.communicate()
    assert (recorder.dir / "o").read_text() == "hi\n"
    assert (recorder.dir / "t.buildprof").read_text() == "earlier"
    left = partial_file(recorder)
    assert not recorder.build_row(left)["complete"]
    for command in (["report", left], ["simulate", left], ["diff", left, left]):
        recorder.buildprof(*command)
    for flags, told in ((["-q"], True), (["-q"], False), ([], True)):
        assert (left.name in recorder.record("true", flags=flags).stderr) == told


@on_backends()
def test_a_crash_of_the_writer_keeps_the_builds_status(recorder):
    recording = begin(recorder)
    os.kill(until(lambda: child_named(recording.pid, "bp-writer"), "it"), signal.SIGKILL)
    recorder.write("go", "")
    assert partial_file(recorder).name in recording.communicate()[1]
    assert (recording.returncode, (recorder.dir / "o").read_text()) == (3, "hi\n")


def pipe_between(sender, receiver):
    """Returns how many bytes the largest pipe of two processes holds, and the sender's flags."""
    theirs = {os.readlink(path) for path in Path(f"/proc/{receiver}/fd").iterdir()}
    pipes = []
    for path in Path(f"/proc/{sender}/fd").iterdir():
        if path.is_fifo() and os.readlink(path) in theirs:
            info = Path(f"/proc/{sender}/fdinfo/{path.name}").read_text()
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            pipes.append(
                (fcntl.fcntl(fd, F_GETPIPE_SZ), int(re.search(r"flags:\s+(\d+)", info)[1], 8))
            )
            os.close(fd)
    return max(pipes)


@pytest.mark.slow
@on_backends()
def test_a_stalled_writer_does_not_stall_the_build(recorder):
    runs, word = 40, "x " * 50_000
    recorder.write("word", word)
    script = f"""word=$(cat word); echo {TRACER} >tracer; echo; until [ -e go ]; do sleep .02; done
        for i in $(seq {runs}); do /bin/true "$word"; done
        for i in $(seq 3000); do : >f$i; done; echo"""
    recording = begin(recorder, script)
    writer = until(lambda: child_named(recording.pid, "bp-writer"), "it")
    os.kill(writer, signal.SIGSTOP)
    try:
        capacity, flags = pipe_between(int((recorder.dir / "tracer").read_text()), writer)
        assert runs * len(word) > 2 * capacity, "the events must not fit"
        # The tracer's timer would end a blocked write, so the build would crawl and yet finish.
        assert flags & os.O_NONBLOCK
        recorder.write("go", "")
        assert select.select([recording.stdout], [], [], 60)[0], "the build is stalled"
    finally:
        os.kill(writer, signal.SIGCONT)
    assert recording.wait() == 0
    assert [row["argv"] for row in recorder.rows("process")].count(["/bin/true", word]) == runs
    written = [access for access in recorder.accesses() if access.startswith("write f")]
    assert len(written) == 3000 * recorder.sees_files
    assert recorder.gap_kinds() == set()


@pytest.mark.slow
def test_overflow_of_the_queue_is_a_gap(recorder):
    script = (
        f"echo; until [ -e go ]; do sleep .02; done; {recorder.probes}/hazards count-stops 900000"
    )
    recording = recorder.start("sh", "-c", script)
    recording.stdout.readline()
    writer = until(lambda: child_named(recording.pid, "bp-writer"), "it")
    os.kill(writer, signal.SIGSTOP)
    recorder.write("go", "")
    recording.stdout.readline()
    os.kill(writer, signal.SIGCONT)
    assert recording.wait() == 0
    (gap,) = recorder.build_row()["gaps"]
    assert int(gap["detail"].split()[0]) + recorder.accesses()["read in"] >= 900000
    assert {row["exit_code"] for row in recorder.rows("process")} == {0}


@pytest.mark.timing
def test_a_full_disk_stops_the_recording_and_not_the_build(recorder):
    recorder.mkdir("small")
    prefix = " ".join(map(str, recorder.prefix()))
    script = f"""mount -t tmpfs -o size=8k t small
        XDG_CACHE_HOME=$PWD/small {prefix} sh -c '
            for i in 1 2 3; do env true $(head -c 6000 /dev/urandom | base64); sleep .5; done
            cat in; exit 3'"""
    result = recorder.command("unshare", "-Urm", "sh", "-c", script, status=3)
    assert result.stdout == "hi\n"
    assert "No space left" in result.stderr
    assert not recorder.build_row()["complete"]


def test_an_unwritable_output_is_reported_before_the_build(recorder):
    for output in ("absent/t.buildprof", "in/t.buildprof", "."):
        assert recorder.record("echo", "ran", output=output, status=125).stdout == ""


def test_the_build_sees_no_file_of_ours_and_may_delete_the_folder(recorder):
    recorder.mkdir("out")
    result = recorder.shell("ls -A out; rm -r out", output="out/t.buildprof")
    assert result.stdout == ""
    assert recorder.build_row("out/t.buildprof")["complete"]


def test_two_recorders_with_one_output(recorder):
    recordings = [recorder.start("sh", "-c", f"{WAITING} # {i}") for i in range(4)]
    recorder.write("go", "")
    assert [recording.wait() for recording in recordings] == [3] * 4
    assert recorder.build_row()["complete"]


def test_the_recording_names_its_machine_and_labels(recorder):
    recorder.command("taskset", "1", *recorder.prefix("--label", "a=b=c", "--label", "d="), "true")
    row = recorder.build_row()
    assert (row["labels"], row["cpu_count"]) == ({"a": "b=c", "d": ""}, 1)
    assert (row["hostname"], row["cwd"]) == (os.uname().nodename, str(recorder.dir))


def test_secrets_never_reach_the_file(recorder):
    recorder.env |= {"MY_TOKEN": "CANARY-outer", "PLAIN": "CANARY-unrelated"}
    script = """env true --token=CANARY1 https://u:CANARY2@example.invalid -O2 "x$MY_TOKEN" \
        'Authorization: Bearer CANARY3' own-7; DB_PASSWORD=$(cat p) sh -c 'touch f-$DB_PASSWORD'"""
    recorder.write("p", "CANARY-inner")
    recorder.write("run", script)
    recorder.record("sh", "run", flags=["--redact", "own-[0-9]"])
    assert not re.search("CANARY|own-7", str(recorder.rows()))
    assert "-O2" in recorder.rows("process")[1]["argv"]
    assert recorder.rows("process")[1]["redacted"]
    recorder.record("sh", "run", flags=["--no-redact"])
    assert "--token=CANARY1" in recorder.rows("process")[1]["argv"]
