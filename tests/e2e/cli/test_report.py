"""`buildprof report` in each format, on recordings and on imported profiles."""

import html.parser
import json
import unicodedata

import pytest
from support.harness import BUILD, FIXTURES, needs
from support.synthetic import Process, make, save

AWKWARD = "<b>*a*|`b`&amp;[c](d)_e_\\|\033[31m\n日本\udcff.c"
SHOWN = "<b>*a*|`b`&amp;[c](d)_e_\\|\\x1b[31m\\n日本\ufffd.c"
NINJA_LOG = "# ninja log v5\n0\t500\t0\tlib/b.o\t2\n0\t2000\t0\tlib/a.o\t1\n2000\t3000\t0\tapp\t3\n"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


def cells(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def printed(work, *flags, **options):
    return work.buildprof("report", "t.buildprof", *flags, **options).stdout


def report_json(work, *flags):
    return work.json("report", "t.buildprof", *flags)


def generate(work, processes):
    size = (f"--processes={processes}", f"--accesses={processes * 30}")
    work.command(BUILD / "tests/bench/generate", *size, "t.buildprof")


def record_awkward_name(work):
    work.write(AWKWARD, "int a;\n")
    work.record("gcc", "-c", AWKWARD, "-o", "a.o")


@pytest.mark.parametrize(
    ("columns", "lines"), [(1, 2), (20, 10), (40, 24), (80, 24), (100, 40), (300, 90)]
)
def test_text_fits_any_screen(work, columns, lines):
    generate(work, 400)
    text = printed(work, env=dict(work.env, COLUMNS=str(columns), LINES=str(lines)))
    assert text.count("\n") < lines
    assert max(map(cells, text.splitlines())) <= columns
    if columns >= 40:
        for part in ("█", "Findings", "Critical path", "Costliest jobs", "memory peak"):
            assert part in text
        for part in ("Rebuilt if edited", "Time by tool", "Time by directory"):
            assert part in text


def test_a_small_screen_still_has_advice(work):
    generate(work, 400)
    text = printed(work, env=dict(work.env, COLUMNS="80", LINES="20"))
    assert "Try: " in text
    assert "--top 10 adds the evidence" in text


def test_top_sets_the_length_of_lists_but_not_of_jobs(work):
    generate(work, 400)
    report = report_json(work, "--top", "3")
    assert (len(report["costliest_jobs"]), len(report["headers"])) == (3, 3)
    assert len(report["jobs"]) > 100
    assert sum(report["wall_account"].values()) == report["wall_ns"]
    assert printed(work, "--top", "30").partition("Findings")[2].count("header_") == 30


@needs("gcc")
def test_names_stay_text_at_a_terminal(work):
    record_awkward_name(work)
    text = printed(work, env=dict(work.env, COLUMNS="160"))
    assert SHOWN in text
    assert "\033" not in text
    assert "\033[1m" in printed(work, env=dict(work.env, CLICOLOR_FORCE="1", NO_COLOR=""))


@needs("gcc")
def test_html_is_self_contained_and_names_stay_text(work):
    record_awkward_name(work)
    text = printed(work, "--format", "html")
    page = Page(text)
    assert SHOWN in page.texts
    assert not {"script", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert "url(" not in text


@needs("gcc", "cmark-gfm")
def test_names_stay_text_in_markdown(work):
    record_awkward_name(work)
    markdown = printed(work, "--format", "markdown")
    extensions = ("-e", "table", "-e", "autolink", "-e", "strikethrough")
    rendered = work.command("cmark-gfm", "--unsafe", *extensions, input=markdown).stdout
    page = Page(rendered)
    assert SHOWN in page.texts
    assert "table" in page.tags
    assert not {"a", "b", "em"} & set(page.tags)


@pytest.mark.slow
def test_html_stays_small(work):
    generate(work, 40000)
    assert len(printed(work, "--format", "html")) < 700_000


def test_a_cut_recording_says_so(work):
    generate(work, 4000)
    whole = (work.dir / "t.buildprof").read_bytes()
    work.write("t.buildprof", whole[: len(whole) * 2 // 3])
    assert "cut short" in printed(work)
    report = report_json(work)
    assert not report["complete"]
    assert report["gaps"] and report["jobs"]


@needs("make")
def test_a_build_with_nothing_to_do_says_so(work):
    work.write("Makefile", "done:\n\ttouch $@\n")
    for is_up_to_date in (False, True):
        work.record("make")
        assert ("record a clean build" in printed(work)) == is_up_to_date


def test_fail_on(work):
    writers = [Process(f"tool {name}", 0, 300, writes=("shared",)) for name in "ab"]
    save(work, "t.buildprof", make(writers, slots=2))
    for flags in (["race"], ["any"], ["late-start,race"], ["race", "--fail-on", "late-start"]):
        result = work.buildprof("report", "t.buildprof", "--fail-on", *flags, status=1)
        assert "both wrote shared" in result.stderr
        assert "Findings" in result.stdout
    printed(work, "--fail-on", "duplicate-compile")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    {
        ("--fail-on", "race,rase"): "the kinds are race, low-parallelism",
        ("--fail-on", ""): "not a kind",
        ("--top", "0"): "whole number",
        ("--format", "pdf"): "text, markdown, json or html",
        ("-o", "t.buildprof"): "t.buildprof",
        ("another",): "one recording",
    }.items(),
)
def test_bad_usage(work, flags, complaint):
    generate(work, 40)
    result = work.buildprof("report", "t.buildprof", *flags, status=2)
    assert complaint in result.stderr
    assert result.stdout == ""


@pytest.mark.slow
@needs("clang++")
def test_compiler_traces_are_summed_across_the_build(work):
    work.write("heavy.h", "#include <vector>\n")
    for name in "ab":
        work.write(f"{name}.cc", '#include "heavy.h"\nstd::vector<int> v(3);\n')
        work.command("clang++", "-ftime-trace", "-ftime-trace-granularity=0", "-c", f"{name}.cc")
    work.buildprof("import", "-o", "t.buildprof", "a.json", "b.json")
    report = report_json(work, "--top", "1000")
    traces = [json.loads((work.dir / f"{name}.json").read_text()) for name in "ab"]
    events = [event for trace in traces for event in trace["traceEvents"]]
    for key, name in (("includes", "./heavy.h"), ("templates", "std::vector<int>")):
        (row,) = (row for row in report[key] if row["name"] == name)
        spans = [e for e in events if e.get("args", {}).get("detail") == name]
        assert row["count"] == 2
        if all("dur" in span for span in spans):  # from Clang 19 on, includes have none
            assert row["total_ns"] == 1000 * sum(span["dur"] for span in spans)
    assert "Costliest includes" in printed(work)


def test_a_ninja_log_is_a_build(work):
    work.write("build.log", NINJA_LOG)
    work.buildprof("import", "-o", "t.buildprof", "build.log")
    report = report_json(work)
    assert (report["wall_ns"], len(report["jobs"])) == (3 * 10**9, 3)
    assert "Costliest jobs" in printed(work)
    assert [finding["message"] for finding in report["findings"]] == [
        f"The build waited on {job} alone for {time}"
        for job, time in (("a.o", "1.5 s"), ("app", "1.0 s"))
    ]


def test_the_heap_peak_counts_what_was_live_at_once(work):
    work.buildprof("import", "-o", "t.buildprof", FIXTURES / "drone-heap/interrupted.heaptrace")
    # A block of 8 bytes is freed; then one of 28 grows to 304 and shrinks to 16.
    assert report_json(work)["heap_peaks"][0]["total_bytes"] == 304


@pytest.mark.parametrize(
    ("fixture", "key"),
    {
        "profdata/every-field.profdata": "functions",
        "xctrace/every-shape.xml": "sampled_time",
        "sparkles/protocol-1.sprk": "spans",
        "drone-heap/interrupted.heaptrace": "allocations",
    }.items(),
)
def test_every_kind_of_profile_is_summarised(work, fixture, key):
    work.buildprof("import", "-o", "t.buildprof", FIXTURES / fixture)
    first = report_json(work)[key][0]["name"]
    assert first in printed(work)
    assert first in Page(printed(work, "--format", "html")).texts
    assert "Critical path" not in printed(work, "--format", "markdown")
