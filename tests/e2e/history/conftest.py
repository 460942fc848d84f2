"""The stores that the tests run on. A server starts when a test first needs it."""

import pytest
from support import clickhouse
from support.history import Store


@pytest.fixture(scope="session")
def nodes(tmp_path_factory):
    if not clickhouse.SERVER.exists():
        pytest.skip("needs clickhouse-server")
    with clickhouse.debian_cluster(tmp_path_factory.mktemp("clickhouse")) as urls:
        yield urls


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    if not (clickhouse.CHDB / "chdb").is_dir():
        pytest.skip("needs chdb in BUILDPROF_CHDB")
    with clickhouse.current_engine(tmp_path_factory.mktemp("chdb")) as url:
        yield url


@pytest.fixture
def file_store(work):
    return Store(work, "history.db")


@pytest.fixture(params=["sqlite", "clickhouse", "cluster", "chdb"])
def store(request, work):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return Store(work, "history.db")
    if request.param == "chdb":
        return Store(work, *clickhouse.new_database(request.getfixturevalue("engine")))
    nodes = request.getfixturevalue("nodes")
    if request.param == "cluster":
        return Store(work, clickhouse.new_cluster_database(*nodes)[0])
    return Store(work, *clickhouse.new_database(nodes[0]))
