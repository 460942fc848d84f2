"""Every process is recorded once, with its own command, status and usage."""

import base64
import os

import pytest
from support.harness import needs
from support.recording import on_backends

MB = 1 << 20


@on_backends()
def test_statuses(recorder):
    recorder.shell("exit 7", status=7)
    assert recorder.build_row()["exit_code"] == 7
    assert recorder.build_row()["backend"] == recorder.backend.replace("processes", "ptrace")
    recorder.shell("kill -KILL $$", status=-9)
    assert [row["exit_code"] for row in recorder.rows("process")] == [137]
    assert "command not found" in recorder.record("no-such-program", status=127).stderr
    for line in ("make -j4", "CC=gcc"):
        assert "sh -c" in recorder.record(line, status=127).stderr
    assert "Permission denied" in recorder.record("./in", status=126).stderr
    assert recorder.build_row()["exit_code"] == 137, "the earlier recording stays"


@on_backends(quick=True)
def test_each_exec_is_a_process(recorder):
    recorder.shell("exec env nice cat in")
    rows = recorder.rows("process")
    assert [row["argv"][0] for row in rows] == ["sh", "env", "nice", "cat"]
    assert [row["parent"] for row in rows] == [None, 1, 2, 3]
    assert [row["exit_code"] for row in rows] == [None, None, None, 0]
    assert len({row["pid"] for row in rows}) == 1
    assert [r["end_ns"] for r in rows[:-1]] == [r["start_ns"] for r in rows[1:]]


@on_backends()
def test_script_and_directory(recorder):
    recorder.mkdir("d")
    script = recorder.write("d/run", "#!/bin/sh -e\n(exit 3) || true\n", 0o755)
    recorder.record("env", "-C", "d", f"PATH={recorder.dir}/d", "run", "", "two words")
    _, run, subshell = recorder.rows("process")
    assert run["argv"] == ["run", "", "two words"]
    assert (run["script"], run["exe"]) == (str(script), os.path.realpath("/bin/sh"))
    assert (run["cwd"], subshell["cwd"]) == (str(script.parent),) * 2
    assert (subshell["execed"], subshell["exit_code"]) == (False, 3)
    recorder.assert_saw("read d/run")


@on_backends()
def test_awkward_arguments(recorder):
    arguments = [b"a\xff\nb", b"", *[b"x" * 100_000] * 8]
    recorder.record("true", *arguments)
    (row,) = recorder.rows("process")
    assert [base64.b64decode(word) for word in row["argv_base64"][1:]] == arguments
    recorder.probe("processes", "no-arguments", "/bin/true")
    assert recorder.rows("process")[1]["argv"] == []
    recorder.probe("files", "by-descriptor")
    row = recorder.rows("process")[1]
    assert (row["argv"], row["exe"]) == (["renamed"], os.path.realpath("/bin/true"))


@on_backends()
def test_response_files_are_read_before_they_go(recorder):
    recorder.write("inner.rsp", "\ufeff-DA='x y'\r\n\r\nb\\ c\r\n")
    recorder.write("outer.rsp", '-c "@inner.rsp" @absent --token=CANARY-CANARY\n')
    (recorder.dir / "cc").symlink_to("/bin/true")
    recorder.shell("env ./cc @outer.rsp last; env true cc @outer.rsp; rm -f *.rsp")
    rows = [row for row in recorder.rows("process") if row["argv"][0] in ("./cc", "true")]
    assert rows[0]["argv_expanded"] == [
        "./cc",
        "-c",
        "-DA=x y",
        "b c",
        "@absent",
        "--token=[redacted]",
        "last",
    ]
    assert "argv_expanded" not in rows[1]


@on_backends()
def test_children_that_stop_before_their_parent_reports_them(recorder):
    recorder.probe("processes", "fork-race")
    assert [row["parent"] for row in recorder.rows("process")] == [None] + [1] * 32


@on_backends()
def test_threads_exec_and_outlive_their_leader(recorder):
    assert recorder.probe("processes", "thread-execs").stdout == "hi\n"
    assert [row["exit_code"] for row in recorder.rows("process")] == [None, 0]
    recorder.probe("processes", "leader-leaves", status=5)
    assert [row["exit_code"] for row in recorder.rows("process")] == [5]
    recorder.assert_saw("read in")


@on_backends()
def test_untraced_clones_work_and_are_recorded(recorder):
    recorder.probe("processes", "untraced")
    assert [row["exit_code"] for row in recorder.rows("process")] == [0, 0, 0]
    assert recorder.gap_kinds() == set()


@pytest.mark.slow
@pytest.mark.timing
@on_backends()
def test_usage_is_each_programs_own(recorder):
    use = [recorder.probes / "processes", "use"]
    recorder.record(*use, "200", "60", "exec", *use, "0", "0", "fork", *use, "100", "30")
    first, second, child = recorder.rows("process")
    for row, milliseconds, megabytes in ((first, 200, 60), (second, 0, 0), (child, 100, 30)):
        assert row["user_ns"] + row["sys_ns"] >= milliseconds * 1e6
        assert row["max_rss_bytes"] // MB in range(megabytes, megabytes + 8)
        assert row["write_bytes"] == megabytes * MB
    assert second["user_ns"] + second["sys_ns"] < child["user_ns"] + child["sys_ns"]


@on_backends()
def test_a_fork_that_nobody_waits_for_keeps_its_time(recorder):
    recorder.probe("processes", "unwaited-fork")
    fork = recorder.rows("process")[1]
    assert fork["user_ns"] + fork["sys_ns"] >= 100e6


@needs("make")
@on_backends()
def test_what_make_tells_its_jobs_of_the_slots_is_kept(recorder):
    """The analysis finds a lost jobserver by these, and support/synthetic.py imitates them."""
    recorder.write("Makefile", "all: ; @printenv MAKEFLAGS\n")
    flags = recorder.record("make", "-j3").stdout.removesuffix("\n")
    assert flags.startswith(" -j3 --jobserver-auth=")
    (job,) = (row for row in recorder.rows("process") if row["argv"][0] == "printenv")
    assert (job["env"]["MAKEFLAGS"], job["env"]["MAKELEVEL"]) == (flags, "1")


@on_backends()
def test_a_crowd_of_live_processes(recorder):
    recorder.probe("processes", "crowd", "300", "50")
    assert [row["exit_code"] for row in recorder.rows("process")] == [0] * 351


@on_backends()
def test_namespaces(recorder):
    recorder.mkdir("m")
    script = "mount -t tmpfs t m; ln -s .. m/up; cat m/up/in; cat m/up/absent; exit 4"
    result = recorder.record("unshare", "-Urmpf", "--mount-proc", "sh", "-c", script, status=4)
    assert result.stdout == "hi\n"
    recorder.assert_saw("read in")
    assert ("miss absent" in recorder.accesses()) == recorder.sees_misses
    assert recorder.gap_kinds() == ({"filesystem"} if recorder.backend == "fanotify" else set())


@on_backends("inline", "ptrace")
def test_reused_pids_are_new_processes(recorder):
    probe = [recorder.probes / "processes", "reuse-pid"]
    recorder.plain("unshare", "-Urpf", "--mount-proc", *recorder.prefix(), *probe)
    children = [(row["pid"], row["exit_code"]) for row in recorder.rows("process")[1:]]
    assert children == [(77, 1), (77, 2), (77, 3)]


@on_backends("inline", "ptrace")
def test_chroot(recorder):
    recorder.mkdir("jail")
    recorder.write("jail/real/x", "")
    (recorder.dir / "jail/link").symlink_to("/real")
    source = 'int main() { open("/link/absent", 0); return open("../../link/x", 0) < 0; }'
    recorder.compile(source, "-static", "-include", "fcntl.h", name="jail/a")
    recorder.record("unshare", "-Ur", "--root=jail", "/a")
    assert set(recorder.accesses()) == {"read jail/a", "read jail/real/x", "miss jail/real/absent"}
