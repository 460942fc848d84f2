"""Order along which no data flows, in real builds whose jobs sleep."""

import re

import pytest
from support.harness import needs

pytestmark = needs("make")

NAP_NS = 300_000_000
NAP = "sleep 0.3"
LOOP = "all:\n\tfor d in a b; do $(MAKE) -C $$d; done\n"


def saved_ns(work):
    answer = work.json("simulate", "t.buildprof", "--drop-order", "-j8", "--cores=8")
    return answer["predictions"][0]["saved_ns"]


def record_loop(work, first, second, prerequisite=""):
    work.write("Makefile", LOOP)
    work.write("a/Makefile", f"out:\n\t{NAP}; {first}; echo a >$@\n")
    work.write("b/Makefile", f"out: {prerequisite}\n\t{second}; {NAP}; echo b >$@\n")
    work.write("old", "from before the build")
    work.record("make", "-j4")


def test_the_sub_makes_of_a_loop_run_side_by_side(work):
    record_loop(work, "cat ../old", "cat ../old")
    assert saved_ns(work) > 0.8 * NAP_NS


FLOWS = {
    "a file": ("echo >../f", "cat ../f"),
    "a folder": ("mkdir ../d", "echo >../d/f"),
    "a working folder": ("mkdir ../d", "(cd ../d && /bin/true)"),
    "a link to a folder": ("ln -s b ../link", "cat ../link/Makefile"),
    "a stamp that is tested": ("touch ../stamp", "test -f ../stamp"),
    "a stamp that make looks at": ("touch stamp", "true", "../a/stamp"),
    "a deleted file": ("rm ../old", "! cat ../old"),
    "a file that is deleted next": ("cat ../old", "rm ../old"),
    "a file that is overwritten next": ("cat ../old", "echo >../old"),
    "a shared scratch file": ("echo >../t; rm ../t", "echo >../t; rm ../t"),
    "a file that was not there to clean": ("rm -f ../f", "echo >../f"),
    "a wildcard": ("echo >../f.x", "echo ../*.x >list"),
}


@pytest.mark.parametrize("flow", FLOWS)
def test_order_stays_where_data_flows(work, flow):
    record_loop(work, *FLOWS[flow])
    assert saved_ns(work) < 0.2 * NAP_NS


def test_a_check_that_leaves_no_file_still_comes_first(work):
    work.write("Makefile", f"out: check\n\t{NAP}; echo >$@\ncheck:\n\t{NAP}\n")
    work.record("make", "-j4")
    assert saved_ns(work) < 0.2 * NAP_NS


def test_without_files_nothing_is_dropped(work):
    work.write("Makefile", "a:\n\ttouch a\n")
    work.record("make", flags=["--no-file-events"])
    result = work.buildprof("simulate", "t.buildprof", "--drop-order", status=2)
    assert "no file events" in result.stderr


def findings(work, *flags):
    return work.json("report", "t.buildprof", *flags)["findings"]


def only_finding(work):
    """The machine may be busy, but the jobs must not be called bottlenecks."""
    (finding,) = [row for row in findings(work) if row["kind"] != "busy-machine"]
    assert finding["kind"] == "needless-order"
    return finding


def rule(target, prerequisites="", command="true"):
    return f"{target}: {prerequisites}\n\t{command}; {NAP}; echo made >$@\n"


def test_a_loop_is_told_which_order_to_keep(work):
    work.write("Makefile", LOOP.replace("a b", "a b c"))
    work.write("a/Makefile", rule("out"))
    work.write("b/Makefile", rule("out"))
    work.write("c/Makefile", rule("out", command="cat ../a/out"))
    work.record("make", "-j4")
    (finding,) = [row for row in findings(work) if row["kind"] == "needless-order"]
    assert "'for' loop ran 3" in finding["message"]
    assert "'a b c: ; $(MAKE) -C $@'" in finding["advice"]
    assert finding["advice"].endswith("needed: 'c: a'.")
    assert finding["cost_ns"] == pytest.approx(NAP_NS, rel=0.25)


def test_the_last_sub_make_of_a_loop_is_no_bottleneck_for_want_of_a_slot(work):
    work.write("Makefile", LOOP.replace("a b", "a b c"))
    for folder in "abc":
        work.write(f"{folder}/Makefile", rule("out"))
    work.record("make", "-j2")
    assert only_finding(work)["message"].endswith("they share no file")


def test_notparallel(work):
    work.write("Makefile", ".NOTPARALLEL:\nall: a b c\n" + rule("a b c"))
    work.record("make", "-j4")
    finding = only_finding(work)
    assert finding["advice"].startswith("Take .NOTPARALLEL out of Makefile.")
    assert finding["cost_ns"] == pytest.approx(2 * NAP_NS, rel=0.25)


def test_notparallel_with_short_recipes_of_several_lines(work):
    targets = " ".join(f"t{n}" for n in range(16))
    recipe = "\t@echo making $@\n\tsleep 0.03; echo >$@\n"
    work.write("Makefile", f".NOTPARALLEL:\nall: {targets}\n{targets}:\n{recipe}")
    work.record("make", "-j4")
    assert ".NOTPARALLEL" in only_finding(work)["message"]


def test_an_unused_prerequisite_is_told_what_it_must_still_wait_for(work):
    makefile = rule("b", "a", "cat gen") + rule("a", "gen", "cat gen") + rule("gen")
    work.write("Makefile", makefile)
    work.record("make", "-j4")
    (advice,) = [row["advice"] for row in findings(work) if row["kind"] == "needless-order"]
    assert advice.startswith("In Makefile, take a out of the prerequisites of b,")
    assert "must still wait for gen." in advice


@pytest.mark.parametrize(
    ("makefile", "advice"),
    [
        (".NOTPARALLEL:\nall: a b\n" + rule("a b"), r"Take .NOTPARALLEL out of Makefile\."),
        (f"all:\n\t{NAP}; echo >a\n\t{NAP}; echo >b\n", "In Makefile, give each line of .*"),
        (
            rule("c", "both") + "both: a b\n.PHONY: both\n" + rule("a b"),
            r"In Makefile, take what leads to [ab] out of the prerequisites of c, [^.]*\.",
        ),
    ],
)
def test_a_declared_graph_decides_the_cause(work, makefile, advice):
    work.write("Makefile", makefile)
    work.buildprof("check", "-o", "t.buildprof", "--", "make", "-j4", status=None)
    assert re.fullmatch(advice, only_finding(work)["advice"])


def test_a_stamp_that_stands_for_a_generator_stays(work):
    stamp = f"stamp: gen\n\t{NAP}; touch $@\n" + rule("gen")
    work.write("Makefile", rule("b", "stamp", "cat gen") + stamp)
    work.record("make", "-j4")
    assert "needless-order" not in [row["kind"] for row in findings(work)]


@needs("ninja")
@pytest.mark.parametrize(
    ("pool", "rest", "words"),
    [
        ("narrow", "\nbuild c: r\n", "raise the depth of their pool"),
        ("console", "\nbuild c: r\n", "take 'pool = console' off"),
        ("", " || a\n", "take a out of the inputs of b"),
        ("", " || a\nbuild c: r\n", "take a out|waited for a instead"),
    ],
)
def test_ninja(work, pool, rest, words):
    rules = f"pool narrow\n depth = 1\nrule r\n command = {NAP}; echo >$out\n pool = {pool}\n"
    work.write("build.ninja", f"{rules}build a: r\nbuild b: r{rest}")
    work.record("ninja", "-j4")
    assert re.search(words, only_finding(work)["advice"])


@needs("cmake", "cc")
def test_a_cmake_target_that_waits_for_a_whole_library(work):
    work.write("slow", f'#!/bin/sh\n{NAP}\nexec "$@"\n', mode=0o755)
    work.write("lib.c", "int f(void) { return 0; }\n")
    work.write("app.c", "int f(void);\nint main(void) { return f(); }\n")
    work.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(p C)\n"
        "set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/slow)\n"
        "add_library(core lib.c)\nadd_executable(app app.c)\ntarget_link_libraries(app core)\n",
    )
    work.command("cmake", "-G", "Unix Makefiles", "-B", "b")
    work.record("make", "-C", "b", "-j4")
    (finding,) = [row for row in findings(work) if row["kind"] == "needless-order"]
    assert finding["message"].startswith("The CMake target app waited for all of core")
    assert "OBJECT library" in finding["advice"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("MODE=fast out", "'a b: ; $(MAKE) -C $@ MODE=fast out'"),
        ("NAME=$$d", "a phony target of its own"),
        ("FLAGS='-O2 -g'", "a phony target of its own"),
    ],
)
def test_the_rule_for_a_loop_keeps_the_arguments_of_its_makes(work, arguments, advice):
    work.write("Makefile", LOOP.replace("$$d;", f"$$d {arguments};"))
    for folder in "ab":
        work.write(f"{folder}/Makefile", f"out: ; {NAP}; echo >$@\n")
    work.record("make", "-j4")
    (finding,) = (row for row in findings(work) if row["kind"] == "needless-order")
    assert advice in finding["advice"]
