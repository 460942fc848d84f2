"""Advice fits the tool that ran, and is never what its command does already."""

import dataclasses

import pytest
from support.synthetic import Process, job, make, save


def finding(work, kind, root, **facts):
    report = work.json("report", save(work, "t.buildprof", root, **facts))
    return next(row for row in report["findings"] if row["kind"] == kind)


# A slow job: its command, the program that took its time, and words that must and must not come.
SLOW_JOBS = [
    ("gcc -c a.c -o out", "cc1 a.c", "-ftime-report", "compiler-traces"),
    ("gcc -ftime-report -c a.c -o out", "cc1 a.c", "Split", "-ftime-report"),
    ("gcc a.c b.c c.c -o out", "cc1 a.c", "3 sources", "linker"),
    ("clang -c a.c -o out", None, "--compiler-traces", "GCC"),
    ("clang -ftime-trace -c a.c -o out", None, "its time trace", "--compiler-traces"),
    ("javac A.java", None, "plit", "trace"),
    ("gcc a.o -o out", "ld a.o", "-fuse-ld=lld", "dwarf"),
    ("gcc a.c -o out", "ld a.o", "-fuse-ld=lld", "Split"),
    ("gcc -fuse-ld=mold a.o -o out", "ld.mold a.o", "Link less", "faster linker"),
    ("clang a.o -o out", "ld.lld a.o", "Link less", "faster linker"),
    ("ld a.o -o out", None, "ld.lld", "-fuse-ld"),
    ("gcc -flto a.o -o out", "lto1 a.o", "-flto=auto", "lld"),
    ("gcc -flto=auto a.o -o out", "lto1 a.o", "LTO", "-flto=auto"),
    ("gcc -flto=8 -flto-partition=one a.o -o out", "lto1 a.o", "-flto-partition", "-flto=auto"),
    ("clang -flto a.o -o out", "ld a.o", "-flto=thin", "faster linker"),
    ("clang -flto=thin a.o -o out", "ld.lld a.o", "cache", "-flto=thin"),
    ("ar rc out a.o", None, "--thin", "linker"),
    ("ar rcT out a.o", None, "directly", "thin"),
    ("rustc lib.rs -C lto=off", None, "Split the crate", "Clang"),
    ("rustc lib.rs -Clto", None, "set lto to thin", "Split"),
    ("rustc lib.rs -C lto=thin", None, "turn lto off", "to thin"),
    ("rustc lib.rs -C codegen-units=1", None, "codegen-units", "Clang"),
    ("rustc main.rs", "ld a.o", "link-arg", "Split"),
    ("/go/pkg/tool/x/link -o out a.a", None, "-ldflags=-w", "lld"),
    ("/go/pkg/tool/x/link -w -o out a.a", None, "fewer packages", "-w"),
    ("/go/pkg/tool/x/compile -o out a.go", None, "GOCACHE", "Clang"),
]


@pytest.mark.parametrize(("command", "worker", "said", "unsaid"), SLOW_JOBS)
def test_a_slow_job(work, command, worker, said, unsaid):
    slow = job("out", 900, command=command, children=[Process(worker, 0, 900)] if worker else [])
    advice = finding(work, "bottleneck", make([slow, job("last", 10, "out")], 4))["advice"]
    assert said in advice and unsaid not in advice


def test_a_job_is_split_only_if_it_computes_and_there_are_cores(work):
    def advice(cpu, cores):
        root = make([job("out", 900, cpu=cpu), job("last", 10, "out")])
        return finding(work, "bottleneck", root, cores=cores)["advice"]

    assert "split" in advice(900, 8)
    assert "split" not in advice(900, 1) + advice(5, 8)


def test_an_upper_bound_says_so(work):
    root = make([job("out", 900), job("last", 10, "out")], 4)
    assert finding(work, "bottleneck", root)["upper_bound"]
    text = work.buildprof("report", "t.buildprof").stdout
    assert "≤900 ms" in text and "≤ is at most" in text
    assert "at most 900 ms" in work.buildprof("report", "t.buildprof", "--format=markdown").stdout


def under(command, root):
    """Returns the jobs of a make as those of another tool."""
    children = [dataclasses.replace(child, env={}) for child in root.children]
    return dataclasses.replace(root, command=command, children=children)


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("ninja -j2", "Run ninja with -j8."),
        ("cargo build -j2", "Run cargo with -j8."),
        ("go build -p 2", "Run go with -p 8."),
        ("xargs -P2 tool", "Run xargs with -P 8."),
    ],
)
def test_more_slots_are_asked_for_in_the_words_of_the_tool(work, command, advice):
    root = under(command, make([job(name, 200) for name in "abcdefgh"], 2))
    assert finding(work, "low-parallelism", root)["advice"] == advice


@pytest.mark.parametrize(
    ("command", "words"),
    [("make -j2", "prerequisites"), ("ninja -j2", "build statement"), ("cargo -j2", "chooses")],
)
def test_a_late_start(work, command, words):
    root = make([*(job(name, 200) for name in "abcdef"), job("long", 1200)], 2)
    root = root if "make" in command else under(command, root)
    assert words in finding(work, "late-start", root)["advice"]


@pytest.mark.parametrize(
    ("command", "stdout", "has_shell"),
    [("make", "pipe:1", True), ("make", "/dev/null", False), ("ninja -j1", "pipe:1", False)],
)
def test_only_a_shell_function_is_told_to_use_simple_assignment(work, command, stdout, has_shell):
    root = make([Process("./flags", 0, 30, stdout=stdout)] * 6, command=command)
    assert (":=" in finding(work, "repeated-command", root)["advice"]) == has_shell


@pytest.mark.parametrize(
    ("flags", "writes", "is_advised"),
    [("", "confdefs.h", True), ("-C", "confdefs.h", False), ("", "config.mak", False)],
)
def test_only_autoconf_is_told_to_use_its_cache(work, flags, writes, is_advised):
    steps = [Process(f"probe {n}", 100 * n, 100 * n + 100) for n in range(20)]
    root = Process(f"sh ./configure {flags}", 0, 2000, children=steps, writes=(writes,))
    assert ("--cache-file" in finding(work, "serial-script", root)["advice"]) == is_advised


@pytest.mark.parametrize("command", ["make -j4", "ninja -j4"])
def test_only_ninja_has_pools(work, command):
    root = make([job(name, 100, memory=6 << 30) for name in "abcd"], 4, command)
    advice = finding(work, "memory-limit", root)["advice"]
    assert advice.startswith("Go down to -j2") and ("pool" in advice) == ("ninja" in command)


def test_a_cap_says_that_it_was_hit_and_blocks_only_its_own_gate(work):
    jobs = [job(f"out{n}", 1, memory=6 << 30).moved(n) for n in range(1030)]
    root = Process("sh steps", 0, 1030, children=jobs)
    text = work.buildprof("report", save(work, "t.buildprof", root), "--fail-on", "race").stdout
    assert "Only the 1024 largest jobs" in text
    work.buildprof("report", "t.buildprof", "--fail-on", "memory-limit", status=3)


def test_configure_is_known_by_its_log(work):
    steps = [Process(f"probe {n}", 100 * n, 100 * n + 100) for n in range(20)]
    script = Process("sh configure", 0, 2000, writes=("config.log",), children=steps)
    report = work.json("report", save(work, "t.buildprof", script))
    (finding,) = [f for f in report["findings"] if f["kind"] == "serial-script"]
    assert "--cache-file" in finding["advice"]
