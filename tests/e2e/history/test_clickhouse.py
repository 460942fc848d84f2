"""What is particular to a server as the store: shards, logins, and a server that fails."""

import shutil
import socket
import urllib.request

import pytest
from support import clickhouse, mock_server
from support.harness import FIXTURES
from support.history import Store, commits, project

COUNT = "SELECT count() FROM buildprof_v1_recordings"


def test_a_cluster_spreads_the_builds_and_any_node_answers_for_all(work, nodes):
    urls = clickhouse.new_cluster_database(*nodes)
    store = Store(work, urls[0])
    store.add_builds([project()] * 8)
    counts = [int(clickhouse.query(url, f"{COUNT}_shard")) for url in urls]
    assert sum(counts) == 8
    assert all(counts)
    assert Store(work, urls[1]).history() == store.history()


def test_a_row_that_was_added_twice_counts_once(work, nodes):
    [url] = clickhouse.new_database(nodes[0])
    store = Store(work, url)
    store.add_builds([project()] * 2)
    before = store.history(), store.history("--job=app")
    table = "buildprof_v1_recordings"
    clickhouse.query(url, f"INSERT INTO {table} SELECT * FROM {table} LIMIT 1")
    assert (store.history(), store.history("--job=app")) == before


def test_one_node_becomes_a_cluster_and_keeps_its_builds(work, nodes):
    urls = clickhouse.new_database(*nodes)
    store = Store(work, urls[0])
    store.add_builds([project()] * 2)
    for url in urls:
        clickhouse.run_schema(url, "clickhouse.sql")
        clickhouse.run_schema(url, "clickhouse_cluster.sql")
    store.add("1.buildprof", "2.buildprof", store.record(project()))
    assert clickhouse.query(urls[1], COUNT) == "3\n"


def test_tables_of_version_1_open_and_take_new_builds(work, nodes):
    [url] = clickhouse.new_database(nodes[0])
    kept = FIXTURES / "history"
    for statement in (kept / "version-1.clickhouse.sql").read_text().split(";\n")[:-1]:
        clickhouse.query(url, statement)
    store = Store(work, url)
    assert commits(store.history()["steps"]) == ["three"]
    assert store.diff(kept / "version-1-next.buildprof")["comparable"]
    store.add(kept / "version-1-next.buildprof")
    assert commits(store.history()["builds"]) == ["one", "two", "three", "four", "five"]


def test_the_login_comes_from_the_environment_and_shows_nowhere(work, nodes):
    [url] = clickhouse.new_database(nodes[0])
    spy = f'#!/bin/sh\nprintf "%s\\n" "$@" >>arguments\nexec {shutil.which("curl")} "$@"\n'
    work.env["PATH"] = f"{work.write('bin/curl', spy, 0o755).parent}:{work.env['PATH']}"
    work.env |= {"CLICKHOUSE_USER": clickhouse.USER, "CLICKHOUSE_PASSWORD": clickhouse.PASSWORD}
    store = Store(work, url)
    work.record("true")
    shown = store.add("t.buildprof").stdout + store.show("--format=html")
    work.env["CLICKHOUSE_PASSWORD"] = "mistyped-secret"
    refusal = store.add("t.buildprof", status=2).stderr
    assert "refused the login" in refusal
    stored = clickhouse.query(url, "SELECT * FROM buildprof_v1_recordings FORMAT RowBinary")
    for text in shown, refusal, stored, (work.dir / "arguments").read_text():
        assert not any(secret in text for secret in (clickhouse.USER, "wörd", "mistyped"))


@pytest.mark.parametrize(
    "form",
    ["http://me:hunter2@{}/", "http://{}/?password=hunter2", "http://{}/?a=b;Password=hunter2"],
)
def test_a_login_in_the_address_is_refused_without_being_shown(work, form):
    asked = []
    url = mock_server.serve(work, lambda *request: asked.append(request) or (200, b""))
    result = work.buildprof("history", "--store", form.format(url.split("//")[1]), status=2)
    assert "CLICKHOUSE_PASSWORD" in result.stderr
    assert "hunter2" not in result.stderr
    assert not asked


@pytest.mark.parametrize("form", ["{}", "me:hunter2@{}/?database=builds"])
def test_an_address_without_its_scheme_is_not_taken_for_a_file(work, form):
    name = Store(work, None).record(project())
    address = form.format(mock_server.serve(work, lambda *_: (200, b"")).split("//")[1])
    result = work.buildprof("history", "add", name, "--store", address, status=2)
    assert "start it with http://" in result.stderr
    assert "hunter2" not in result.stderr
    assert len(list(work.dir.iterdir())) == 1


def test_a_complaint_of_the_server_does_not_show_the_user(work):
    url = mock_server.serve(work, lambda *_: (500, b"Code: 497. pri: Not enough privileges"))
    work.env["CLICKHOUSE_USER"] = "pri"
    result = work.buildprof("history", "--store", url, status=2)
    assert "$CLICKHOUSE_USER: Not enough privileges" in result.stderr


def test_a_server_that_is_down_is_a_clear_error_and_no_matter_to_the_build(work):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = work.env["BUILDPROF_STORE"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        work.record("true")
        for command in ["history"], ["history", "add", "t.buildprof"], ["diff", "t.buildprof"]:
            result = work.buildprof(*command, status=2)
            assert f"cannot use the store {url}: the server did not answer" in result.stderr
            assert not result.stdout


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [((200, b"<html>Welcome</html>"), "not ClickHouse's"), ((502, b"Bad gateway"), "status 502")],
)
def test_another_server_is_a_clear_error(work, answer, complaint):
    url = mock_server.serve(work, lambda *_: answer)
    assert complaint in work.buildprof("history", "--store", url, status=2).stderr


def test_a_retry_adds_no_duplicate_whichever_answer_was_lost(work, nodes):
    left = [0]

    def relay(_, url, headers, body):
        kind = {"Content-Type": headers["Content-Type"]}
        request = urllib.request.Request(f"{nodes[0]}/?{url.query}", body, kind)
        with clickhouse.DIRECT.open(request) as response:
            left[0] -= 1
            return (200, response.read()) if left[0] else (504, b"The answer was lost")

    [url] = clickhouse.new_database(nodes[0])
    store = Store(work, url.replace(nodes[0], mock_server.serve(work, relay)))
    for lost in range(1, 99):
        new = store.record(project())
        left[0] = lost
        if not store.add(new, status=None).returncode:
            break
        store.add(new)
    left[0] = 0
    assert 5 < lost < 98
    assert int(clickhouse.query(url, COUNT)) == lost
    assert commits(store.history()["builds"]) == [f"c{day + 1}" for day in range(lost)]
