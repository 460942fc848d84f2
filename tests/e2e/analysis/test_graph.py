"""The recovered graph, against graphs that are known: generated ones and Ninja's own."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from support import projects, random_graph, synthetic
from support.harness import needs
from support.synthetic import MS, Process, save


def read_graph(work):
    """Returns the report, its jobs by id, and the jobs by the names of their outputs."""
    report = work.json("report", "t.buildprof")
    jobs = {job["id"]: job for job in report["jobs"]}
    makers = {
        path.removeprefix(f"{work.dir}/"): job for job in jobs.values() for path in job["outputs"]
    }
    return report, jobs, makers


@pytest.mark.timing
@needs("make", "ninja")
@pytest.mark.parametrize("slots", [1, 3, 16])
@pytest.mark.parametrize("tool", random_graph.TOOLS)
def test_edges_and_critical_path_are_exact(work, tool, slots):
    seed = 100 * list(random_graph.TOOLS).index(tool) + slots
    nodes = random_graph.generate(seed, 18, shortest=0.01, longest=0.08)
    work.record(random_graph.write(work.dir, nodes, tool), f"-j{slots}")
    report, jobs, makers = read_graph(work)
    names = {makers[node.output]["id"]: node.output for node in nodes}
    assert names.keys() == jobs.keys()
    staged = tool == "recursive make"
    for node in nodes:
        job = makers[node.output]
        assert sorted(map(names.get, job["needs"])) == sorted([n.output for n in node.needs])
        after = set(map(names.get, job["after"]))
        earlier = [other for other in nodes if staged and other.stage < node.stage]
        assert after <= {other.output for other in earlier}
        assert {n.output for n in earlier if n.stage == node.stage - 1} <= after

    duration = {name: jobs[id]["end_ns"] - jobs[id]["start_ns"] for id, name in names.items()}
    length, chain = random_graph.longest_chain(nodes, duration, staged)
    assert [names[id] for id in report["critical_path"]] == chain
    assert report["critical_path_ns"] == length


@needs("make", "cc", "ar")
def test_archives_links_and_a_tool_that_the_build_made(work):
    work.write("part.c", "int part(void) { return 7; }\n")
    work.write("tool.c", "int part(void); int main(void) { return part() - 7; }\n")
    work.write(
        "Makefile",
        "all: end\n"
        "part.o: ; cc -c -MD part.c\n"
        "lib.a: part.o ; ar rcs $@ $^\n"
        "tool: lib.a ; cc -o $@ tool.c $^\n"
        "made/file: tool ; mkdir tmp && ./tool > tmp/file && mv tmp made\n"
        "hard: made/file ; ln $< $@\n"
        "soft: hard ; ln -s $< $@\n"
        "end: soft ; cat $< part.d > $@\n",
    )
    work.record("make")
    report, jobs, _ = read_graph(work)
    assert [job["needs"] for job in jobs.values()] == [[], [1], [2], [3], [4], [4, 5], [4, 5, 6]]
    assert report["critical_path"] == list(jobs)


@needs("make")
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_scripts_steps_and_redirections(work, shell):
    script = "echo 1 > seed\nsort seed > a\nsleep 0.01\nsort < a > b\ncp b c\necho done\n"
    work.write("build.sh", script)
    work.record(shell, "build.sh")
    jobs = read_graph(work)[1].values()
    assert [job["needs"] for job in jobs] == [[], [], [1], [3]]
    assert [job["after"] for job in jobs] == [[], [1], [2], [3]]
    outputs = [[path.split("/")[-1] for path in job["outputs"]] for job in jobs]
    assert outputs == [["a"], [], ["b"], ["c"]]


@pytest.mark.parametrize("slots", [1, 3, 16])
@pytest.mark.parametrize("seed", range(3))
def test_a_random_graph_is_recovered_from_an_imaginary_build(work, seed, slots):
    nodes = random_graph.generate(seed, 18)
    steps = [
        synthetic.job(n.output, round(1000 * n.seconds), *(i.output for i in n.needs))
        for n in nodes
    ]
    save(work, "t.buildprof", synthetic.make(steps, slots), cwd=str(work.dir))
    report, _, makers = read_graph(work)
    for node in nodes:
        found = makers[node.output]
        assert set(found["needs"]) == {makers[need.output]["id"] for need in node.needs}
        assert found["after"] == []
    duration = {node.output: round(1000 * node.seconds) * MS for node in nodes}
    length, chain = random_graph.longest_chain(nodes, duration, staged=False)
    assert report["critical_path"] == [makers[output]["id"] for output in chain]
    assert report["critical_path_ns"] == length


def test_phony_order_and_recipe_lines_show_when_slots_are_free(work):
    """`first` is a phony target with two lines, which both `a` and `b` name."""
    starts = {"first 1": 0, "first 2": 400, "a": 800, "b": 800}
    lines = [Process(f"tool {name}", start, start + 400) for name, start in starts.items()]
    save(work, "t.buildprof", Process("make -j4", 0, 1200, children=lines))
    report, jobs, _ = read_graph(work)
    assert [job["after"] for job in jobs.values()] == [[], [1], [2], [2]]
    assert report["critical_path_ns"] == 1200 * MS


@needs("cmake", "ninja", "cc")
def test_ninjas_own_graph_is_recovered(work):
    for name, text in projects.CMAKE_NINJA.files.items():
        work.write(name, text)
    work.command("cmake", "-G", "Ninja", "-S", ".", "-B", ".")
    work.record("ninja", "-j2")
    _, jobs, makers = read_graph(work)
    log = (work.dir / ".ninja_log").read_text()
    targets = [line.split("\t")[3] for line in log.splitlines()[1:]]
    targets = [target for target in targets if target in makers]
    assert {makers[target]["id"] for target in targets} == jobs.keys()
    for target in targets:
        # Explicit and implicit inputs, and discovered headers; not the order-only ones.
        inputs = work.command("ninja", "-t", "query", target).stdout.split("outputs:")[0]
        inputs += work.command("ninja", "-t", "deps", target).stdout
        paths = re.findall(r"^    (?:\| )?([^|\s].*)$", inputs, re.MULTILINE)
        paths = {path.removeprefix(f"{work.dir}/") for path in paths}
        expected = {makers[path]["id"] for path in paths if path in makers}
        assert set(makers[target]["needs"]) == expected, target


@needs("make")
def test_two_recipes_rename_a_folder_of_the_same_name(work):
    work.write(
        "Makefile",
        "out2: out1 ; mkdir tmp; echo 2 >tmp/b; mv tmp out2\n"
        "out1: ; mkdir tmp; echo 1 >tmp/a; mv tmp out1\n",
    )
    work.record("make")
    outputs = [job["outputs"] for job in read_graph(work)[1].values()]
    assert outputs == [[f"{work.dir}/out1/a"], [f"{work.dir}/out2/b"]]


@needs("make", "cc")
def test_readers_follow_an_exchange_of_two_files(work):
    work.write(
        "swap.c",
        "#define _GNU_SOURCE\n#include <fcntl.h>\n#include <stdio.h>\n"
        'int main(void) { return renameat2(AT_FDCWD, "x", AT_FDCWD, "y", RENAME_EXCHANGE); }\n',
    )
    work.command("cc", "-o", "swap", "swap.c")
    work.write("Makefile", "all:\n\techo 1 >x\n\techo 2 >y\n\t./swap\n\tcp x p\n\tcp y q\n")
    work.record("make")
    assert [(work.dir / name).read_text() for name in "pq"] == ["2\n", "1\n"]
    assert [job["needs"] for job in read_graph(work)[1].values()] == [
        [],
        [],
        [1, 2],
        [2, 3],
        [1, 3],
    ]


@needs("cc")
def test_sources_below_dev_shm_are_no_devices(work):
    folder = Path(work.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    (folder / "a.c").write_text("int a;\n")
    work.record("cc", "-c", folder / "a.c")
    commands = work.buildprof("export", "t.buildprof", "--format", "compile-commands").stdout
    assert [entry["file"] for entry in json.loads(commands)] == [f"{folder}/a.c"]
