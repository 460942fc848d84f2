"""Each kind of race is found whichever way the timing falls, and the advice as printed ends it."""

import re
import sys

import pytest
from support.harness import needs

pytestmark = needs("make")


def meet(point):
    """Returns shell for a recipe, which waits until two recipes have reached that point.

    It only tests for files, which leaves nothing in a recording that could be taken for a race.
    """
    return f": >$@.{point}; until set -- *.{point}; [ $$# = 2 ]; do sleep 0.01; done"


def found(work, *argv, status=0):
    work.record(*argv, status=status)
    return [f for f in work.json("report", "t.buildprof")["findings"] if f["kind"] == "race"]


def races(work, makefile, *flags, status=0):
    work.write("Makefile", makefile)
    return found(work, "make", "-sB", *flags, status=status)


def the_race(work, makefile, *flags, status=0):
    (finding,) = races(work, makefile, *flags, status=status)
    finding["message"] = re.sub(r" \(job \d+\)", "", finding["message"]).removeprefix("Race: ")
    return finding


def line_to_add(finding):
    return re.search(r"'([^']*: [^']*)'", finding["advice"])[1]


@pytest.mark.parametrize("verb", ["looked for", "read"])
def test_a_file_not_yet_made(work, verb):
    if verb == "read":
        work.write("gen.h", "old\n")
    makefile = (
        f"all: user gen.h\nuser:\n\t{meet('began')}; cat gen.h >user; {meet('looked')}; : >$@\n"
        f"gen.h:\n\t{meet('began')}; {meet('looked')}; echo >$@\n"
    )
    assert f" {verb} gen.h before " in the_race(work, makefile, "-j2")["message"]


def test_a_race_that_one_slot_hides(work):
    makefile = "all: user gen.h\nuser:\n\tcat gen.h >user; true\ngen.h:\n\techo >$@\n"
    finding = the_race(work, makefile, "-j1")
    assert finding["message"] == "user looked for gen.h before gen.h wrote it"
    assert finding["advice"] == "In Makefile, add the line 'user: gen.h'."
    (work.dir / "gen.h").unlink()
    assert races(work, makefile + line_to_add(finding), "-j2") == []


def test_a_file_half_written(work):
    makefile = (
        f"all: gen.h user\ngen.h:\n\t(echo; {meet('opened')}; {meet('read')}; echo) >$@\n"
        f"user:\n\t{meet('opened')}; cat gen.h >$@; {meet('read')}\n"
    )
    assert "read gen.h while" in the_race(work, makefile, "-j2")["message"]


WINNER = "until [ -e gen.h ]; do sleep 0.01; done; sleep 0.1; cat gen.h >{}"
LOSER = "until [ -e started ]; do sleep 0.01; done; echo >tmp; mv tmp gen.h"


def test_a_reader_that_won(work):
    makefile = f"all: gen.h user\ngen.h:\n\t{LOSER}\nuser:\n\t: >started; {WINNER.format('$@')}\n"
    finding = the_race(work, makefile, "-j2")
    assert finding["message"].endswith("read gen.h without waiting for gen.h, which wrote it")
    assert line_to_add(finding) == "user: gen.h"
    (job,) = work.json("why", "t.buildprof", "user")["jobs"]
    assert [need["awaited"] for need in job["needs"]] == [False]
    assert "it waited for no other job" in work.buildprof("why", "t.buildprof", "user").stdout


@needs("ninja")
def test_advice_in_ninjas_language(work):
    work.write(
        "build.ninja",
        f"rule r\n  command = $c\nbuild gen.h: r\n  c = {LOSER}\n"
        f"build a$ b: r\n  c = : >started; {WINNER.format(repr('a b'))}\n",
    )
    (finding,) = found(work, "ninja", "-j2")
    assert finding["advice"] == "In build.ninja, add '| gen.h' to the line 'build a$ b:'."


@pytest.mark.parametrize(
    "write",
    [
        "echo $@ >shared",
        "rm -f shared; echo $@ >shared",
        "echo $@ >$@.new; mv $@.new shared",
        "ln -sf $@ shared",
    ],
)
def test_two_jobs_that_make_one_file(work, write):
    turn = "[ $@ = a ] || until [ -e a.wrote ]; do sleep 0.01; done"
    makefile = f"all: a b\na b:\n\t{turn}; {write}; {meet('wrote')}; echo >$@\n"
    finding = the_race(work, makefile, "-j2")
    assert "both wrote shared" in finding["message"]
    assert "the recipes of a and b" in finding["advice"]
    assert races(work, f"all: a b\na b:\n\t{write}; echo >$@\n", "-j1") == []


def test_one_recipe_for_two_targets(work):
    work.write(
        "gen", f"echo >p.c; echo >p.h; {meet('ran').replace('$$', '$').replace('$@', '$$')}\n"
    )
    findings = races(work, "all: p.c p.h\np.c p.h:\n\tsh gen\n", "-j2")
    assert all("group them as 'p.c p.h &:'" in finding["advice"] for finding in findings)
    assert [finding["evidence"][-1] for finding in findings] == ["both also wrote p.h"]


@pytest.mark.parametrize(
    "share",
    [
        "echo $@ >>shared",
        "until (set -C; : >held) 2>/dev/null; do sleep 0.01; done; rm held",
        "flock guard sh -c 'echo $@ >scratch; cat scratch >$@'",
    ],
)
def test_files_that_are_meant_to_be_shared(work, share):
    assert races(work, f"all: a b\na b:\n\t{meet('began')}; {share}; {meet('done')}\n", "-j2") == []


@pytest.mark.parametrize("use", ["cat gen >$@", "cp gen $@", "./gen >$@", "test -f gen && : >$@"])
def test_a_user_that_failed_before_the_maker_ran(work, use):
    makefile = f"all: user gen\nuser:\n\t{use}\ngen:\n\techo true >$@; chmod +x $@\n"
    finding = the_race(work, makefile, "-k", status=2)
    assert " gen before gen wrote it" in finding["message"]
    assert "test" in use or line_to_add(finding) == "user: gen"


@needs("gcc")
@pytest.mark.parametrize(
    "use", ["gcc -c a.c -o $@", "echo >$@", "cp a.c $@", "cd obj && echo >a.o", ": >t; mv t $@"]
)
def test_a_folder_not_yet_made(work, use):
    work.write("a.c", "")
    finding = the_race(
        work, f"all: obj/a.o obj\nobj/a.o:\n\t{use}\nobj:\n\tmkdir $@\n", "-k", status=2
    )
    assert " needed the folder obj before " in finding["message"]
    assert "'mkdir -p obj'" in finding["advice"]


def test_a_folder_that_came_just_in_time(work):
    makefile = (
        "all: obj a\nobj:\n\tuntil [ -e started ]; do sleep 0.01; done; mkdir obj\n"
        "a:\n\t: >started; until [ -d obj ]; do sleep 0.01; done; {}echo >obj/a\n"
    )
    assert "the folder obj without waiting" in the_race(work, makefile.format(""), "-j2")["message"]
    work.command("rm", "-r", "obj", "started")
    assert races(work, makefile.format("test -d obj || mkdir obj; "), "-j2") == []


@needs("gcc")
def test_a_missing_include_folder_does_not_explain_a_failure(work):
    work.write("a.c", "#include <stdio.h>\nwrong\n")
    makefile = "all: a.o obj\na.o:\n\tgcc -I obj -c a.c\nobj:\n\tmkdir $@\n"
    assert races(work, makefile, "-k", status=2) == []


def test_cleaning_beside_the_build(work):
    makefile = f"all:\n\t{meet('began')}; echo >out\nclean:\n\t{meet('began')}; rm -f out\n"
    work.write("Makefile", makefile.replace(": >$@.began", "mkdir $@.began"))
    (finding,) = found(work, "make", "-s", "-j2", "clean", "all")
    assert finding["advice"].startswith("Run 'make clean' first")
    ordered = "all: | clean\n\techo >out\nclean:\n\trm -f out\n"
    assert races(work, ordered, "-j2", "clean", "all") == []


def test_cleaning_after_make_found_nothing_to_do(work):
    work.write("out", "")
    work.write("Makefile", "all: out\nout:\n\techo >out\nclean:\n\tsleep 0.2; rm -f out\n")
    (finding,) = found(work, "make", "-s", "-j2", "clean", "all")
    assert "found nothing to build" in finding["message"]


def test_a_file_deleted_under_its_reader(work):
    work.write("in", "")
    makefile = f"all: a b\na:\n\tcat in >$@; {meet('read')}\nb:\n\t{meet('read')}; rm in\n"
    assert "read in, which" in the_race(work, makefile, "-j2")["message"]


def test_sub_makes_are_ordered_in_the_makefile_above(work):
    work.write("lib/Makefile", f"../gen.h:\n\tcd ..; {LOSER}\n")
    work.write("app/Makefile", f"user:\n\tcd ..; : >started; {WINNER.format('$@')}\n")
    finding = the_race(work, "all: lib app\nlib app:\n\t$(MAKE) -C $@\n", "-j2")
    assert finding["advice"] == (
        "In Makefile, make the target that runs 'make -C lib' a prerequisite of the one that runs "
        "'make -C app'."
    )


def test_a_race_comes_first_and_is_in_the_summary(work):
    work.write(
        "Makefile",
        "all: a user gen.h b c\na b c:\n\tsleep 0.6\nuser:\n\tcat gen.h >$@; true\ngen.h:\n\techo >$@\n",
    )
    result = work.buildprof("--no-open", "-o", "t.buildprof", "--", "make", "-s")
    assert "Race: user (job 2) looked for gen.h" in result.stderr
    kinds = [finding["kind"] for finding in work.json("report", "t.buildprof")["findings"]]
    assert kinds[0] == "race" and len(kinds) > 1


def test_steps_in_order_are_no_race(work):
    work.write("config", "old")
    makefile = "all:\n\tcat config absent >backup; true\n\techo >config\n\techo >absent\n"
    assert races(work, makefile, "-j2") == []


def test_what_make_reads_while_parsing_is_no_race(work):
    makefile = "OLD := $(shell cat version; sleep 0.1)\nall: other version\n"
    makefile += "other:\n\tsleep 0.2\nversion:\n\techo 1 >version\n"
    assert races(work, makefile) == []


def test_a_scripts_server_is_no_race(work):
    server = "sh -c 'exec >port; echo 1; exec sleep 60' &"
    script = f"{server} until [ -s port ]; do sleep 0.01; done; cat port >seen; kill $!; wait; :"
    assert found(work, "sh", "-c", script) == []


@needs("gcc", "ccache")
def test_the_folders_of_a_new_compiler_cache_are_no_race(work):
    for name in "abcdef":
        work.write(f"{name}.c", f"int {name};\n")
    makefile = (
        "export CCACHE_DIR = $(CURDIR)/store\nCC = ccache gcc\nall: a.o b.o c.o d.o e.o f.o\n"
    )
    assert races(work, makefile, "-j6") == []


def test_cleaning_that_takes_several_lines(work):
    wait = "until [ -e {} ]; do sleep 0.01; done"
    clean = f"clean:\n\techo cleaning\n\t{wait.format('out')}\n\trm -f out\n"
    (finding,) = races(work, f"all:\n\techo >out\n{clean}", "-j2", "clean", "all")
    assert finding["advice"].startswith("Run 'make clean' first")
    work.write("out", "")
    assert races(work, f"all: | clean\n\techo >out\n{clean}", "-j2", "clean", "all") == []


def test_cleaning_as_a_prerequisite(work):
    makefile = "again: clean all\nall:\n\techo >out; while [ -e out ]; do sleep 0.01; done\n"
    makefile += "clean:\n\tuntil [ -s out ]; do sleep 0.01; done; rm out\n"
    assert "'$(MAKE) clean && $(MAKE) all'" in the_race(work, makefile, "-j2")["advice"]


@pytest.mark.parametrize(
    ("use", "make"),
    [
        ("cat inc/a.h >$@", "ln -s real inc"),
        ("echo >inc/b.h && : >$@", "mkdir new; mv new inc"),
    ],
)
def test_a_folder_that_mkdir_does_not_make(work, use, make):
    work.write("real/a.h", "")
    finding = the_race(work, f"all: user inc\nuser:\n\t{use}\ninc:\n\t{make}\n", "-k", status=2)
    assert " needed inc before " in finding["message"]
    assert line_to_add(finding).endswith(": inc") and "mkdir" not in finding["advice"]


def test_two_jobs_that_make_one_folder(work):
    makefile = f"all: a b\na b:\n\t{meet('began')}; mkdir obj; s=$$?; {meet('tried')}; exit $$s\n"
    finding = the_race(work, makefile, "-j2", status=2)
    assert "failed to make the folder obj" in finding["message"]
    assert "'mkdir -p'" in finding["advice"]


@pytest.mark.parametrize(
    ("target", "recipe"),
    [("stamp", "sh gen; touch $@"), ("gen.c", "sh gen -o $@")],
)
def test_a_file_made_on_the_side_is_awaited_through_its_target(work, target, recipe):
    work.write("gen", 'echo >"${2:-/dev/null}"; echo >gen.h\n')
    makefile = f"all: user {target}\nuser:\n\tcat gen.h >$@\n{target}:\n\t{recipe}\n"
    finding = the_race(work, makefile, "-k", status=2)
    assert line_to_add(finding) == f"user: {target}"
    work.command("rm", "gen.h")
    assert races(work, makefile + line_to_add(finding), "-j2") == []


def test_a_copy_whose_failure_a_script_ignores(work):
    work.write(
        "build.sh",
        "(: >began; until [ -e tried ]; do sleep 0.01; done; echo >gen.h) &\n"
        "until [ -e began ]; do :; done\ncp gen.h copy\n: >tried\nwait\n",
    )
    (finding,) = found(work, "bash", "build.sh")
    assert finding["advice"].endswith("put 'wait' before 'cp gen.h copy'.")


def test_two_jobs_that_make_one_link(work):
    makefile = (
        f"all: a b\na b:\n\t{meet('began')}; ln -s $@ link; s=$$?; {meet('tried')}; exit $$s\n"
    )
    finding = the_race(work, makefile, "-j2", status=2)
    assert "both wrote link" in finding["message"]
    assert "recipes of link" not in finding["advice"]


def test_a_scratch_file_that_each_recipe_renames(work):
    makefile = f"all: a.c b.c\na.c b.c:\n\techo >y.tab.c; {meet('wrote')}; mv y.tab.c $@\n"
    finding = races(work, makefile, "-j2", status=2)[0]
    assert re.search("the recipes of (a.c and b.c|b.c and a.c) ", finding["advice"])


def test_the_target_of_a_recipe_is_what_it_renames_last(work):
    recipe = f"echo >$@.new; echo >scratch; {meet('wrote')}; cat scratch; mv $@.new $@"
    finding = races(work, f"all: a b\na b:\n\t{recipe}\n", "-j2")[0]
    assert re.search("the recipes of (a and b|b and a) ", finding["advice"])


def test_a_driver_that_a_shim_became(work):
    work.write(
        "build.py",
        "import subprocess as s\n"
        "gen = s.Popen('until [ -e tried ]; do sleep 0.01; done; echo >gen.h', shell=True)\n"
        "s.run(['cp', 'gen.h', 'copy'])\nopen('tried', 'w').close()\ngen.wait()\n",
    )
    work.write("shim", f"/bin/true\nexec {sys.executable} build.py\n")
    (finding,) = found(work, "sh", "shim")
    assert "before it starts 'cp gen.h copy'" in finding["advice"]


def test_a_file_that_comes_with_its_folder_is_awaited_through_that(work):
    makefile = "all: user inc\nuser:\n\tcat inc/a.h >$@\ninc:\n\tmkdir t; echo >t/a.h; mv t inc\n"
    assert {line_to_add(finding) for finding in races(work, makefile, "-k", status=2)} == {
        "user: inc"
    }
