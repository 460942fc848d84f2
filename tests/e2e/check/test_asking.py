"""Asking a driver for its graph changes nothing, builds nothing and keeps no secret."""

import os
import socket

import pytest
from support.checking import MAKES, NINJAS, check, problems, program, tree_state, write_all
from support.harness import BUILDPROF, NOBODY, needs

pytestmark = needs("make", "ninja", "gcc")

ONLY_MAKE_AND_NINJA = "only GNU make and Ninja can be asked what they declare."

# Each of these does its work again whenever the makefile is read, even with --just-print.
MEDDLING = {
    "an append": "$(shell echo 1 >>count)",
    "a touch": "$(shell touch in)",
    "make's own write": "$(file >>count,1)",
    "a new folder": "$(shell mktemp -d -p .>/dev/null)",
    "a rename": "$(shell echo 1 >new && mv new count)",
    "a mode": "$(shell chmod +x in)",
    "a link": "$(shell ln -sf in link)",
    "a removal": "$(shell rm -f out)",
    "a script": "$(shell perl -e 'open F, \">>count\"; print F 1')",
}


def check_and_compare(work, *command):
    """The build takes the state of the tree as its last step, so only the asking comes after."""
    snapshot = "find . -printf '%p %m %s %T@ %C@\\n' | sort"
    answer = check(work, "sh", "-c", f'"$@" && {snapshot} >../state', "sh", *command)
    assert work.command("sh", "-c", snapshot).stdout == (work.scratch / "state").read_text()
    answer["unchecked"].remove(f"1 job started by sh: {ONLY_MAKE_AND_NINJA}")
    return answer


@MAKES
@pytest.mark.parametrize("case", MEDDLING)
def test_a_makefile_that_changes_files_as_it_is_read(work, case, version):
    write_all(work, {"in": "", "Makefile": f"X := {MEDDLING[case]}\nout:\n\tcp in out\n"})
    answer = check_and_compare(work, program("make", version))
    assert problems(work, answer) == ["missing-input in: out"]
    assert any("would have changed" in sentence for sentence in answer["unchecked"])


@MAKES
@pytest.mark.parametrize(
    "rules",
    [
        "all:\n\t+echo 1 >>count\n",
        "all:\n\techo 1 >>count; $(MAKE) -v >/dev/null\n",
        "all:;\n-include x.mk\nx.mk: FORCE\n\techo 1 >>count; [ -e $@ ] || touch $@\nFORCE:\n",
        "all: SHELL = /bin/bash\nall:\n\t+echo 1 >>count\n",
    ],
)
def test_no_recipe_runs_again(work, rules, version):
    work.write("Makefile", rules)
    answer = check_and_compare(work, program("make", version), "-j2", "-O")
    assert (answer["problems"], answer["unchecked"]) == ([], [])


@NINJAS
def test_ninjas_own_files_stay_as_they_are(work, version):
    work.write("a.c", "")
    work.write(
        "build.ninja",
        "rule cc\n  command = gcc -MD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = gcc\n"
        "build a.o: cc a.c\n",
    )
    answer = check_and_compare(work, program("ninja", version))
    assert (answer["problems"], answer["unchecked"], answer["checked_jobs"]) == ([], [], 1)


def test_a_temporary_file_still_works_and_is_removed(work):
    name = "$(shell f=$$(mktemp); echo in >$$f; cat $$f)"
    write_all(work, {"in": "", "Makefile": f"out: {name}\n\tcp in out\n"})
    work.env["TMPDIR"] = str(work.scratch / "tmp")
    os.mkdir(work.env["TMPDIR"])
    answer = check(work, "make")
    assert (answer["problems"], answer["unchecked"]) == ([], [])
    assert len(os.listdir(work.env["TMPDIR"])) == 1  # the build's own


def test_no_server_is_asked_to_do_anything(work):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(work.scratch / "socket"))
        server.listen(5)
        server.setblocking(False)
        client = "import socket; socket.socket(socket.AF_UNIX).connect('../socket')"
        work.write("Makefile", f'X := $(shell /usr/bin/python3 -c "{client}")\nall:\n\ttrue\n')
        check(work, "make")
        server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_the_asking_leaves_running_is_ended(work):
    daemon = "$(shell [ -e out ] && (sleep 500 >/dev/null 2>&1 &))"
    work.write("Makefile", f"X := {daemon}\nout:\n\ttouch out\n")
    assert check(work, "make", timeout=60)["checked_jobs"] == 1


def test_a_sub_make_is_asked_with_its_own_environment_which_is_not_stored(work):
    write_all(
        work,
        {
            "in": "",
            "Makefile": "export INPUT = in\nexport UNSEEN = plain-value\nall:\n\t$(MAKE) -f sub.mk\n",
            "sub.mk": "out: $(INPUT)\n\tcp in out\n",
        },
    )
    assert check(work, "make")["problems"] == []
    rows = work.buildprof("export", work.scratch / "t.buildprof", "--format", "jsonl").stdout
    assert "plain-value" not in rows


def test_a_job_whose_command_is_redacted_still_finds_its_target(work):
    work.env["API_TOKEN"] = "s3cr3t-9f8e7d6c5b4a"
    write_all(work, {"in": "", "Makefile": "out:\n\t@cp in $@ # $(API_TOKEN)\n"})
    answer = check(work, "make")
    assert problems(work, answer) == ["missing-input in: out"]
    assert "s3cr3t" not in str(answer)


def test_make_is_understood_in_any_language(work):
    write_all(work, {"in": "", "Makefile": "out:\n\tcp in out\n"})
    work.env.update(LANGUAGE="de", LC_ALL="C.UTF-8")
    assert problems(work, check(work, "make")) == ["missing-input in: out"]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo 'out:; touch out' | make -f -", "standard input"),
        ("echo 'out:; touch out' >Makefile; make; rm Makefile", "no makefile found"),
        (
            "printf 'out:; touch out\\n$(if $(wildcard out),$(error too late))' >Makefile; make",
            "too late",
        ),
        ("mkdir d; cd d; echo 'out:; touch out' >Makefile; make; rm -r ../d", "No such file"),
    ],
)
def test_a_driver_that_cannot_be_asked(work, command, reason):
    answer = check(work, "sh", "-c", command, status=3)
    assert answer["problems"] == []
    assert any("could not be asked" in text and reason in text for text in answer["unchecked"])


def test_reading_the_recording_runs_nothing_and_needs_no_tree(work):
    write_all(work, {"in": "", "Makefile": "X := $(shell echo 1 >>../count)\nout:\n\tcp in out\n"})
    first = check(work, "make")
    for name in ("in", "out", "Makefile"):
        (work.dir / name).unlink()
    before = tree_state(work.scratch)
    assert work.json("check", work.scratch / "t.buildprof", status=1) == first
    assert tree_state(work.scratch) == before


@pytest.mark.root
def test_as_an_ordinary_user(work):
    write_all(work, {"in": "", "Makefile": "X := $(shell touch in)\nout:\n\tcp in out\n"})
    work.command("cp", BUILDPROF, work.scratch / "buildprof")
    work.command("chown", "-R", str(NOBODY), work.scratch)
    argv = [work.scratch / "buildprof", "check", "--", "make"]
    result = work.command(*argv, status=1, user=NOBODY, group=NOBODY, extra_groups=[])
    assert "add the line 'out: in'" in result.stdout
    assert "would have changed in" in result.stdout
