"""Each kind of problem under make and Ninja, and the sound builds that look like one."""

import os
import re
import shutil

import pytest
from support.checking import MAKES, NINJAS, check, problems, program, write_all
from support.harness import needs

pytestmark = needs("make", "ninja", "gcc")

SOURCES = {
    "main.c": '#include "gen.h"\nint main(void) { return N; }\n',
    "util.c": '#include "util.h"\n',
    "util.h": "\n",
    "in": "#define N 0\n",
    "gen.sh": "#!/bin/sh\ncat in >a.out.txt; cat in >side.txt\n",
}
GEN = "gen.h: in\n\tcp in gen.h\n"
COMPILE = "%.o: %.c\n\tgcc -MMD -MP -c $< -o $@\n-include $(wildcard *.d)\n"

# For each makefile, the problems that it has.
MAKEFILES = {
    "header made too late": (
        f"all: gen.h main.o\n{GEN}{COMPILE}",
        ["missing-order gen.h: main.o"],
    ),
    "ordered, with a depfile": (f"main.o: | gen.h\n{GEN}{COMPILE}", []),
    "ordered, with no depfile": (f"main.o: | gen.h\n{GEN}", ["missing-input gen.h: main.o"]),
    "a wildcard that finds it only afterwards": (
        f"all: gen.h main.o\n{GEN}main.o: $(wildcard g*.h)\n",
        ["missing-order gen.h: main.o"],
    ),
    "depfiles that are made first": (
        f"all: main.o\n{GEN}%.d: %.c\n\tgcc -MM -MG $< >$@\ninclude main.d\n",
        [],
    ),
    "a forgotten header": ("util.o:\n", ["missing-input util.h: util.o"]),
    "a depfile that nothing includes": (
        "CFLAGS=-MMD\nutil.o:\n",
        ["missing-input util.h: util.o"],
    ),
    "a header by way of one with no recipe": (
        "util.o: in\nin: util.h\n",
        ["missing-input util.h: util.o"],
    ),
    "a phony prerequisite": (".PHONY: always\nutil.o: always\n", []),
    "a script that is not declared": (
        "a.out.txt: in\n\t./gen.sh\n",
        ["missing-input gen.sh: a.out.txt"],
    ),
    "a side file": (
        "use: a.out.txt\n\tcat side.txt >use\na.out.txt: in gen.sh\n\t./gen.sh\n",
        ["undeclared-output side.txt: a.out.txt"],
    ),
    "grouped targets": (
        "use: side.txt\n\tcat side.txt a.out.txt >use\na.out.txt side.txt &: in gen.sh\n\t./gen.sh\n",
        [],
    ),
    "a pattern with two targets": (
        "use: x.b\n\tcat x.a x.b >use\n%.a %.b: in\n\tcp in $*.a; cp in $*.b\n",
        [],
    ),
    "targets that are not grouped": (
        "all: a.out.txt side.txt\na.out.txt side.txt: in gen.sh\n\t./gen.sh\n",
        [
            "shared-output side.txt: a.out.txt side.txt",
        ],
    ),
    "a stamp": (
        "use: made\n\tcat side.txt >use\nmade: in gen.sh\n\t./gen.sh\n\ttouch made\n",
        [],
    ),
    "a stamp that its files name": (
        "use: side.txt\n\tcat side.txt >use\nside.txt: s ;\ns: in gen.sh\n\t./gen.sh\n\techo 1 >s\n",
        [],
    ),
    "one scratch name": (
        "all: a b\na b: in\n\tcp in tmp\n\tmv tmp $@\n",
        ["shared-output tmp: a b"],
    ),
    "a shared log": ("all: a b\na b: in\n\tcp in $@; echo $@ >>build.log\n", []),
    "an intermediate file": ("all: x.c2\n%.c2: %.c1\n\tcp $< $@\n%.c1: in\n\tcp $< $@\n", []),
    "a folder made too late": (
        "all: out out/a\nout:\n\tmkdir out\nout/a: in\n\tcp in $@\n",
        ["missing-order out: out/a"],
    ),
    "an order-only folder": ("out/a: in | out\n\tcp in $@\nout:\n\tmkdir out\n", []),
    "each recipe makes the folder": (
        "all: out/a out/b\nout/a out/b: in\n\t@mkdir -p out\n\tcp in $@\n",
        [],
    ),
    "not parallel": (f".NOTPARALLEL:\nall: gen.h main.o\n{GEN}{COMPILE}", []),
    "a link by its name": ("use: link\n\tcat link >use\nlink: in\n\tln -sf in link\n", []),
    "a name with a space": ("use: a\\ b\n\tcat 'a b' >use\na\\ b: in\n\tcp in 'a b'\n", []),
    "double colons": ("use:: in\n\tcat in >use\nuse:: util.h\n\tcat util.h >>use\n", []),
    "one shell": (
        ".ONESHELL:\nuse: in\n\tcat in >use\n\tcat util.h >>use\n",
        ["missing-input util.h: use"],
    ),
    "an unused prerequisite": (
        "b: a in\n\tcp in b\na: in\n\tsleep 0.1; cp in a\n",
        ["unneeded-order a: b"],
    ),
    "a prerequisite that a later target needs": (
        "c: b\n\tcat a b >c\nb: a in\n\tcp in b\na: in\n\tsleep 0.1; cp in a\n",
        [],
    ),
    "a check that leaves a stamp": (
        "b: ok in\n\tcp in b\nok: in\n\tperl -e 'select undef, undef, undef, 0.1'\n\ttouch ok\n",
        [],
    ),
}


@MAKES
@pytest.mark.parametrize("case", MAKEFILES)
def test_make(work, case, version):
    makefile, expected = MAKEFILES[case]
    write_all(work, {**SOURCES, "Makefile": makefile})
    answer = check(work, program("make", version))
    assert problems(work, answer) == expected
    assert answer["unchecked"] == []


@pytest.mark.slow
@pytest.mark.parametrize("case", [name for name, row in MAKEFILES.items() if row[1]])
def test_the_line_that_is_advised_mends_the_makefile(work, case):
    makefile, _ = MAKEFILES[case]
    write_all(work, {**SOURCES, "Makefile": makefile})
    for problem in check(work, "make")["problems"]:
        line = re.search(r"add the line '([^']*)'", problem["fix"])
        if "write '&:'" in problem["fix"]:
            makefile = makefile.replace("side.txt: in", "side.txt &: in")
        elif problem["kind"] == "unneeded-order":
            assert "remove a from the prerequisites of b" in problem["fix"]
            makefile = makefile.replace("b: a in", "all: a b\nb: in")
        else:
            makefile += line[1] + "\n"
    shutil.rmtree(work.dir)
    write_all(work, {**SOURCES, "Makefile": makefile})
    assert problems(work, check(work, "make", "-j2")) == []


def test_a_new_prerequisite_stays_out_of_a_recipe_that_takes_them_all(work):
    makefile = "use: in\n\tcat $^ util.h >use\n"
    write_all(work, {**SOURCES, "util.h": "once\n", "Makefile": makefile})
    (problem,) = check(work, "make")["problems"]
    work.write(
        "Makefile", makefile + re.search(r"add the line '([^']*)'", problem["fix"])[1] + "\n"
    )
    (work.dir / "use").unlink()
    assert check(work, "make")["problems"] == []
    assert (work.dir / "use").read_text().count("once") == 1


def mend(work, files, edit):
    """Checks a build, applies `edit` to its makefile and its problems, and builds it from clean."""
    write_all(work, files)
    found = check(work, "make")["problems"]
    assert found
    shutil.rmtree(work.dir)
    write_all(work, {**files, "Makefile": edit(files["Makefile"], found)})
    assert check(work, "make")["problems"] == []


def test_the_advice_for_a_double_colon_rule_is_no_new_line(work):
    def edit(makefile, found):
        assert "add 'util.h' to the prerequisites of use, in the '::' rule" in found[0]["fix"]
        return makefile.replace(":: in", ":: in util.h")

    mend(work, {**SOURCES, "Makefile": "use:: in\n\tcat in util.h >use\n"}, edit)


def test_a_name_with_an_equals_sign_is_no_assignment(work):
    def edit(makefile, found):
        return makefile + re.search(r"add the line '([^']*)'", found[0]["fix"])[1] + "\n"

    mend(work, {"k=v": "\n", "Makefile": "use:\n\tcat k=v >use\n"}, edit)


def test_depfiles_are_included_from_the_folders_of_the_objects(work):
    def edit(makefile, found):
        flags, line = re.findall(r"'([^']*)'", found[0]["common_fix"])
        return f"CFLAGS = {flags}\n{makefile}{line}\n"

    makefile = "obj/util.o: util.c\n\tmkdir -p obj\n\tgcc $(CFLAGS) -c $< -o $@\n"
    mend(work, {**SOURCES, "Makefile": makefile}, edit)


def test_a_response_file_is_no_input(work):
    write_all(work, {**SOURCES, "Makefile": "use: in\n\t$(file >rsp,in)xargs cat <rsp >use\n"})
    assert check(work, "make")["problems"] == []


@needs("python3")
def test_cached_bytecode_stands_for_its_module(work):
    makefile = "all: a b\na b: gen.py\n\tunset PYTHONDONTWRITEBYTECODE; python3 gen.py >$@\n"
    write_all(work, {"gen.py": "import helper\n", "helper.py": "print(1)\n"})
    for line, expected in [("", ["missing-input helper.py: a b"])] * 2 + [("a b: helper.py\n", [])]:
        work.write("Makefile", makefile + line)
        assert problems(work, check(work, "make")) == expected
        assert (work.dir / "__pycache__").exists()
        work.command("rm", "a", "b")


def test_a_reader_needs_only_one_of_two_unordered_writers(work):
    makefile = (
        "all: use b\nuse: a\n\tsleep 0.2; cp a use\na b: in\n\tsleep 0.1; cat in >a; cat in >b\n"
    )
    write_all(work, {**SOURCES, "Makefile": makefile})
    assert problems(work, check(work, "make", "-j3")) == [
        "shared-output a: a b",
        "shared-output b: a b",
    ]


@MAKES
def test_the_files_in_which_make_gathers_output_are_no_outputs(work, version):
    write_all(work, {**SOURCES, "Makefile": "all: a b c d\na b c d: in\n\tcat in; cp in $@\n"})
    assert check(work, program("make", version), "-j2", "-O")["problems"] == []
    jobs = work.json("report", work.scratch / "t.buildprof")["jobs"]
    assert [len(job["outputs"]) for job in jobs] == [1] * 4


def test_a_list_of_dependencies_may_read_a_source_that_has_a_rule(work):
    rules = (
        "all: util.c\nutil.c: in\n\tcp in $@\ndeps.mk:\n\tgcc -MM util.c >$@\n-include deps.mk\n"
    )
    write_all(work, {**SOURCES, "Makefile": rules})
    work.command("touch", "-d", "1 hour ago", "in")
    assert check(work, "make")["problems"] == []


def test_one_header_is_one_problem_and_one_cause_is_one_item(work):
    headers = [f"h{n}.h" for n in range(5)]
    include = "".join(f'#include "{name}"\n' for name in headers)
    write_all(work, {**dict.fromkeys(headers, ""), "a.c": include, "b.c": include})
    work.write("Makefile", "all: a.o b.o\n")
    answer = check(work, "make")
    assert problems(work, answer) == [f"missing-input {name}: a.o b.o" for name in headers]
    assert {problem["cause"] for problem in answer["problems"]} == {1}
    text = work.buildprof("check", work.scratch / "t.buildprof", status=1).stdout
    assert text.count("Fix:") == 1
    assert "-MMD" in text
    assert all(name in text for name in headers)


def test_wait_orders_what_follows_it(work):
    write_all(
        work,
        {**SOURCES, "Makefile": f"all: gen.h .WAIT app\napp: main.o\n\tcp $< $@\n{GEN}{COMPILE}"},
    )
    assert problems(work, check(work, program("make", "4.4"), "-j2")) == []


@MAKES
def test_sources_outside_the_build_folder_are_the_projects(work, version):
    write_all(
        work,
        {
            "src/a.c": '#include "a.h"\n',
            "include/a.h": "",
            "build/Makefile": "VPATH = ../src\nCFLAGS = -I../include\na.o:\n",
        },
    )
    answer = check(work, program("make", version), cwd=work.dir / "build")
    assert problems(work, answer) == ["missing-input include/a.h: build/a.o"]
    assert "'a.o: ../include/a.h'" in answer["problems"][0]["fix"]


def test_an_incremental_build_is_judged_as_a_clean_one_would_run(work):
    write_all(work, {**SOURCES, "Makefile": f"all: gen.h main.o util.o\n{GEN}{COMPILE}"})
    work.command("make")
    work.command("touch", "-d", "1 second", "in")
    answer = check(work, "make")
    assert problems(work, answer) == ["missing-order gen.h: main.o"]
    assert answer["targets_not_run"] == 1
    assert "1 target did not run" in answer["unchecked"][0]


@pytest.mark.parametrize("goals", ["main.o gen.h", "main.o"])
def test_a_build_that_lost_its_race_says_which(work, goals):
    write_all(work, {**SOURCES, "Makefile": f"all: {goals}\n{GEN}"})
    answer = check(work, "make", status=2)
    assert problems(work, answer) == ["missing-order gen.h: main.o"]
    assert "'main.o: gen.h'" in answer["problems"][0]["fix"]


SUB_MAKES = {
    "lib/in": "1\n",
    "lib/Makefile": "lib.a: in\n\tcp in lib.a\n",
    "app/Makefile": "app: ../lib/lib.a\n\tcp $< $@\n",
}
RECURSE = ".PHONY: lib app\nlib app:\n\t$(MAKE) -C $@\n"
RECURSIVE = {
    "unordered": (f"all: lib app\n{RECURSE}", ["missing-order lib/lib.a: app/app"], "'app: lib'"),
    "ordered": (f"app: lib\n{RECURSE}", [], None),
    "a loop": ("all:\n\tfor d in lib app; do $(MAKE) -C $$d; done\n", [], None),
    "lines": ("all:\n\tcd lib && $(MAKE)\n\t$(MAKE) -C app\n", [], None),
    "only once": ("lib/lib.a:\n\t$(MAKE) -C lib\n", ["missing-input lib/in: lib/lib.a"], "lib/in"),
    "only the first time": (
        "all: $(if $(shell cat done),,setup)\n.PHONY: setup\nsetup:\n\t$(MAKE) -C lib\n\techo 1 >done\n",
        ["missing-input lib/in: lib/lib.a"],
        "no longer looks at setup",
    ),
    "forced": ("lib/lib.a: FORCE\n\t$(MAKE) -C lib\nFORCE:\n", [], None),
    "two ways in": (
        ".PHONY: a b\nall: a b\na b:\n\t$(MAKE) -C lib\n",
        ["shared-output lib/lib.a: lib/lib.a lib/lib.a"],
        "'b: | a'",
    ),
}


@MAKES
@pytest.mark.parametrize("case", RECURSIVE)
def test_recursive_make(work, case, version):
    makefile, expected, fix = RECURSIVE[case]
    write_all(work, {**SUB_MAKES, "Makefile": makefile})
    answer = check(work, program("make", version))
    assert problems(work, answer) == expected
    assert not fix or fix in answer["problems"][0]["fix"]


def test_an_unneeded_order_is_priced(work):
    work.write("Makefile", "all: a b\nb: a\na b:\n\tsleep 0.3; echo 1 >$@\n")
    (problem,) = check(work, "make", "-j2", status=0)["problems"]
    jobs = work.json("report", work.scratch / "t.buildprof")["jobs"]
    shorter = min(job["end_ns"] - job["start_ns"] - job["queued_ns"] for job in jobs)
    assert problem["cost_ns"] == pytest.approx(shorter, rel=0.3)


RULES = """\
rule run
  command = $cmd
rule cc
  command = gcc -MMD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
rule cc_keep
  command = gcc -MMD -MF $out.d -c $in -o $out
  depfile = $out.d
rule bare
  command = gcc -MMD -MF $out.d -c $in -o $out
build gen.h: run in
  cmd = cp in gen.h
"""
DYNDEP = (
    "build dd: run\n"
    "  cmd = printf 'ninja_dyndep_version = 1\\nbuild a | mod: dyndep\\nbuild b: dyndep %s\\n' '{}' >dd\n"
    "build a: run in || dd\n  cmd = cp in a; cp in mod\n  dyndep = dd\n"
    "build b: run in || dd\n  cmd = sleep 0.05; cat in mod >b\n  dyndep = dd\n"
)
# The manifest, the goals, and the problems.
MANIFESTS = {
    "header made too late": (
        "build main.o: cc main.c\n",
        "gen.h main.o",
        ["missing-order gen.h: main.o"],
    ),
    "ordered through a phony": (
        "build h: phony || gen.h\nbuild main.o: cc main.c || h\n",
        "main.o",
        [],
    ),
    "a depfile that is kept": ("build util.o: cc_keep util.c\n", "util.o", []),
    "a depfile that is not declared": (
        "build util.o: bare util.c\n",
        "util.o",
        ["missing-input util.h: util.o"],
    ),
    "one order-only input": (
        "build use: run || gen.h\n  cmd = cp gen.h use\n",
        "use",
        ["missing-input gen.h: use"],
    ),
    "an input through a phony": (
        "build h: phony gen.h\nbuild use: run h\n  cmd = cp gen.h use\n",
        "use",
        [],
    ),
    "always": ("build always: phony\nbuild use: run always\n  cmd = cp in use\n", "use", []),
    "restat": (
        "build always: phony\nbuild v: run always\n  cmd = cmp -s in v || cp in v\n  restat = 1\n"
        + "build use: run v\n  cmd = cat v util.h >use\n",
        "use",
        ["missing-input util.h: use"],
    ),
    "a side file": (
        "build a.out.txt: run in gen.sh\n  cmd = ./gen.sh\nbuild use: run a.out.txt\n  cmd = cp side.txt use\n",
        "use",
        ["undeclared-output side.txt: a.out.txt"],
    ),
    "an implicit output": (
        "build a.out.txt | side.txt: run in gen.sh\n  cmd = ./gen.sh\n"
        + "build use: run a.out.txt\n  cmd = cp side.txt use\n",
        "use",
        [],
    ),
    "one scratch name": (
        "build a: run in\n  cmd = cp in tmp; mv tmp a\nbuild b: run in\n  cmd = cp in tmp; mv tmp b\n",
        "a b",
        ["shared-output tmp: a b"],
    ),
    "dyndep": (DYNDEP.format("| mod"), "a b", []),
    "dyndep that lacks an input": (DYNDEP.format(""), "a b", ["missing-order mod: b"]),
    "a validation": (
        "build a: run in |@ v\n  cmd = cp in a\nbuild v: run in\n  cmd = cat in util.h >v\n",
        "a",
        ["missing-input util.h: v"],
    ),
    "an unused input": (
        "build a: run in\n  cmd = sleep 0.1; cp in a\nbuild b: run in || a\n  cmd = cp in b\n",
        "b",
        ["unneeded-order a: b"],
    ),
}


@NINJAS
@pytest.mark.parametrize("case", MANIFESTS)
def test_ninja(work, case, version):
    manifest, goals, expected = MANIFESTS[case]
    write_all(work, {f"out/{name}": text for name, text in SOURCES.items()})
    work.write("out/my.ninja", RULES + manifest)
    answer = check(
        work, program("ninja", version), "-j", "1", "-C", "out", "-fmy.ninja", *goals.split()
    )
    assert [row.replace("out/", "") for row in problems(work, answer)] == expected
    assert answer["unchecked"] == []


@MAKES
@pytest.mark.parametrize("name", ["[id].txt", "a;b", "a|b", "a*b", "a\nb", "compile", "Makefiles"])
def test_the_line_for_an_oddly_named_input_mends_the_makefile(work, name, version):
    rule = "out:\n\tcat data/* >$@\n"
    write_all(work, {"Makefile": rule, f"data/{name}": "text"})
    make = program("make", version)
    (problem,) = check(work, make)["problems"]
    (work.dir / "out").unlink()
    work.write("Makefile", rule + problem["fix"].split("'")[1] + "\n")
    # make's database cannot show a name with a line break.
    assert len(check(work, make)["problems"]) == ("\n" in name)
    work.command(make, "-q")
    os.utime(work.dir / "data" / name, (2**32, 2**32))
    work.command(make, "-q", status=1)


@pytest.mark.parametrize("option", ["-n", "-st", "--dry-run"])
def test_a_make_that_runs_no_recipes_does_not_pass(work, option):
    work.write("Makefile", "out:\n\tcat undeclared >$@\n")
    assert "told to run no recipes" in str(check(work, "make", option, status=3)["unchecked"])
