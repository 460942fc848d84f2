"""The division of real process trees into jobs, and the names of the jobs."""

import re
import socket
import sys

import pytest
from support import projects
from support.harness import needs

pytestmark = needs("make", "gcc")

TWO_SOURCES = {"a.c": "int main(void) { return 0; }\n", "b.c": "int b;\n"}


@pytest.fixture(autouse=True)
def sources(work):
    work.env["CCACHE_DISABLE"] = "1"
    for name, text in TWO_SOURCES.items():
        work.write(name, text)


def names(work, *argv, **options):
    work.record(*argv, **options)
    report = work.json("report", "t.buildprof")
    return sorted(job["name"] for job in report["jobs"])


def test_a_lone_compiler_or_pipeline_is_one_job(work):
    assert names(work, "env", "timeout", "60", "gcc", "-c", "a.c") == ["a.c"]
    assert names(work, "sh", "-c", "cat a.c | sort | uniq >a.txt") == ["a.txt"]


def test_an_unknown_tool_is_a_driver_even_below_make(work):
    work.write(
        "tool",
        f"#!{sys.executable}\nimport subprocess\n"
        "for job in [subprocess.Popen(['gcc', '-c', name]) for name in ('a.c', 'b.c')]:\n"
        "    job.wait()\n"
        "subprocess.run('gcc a.o b.o -o app', shell=True)\n",
        0o755,
    )
    work.write("Makefile", "all:\n\tcd . && ./tool\n")
    assert names(work, "./tool") == ["a.c", "b.c", "link app"]
    assert names(work, "make") == ["a.c", "b.c", "link app"]


def test_a_log_of_the_build_is_no_job(work):
    assert names(work, "sh", "-c", "make a.o b.o 2>&1 | tee log") == ["a.c", "b.c"]


@pytest.mark.timing
def test_filters_in_the_background_are_no_pipeline(work):
    work.write("build.sh", "for n in a b; do (sleep 0.2; cat $n.c >$n.txt) & done; wait\n")
    assert names(work, "sh", "build.sh") == ["a.txt", "b.txt"]
    work.write("build.sh", "echo . >p; (sleep 0.2; cat a.c) | grep -f p >a.txt\n")
    assert names(work, "sh", "build.sh") == ["a.txt"]


def test_a_file_that_others_write_too_does_not_name_a_job(work):
    work.write("Makefile", "all: one two\none two:\n\techo $@ >status; touch $@\n")
    assert names(work, "make") == ["one", "two"]


@needs("cmake")
def test_cmake_commands_are_named_by_their_verb(work):
    work.write("Makefile", "all:\n\tcmake -E echo hi\n\tcmake -E touch stamp\n")
    assert names(work, "make") == ["cmake -E echo", "stamp"]


@needs("ccache")
def test_a_compiler_cache_is_no_output(work):
    del work.env["CCACHE_DISABLE"]
    work.env["CCACHE_DIR"] = str(work.dir / "store")
    for _ in ("miss", "hit"):
        work.record("ccache", "gcc", "-MD", "-c", "a.c")
        report = work.json("report", "t.buildprof")
        assert sorted(report["jobs"][0]["outputs"]) == sorted(
            [f"{work.dir}/a.o", f"{work.dir}/a.d"]
        )


@pytest.mark.parametrize("flags", [[], ["--no-file-events"]])
def test_names_do_not_depend_on_file_events(work, flags):
    project = projects.CONFIGURE_MAKE
    project.create(work.dir)
    work.command("./configure", env={**work.env, "CC": "gcc"})
    assert names(work, "make", "-B", flags=flags) == sorted(project.jobs)


@pytest.mark.timing
def test_the_summary_names_the_slowest_job_and_the_one_that_failed(work):
    work.write("Makefile", "all: slow bad.o\nslow:\n\t@sleep 0.3; touch $@\n")
    work.write("bad.c", "error\n")
    summary = work.record("make", status=2).stderr
    assert re.search(r"failed with status 2 after .* wall time, .* CPU\n", summary)
    assert re.search(r"\d m?s  slow ", summary)
    assert "Failed: bad.c\n" in summary
    assert "t.buildprof" in summary


@needs("make")
def test_to_touch_a_file_is_not_to_make_it(work):
    work.write("a.c", "int a;\n")
    work.write("Makefile", "all:\n\ttouch a.c\n\tsh -c 'echo >a.h; touch a.c'\n\ttouch c.c\n")
    assert names(work, "make") == ["a.h", "generate c.c", "touch a.c"]


@needs("bash")
@pytest.mark.parametrize("loop", ["$(for ((i = 0; i < 200000; i++)); do :; done)", "${big//x/y}"])
def test_the_work_on_a_here_document_is_the_shells(work, loop):
    script = f"printf -v big %40000s; big=${{big// /x}}\n/bin/true\ncat <<END\n{loop * 3}\nEND\n/bin/true\n"
    work.record("bash", work.write("s.sh", script))
    jobs = work.json("report", "t.buildprof")["jobs"]
    _, job, _ = (job for job in jobs if not job["in_driver"])
    assert job["tool"] == "s.sh"
    cpu = {True: 0, False: 0}
    for process in work.rows("process"):
        if process["start_ns"] >= job["start_ns"]:
            cpu[process["exe"].endswith("/cat")] += process["user_ns"] + process["sys_ns"]
    assert 2 * cpu[True] < cpu[False]


@needs("make")
@pytest.mark.parametrize("patch", ["sed -i s/a/b/ draft", "echo b >>draft"])
def test_a_patched_and_renamed_file_leads_back_to_its_maker(work, patch):
    work.write("Makefile", f"all:\n\tseq 3 >draft\n\t{patch}\n\tmv draft final\n")
    work.record("make")
    assert str(work.dir / "final") in work.json("report", "t.buildprof")["jobs"][0]["outputs"]
    assert "(job 1) first made it, as draft" in work.buildprof("why", "t.buildprof", "final").stdout


@needs("make", "sccache")
def test_a_compile_server_works_for_the_job_that_asked(work):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    work.env |= {"SCCACHE_DIR": str(work.scratch / "sccache"), "SCCACHE_SERVER_PORT": str(port)}
    work.env["SCCACHE_IDLE_TIMEOUT"] = "20"
    work.write(
        "Makefile", "all:\n\tsccache gcc -c a.c\n\tsccache gcc -c b.c\n\tsccache --stop-server\n"
    )
    work.record("make")
    first, second, _ = work.json("report", "t.buildprof")["jobs"]
    assert (first["name"], second["name"]) == ("a.c", "b.c")
    assert first["end_ns"] <= second["start_ns"]
    assert str(work.dir / "b.o") in second["outputs"]
    assert str(work.dir / "b.o") not in first["outputs"]


@needs("make", "gzip")
def test_commands_over_several_files_and_touched_headers(work):
    for name in ("a.c", "b.c", "old.h"):
        work.write(name, "\n")
    lines = ["install -d x y", "cp -t x a.c b.c", "gzip -k a.c b.c", "touch old.h"]
    work.write("Makefile", "all:\n" + "".join(f"\t{line}\n" for line in lines))
    work.record("make", "-s")
    names = [job["name"] for job in work.json("report", "t.buildprof")["jobs"]]
    assert names == ["install", "generate a.c +1", "a.c.gz +1", "touch old.h"]
