"""Why an incremental build ran, against known edits and against what make and Ninja say themselves."""

import os
import random
import re
import time

import pytest
from support import random_graph
from support.harness import needs

pytestmark = needs("make")


def settle(work):
    """Waits until a new file gets a later time than all that are there."""
    probe = work.scratch / "tick"
    probe.touch()
    first = probe.stat().st_mtime_ns
    while probe.stat().st_mtime_ns == first:
        time.sleep(0.002)
        probe.touch()


def causes(work, *flags):
    result = work.json("why", "t.buildprof", *flags)
    names = {job["id"]: job["name"] for job in result["jobs"]}
    found = result["causes"]
    assert [c["cpu_ns"] for c in found] == sorted((c["cpu_ns"] for c in found), reverse=True)
    return {
        (c["kind"], c["path"] and os.path.relpath(c["path"], work.dir)): sorted(
            map(names.get, c["jobs"])
        )
        for c in found
    }


def rebuild(work, *argv, edit=":", **options):
    """Builds, edits, and records the next build."""
    work.record(*argv, output="old.buildprof")
    settle(work)
    work.command("sh", "-c", edit)
    return work.record(*argv, **options)


def write_graph(work, nodes, tool):
    def inputs(node):
        return " ".join([node.output.replace("out", "in"), *(need.output for need in node.needs)])

    def rules(some):
        lines = [f"{n.output}: {inputs(n)}\n\tcksum $^ >$@.tmp; mv $@.tmp $@\n" for n in some]
        return f"all: {' '.join(n.output for n in some)}\n{''.join(lines)}"

    for node in nodes:
        work.write(node.output.replace("out", "in"), node.output)
    if tool == "ninja":
        edges = "".join(f"build {n.output}: r {inputs(n)}\n" for n in nodes)
        work.write("build.ninja", f"rule r\n  command = cksum $in >$out\n{edges}")
        return ["ninja", "-d", "explain", "-v"]
    stages = range(3 if tool == "recursive make" else 0)
    for stage in stages:
        work.write(f"{stage}.mk", rules([n for n in nodes if n.stage == stage]))
    top = "all:\n" + "".join(f"\t@$(MAKE) -f {stage}.mk\n" for stage in stages)
    work.write("Makefile", top if stages else rules(nodes))
    return ["make", "--trace", "-j3"]


@needs("ninja")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tool", ["make", "recursive make", "ninja"])
def test_the_root_causes_are_the_edits(work, tool, seed):
    chance = random.Random(f"{tool} {seed}")
    nodes = random_graph.generate(seed, 14)
    argv = write_graph(work, nodes, tool)
    edits, truth = [], {}
    for node in chance.sample(nodes, chance.randint(1, 3)):
        source = node.output.replace("out", "in")
        command, key = chance.choice(
            [
                (f"echo x >>{source}", ("changed", source)),
                (f"touch {source}", ("touched", source)),
                (f"rm {node.output}", ("missing-output", node.output)),
            ]
        )
        edits.append(command)
        reached = [node]
        for other in nodes:
            if any(need in reached for need in other.needs):
                reached.append(other)
        truth[key] = sorted(n.output for n in reached)
    result = rebuild(work, *argv, edit="; ".join(edits))

    assert causes(work, "--since", "old.buildprof") == truth
    newer = {
        (kind.replace("touched", "changed"), path): jobs for (kind, path), jobs in truth.items()
    }
    assert causes(work) == newer

    said = result.stdout + result.stderr
    pattern = r">(n\d+\.out)$" if tool == "ninja" else r"target '(n\d+\.out)'"
    assert set(re.findall(pattern, said, re.MULTILINE)) == {
        j for jobs in truth.values() for j in jobs
    }
    blamed = re.findall(r"(?:due to:|most recent input) (n\d+\.in)", said)
    # Make 4.3 blames a missing target on its prerequisites.
    assert set(blamed) <= {path.replace("out", "in") for _, path in truth}
    work.buildprof("report", "t.buildprof", "--fail-on", "needless-rebuild")


USER = "all: out\nout: version.h\n\tcat version.h >$@\n"


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        ("version.h: FORCE\n\techo 1 >$@\nFORCE:\n", "rewritten-same"),
        ("version.h: FORCE\n\techo 1 >tmp; mv tmp $@\nFORCE:\n", "rewritten-same"),
        ("version.h: FORCE\n\tdate +%N >$@\nFORCE:\n", "volatile"),
        ("X := $(shell echo 1 >version.h)\n", "rewritten-same"),
        ("X := $(shell date +%N >version.h)\n", "volatile"),
        ("X := $(shell touch version.h)\n", "rewritten-same"),
        ("X := $(file >version.h,1)\n", "rewritten-same"),
    ],
)
def test_a_file_that_is_made_in_every_build(work, rule, kind):
    work.write("Makefile", USER + rule)
    rebuild(work, "make")
    ((key, jobs),) = causes(work).items()
    assert key == (kind, "version.h")
    assert "out" in jobs
    failed = work.buildprof("report", "t.buildprof", "--fail-on", "needless-rebuild", status=1)
    assert "version.h" in failed.stderr


def test_the_advice_for_a_rewritten_file_ends_the_rebuild(work):
    rule = "version.h: FORCE\n\tseq 1 >tmp; cmp -s tmp $@ || mv tmp $@\nFORCE:\n"
    work.write("Makefile", USER + rule)
    work.command("make")
    rebuild(work, "make")
    assert not any("out" in jobs for jobs in causes(work).values())
    work.buildprof("report", "t.buildprof", "--fail-on", "needless-rebuild")


@pytest.mark.parametrize(
    ("makefile", "edit", "expected"),
    [
        ("out: in FORCE\n\tcat in >$@\nFORCE:\n", ":", {("always-runs", "out"): ["out"]}),
        ("never: in\n\tcat in >out\n", ":", {("always-runs", "out"): ["out"]}),
        ("check:\n\tcksum in\n", ":", {("always-runs", None): ["cksum"]}),
        ("out: in\n\tcat in >$@\n", "touch -d tomorrow in", {("always-runs", "in"): ["out"]}),
        ("out: in Makefile\n\tcat in >$@\n", "touch Makefile", {("changed", "Makefile"): ["out"]}),
        ("out: in\n\t@echo making\n\tcat in >$@\n", "touch in", {("changed", "in"): ["out"]}),
        (
            "stamp: in\n\tcksum in\n\ttouch $@\n",
            "touch in",
            {("changed", "in"): ["cksum", "stamp"]},
        ),
        (
            "out: mid\n\tcat mid >$@\nmid: in\n\tcat in >$@\n.INTERMEDIATE: mid\n",
            "touch in",
            {("changed", "in"): ["mid", "out"]},
        ),
        (
            "all: a b\na: in\n\tcat in >$@\nb: in other\n\tcat other >$@\n",
            "touch in",
            {("changed", "in"): ["a"], ("unknown", None): ["b"]},
        ),
        # A recipe runs whole, whichever line reads the edit.
        (
            "out: in\n\tcat other >$@.tmp\n\tcat in >>$@.tmp\n\tmv $@.tmp $@\n",
            "touch in",
            {("changed", "in"): ["cat", "out", "out.tmp"]},
        ),
        (
            "out: in\n\tcksum other\n\tcat in >$@\n",
            "touch in",
            {("changed", "in"): ["out"], ("unknown", None): ["cksum other"]},
        ),
        # The link reads b, which is newer than a but is no edit.
        (
            "out: a b\n\tcat a b >$@\na: in FORCE\n\tcp in a\nb: other\n\tsleep .02; cp other b\nFORCE:\n",
            ":",
            {("rewritten-same", "a"): ["a", "out"]},
        ),
        (
            "out: a in\n\tcat a in >$@\na: FORCE\n\tcp other a\nFORCE:\n",
            "touch in",
            {("rewritten-same", "a"): ["a", "out"], ("changed", "in"): ["out"]},
        ),
        (
            "X := $(shell cat in >gen)\nout: gen\n\tcat gen >$@\n",
            "echo 2 >in",
            {("changed", "in"): ["out"]},
        ),
        (
            "out: gen\n\tcat gen >$@\ngen: in\n\techo $(shell cat in) >$@\n",
            "echo 2 >in",
            {("unknown", None): ["gen", "out"]},
        ),
        (
            "out: in flags\n\tcat in >$@\nflags: FORCE\n\tseq 1 >t; cmp -s t $@ || mv t $@\nFORCE:\n",
            "echo 0 >flags",
            {("changed", "flags"): ["flags"], ("unknown", None): ["out"]},
        ),
        ("out: in\n\tcp in $@; touch -d 2001-01-01 $@\n", ":", {("always-runs", "out"): ["out"]}),
        (
            "out: in Makefile\n\tcat in >$@\n",
            "touch -d tomorrow Makefile",
            {("always-runs", "Makefile"): ["out"]},
        ),
        ("out: in\n\tcat in >$@\n", "rm out", {("missing-output", "out"): ["out"]}),
        (
            "all: out\n-include a.d\na.d:\n\techo >$@\nout: in\n\tcat in >$@\n",
            "rm a.d; touch in",
            {("missing-output", "a.d"): ["generate a.d"], ("changed", "in"): ["out"]},
        ),
    ],
)
def test_one_recording_of_make(work, makefile, edit, expected):
    work.write("in", "in\n")
    work.write("other", "other\n")
    work.write("Makefile", makefile)
    rebuild(work, "make", edit=edit)
    assert causes(work) == expected


def kinds(work, *flags):
    return {kind for kind, _ in causes(work, *flags)}


def test_the_steps_of_a_script_share_its_cause(work):
    work.write("in", "in\n")
    work.write("sub/Makefile", "all: ;\n")
    work.write("gen.sh", "uname\ncksum gen.sh\nmake -C sub\ncp in out\n")
    work.write("Makefile", "out: in\n\tsh gen.sh\n")
    rebuild(work, "make", edit="touch in")
    assert list(causes(work)) == [("changed", "in")]


@needs("ninja")
@pytest.mark.parametrize("tool", ["make", "ninja"])
@pytest.mark.parametrize(
    "edit",
    [
        "touch data/unread",
        # As an editor saves it, a while after the build.
        "touch -d -2min in Makefile *.ninja; touch -d -1min out .ninja_log; sed -i 1d data/unread",
    ],
)
def test_a_prerequisite_that_no_job_reads_is_not_taken_for_a_phony_one(work, tool, edit):
    work.write("in", "in\n")
    work.write("data/unread", "a\n")
    work.write("Makefile", "out: in data/unread\n\tcp in $@\n")
    work.write("build.ninja", "rule r\n  command = cp $in $out\nbuild out: r in | data/unread\n")
    rebuild(work, tool, edit=edit)
    assert causes(work) == {("unknown", None): ["out"]}
    work.buildprof("report", "t.buildprof", "--fail-on", "needless-rebuild", status=3)
    assert b"data/unread" not in (work.dir / "t.buildprof").read_bytes()


def test_later_products_and_logs_are_no_edits(work):
    work.write("in", "in\n")
    work.write("make.log", "")
    work.write("Makefile", "all: a b\na: FORCE\n\tcp in a\nb:\n\tsleep .02; cp in b\nFORCE:\n")
    folder = work.write("data/file", "").parent
    os.utime(folder, ns=(1, 1))
    rebuild(work, "make", edit="echo done >>make.log")
    assert causes(work) == {("always-runs", "a"): ["a"]}
    assert folder.stat().st_atime_ns == 1


def test_a_job_that_the_build_before_left_out_does_not_always_run(work):
    work.write("in", "in\n")
    work.write("../far", "")
    work.write("Makefile", "out: in ../far\n\tcat in >$@\n")
    work.command("make")
    rebuild(work, "make", edit="touch ../far")
    assert kinds(work, "--since", "old.buildprof") == {"unknown"}
    work.record("make", "-W", "in")
    assert kinds(work) == {"unknown"}


@needs("gcc")
def test_many_new_sources_are_no_clean_build(work):
    work.write("m.c", "int main(void) { return 0; }\n")
    work.write("Makefile", "app: $(patsubst %.c,%.o,$(wildcard *.c))\n\tgcc -o $@ $^\n")
    rebuild(work, "make", edit="for i in $(seq 9); do echo >x$i.c; done; touch m.c")
    found = causes(work)
    assert set(found) == {("missing-output", None), ("changed", "m.c")}
    assert found["changed", "m.c"] == ["link app", "m.c"]


@needs("gcc")
def test_a_changed_compiler(work):
    work.write("a.c", "int a;\n")
    work.write("tools/gcc", '#!/bin/sh\nexec gcc "$@"\n').chmod(0o755)
    work.write("Makefile", "a.o: a.c tools/gcc\n\ttools/gcc -c a.c\n")
    rebuild(work, "make", edit="echo >>tools/gcc")
    assert causes(work) == {("command-changed", "tools/gcc"): ["a.c"]}


@needs("ninja")
def test_a_lost_ninja_log(work):
    work.write("in", "in\n")
    work.write("build.ninja", "rule r\n  command = cp $in $out\nbuild out: r in\n")
    rebuild(work, "ninja", edit="rm .ninja_log")
    assert causes(work) == {("missing-output", ".ninja_log"): ["out"]}


@needs("ninja", "gcc")
def test_a_changed_flag(work):
    work.write("a.c", "int a(int x) { return 2 * x; }\n")
    work.write("build.ninja", "rule cc\n  command = gcc -O0 -c $in -o $out\nbuild a.o: cc a.c\n")
    rebuild(work, "ninja", edit="sed -i s/-O0/-O2/ build.ninja")
    assert causes(work) == {("command-changed", "build.ninja"): ["a.c"]}
    assert (
        "-O0 became -O2" in work.buildprof("why", "t.buildprof", "--since", "old.buildprof").stdout
    )


@needs("gcc")
def test_a_failed_compile_and_a_jobs_chain(work):
    work.write("a.h", "")
    work.write("a.c", '#include "a.h"\nint main(void) { return 0; }\n')
    work.write("Makefile", "app: a.o\n\tgcc -o $@ a.o\na.o: a.c a.h\n\tgcc -MD -c a.c\n")
    rebuild(work, "make", edit="echo 'int b;' >a.h")
    (job,) = work.json("why", "t.buildprof", "app")["jobs"]
    assert [(os.path.basename(s["path"]), s["kind"]) for s in job["chain"]] == [
        ("a.o", None),
        ("a.h", "changed"),
    ]
    assert "a.h is newer" in work.buildprof("report", "t.buildprof").stdout
    rebuild(work, "make", edit="echo wrong >a.h", status=2)
    assert causes(work) == {("changed", "a.h"): ["a.c"]}


def test_a_clean_build_and_one_without_the_facts(work):
    work.write("Makefile", "out:\n\techo >$@\n")
    work.record("make")
    assert causes(work) == {("missing-output", "out"): ["out"]}
    work.buildprof("report", "t.buildprof", "--fail-on", "needless-rebuild", status=3)
    work.record("make", "-B", flags=["--no-file-events"])
    assert causes(work) == {("unknown", None): ["out"]}


def test_a_build_that_does_nothing(work):
    work.write("sub/Makefile", "all: ;\n")
    work.write("rules.mk", "FILES := $(wildcard sub/*)\n")
    work.write("Makefile", "include rules.mk\nX := $(shell sleep 0.2)\nall:\n\t@$(MAKE) -C sub\n")
    work.record("make")
    result = work.json("why", "t.buildprof")
    assert result["causes"] == []
    first, *_ = result["driver_time"]
    assert (first["use"], first["subject"]) == ("shell", "sleep 0.2")
    uses = {(item["use"], item["subject"]) for item in result["driver_time"]}
    assert {("reading", "rules.mk"), ("listing", "sub"), ("recursing", "make in sub")} <= uses
    work.buildprof("report", "t.buildprof", "--fail-on", "needless-rebuild")


@needs("gcc")
def test_a_touch_stops_at_an_output_that_stays_the_same(work):
    work.write("in", "1\n")
    work.write(
        "Makefile",
        "V := $(shell cat in)\nout: gen\n\tcat gen >$@\n"
        "gen: in\n\tcat in >tmp; cmp -s tmp $@ || mv tmp $@\n",
    )
    work.record("make")
    assert work.json("simulate", "t.buildprof", "--touch", "in")["rebuilt"] == ["gen"]


@pytest.mark.slow
@needs("cmake", "ninja", "gcc")
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(work, generator):
    work.write("a.c", "int main(void) { return 0; }\n")
    work.write("b.c", "int b;\n")
    work.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(app a.c b.c)\n",
    )
    work.command("cmake", "-G", generator, "-B", "b")
    flag = "echo 'add_compile_definitions(X)' >>CMakeLists.txt"
    for edit, expected in [
        (":", {}),
        ("echo 'int c;' >>b.c", {("changed", "b.c"): ["b.c", "link app"]}),
        (flag, {("command-changed", "CMakeLists.txt"): ["a.c", "b.c", "link app"]}),
    ]:
        rebuild(work, "cmake", "--build", "b", edit=edit)
        assert causes(work) == expected
        subjects = {item["subject"] for item in work.json("why", "t.buildprof")["driver_time"]}
        assert ("cmake -E cmake_depends" in subjects) == (generator != "Ninja")


@pytest.mark.slow
@needs("cargo")
def test_cargo(work):
    work.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n')
    work.write("src/lib.rs", "")
    for edit, expected in [(":", {}), ("touch src/lib.rs", {("changed", "src/lib.rs"): ["a"]})]:
        rebuild(work, "cargo", "build", "--offline", edit=edit)
        assert causes(work) == expected


@pytest.mark.slow
@needs("cargo")
def test_a_touched_build_script_rebuilds_its_crate(work):
    work.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n')
    work.write("src/lib.rs", "")
    work.write("build.rs", "fn main() {}\n")
    rebuild(work, "cargo", "build", "--offline", edit="touch build.rs")
    predicted = work.json("simulate", "old.buildprof", "--touch", "build.rs")["rebuilt"]
    assert "a" in predicted
    assert causes(work) == {("changed", "build.rs"): sorted(predicted)}
