"""Real ClickHouse servers on loopback: Debian's, as a cluster of two shards, and the current engine."""

import contextlib
import itertools
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

SERVER = Path("/usr/sbin/clickhouse-server")
CHDB = Path(os.environ.get("BUILDPROF_CHDB", "/nonexistent"))
SCHEMAS = Path(__file__).resolve().parents[3] / "history" / "store"
USER, PASSWORD = "builder", 'pa"ss\\ wörd:9'

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port>
  <tcp_port>{tcp}</tcp_port>
  <path>{folder}/</path>
  <mark_cache_size>268435456</mark_cache_size>
  <remote_servers><buildprof>{shards}</buildprof></remote_servers>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/>{rights}</default>
    <{user}><password>{password}</password>{rights}</{user}>
  </users>
</yandex>
"""
RIGHTS = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
NUMBERS = itertools.count()


def query(url, sql):
    """Runs one statement, and returns what it printed."""
    try:
        with DIRECT.open(url, sql.encode(), timeout=3600) as response:
            return response.read().decode(errors="surrogateescape")
    except urllib.error.HTTPError as error:
        raise AssertionError(error.read().decode()) from None


def run_schema(url, name):
    for statement in (SCHEMAS / name).read_text().split(";\n")[:-1]:
        query(url, statement)


def new_database(*nodes):
    """Returns the address of an empty database on each of the nodes."""
    name = f"test{next(NUMBERS)}"
    for node in nodes:
        query(node, f"CREATE DATABASE {name}")
    return [f"{node}/?database={name}" for node in nodes]


def new_cluster_database(*nodes):
    urls = new_database(*nodes)
    for url in urls:
        run_schema(url, "clickhouse.sql")
        run_schema(url, "clickhouse_cluster.sql")
    return urls


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextlib.contextmanager
def started(*argv, **options):
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(url, process):
    while True:
        assert process.poll() is None, "the server ended as it started"
        try:
            return query(url, "SELECT 1")
        except OSError:
            time.sleep(0.05)


@contextlib.contextmanager
def debian_cluster(folder):
    """Yields the addresses of two nodes, which know each other as the cluster "buildprof"."""
    ports = free_ports(4)
    shards = "".join(SHARD.format(port) for port in ports[2:])
    with contextlib.ExitStack() as stack:
        nodes = {}
        for http, tcp in zip(ports[:2], ports[2:], strict=True):
            home = folder / str(http)
            home.mkdir()
            login = {"user": USER, "password": PASSWORD, "rights": RIGHTS}
            (home / "config.xml").write_text(
                CONFIG.format(folder=home, http=http, tcp=tcp, shards=shards, **login)
            )
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": home}
            server = started(SERVER, f"--config-file={home}/config.xml", **quiet)
            nodes[f"http://127.0.0.1:{http}"] = stack.enter_context(server)
        for url, process in nodes.items():
            wait_for(url, process)
        yield list(nodes)


@contextlib.contextmanager
def current_engine(folder):
    """Yields its address."""
    script = Path(__file__).with_name("chdb_server.js")
    options = {"env": {**os.environ, "NODE_PATH": str(CHDB)}, "stdout": subprocess.PIPE}
    with started("node", script, folder, cwd=folder, **options) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
