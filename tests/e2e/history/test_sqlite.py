"""The store that is a file: where it is, what it refuses, and that it survives."""

import contextlib
import shutil
import sqlite3

import pytest
from support.harness import BUILDPROF, FIXTURES, needs
from support.history import Store, commits, project


def test_the_default_is_the_variable_and_else_a_file_in_the_data_folder(work, file_store):
    first, second = file_store.record(project()), file_store.record(project())
    work.buildprof("history", "add", first)
    assert [path.name for path in (work.scratch / "data" / "buildprof").iterdir()] == ["history.db"]
    assert commits(work.json("history")["builds"]) == ["c1"]
    work.env["BUILDPROF_STORE"] = "new/folder/other.db"
    work.buildprof("history", "add", second)
    assert commits(work.json("history")["builds"]) == ["c2"]
    assert work.json("diff", first)["base"] == ["c2"]


@pytest.mark.parametrize("name", [":memory:", "file:x?mode=memory"])
def test_every_name_is_a_file(work, name):
    store = Store(work, name)
    store.add_builds([project()])
    assert (work.dir / name).is_file()
    assert len(store.history()["builds"]) == 1


@pytest.mark.parametrize(
    ("sql", "complaint"),
    [
        ("PRAGMA application_id = 7", "another program's database"),
        ("PRAGMA user_version = 99", "upgrade buildprof"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(work, file_store, sql, complaint):
    file_store.add_builds([project()])
    path = work.dir / file_store.address
    if sql:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute(sql)
    else:
        shutil.copy(work.dir / "1.buildprof", path)
    before = path.read_bytes()
    assert complaint in file_store.add(file_store.record(project()), status=2).stderr
    assert complaint in work.buildprof("history", "--store", path, status=2).stderr
    assert path.read_bytes() == before


def test_no_output_replaces_the_store(work, file_store):
    file_store.add_builds([project()])
    for command in ["history"], ["diff", "1.buildprof"]:
        work.buildprof(*command, "--store", "history.db", "-o", "./history.db", status=2)
    assert len(file_store.history()["builds"]) == 1


def test_a_bad_file_is_named_and_keeps_no_other_out(work, file_store):
    work.write("notes.txt", "hello")
    assert "notes.txt" in file_store.add("notes.txt", status=2).stderr
    assert not (work.dir / file_store.address).exists()
    file_store.add("notes.txt", file_store.record(project()), status=2)
    assert len(file_store.history()["builds"]) == 1


def test_a_damaged_summary_is_an_error(work, file_store):
    file_store.add_builds([project()])
    with contextlib.closing(sqlite3.connect(work.dir / file_store.address)) as db, db:
        [[packed]] = db.execute("SELECT packed FROM summaries")
        db.execute("UPDATE summaries SET packed = ?", [packed[:99] + b"flaw" + packed[103:]])
    new = file_store.record(project())
    assert "is damaged" in work.buildprof("diff", "--store", "history.db", new, status=2).stderr


@needs("strace")
@pytest.mark.parametrize("call", ["pwrite64", "fdatasync", "unlink"])
def test_a_kill_in_mid_write_loses_nothing(work, file_store, call):
    file_store.add_builds([project(), project()])
    path, new = work.dir / file_store.address, file_store.record(project())
    before = path.read_bytes()
    work.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # which cannot run under strace
    kills = 0
    for count in range(1, 200, 7 if call == "pwrite64" else 1):
        path.write_bytes(before)
        strace = (
            "strace",
            "-o/dev/null",
            f"-etrace={call}",
            f"-einject={call}:signal=KILL:when={count}",
        )
        if not work.command(
            *strace, BUILDPROF, "history", "add", "--store", path, new, status=None
        ).returncode:
            break
        kills += 1
        answer = file_store.history()
        assert commits(answer["builds"]) in (["c1", "c2"], ["c1", "c2", "c3"])
        assert {job["runs"] for job in answer["costliest_jobs"]} == {len(answer["builds"])}
        file_store.add(new)
        with contextlib.closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("SELECT count(*) FROM changes").fetchall() == [(2,)]
    assert kills >= 2


def test_version_1_opens_and_takes_new_builds(work, file_store):
    shutil.copy(FIXTURES / "history" / "version-1.db", work.dir / file_store.address)
    answer = file_store.history()
    assert commits(answer["builds"]) == ["one", "two", "three", "four"]
    assert commits(answer["steps"]) == ["three"]
    assert commits(file_store.history("--job", "slow")["steps"]) == ["three"]
    new = FIXTURES / "history" / "version-1-next.buildprof"
    result = file_store.diff(new)
    assert (result["comparable"], result["groups"]) == (True, [])
    assert {job["name"]: job["causes"] for job in result["jobs"]} == {
        name: [] for name in ("main.c", "quick.c", "slow.c", "link app")
    }
    file_store.add(new)
    assert len(file_store.history()["builds"]) == 5
