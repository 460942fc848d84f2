"""`buildprof diff` on why ccache and sccache missed. Their own statistics say how often they did."""

import json
import shutil
import socket

import pytest
from support.comparing import compiles, diff
from support.harness import needs
from support.synthetic import make, save

pytestmark = needs("make", "gcc", "ccache", "sccache")
both_caches = pytest.mark.parametrize("cache", ["ccache", "sccache"])

SOURCES = {
    "a.c": '#include "shared.h"\nint a(void) { return SHARED; }\n',
    "b.c": '#include "shared.h"\n#include <stdio.h>\nint b(void) { return SHARED + EOF; }\n',
    "c.c": "#ifndef N\n#define N 0\n#endif\nint main(void) { return N; }\n",
    "shared.h": "#define SHARED 1\n",
    "Makefile": "app: a.o b.o c.o\n\t$(CACHE) gcc -o $@ $^\n"
    "%.o: %.c\n\t$(CACHE) $(CC) $(CFLAGS) -c $< -o $@\nCC = gcc\n"
    "rust:\n\t$(CACHE) rustc --crate-name $(CRATE) --crate-type lib --emit=dep-info,link "
    "--out-dir . $(CRATE).rs\n",
}


@pytest.fixture(autouse=True)
def own_caches(work):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    work.env |= {
        "CCACHE_DIR": str(work.scratch / "store"),
        "CCACHE_NOINODECACHE": "1",
        "SCCACHE_DIR": str(work.scratch / "store"),
        "SCCACHE_SERVER_PORT": str(port),
        "SCCACHE_IDLE_TIMEOUT": "20",
    }
    yield
    work.command("sccache", "--stop-server", status=None)


def record(work, name, cache, arguments="", edits=None, folder="src"):
    """Records a clean build, and returns how many misses the cache counted."""
    shutil.rmtree(work.dir / folder, ignore_errors=True)
    for path, text in (SOURCES | (edits or {})).items():
        work.write(f"{folder}/{path}", text)
    script = f"make -s -j2 CACHE={cache} {arguments}"
    if cache == "ccache":
        work.command("ccache", "--zero-stats")
    else:
        script = f"sccache --start-server; {script}; sccache -s --stats-format json >../stats"
        script += "; sccache --stop-server"
    work.record("sh", "-c", script, output=work.dir / name, cwd=work.dir / folder)
    if cache == "ccache":
        lines = work.command("ccache", "--print-stats").stdout.splitlines()
        return int(dict(line.split("\t") for line in lines)["cache_miss"])
    stats = json.loads((work.dir / "stats").read_text())["stats"]
    return sum(stats["cache_misses"]["counts"].values())


def misses(work, counted):
    """Returns the causes by the names of their jobs, which must be as many as the cache counted."""
    causes = diff(work, "base", "new")["cache_misses"]
    assert sum(len(cause["jobs"]) for cause in causes) == counted
    return {" ".join(sorted(cause["jobs"])): cause for cause in causes}


@both_caches
@pytest.mark.parametrize("base_hits", [False, True])
def test_inputs_are_named(work, cache, base_hits):
    for _ in range(1 + base_hits):
        record(work, "base", cache)
    edits = {"shared.h": "#define SHARED 2\n", "c.c": "int main(void) { return 7; }\n"}
    found = misses(work, record(work, "new", cache, edits=edits))
    assert {jobs: (c["kind"], c["message"], c["paths"]) for jobs, c in found.items()} == {
        "a.c b.c": ("input", "`shared.h` differs", [str(work.dir / "src/shared.h")]),
        "c.c": ("input", "the source file differs", [str(work.dir / "src/c.c")]),
    }
    for form in ("text", "markdown", "html"):
        shown = work.buildprof("diff", "base", "new", "--format", form).stdout
        assert "Cache misses" in shown and "2 jobs missed in" in shown
    explained = work.json("why", "new", "--since", "base")["cache_misses"]
    assert {c["message"] for c in explained} == {c["message"] for c in found.values()}


@both_caches
def test_a_flag_is_named(work, cache):
    record(work, "base", cache, "CFLAGS=-O1")
    cause = misses(work, record(work, "new", cache, "CFLAGS=-O2"))["a.c b.c c.c"]
    assert (cause["kind"], cause["cache"]) == ("flag", cache)
    assert (cause["added_flags"], cause["removed_flags"]) == (["-O2"], ["-O1"])


@both_caches
def test_a_commit_id_in_a_define_is_named(work, cache):
    old, new = (f"-DN=0x{digit * 16}%9" for digit in "12")
    record(work, "base", cache, f"CFLAGS={old}")
    (cause,) = misses(work, record(work, "new", cache, f"CFLAGS={new}")).values()
    assert "c.c" in cause["jobs"]
    assert (cause["added_flags"], cause["removed_flags"]) == ([new], [old])


@both_caches
def test_hits_are_no_misses_and_a_cold_cache_is_unknown(work, cache):
    record(work, "base", cache)
    assert misses(work, record(work, "new", cache)) == {}
    assert "Cache misses" not in work.buildprof("diff", "base", "new").stdout
    shutil.rmtree(work.scratch / "store")
    cause = misses(work, record(work, "new", cache))["a.c b.c c.c"]
    assert cause["kind"] == "unknown" and "cold" in cause["message"]


@both_caches
def test_calls_that_cannot_be_cached_are_no_misses(work, cache):
    record(work, "base", cache)
    assert misses(work, record(work, "new", cache, "CFLAGS=-save-temps")) == {}


@both_caches
@needs("clang")
def test_another_compiler_is_named(work, cache):
    record(work, "base", cache)
    cause = misses(work, record(work, "new", cache, "CC=clang"))["a.c b.c c.c"]
    assert cause["message"] == "the compiler is `clang` instead of `gcc`"


def test_a_folder_is_blamed_only_if_it_changed_the_key(work):
    record(work, "base", "ccache", "CFLAGS=-g")
    found = misses(work, record(work, "new", "ccache", "CFLAGS=-g", folder="other"))
    assert found["a.c b.c c.c"]["kind"] == "folder"

    work.env["CCACHE_NOHASHDIR"] = "1"
    record(work, "base", "ccache", "CFLAGS=-g")
    shutil.rmtree(work.scratch / "store")
    found = misses(work, record(work, "new", "ccache", "CFLAGS=-g", folder="other"))
    assert found["a.c b.c c.c"]["kind"] == "unknown"


@needs("rustc")
def test_a_rust_module_is_named(work):
    files = {"top.rs": "pub mod part;\n", "part.rs": "pub fn f() -> u8 { 1 }\n"}
    record(work, "base", "sccache", "rust CRATE=top", files)
    assert misses(work, record(work, "new", "sccache", "rust CRATE=top", files)) == {}
    files["part.rs"] = "pub fn f() -> u8 { 2 }\n"
    (cause,) = misses(work, record(work, "new", "sccache", "rust CRATE=top", files)).values()
    assert cause["message"] == "`part.rs` differs"


def test_a_server_outside_the_recording_is_admitted(work):
    record(work, "base", "sccache")
    work.command("sccache", "--start-server")
    work.record("make", "-sB", "CACHE=sccache", output=work.dir / "new", cwd=work.dir / "src")
    result = diff(work, "base", "new")
    assert (result["cache_misses"], result["cache_jobs_unseen"]) == ([], 3)
    # The objects seem to change by themselves, but they are no edits.
    kinds = {cause["kind"] for cause in work.json("why", "new")["causes"]}
    assert kinds == {"always-runs", "unknown"}


def test_without_hashes_the_cause_is_not_recorded(work):
    save(work, "base", make(compiles("hit")))
    save(work, "new", make(compiles("miss")))
    (cause,) = misses(work, 4).values()
    assert cause["kind"] == "unknown" and "not recorded" in cause["message"]
