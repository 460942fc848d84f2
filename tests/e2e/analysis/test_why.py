"""`why`, as a user runs it on a real build."""

import base64
import html
import re

import pytest
from support.harness import BUILDPROF, needs
from support.synthetic import job, make, save

pytestmark = needs("make")

MAKEFILE = """\
end.out: slow.out quick.out ; cat $^ > $@
slow.out: first.out ; sleep 0.03; cat $< > $@
quick.out: first.out inc/header.txt ; cat $^ > $@
first.out: source.txt ; cat $< > first.tmp; mv first.tmp $@
"""


@pytest.fixture(autouse=True)
def jobs(work):
    """Records MAKEFILE, and returns its four jobs."""
    work.write("Makefile", MAKEFILE)
    work.write("source.txt", "source\n")
    work.write("inc/header.txt", "header\n")
    work.record("make")
    return work.json("report", "t.buildprof")["jobs"]


@needs("script")
@pytest.mark.parametrize(
    "words", ["why t.buildprof 3", "simulate t.buildprof", "diff t.buildprof t.buildprof"]
)
def test_lines_are_wrapped_to_a_narrow_terminal(work, words):
    line = f"COLUMNS=56 NO_COLOR=1 {BUILDPROF} {words}"
    text = work.command("script", "-qec", line, "/dev/null").stdout
    assert max(map(len, text.splitlines())) <= 56, text


def why(work, *words, **options):
    return work.buildprof("why", work.dir / "t.buildprof", *words, **options)


def test_a_file_has_its_maker_and_users(work):
    text = why(work, "first.out").stdout
    assert re.search(r"made +renamed by .*\(job 1\).* wrote it as first.tmp", text)
    assert re.search(r"used by +.*\(job 2\).*\n +.*\(job 3\)", text)


def test_a_source_is_found_by_any_spelling(work):
    text = why(work, "inc/header.txt").stdout
    assert re.search(r"not by this build\n +used by +.*\(job 3\)", text)
    assert why(work, work.dir / "inc/header.txt").stdout == text
    assert why(work, "header.txt").stdout == text
    assert why(work, "../inc/header.txt", cwd=work.dir / "inc").stdout == text
    assert why(work, "inc/header.txt", cwd="/").stdout == text


def test_a_job_has_its_needs_and_the_reason_for_its_start(work, jobs):
    text = why(work, "3").stdout
    assert re.search(r"it waited for .*\(job 1\) to make first.out", text)
    assert re.search(r"for a job slot, until .*\(job 2\) ended", text)
    assert re.search(r"needs +first.out from .*\(job 1\)", text)
    assert re.search(r"needed by +.*\(job 4\)", text)
    assert text in why(work, jobs[2]["name"]).stdout
    assert "on the critical path" in why(work, "1").stdout


def test_json_agrees_with_the_makefile_and_the_report(work, jobs):
    first, slow, quick, end = ({"id": row["id"], "name": row["name"]} for row in jobs)
    made = str(work.dir / "first.out")
    answer = work.json("why", "t.buildprof", made)
    (file,) = answer["files"]
    assert (file["path"], file["made_by"]) == (made, first)
    (change,) = file["changes"]
    assert (change["op"], change["program"], change["job"]) == ("rename", "mv", first)
    assert change["written_as"] == str(work.dir / "first.tmp")
    assert [use["job"] for use in file["used_by"]] == [slow, quick]
    assert [row["needed_by"] for row in answer["jobs"]] == [[slow, quick]]

    (third,) = work.json("why", "t.buildprof", "3")["jobs"]
    assert (third["waited_for"], third["waited_for_path"]) == (first, made)
    assert (third["delayed_by"], third["slot_freed_by"]) == ("slot", slow)
    assert (third["needs"], third["needed_by"]) == (
        [{"path": made, "job": first, "awaited": True}],
        [end],
    )
    for key in ("ready_ns", "start_ns", "end_ns", "cpu_ns", "slack_ns", "outputs"):
        assert third[key] == jobs[2][key], key


def test_json_says_when_needs_are_unknown(work):
    assert work.json("why", "t.buildprof", "3")["file_events"]
    work.record("make", "-B", flags=["--no-file-events"])
    assert not work.json("why", "t.buildprof", "3")["file_events"]


def test_only_json_is_never_shortened(work):
    save(work, "t.buildprof", make([job(f"{n}.out", 10, "common.h") for n in range(30)]))
    assert "and 10 more" in why(work, "common.h").stdout
    assert "25 more jobs match" in why(work, ".out").stdout
    assert len(work.json("why", "t.buildprof", "common.h")["files"][0]["used_by"]) == 30
    assert len(work.json("why", "t.buildprof", ".out")["jobs"]) == 30


def test_a_format_that_is_not_offered_is_refused(work):
    result = why(work, "3", "--format", "html", status=2)
    assert "use text, markdown or json" in result.stderr
    assert result.stdout == ""


def test_an_unknown_word_is_an_error(work):
    for word in ("absent", "", "99"):
        assert f"no file or job '{word}'" in why(work, word, status=2).stderr


def test_names_stay_text(work):
    work.record("cp", "source.txt", b"odd\x1b[31m\xff")
    text = why(work, b"odd\x1b[31m\xff").stdout
    assert "File odd\\x1b[31m\ufffd" in text
    assert "\x1b" not in text
    (file,) = work.json("why", "t.buildprof", b"odd\x1b[31m\xff")["files"]
    assert base64.b64decode(file["path_base64"]).endswith(b"/odd\x1b[31m\xff")


@needs("cmark-gfm")
def test_names_stay_text_in_markdown(work):
    name = "1. <b>*a*_b_ [c](d) `e` ~~f~~ www.g.example &amp; #"
    work.record("cp", "source.txt", name)
    markdown = why(work, name, "--format", "markdown").stdout
    extensions = ("-e", "autolink", "-e", "strikethrough")
    page = work.command("cmark-gfm", "--unsafe", *extensions, input=markdown).stdout
    assert set(re.findall(r"<(\w+)", page)) == {"h3", "ul", "li", "strong", "p", "pre"}
    assert f"<h3>File {name}</h3>" in html.unescape(page)
    assert f"<li>{name}</li>" in html.unescape(page)


def test_markdown_does_not_depend_on_the_window(work):
    def markdown(columns):
        env = dict(work.env, COLUMNS=columns)
        return why(work, "1", "--format", "markdown", env=env).stdout

    work.record("cp", "source.txt", "long" * 25)
    assert f"cp source.txt {'long' * 25}" in markdown("40")
    assert markdown("40") == markdown("500")


def test_simulate_agrees_with_make_on_what_a_change_rebuilds(work, jobs):
    def rebuilt(path):
        return work.json("simulate", "t.buildprof", "--touch", path)["rebuilt"]

    _, _, quick, end = jobs
    assert rebuilt("inc/header.txt") == [quick["name"], end["name"]]
    planned = work.command("make", "-n", "-W", "inc/header.txt").stdout.splitlines()
    assert [line.split()[-1] for line in planned] == ["quick.out", "end.out"]
    work.write("unused.txt", "")
    assert rebuilt("unused.txt") == []
