"""Seeded random graphs lose declared edges, and the tools themselves say which of those matter."""

import random
import re

import pytest
from support import random_graph
from support.checking import check, problems, program
from support.harness import needs

pytestmark = needs("make", "ninja")

DRIVERS = [
    ("make", "4.3"),
    ("make", "4.4"),
    ("ninja", "1.11"),
    ("ninja", "1.13"),
]


def inputs(node):
    return [need.output for need in node.needs] + [node.output.replace(".out", ".src")]


def write(work, nodes, tool, declared):
    """`declared` has, for each output, its prerequisites and its order-only ones."""
    for node in nodes:
        work.write(inputs(node)[-1], node.output)
    rules = {}
    for node in nodes:
        normal, order_only = (" ".join(names) for names in declared[node.output])
        recipe = f"cat {' '.join(inputs(node))} >{node.output}"
        rules[node.output] = (
            f"build {node.output}: run {normal} || {order_only}\n  recipe = {recipe}\n"
            if tool == "ninja"
            else f"{node.output}: {normal} | {order_only}\n\t@echo\n\t{recipe}\n"
        )
    if tool == "ninja":
        work.write("build.ninja", "rule run\n  command = $recipe\n" + "".join(rules.values()))
        return
    work.write("Makefile", f"all: {' '.join(rules)}\n" + "".join(rules.values()))


def triples(found):
    return {
        (kind, path.rstrip(":"), target)
        for kind, path, *targets in map(str.split, found)
        for target in targets
        if kind != "unneeded-order"
    }


def would_run(work, driver, *goals):
    return set(re.findall(r">(n\d+\.out)", work.command(driver, "-n", *goals).stdout))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 4))]
)
@pytest.mark.parametrize(("tool", "version"), DRIVERS)
def test_every_deleted_edge_that_matters_is_reported(work, tool, version, seed):
    driver = program(tool, version)
    chance, nodes = random.Random(seed), random_graph.generate(seed, 14)
    declared = {node.output: ([], []) for node in nodes}
    for node in nodes:
        for name in inputs(node):
            fate = chance.random()
            if fate > 0.25:
                declared[node.output][fate > 0.85].append(name)
    write(work, nodes, tool, declared)

    before = {node.output: would_run(work, driver, node.output) for node in nodes}
    # The goals are in an order that works, and a job that loses its race all the same is left out.
    goals = [node.output for node in nodes]
    if tool == "ninja":
        for node in nodes:
            work.write(node.output, "old")
    found = problems(work, check(work, driver, "-j1", *goals))

    expected = set()
    for name in {name for node in nodes for name in inputs(node)}:
        work.command("sh", "-c", f"touch -r {name} ../time; touch -d '1 hour' {name}")
        rerun = would_run(work, driver, *goals)
        work.command("touch", "-r", "../time", name)
        for node in (node for node in nodes if name in inputs(node)):
            if name.endswith(".out") and name not in before[node.output]:
                expected.add(("missing-order", name, node.output))
            elif node.output not in rerun:
                expected.add(("missing-input", name, node.output))
    assert expected
    assert triples(found) == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_same_across_sub_makes(work, seed):
    chance, nodes = random.Random(seed), random_graph.generate(seed, 12, stages=4)
    stages = [f"s{n}" for n in range(4)]
    top = f".PHONY: {' '.join(stages)}\nall: {' '.join(stages)}\n"
    for number, stage in enumerate(stages):
        earlier = [name for name in stages[:number] if chance.random() < 0.4]
        top += f"{stage}: {' '.join(earlier)}\n\t$(MAKE) -f {stage}.mk\n"
        own = [node for node in nodes if node.stage == number]
        rules = f"all: {' '.join(node.output for node in own)}\n"
        for node in own:
            work.write(inputs(node)[-1], node.output)
            names = " ".join(inputs(node))
            rules += f"{node.output}: {names}\n\tcat {names} >{node.output}\n"
        work.write(f"{stage}.mk", rules)
    work.write("Makefile", top)
    found = problems(work, check(work, "make"))
    before = [would_run(work, "make", "-B", stage) for stage in stages]
    expected = {
        ("missing-order", need.output, node.output)
        for node in nodes
        for need in node.needs
        if need.output not in before[node.stage]
    }
    assert expected
    assert triples(found) == expected


@needs("gcc")
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_it_finds_all_that_missingdeps_does(work, seed):
    chance = random.Random(seed)
    headers = [f"h{n}.h" for n in range(4)]
    lines = [
        "rule gen\n  command = echo >$out",
        "rule cc\n  command = gcc -MD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = gcc",
    ]
    lines += [f"build {name}: gen" for name in headers]
    for n in range(5):
        used = chance.sample(headers, 2)
        work.write(f"s{n}.c", "".join(f'#include "{name}"\n' for name in used))
        lines.append(f"build s{n}.o: cc s{n}.c || {' '.join(used[: chance.randrange(3)])}")
    work.write("build.ninja", "\n".join(lines) + "\n")
    work.command("ninja", *headers)
    found = problems(work, check(work, "ninja"))
    listed = work.command("ninja", "-t", "missingdeps", status=None).stdout
    expected = set(re.findall(r"Missing dep: (\S+) uses (\S+)", listed))
    assert expected
    assert triples(found) == {("missing-order", path, target) for target, path in expected}
