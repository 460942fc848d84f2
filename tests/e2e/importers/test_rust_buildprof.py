"""Recordings of the Rust buildprof.

No real one was at hand. The files here are written from a description of its format 1.
"""

import re
import subprocess

import pytest
from support.harness import needs
from support.synthetic import MS, message

pytestmark = needs("zstd")

BEGIN, END, INSTANT = 1, 2, 3
ARGS = {"cmd": 1, "cwd": 2, "pid": 3, "ppid": 4, "execed": 6, "exit_code": 7, "path": 8}
ARGS |= {"flags": 9, "from_": 11, "to": 12, "owner_pid": 13}
WRITE = 0o1101


def event(ms, kind, track, category="", name="", **args):
    extension = message({ARGS[key]: value for key, value in args.items()})
    body = message({9: kind, 11: track, 22: f"buildprof.{category}", 23: name, 9900: extension})
    return ms, message({1: message({8: ms * MS, 10: 1, 11: body})})


def process(pid, ppid, start, end, cmd, reads=(), writes=(), **more):
    more = {"execed": 1, "exit_code": 0, **more}
    args = {key: value for key, value in more.items() if value is not None}
    name, track = cmd.split()[0], pid << 2 | 1
    yield event(start, BEGIN, track, "process", name, cmd=cmd, cwd="/p", pid=pid, ppid=ppid, **args)
    for flags, names in ((0, reads), (WRITE, writes)):
        for file in names:
            access = {"path": f"/p/{file}", "flags": flags, "owner_pid": pid}
            yield event(start + 1, INSTANT, track + 1, "file", "open", **access)
    yield event(end, END, track)


def attribute(key, value):
    return message({1: message({10: 1, 126: message({1: message({1: key, 2: value})})})})


def recording(slow=3000, version=1, link="cc a.o b.o -o app", loss=None):
    events = [
        *process(10, 0, 0, slow + 600, "make -j2"),
        *process(11, 10, 5, 10, "sh -c cc -c a.c -o a.tmp", exit_code=None),
        *process(11, 10, 10, slow, "cc -c a.c -o a.tmp", ["a.c", "a.h"], ["a.tmp"]),
        event(slow - 1, INSTANT, 46, "rename", from_="/p/a.tmp", to="/p/a.o", owner_pid=11),
        *process(12, 10, 20, 1000, "cc -c b.c -o b.o", ["b.c", "a.h"], ["b.o"]),
        *process(13, 10, slow + 10, slow + 590, link, ["a.o", "b.o"], ["app"]),
    ]
    head = attribute("buildprof.version", "0.3.0") + attribute("buildprof.trace_format", version)
    head += attribute(f"buildprof.data_loss.{loss}", 1) if loss else b""
    return head + b"".join(packet for _, packet in sorted(events, key=lambda pair: pair[0]))


def packed(data):
    return subprocess.run(["zstd", "-3"], input=data, capture_output=True, check=True).stdout


def convert(work, data, output="t.buildprof"):
    work.write("old.buildprof", data)
    return work.buildprof("import", "-o", output, "old.buildprof")


@pytest.mark.parametrize("pack", [packed, bytes])
def test_report_explains_a_converted_recording(work, pack):
    convert(work, pack(recording()))
    report = work.json("report", "t.buildprof")
    names = {job["id"]: job["name"] for job in report["jobs"]}
    assert [names[job] for job in report["critical_path"]] == ["a.c", "link app"]
    assert report["wall_ns"] == 3600 * MS
    assert [gap["kind"] for gap in report["gaps"]] == ["converted"]
    text = work.buildprof("report", "t.buildprof").stdout
    assert "has no CPU time" in " ".join(text.split())
    assert not re.search("cores busy|0 cores|1970", text)
    rows = work.json("simulate", "t.buildprof", "-j", "2")
    assert rows["predictions"][0]["wall_ns"] == pytest.approx(3600 * MS, rel=0.02)


def test_diff_goes_by_wall_time_and_no_gate_passes_on_what_is_missing(work):
    convert(work, packed(recording()), "base.buildprof")
    convert(work, packed(recording(slow=9000)), "new.buildprof")
    pair = ["diff", "base.buildprof", "new.buildprof"]
    assert "a.c" in work.buildprof(*pair, "--fail-on", "wall=10%", status=1).stdout
    assert "wall times only" in work.buildprof(*pair, "--fail-on", "cpu=10%", status=2).stderr


def test_its_own_losses_and_a_cut_are_gaps(work):
    convert(work, packed(recording(loss="containers")[:-10]))
    assert {gap["kind"] for gap in work.rows("build")[0]["gaps"]} == {
        "converted",
        "container",
        "cut",
    }


def test_its_secrets_are_redacted(work):
    convert(work, packed(recording(link="curl --token=hunter2hunter2")))
    assert "hunter2" not in str(work.rows())
    assert "--token=" in str(work.rows())


def test_other_commands_say_how_to_convert_it(work):
    for pack in (packed, bytes):
        work.write("old.buildprof", pack(recording()))
        assert "buildprof import" in work.buildprof("report", "old.buildprof", status=2).stderr


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: packed(recording(version=2)), "only format 1 can be converted"),
        (lambda: packed(recording() + b"\xff" * 20), r"byte \d+: it is damaged"),
        (lambda: packed(attribute("buildprof.version", "0.3.0")), "has no process"),
    ],
)
def test_a_bad_file_is_refused(importer, make, message):
    importer.assert_refused(make(), message, prefix="rust-buildprof:")


def test_a_crate_follows_its_build_script_though_no_link_was_recorded(work):
    folder = "/p/target/debug/build/app-0123456789abcdef"
    events = [
        *process(10, 0, 0, 400, "cargo build -j1"),
        *process(
            11, 10, 0, 100, f"rustc --crate-name build_script_build build.rs --out-dir {folder}"
        ),
        *process(12, 10, 100, 200, f"{folder}/build-script-build"),
        *process(13, 10, 200, 250, "rustc --crate-name other other/src/lib.rs"),
        *process(14, 10, 250, 400, "rustc --crate-name app src/main.rs"),
    ]
    convert(work, attribute("buildprof.version", "0.3.0") + b"".join(p for _, p in events))
    assert work.json("report", "t.buildprof")["critical_path"] == [1, 2, 4]
