"""Runs the examples of the README, the docs and the man pages as printed, on a small project."""

import csv
import gzip
import os
import pwd
import re
import socket
import sys

import pytest
from support import manual, projects
from support.harness import BUILD, FIXTURES, SOURCE, needs

# Commands that the test of all examples leaves out, and why.
NOT_RUN = {
    r"scripts/|cmake ": "they build and install buildprof; scripts/test-packages does that",
    r"xctrace ": "it needs macOS",
    r"buildprof open ": "it waits for a browser; test_open.py has one",
    r".*/v1/traces": "it needs a collector; test_export_otlp.py has one",
    r"buildprof watch": "it waits for a build; test_watch.py starts one",
    r".* -- (go|tsc|bazel) ": "they need projects of their own; the tests of those tools have them",
    r"buildprof why build.buildprof ": "it needs a Cargo project; test_languages.py has one",
    r".* old.buildprof": "it needs a recording of the Rust buildprof; test_rust_buildprof.py has one",
    r"sudo ": "test_as_root runs it",
}

FILES = {
    "include/config.h": "#define STATUS 0\n",
    "main.c": '#include "config.h"\n#include "version.h"\nint main(void) { return STATUS; }\n',
    "Makefile": "app: obj/main.o parser.o\n\tclang -o $@ $^\nversion.h:\n\ttouch $@\n\t-sh -c 'exit 1'\n"
    "obj/main.o: main.c version.h include/config.h\n\tmkdir -p obj\n\tclang -Iinclude -ftime-trace -c main.c -o $@\n",
    "build.ninja": "rule make\n  command = make\nbuild app: make\n",
    "build/build.ninja": "rule cc\n  command = clang -c $in -o $out\nbuild one.o: cc ../parser.c\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(p NONE)\n",
    "parser.c": "int parser;\n",
}
CLEAN = "rm -rf app parser.o obj/*.o version.h build/*.o"

needs_project_tools = needs("make", "ninja", "clang", "git")


# The commands of each shell example. The CI recipes have tests of their own.
EXAMPLES = {
    f"{page.name}-{number}": re.findall(r"(?m)^\s*(\S.*(?:\n .*)*)", text)
    for page in manual.PAGES
    for number, text in enumerate(manual.shell_examples(page), 1)
    if "$HISTORY" not in text and "$BUILDPROF_STORE" not in text
}
QUERIES = [text for page in manual.PAGES for text in manual.blocks(page, "sql")]


def runnable(commands):
    return [
        text
        for text in commands
        if not any(re.match(pattern, text, re.DOTALL) for pattern in NOT_RUN)
    ]


@pytest.fixture
def recorded_project(work):
    work.env.update(
        PATH=f"{BUILD}:{work.env['PATH']}",
        HOME=str(work.dir),
        GITHUB_STEP_SUMMARY="summary.md",
    )
    for name, text in FILES.items():
        work.write(name, text)
    work.record("make", output="output.buildprof")


def shell(work, text):
    return work.command("bash", "-ec", text)


def add_named_files(work):
    """Makes the files that the examples take for granted."""
    recording = (work.dir / "output.buildprof").read_bytes()
    for name in ("base", "new", "main", "main-1", "branch", "branch-1", "today", "history/1"):
        work.write(f"{name}.buildprof", recording)
    work.write(".cache/buildprof/buildprof-A1B2C3.partial", recording[:-100])
    for name, fixture in (
        ("test.profraw", "profdata/two-modules.profraw"),
        ("coverage/test.profraw", "profdata/two-modules.profraw"),
        ("build/.ninja_log", "ninja-log/two-runs.ninja_log"),
        ("build/old/trace.json", "time-trace/every-kind.json"),
    ):
        work.write(name, (FIXTURES / fixture).read_bytes())
    work.write("export.xml.gz", gzip.compress((FIXTURES / "xctrace/every-shape.xml").read_bytes()))
    shell(work, "git init; git -c user.name=a -c user.email=a@invalid commit --allow-empty -m a")


@pytest.mark.slow
@needs_project_tools
@pytest.mark.usefixtures("recorded_project")
@needs("jq", "sqlite3", "duckdb")
@pytest.mark.parametrize("example", [name for name in EXAMPLES if runnable(EXAMPLES[name])])
def test_every_example_succeeds(work, example):
    add_named_files(work)
    shell(work, CLEAN)
    for command in runnable(EXAMPLES[example]):
        shell(work, command)


def test_the_examples_are_found():
    assert sum(len(runnable(commands)) for commands in EXAMPLES.values()) > 35
    assert QUERIES


@needs_project_tools
@pytest.mark.usefixtures("recorded_project")
@pytest.mark.root
def test_as_root(work):
    nobody = pwd.getpwnam("nobody")
    work.env["USER"] = nobody.pw_name
    work.scratch.chmod(0o755)
    work.write("bin/sudo", '#!/bin/sh\nexec "$@"\n', 0o755)
    work.write("bin/cargo", "#!/bin/sh\nexec make\n", 0o755)
    work.env["PATH"] = f"{work.dir / 'bin'}:{work.env['PATH']}"
    commands = [c for some in EXAMPLES.values() for c in some if c.startswith("sudo buildprof")]
    assert commands
    for command in commands:
        shell(work, f"{CLEAN}; chown -R nobody .; {command}")
        assert os.stat(work.dir / "app").st_uid == nobody.pw_uid


@pytest.mark.slow
@needs_project_tools
@pytest.mark.usefixtures("recorded_project")
@needs("sqlite3", "duckdb")
def test_the_databases_agree_whatever_the_first_builds_hold(work):
    work.buildprof("import", "-o", "empty", FIXTURES / "drone-heap/interrupted.heaptrace")
    work.record("true", output="boolean")
    for n in range(24):
        trace = "empty" if n < 12 else "boolean"
        work.buildprof("export", trace, "--format", "csv", "-o", f"builds/{n:02}")
    page = manual.find("buildprof-export.1.scd")
    (recipe,) = (text for text in manual.shell_examples(page) if "duckdb" in text)
    printed = shell(work, recipe).stdout
    with open(work.dir / "builds/monday/jobs.csv") as table:
        seconds = sum(int(j["cpu_ns"]) for j in csv.DictReader(table) if j["tool"] == "clang")
    sums = re.findall(r"\bclang *[|│] *([\d.]+)", printed)
    assert [round(float(text) * 1e9) for text in sums] == [seconds] * 2, printed

    work.record("true", flags=("--label", 'commit=a,"b"'))
    work.buildprof("export", "t.buildprof", "--format", "csv", "-o", "builds/tuesday")
    query = "select value from 'builds/*/labels.csv' where name = 'commit'"
    assert work.command("duckdb", "-list", "-noheader", "-c", query).stdout == 'a,"b"\n'


@needs_project_tools
@pytest.mark.usefixtures("recorded_project")
@pytest.mark.shared
@pytest.mark.parametrize("query", QUERIES)
def test_every_query_finds_rows(work, query):
    rows = work.sql(query, "output.buildprof")
    assert rows
    assert None not in rows[0].values()


@pytest.mark.slow
@needs("sccache", "cargo", "rustc")
def test_the_sccache_recipe_sees_the_compiles(work):
    recipe = re.search(r"\| sccache \| `(.*)` \|", manual.find("daemons.md").read_text())[1]
    projects.CARGO.create(work.dir)
    work.env.update(
        projects.CARGO.environment(work.dir),
        PATH=f"{BUILD}:{work.env['PATH']}",
        RUSTC_WRAPPER="sccache",
        SCCACHE_DIR=str(work.scratch / "sccache"),
        SCCACHE_SERVER_PORT=str(free_port()),
    )
    work.command("sccache", "--start-server")
    work.callback(work.command, "sccache", "--stop-server", status=None)
    work.command("sh", "-c", recipe)
    rows = work.rows(trace="output.buildprof")
    assert "daemon" not in [gap["kind"] for gap in rows[0]["gaps"]]
    assert [r for r in rows if r.get("op") == "read" and r["path"].endswith("table.rs")]


@pytest.mark.slow
@needs("make", "gcc", "xz")
@pytest.mark.skipif(not os.path.isdir("/usr/src/binutils"), reason="needs binutils-source")
def test_the_walkthrough(work):
    script = SOURCE / "tests/bench/walkthrough.py"
    work.env["BUILDPROF_BUILD"] = str(BUILD)
    page = work.command(sys.executable, script, "--quick", timeout=900).stdout
    assert "[serial-script]" in page
    assert re.search(r"`gcc` jobs were removed", page)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
