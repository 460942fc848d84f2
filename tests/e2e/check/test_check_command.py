"""The options, formats and exit status of `buildprof check`, and what its graphs do elsewhere."""

import gzip
import json

import pytest
from support.checking import check, problems, write_all
from support.harness import FIXTURES, needs

pytestmark = needs("make")

STALE = {"x": "", "y": "", "Makefile": "all: a b\na:\n\tcat x y >a\nb:\n\tcat x >b\n"}


def trace(work):
    return work.scratch / "t.buildprof"


def test_the_builds_own_output_keeps_out_of_json_and_sarif(work):
    work.write("Makefile", "all:\n\t@echo building\n")
    for name in ("json", "sarif"):
        result = work.buildprof("check", "--format", name, "--", "make")
        assert json.loads(result.stdout)
        assert result.stderr == "building\n"
    assert work.buildprof("check", "--", "make").stdout.startswith("building\n")
    assert (work.dir / "output.buildprof").exists()


def test_the_build_inherits_nothing_of_the_check(work):
    probe = "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    checked = work.buildprof("check", "--format", "json", "--", "sh", "-c", probe, status=3)
    assert checked.stderr == work.command("sh", "-c", probe).stdout


def test_a_failed_build_gives_its_status(work):
    work.write("Makefile", "all:\n\tfalse\n")
    check(work, "make", status=2)
    check(work, "sh", "-c", "exit 7", status=7)
    work.buildprof("check", "--", "no-such-program", status=127)


def test_another_driver_is_named(work):
    work.write("Makefile", "a:\n\ttouch a\n")
    script = "sleep 0; touch b"
    assert "2 jobs started by sh" in check(work, "sh", "-c", script, status=3)["unchecked"][0]
    assert (
        "2 jobs started by sh"
        in check(work, "sh", "-c", f"make; {script}", status=0)["unchecked"][0]
    )


def test_a_recording_with_no_graph_says_how_to_get_one(work):
    work.write("Makefile", "a:\n\ttouch a\n")
    work.record("make")
    for path in ("t.buildprof", FIXTURES / "recordings" / "format-1.buildprof"):
        assert "Nothing could be checked" in work.buildprof("check", path, status=3).stdout
    assert (
        "buildprof check -- COMMAND" in work.json("check", "t.buildprof", status=3)["unchecked"][0]
    )


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--"],
        ["a", "b"],
        ["a", "--", "make"],
        ["a", "-o", "b"],
        ["-o", "/dev/null", "--", "make"],
        ["--format", "html", "a"],
    ],
)
def test_bad_usage(work, words):
    assert "--help" in work.buildprof("check", *words, status=2).stderr


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ("missing-input x\n", ["missing-input y: a"]),
        ("# why\n\n  missing-input ./x b\n", ["missing-input x: a", "missing-input y: a"]),
        ("missing-order x\n", ["missing-input x: a b", "missing-input y: a"]),
        ("* [xy] a\n", ["missing-input x: b"]),
        ("x\n'y'\n", []),
        ("missing-input\n", []),
    ],
)
def test_accepted_problems(work, lines, left):
    write_all(work, STALE)
    check(work, "make")
    windows = b"\xef\xbb\xbf" + lines.replace("\n", "\r\n").encode()
    for content in (
        lines,
        windows,
        lines.replace("\n", "\r"),
        gzip.compress(lines.rstrip().encode()),
    ):
        work.write("accepted", content)
        answer = work.json("check", trace(work), "--ignore", "accepted", status=int(bool(left)))
        assert problems(work, answer) == left


def test_an_earlier_result_accepts_its_problems_in_another_checkout(work):
    write_all(work, STALE)
    (work.scratch / "accepted.json").write_text("\ufeff" + json.dumps(check(work, "make")))
    work.dir = work.scratch / "elsewhere"
    write_all(work, STALE)
    flags = ["--ignore", work.scratch / "accepted.json"]
    assert check(work, "make", flags=flags, status=0)["ignored"] == 2
    work.write("Makefile", STALE["Makefile"].replace("cat x >b", "cat x y >b"))
    assert problems(work, check(work, "make", "-B", flags=flags)) == ["missing-input y: b"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("x\nmissing-inptu x\n", "accepted: line 2: 'missing-inptu' is no kind"),
        ("missing-input 'x\n", "line 1: a quotation"),
        ("missing-input a b c\n", "line 1: expected"),
        ("x\n".encode("utf-16"), "UTF-16"),
        ('{"problems": [', "bad JSON"),
        ('{"problems": [{"kind": 1}]}', "problem 1"),
        ("{}", 'no "problems"'),
    ],
)
def test_a_bad_list_is_refused_before_the_build(work, content, complaint):
    work.write("accepted", content)
    result = work.buildprof("check", "--ignore", "accepted", "--", "touch", "ran", status=2)
    assert complaint in result.stderr
    assert not (work.dir / "ran").exists()


def test_the_recording_does_not_replace_the_list(work):
    work.write("accepted", "x\n")
    work.buildprof("check", "--ignore", "accepted", "-o", "accepted", "--", "true", status=2)
    assert (work.dir / "accepted").read_text() == "x\n"


def test_sarif_points_to_the_rule(work):
    write_all(work, {**STALE, "[a](b) {0}": "", "Makefile": "\na:\n\tcat \\[* >a\n"})
    check(work, "make")
    log = json.loads(work.buildprof("check", trace(work), "--format", "sarif", status=1).stdout)
    (run,) = log["runs"]
    (result,) = run["results"]
    assert (
        run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"]
        == result["ruleId"]
        == "missing-input"
    )
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "Makefile", "uriBaseId": "BUILD"},
        "region": {"startLine": 3},
    }
    assert run["originalUriBaseIds"]["BUILD"]["uri"] == work.dir.as_uri() + "/"
    assert "read \\[a\\](b) {{0}}," in result["message"]["text"]


@needs("cmark-gfm")
def test_names_stay_text(work):
    write_all(work, {"<b>*x*\x1b[31m": "", "Makefile": "a:\n\tcat \\<* >a\n"})
    check(work, "make")
    assert "\x1b" not in work.buildprof("check", trace(work), status=1).stdout
    markdown = work.buildprof("check", trace(work), "--format", "markdown", status=1).stdout
    assert "&lt;b&gt;*x*" in work.command("cmark-gfm", "--unsafe", input=markdown).stdout


def test_the_graphs_survive_being_saved_again(work):
    write_all(work, STALE)
    first = check(work, "make")
    work.buildprof("export", trace(work), "--format", "perfetto", "-o", "again")
    assert work.json("check", "again", status=1) == first


def test_declared_order_shows_even_with_one_slot(work):
    work.write(
        "Makefile",
        ".PHONY: all lint docs test\nall: test docs\ntest: lint\nlint:\n\tsleep 0.03\n\tuname\n"
        "docs:\n\tsleep 0.01\ntest:\n\tsleep 0.3\n",
    )
    check(work, "make")
    report = work.json("report", trace(work))
    names = {job["id"]: job["name"] for job in report["jobs"]}
    assert {job["name"]: [names[id] for id in job["after"]] for job in report["jobs"]} == {
        "lint (sleep)": [],
        "lint (uname)": ["lint (sleep)"],
        "test": ["lint (uname)"],
        "docs": [],
    }
    assert [job["target"] for job in report["jobs"]] == ["lint", "lint", "test", "docs"]


def test_sub_makes_that_are_separate_targets_are_not_taken_for_ordered(work):
    write_all(
        work,
        {
            "Makefile": ".PHONY: a b\nall: a b\na b:\n\t$(MAKE) -C $@\n",
            **{f"{name}/Makefile": f"{name}.out:\n\techo >$@\n" for name in "ab"},
        },
    )
    check(work, "make")
    assert [job["after"] for job in work.json("report", trace(work))["jobs"]] == [[], []]


@pytest.mark.parametrize("touched", ["unread", "undeclared", "lib/in", "in"])
def test_touch_predicts_what_make_reruns(work, touched):
    write_all(
        work,
        {
            **dict.fromkeys(["unread", "undeclared", "lib/in", "in"], ""),
            "Makefile": "c: b lib/out\n\tcat b lib/out >c\nb: a unread\n\tcat a undeclared >b\n"
            "a: in\n\tcat in >a\nlib/out:\n\t$(MAKE) -C lib\n",
            "lib/Makefile": "out: in\n\tcat in >out\n",
        },
    )
    check(work, "make")
    predicted = work.json("simulate", trace(work), "--touch", work.dir / touched)
    work.command("touch", "-d", "1 second", touched)
    assert len(predicted["rebuilt"]) == work.command("make", "-n").stdout.count("cat ")
