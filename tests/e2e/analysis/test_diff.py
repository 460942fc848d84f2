"""`buildprof diff`: its verdicts on imaginary builds, and the causes that it finds in real ones.

tests/unit/analysis/test_comparison.c has the statistics.
"""

import re
import shutil
from html.parser import HTMLParser

import pytest
from support.comparing import FAILING, UNITS, compiles, diff, six_jobs
from support.harness import BUILD, needs
from support.synthetic import MB, MS, Process, job, make, save


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def changed(result):
    return {job["name"]: job["status"] for job in result["jobs"] if job["status"] != "same"}


def test_a_slower_machine_in_another_folder_is_no_regression(work):
    save(work, "base", make(six_jobs()))
    save(work, "new", make(six_jobs(1.6), slots=3), cwd="/ci/other checkout")
    result = diff(work, "base", "new", "--fail-on", "cpu=5")
    cpu = result["metrics"]["cpu_ns"]
    assert (cpu["status"], cpu["change_percent"]) == ("same", 0)
    assert round(result["machine"]["time_factor"], 2) == 1.6
    assert [job["causes"] for job in result["jobs"]] == [[]] * len(UNITS)


def test_the_same_slowdown_with_a_flag_is_one(work):
    save(work, "base", make(six_jobs(flags=["-O0"])))
    save(work, "new", make(six_jobs(1.6, ["-O2"])))
    result = diff(work, "base", "new", "--fail-on", "cpu=5", status=1)
    assert (result["verdict"], result["metrics"]["cpu_ns"]["change_percent"]) == ("slower", 60)
    assert result["groups"][0]["message"] == "6 jobs now have the flag `-O2` instead of `-O0`"
    diff(work, "base", "new", "--fail-on", "cpu=59", status=1)
    diff(work, "base", "new", "--fail-on", "cpu=61")
    assert diff(work, "new", "base")["metrics"]["cpu_ns"]["status"] == "faster"


def test_a_job_whose_source_changed_comes_first(work):
    save(work, "base", make(six_jobs()))
    save(work, "new", make(six_jobs(d=200)))
    result = diff(work, "base", "new", "--fail-on", "cpu=5", status=1)
    assert changed(result) == {"d.out": "slower"}
    first = result["jobs"][0]
    assert (first["name"], first["base_cpu_ns"], first["new_cpu_ns"]) == (
        "d.out",
        40 * MS,
        200 * MS,
    )


def test_a_sleep_trips_the_wall_gate_alone(work):
    save(work, "base", make([*six_jobs(), job("wait", 1, cpu=1)]))
    save(work, "new", make([*six_jobs(), job("wait", 3001, cpu=1)]))
    diff(work, "base", "new", "--fail-on", "cpu=5")
    result = diff(work, "base", "new", "--fail-on", "wall=20,critical-path=20", status=1)
    assert [gate["result"] for gate in result["gates"]] == ["failed", "failed"]
    assert "now waits longer without using the CPU" in result["jobs"][0]["causes"]
    assert result["jobs"][0]["wait_change_ns"] == 3000 * MS


def test_a_larger_process_trips_the_memory_gate(work):
    for name, megabytes in (("base", 40), ("new", 52)):
        save(work, name, make([*six_jobs(), job("large", 40, memory=megabytes * MB)]))
    result = diff(work, "base", "new", "--fail-on", "memory=29", status=1)
    assert result["metrics"]["largest_process_bytes"]["change_percent"] == 30
    diff(work, "base", "new", "--fail-on", "memory=31")


def test_a_new_header_that_costs_time_trips_the_gate(work):
    jobs = compiles("unused")
    save(work, "base", make(jobs))
    (compiler,) = jobs[1].children
    compiler.reads += ("heavy.h",)
    compiler.read_bytes *= 2
    compiler.end = jobs[1].end = 260
    save(work, "new", make(jobs, slots=2), cwd="/elsewhere/tree")
    first = diff(work, "base", "new", "--fail-on", "cpu=5", status=1)["jobs"][0]
    assert (first["name"], first["change_ns"]) == ("b.c", 60 * MS)
    assert first["causes"] == ["now reads `heavy.h`"]


def test_cache_misses_trip_the_gate(work):
    save(work, "warm", make(compiles("hit")))
    save(work, "cold", make(compiles("miss")))
    (group,) = diff(work, "warm", "cold", "--fail-on", "cpu=5", status=1)["groups"]
    assert group["message"] == "4 jobs now have a cache miss in `ccache`"
    assert group["change_ns"] == 4 * 200 * MS


def test_a_failed_build_is_inconclusive(work):
    save(work, "base", make(six_jobs()))
    save(work, "new", make([*six_jobs(a=300), FAILING]))
    result = diff(work, "base", "new", "--fail-on", "cpu=5", status=3)
    assert (result["verdict"], result["comparable"]) == ("inconclusive", False)
    assert "failed" in result["warnings"][0]
    assert "To settle it" in result["advice"]


def test_a_cut_recording_is_inconclusive(work):
    whole = (work.dir / save(work, "base", make(six_jobs()))).read_bytes()
    work.write("cut", whole[:600])
    assert "cut short" in diff(work, "base", "cut")["warnings"][0]


def test_ninja_logs_have_wall_times_only(work):
    for name, slow in (("base", 1000), ("new", 5000)):
        lines, now = ["# ninja log v5"], 0
        for unit in UNITS:
            length = slow if unit == "c" else 1000
            lines.append(f"{now}\t{now + length}\t0\t{unit}.o\t{ord(unit):x}")
            now += length
        work.write(f"{name}.log", "\n".join(lines) + "\n")
        work.buildprof("import", "-o", name, f"ninja-log:{name}.log")
    result = diff(work, "base", "new", "--fail-on", "wall=5", status=1)
    assert list(changed(result).values()) == ["slower"]
    assert result["metrics"]["cpu_ns"] is None
    refused = work.buildprof("diff", "base", "new", "--fail-on", "cpu=5", status=2)
    assert "wall times only" in refused.stderr


def record_library(work, name, *arguments, folder="src", header=""):
    """Builds in `folder`/out, from sources outside it that have the same names in pairs."""
    body = "".join(f"static int f{n}(int x) {{ return x * {n}; }}\n" for n in range(600))
    files = {"heavy.h": body}
    for n, source in enumerate(("one/util.c", "two/util.c", "one/x.c", "two/y.c")):
        files[source] = f"{header if n == 1 else ''}\nint u{n}(void) {{ return 0; }}\n"
    files["out/Makefile"] = (
        "TOP = $(abspath ..)\nlib.a: one/util.o two/util.o one/x.o two/y.o\n\tar rc $@ $^\n"
        "VPATH = $(TOP)\n%.o: %.c\n\tmkdir -p $(@D); $(CC) -w -g -MD -I$(TOP) -c $< -o $@\n"
    )
    shutil.rmtree(work.dir / folder, ignore_errors=True)
    for path, content in files.items():
        work.write(f"{folder}/{path}", content)
    work.record("make", "-sC", "out", *arguments, output=work.dir / name, cwd=work.dir / folder)


def first_causes_of_compiles(result):
    return [job["causes"][0] for job in result["jobs"] if ".c" in job["name"]]


@needs("make", "gcc")
def test_a_new_header_is_named_across_checkouts(work):
    record_library(work, "base")
    record_library(work, "new", "-j2", folder="elsewhere/tree", header='#include "heavy.h"')
    jobs = diff(work, "base", "new")["jobs"]
    assert not {job["status"] for job in jobs} & {"added", "removed"}
    named = [job for job in jobs if re.search("flag|argument|`", " ".join(job["causes"]))]
    (reader,) = (job for job in named if "lib.a" not in job["name"])
    assert "util.c" in reader["name"]
    assert reader["causes"] == ["now reads `heavy.h`", "reads the changed file `two/util.c`"]


@pytest.mark.slow
@needs("make", "gcc", "clang")
def test_another_compiler_is_named(work):
    record_library(work, "base", "CC=gcc")
    record_library(work, "new", "CC=clang")
    causes = first_causes_of_compiles(diff(work, "base", "new"))
    assert causes == ["now runs the compiler `clang` instead of `gcc`"] * 4


@pytest.mark.slow
@needs("make", "gcc", "ccache")
def test_a_cache_miss_is_named(work):
    work.env["CCACHE_DIR"] = str(work.scratch / "ccache")
    for name in ("cold", "warm"):
        record_library(work, name, "CC=ccache gcc", header='#include "heavy.h"')
    causes = first_causes_of_compiles(diff(work, "warm", "cold"))
    assert causes == ["now has a cache miss in `ccache`"] * 4


@needs("make", "gcc")
def test_clean_against_incremental_is_not_comparable(work):
    record_library(work, "clean")
    (work.dir / "src/out/two/y.o").unlink()
    work.record("make", "-s", "-C", "out", output=work.dir / "again", cwd=work.dir / "src")
    result = diff(work, "again", "clean", "--fail-on", "cpu=5", status=3)
    assert result["verdict"] == "inconclusive"
    assert "incremental" in result["warnings"][0]


def test_a_directory_gives_a_trend_with_its_step(work):
    for day, factor in enumerate((1, 1.4, 1, 1, 1.3, 1)):
        jobs = six_jobs(factor) + [job("table", 100 * factor)] * (day >= 3)
        save(work, f"past/{9 - day}.buildprof", make(jobs), labels=[f"commit=c{day}"], day=day)
    save(work, "past/failed.buildprof", make([*six_jobs(), FAILING]), day=6)
    work.write("past/notes.txt", "not a recording")
    work.write("past/torn.buildprof", "not one either")
    save(work, "past/new.buildprof", make([*six_jobs(), job("table", 100)]), day=7)

    sides = ("past", "past/new.buildprof")
    result = diff(work, *sides, "--fail-on", "cpu=5")
    assert result["base"] == [f"past/{n}.buildprof" for n in (6, 5, 4)]
    assert [n for n, point in enumerate(result["trend"]) if "step" in point] == [3]
    step = result["trend"][3]["step"]
    assert re.search("at `c3`: .*table.* was added", step["message"])
    assert step["change_percent"] == round(100 * 100 / 240, 3)
    assert len(result["warnings"]) == 2
    for name in ("text", "markdown", "html"):
        assert "Stepped +" in work.buildprof("diff", *sides, "--format", name).stdout

    files = [f"past/{n}.buildprof" for n in range(9, 3, -1)]
    result = diff(work, "--base", *files[:3], "--new", files[3], "--new", *files[4:])
    assert (len(result["base"]), len(result["new"])) == (3, 3)
    assert result["jobs"][0]["status"] == "added"
    cpu = result["metrics"]["cpu_ns"]["base"]
    assert cpu == {"median": 240 * MS, "min": 240 * MS, "max": 336 * MS}


def test_names_stay_text(work):
    hostile = "<img src=x onerror=1>`|[a](b)\x1b[31m\udcff"
    save(work, "base", make(six_jobs()))
    save(work, "new", make(six_jobs(2, [f"-f{hostile}"])))
    for name in ("text", "markdown", "json", "html"):
        text = work.buildprof("diff", "base", "new", "--format", name).stdout
        assert "\udcff" not in text
        assert "\x1b" not in text
        assert "img src" in text
        if name == "markdown":
            assert not re.search(r"<img|[^\\]\[a\]", text)
    page = Page(text)
    assert not page.tags & {"img", "script", "link"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert re.search(r"(?s)Timelines.*Base.*a\.out.*New.*a\.out", page.text)


@pytest.mark.slow
def test_markdown_fits_a_comment_for_a_large_build(work):
    for name, processes in (("base", 12000), ("new", 20000)):
        sizes = (f"--processes={processes}", "--accesses=100000")
        work.command(BUILD / "tests/bench/generate", *sizes, name)
    assert len(changed(diff(work, "base", "new"))) > 1500
    text = work.buildprof("diff", "base", "new", "--format", "markdown").stdout
    assert len(text) < 10000
    assert re.search(r"\d+ `[^`]+` jobs were added", text)


def test_examples_do_not_repeat_a_name(work):
    save(work, "base", make(six_jobs()))
    save(work, "new", make(six_jobs() + [Process("check a.in", 0, 40, reads=("a.in",))] * 5))
    text = work.buildprof("diff", "base", "new", "--format", "markdown").stdout
    assert re.search(r"(?s)5 `check` jobs were added[^,]*`check[^`]*` and 4 more", text)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a"], "two recordings"),
        (["a", "a", "a"], "two recordings"),
        (["--base", "a"], "both --base and --new"),
        (["a", "absent"], "absent"),
        (["junk", "a"], "junk"),
        (["empty", "a"], "no recordings"),
        (["a", "a", "--format", "pdf"], "not a format"),
        (["a", "a", "-o", "a"], "would be lost"),
        *(
            (["a", "a", "--fail-on", gate], "METRIC=PERCENT")
            for gate in ("", "cpu", "cpu=", "cpu=-1", "cpu=nan", "cpu=5x", "disk=5")
        ),
    ],
)
def test_bad_usage_and_input(work, arguments, words):
    before = (work.dir / save(work, "a", make(six_jobs()))).read_bytes()
    work.write("junk", "hello")
    (work.dir / "empty").mkdir()
    result = work.buildprof("diff", *arguments, status=2)
    assert words in result.stderr
    assert result.stdout == ""
    assert (work.dir / "a").read_bytes() == before


def test_a_recording_is_the_same_as_itself(work):
    work.record("sh", "-c", "cat /dev/null >a; cat a >b")
    gates = "cpu=0,wall=0%,critical-path=0,memory=0"
    assert diff(work, "t.buildprof", "t.buildprof", "--fail-on", gates)["verdict"] == "same"
