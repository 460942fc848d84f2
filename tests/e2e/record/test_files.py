"""Every call on a file is recorded, in every ABI, and the back ends agree."""

import base64
import os
import random

import pytest
from support.recording import kernel_is_at_least, on_backends


@pytest.mark.slow
@on_backends()
def test_reads_and_writes_are_told_apart_however_opens_and_closes_overlap(recorder):
    """fanotify merges whatever is waiting, and a rename makes it read its queue."""
    chance, script, expected = random.Random(1), [], set()
    for name in (f"f{i}" for i in range(150)):
        recorder.write(name, "").chmod(0o666)
        held = set()
        for fd in chance.choices((3, 4), k=chance.randint(1, 6)):
            op, arrow = chance.choice((("read", "<"), ("write", "<>")))
            script.append(f"exec {fd}>&-" if fd in held else f"exec {fd}{arrow}{name}")
            expected |= set() if fd in held else {f"{op} {name}"}
            held ^= {fd}
            script += ["mv x y; mv y x"] * (chance.random() < 0.2)
        script.append("exec 3>&- 4>&-")
    recorder.write("x", "")
    recorder.shell("\n".join([*script, "for f in f*; do (echo >>$f); done"]))
    assert set(recorder.accesses(process=1)) == (expected if recorder.sees_files else set())


@on_backends()
def test_a_writer_that_also_reads_and_leaves_the_closing_to_its_child(recorder):
    recorder.shell(
        "exec 3>log; /bin/true; read x <log; /bin/true; mkfifo go;"
        "(read x <go; echo >&3) & exec 3>&-; echo >go; wait"
    )
    writers = {
        r["process"]
        for r in recorder.rows("file")
        if r["op"] == "write" and r["path"].endswith("/log")
    }
    assert writers == ({1} if recorder.sees_files else set())


@on_backends(quick=True)
def test_every_call(recorder):
    recorder.mkdir("d")
    recorder.probe("files", "every-call")
    recorder.assert_only(
        [
            *["read d", "read in", "write d/by-openat", "write d/by-openat2"],
            *["miss d/absent", "miss in/below", "link d/by-openat hard", "symlink in d/soft"],
            *["rename hard d/moved", "rename d/soft d/soft2", "unlink d/soft2"],
            *["mkdir e", "rmdir e"],
        ],
    )
    assert bool(recorder.rows("file")) == recorder.sees_files


@on_backends("inline", "ptrace")
def test_the_flags_of_a_call_decide_what_it_did(recorder):
    recorder.write("other", "old", 0o666)
    (recorder.dir / "link").symlink_to("in")
    recorder.probe("files", "flags")
    writes = ["write other", "write log", "write both"]
    recorder.assert_only(["miss link", *writes, "rename in other", "rename other in"])
    marks = {
        os.path.basename(row["path"]): {"truncated", "appended", "also_read", "denied"} & set(row)
        for row in recorder.rows("file")
        if row["op"] in ("write", "miss") and row["path"].startswith(str(recorder.dir))
    }
    assert marks == {
        "link": {"denied"},
        "other": {"truncated"},
        "log": {"appended"},
        "both": {"also_read"},
    }


@on_backends()
def test_a_write_belongs_to_its_opener_and_links_are_resolved(recorder):
    recorder.mkdir("d")
    (recorder.dir / "alias").symlink_to("d")
    recorder.shell(
        "exec 3>alias/out; (exec 3>&-; sleep .1) & cat alias/../in >&3 & exec 3>&-; wait"
    )
    assert set(recorder.accesses(1)) == ({"write d/out"} if recorder.sees_files else set())
    recorder.assert_only(["write d/out", "read in"])


@on_backends()
@pytest.mark.parametrize("script", [":", "/bin/true; echo >>log"])
def test_a_file_that_the_caller_opened_is_no_write_of_the_build(recorder, script):
    recorder.plain("sh", "-c", 'exec "$@" >log', "sh", *recorder.prefix(), "sh", "-c", script)
    assert set(recorder.accesses()) == (
        {"write log"} if "log" in script and recorder.sees_files else set()
    )


@on_backends()
def test_a_read_stays_a_read_whoever_closes_it_and_writes_later(recorder):
    (recorder.dir / "in").chmod(0o666)
    recorder.shell("exec 3<in; sleep .2 & exec 3<&-; wait; (echo x >>in)")
    assert set(recorder.accesses(1)) == ({"read in"} if recorder.sees_files else set())


@on_backends()
def test_a_read_that_begins_right_after_a_write(recorder):
    recorder.shell(": >f; exec 3<f; /bin/true; exec 3<&-; /bin/true")
    recorder.assert_only(["write f", "read f"])


@on_backends()
def test_overlapping_opens_of_one_file(recorder):
    (recorder.dir / "in").chmod(0o666)
    recorder.shell("exec 3<in; /bin/true; exec 4>>in; /bin/true; exec 4>&-; /bin/true")
    recorder.assert_only(["read in", "write in"])


@on_backends()
def test_directories_that_are_renamed_and_removed_at_once(recorder):
    recorder.shell("mkdir d; echo >d/f; mv d e; cat e/f; rm e/f; rmdir e")
    recorder.assert_only(
        ["mkdir d", "write d/f", "rename d e", "read e/f", "unlink e/f", "rmdir e"]
    )


@on_backends()
def test_names_that_are_not_text(recorder):
    recorder.write(os.fsdecode(b"a\xff\nb"), "")
    recorder.record("cat", b"a\xff\nb")
    paths = [base64.b64decode(row.get("path_base64", "")) for row in recorder.rows("file")]
    assert (bytes(recorder.dir) + b"/a\xff\nb" in paths) == recorder.sees_files


@on_backends()
def test_a_read_comes_after_the_write_that_it_saw(recorder):
    recorder.shell("for i in 1 2 3; do (echo $i >f); cat f; done")
    rows = [row for row in recorder.rows("file") if row["path"] == f"{recorder.dir}/f"]
    order = [row["op"] for row in sorted(rows, key=lambda row: row["ts_ns"])]
    assert order == (["write", "read"] * 3 if recorder.sees_files else [])


@on_backends()
def test_no_event_of_an_outsider_is_kept(recorder):
    recording = recorder.start("sh", "-c", "echo ready; until [ -e done ]; do sleep .02; done")
    recording.stdout.readline()
    recorder.command("sh", "-c", "cat in >outsider; mv outsider done")
    assert recording.wait() == 0
    recorder.assert_only([])


@on_backends()
def test_another_filesystem(recorder):
    other = f"/dev/shm/buildprof-test-{os.getpid()}"
    recorder.shell(f"cp in {other}; rm {other}")
    ops = [row["op"] for row in recorder.rows("file") if row["path"] == other]
    if recorder.backend == "fanotify" and not kernel_is_at_least(5, 13):  # its tmpfs has no id
        assert "/dev/shm" in str(recorder.build_row()["gaps"])
    else:
        assert [op for op in ops if op != "miss"] == ["write", "unlink"] * recorder.sees_files


@on_backends("inline", "ptrace")
def test_a_file_that_is_named_after_it_is_written(recorder):
    recorder.mkdir("d")
    recorder.probe("files", "unnamed")
    write, link = (row for row in recorder.rows("file") if row["op"] in ("write", "link"))
    assert (link["path"], link["to"]) == (write["path"], f"{recorder.dir}/named")


@on_backends("inline", "ptrace")
def test_a_dangling_link_misses_its_target(recorder):
    (recorder.dir / "link").symlink_to("nowhere/target")
    recorder.record("cat", "link", status=1)
    assert set(recorder.accesses()) == {"miss nowhere/target"}
