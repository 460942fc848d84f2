"""Seeded random builds of sleeping jobs, whose true graph is known."""

import random
from dataclasses import dataclass, field


@dataclass
class Node:
    output: str
    seconds: float
    stage: int  # recursive make runs one sub-make a stage, in order
    needs: list = field(default_factory=list)


def generate(seed, count, shortest=0.05, longest=0.25, stages=3):
    """Returns nodes in an order in which each follows all that it needs."""
    chance = random.Random(seed)
    nodes = []
    for index in range(count):
        needs = chance.sample(nodes, min(index, chance.choice([0, 0, 1, 1, 2, 3])))
        seconds = round(chance.uniform(shortest, longest), 3)
        nodes.append(Node(f"n{index}.out", seconds, index * stages // count, needs))
    return nodes


def recipe(node):
    """Every recipe also keeps books: a shared log, a temporary file and /dev/null."""
    inputs = " ".join(need.output for need in node.needs) or "source.txt"
    return (
        f"echo {node.output} >> build.log; sleep {node.seconds} > /dev/null; "
        f"cksum {inputs} > {node.output}.tmp; mv {node.output}.tmp {node.output}"
    )


def makefile(nodes):
    lines = ["all: " + " ".join(node.output for node in nodes)]
    for node in nodes:
        needs = " ".join(need.output for need in node.needs) or "source.txt"
        lines += [f"{node.output}: {needs}", f"\t@{recipe(node)}"]
    return "\n".join(lines) + "\n"


def recursive_make(nodes):
    stages = sorted({node.stage for node in nodes})
    files = {f"{n}.mk": makefile([node for node in nodes if node.stage == n]) for n in stages}
    return {"Makefile": "all:\n" + "".join(f"\t@$(MAKE) -s -f {name}\n" for name in files), **files}


def ninja_file(nodes):
    lines = ["rule run", "  command = $recipe"]
    for node in nodes:
        needs = " ".join(need.output for need in node.needs) or "source.txt"
        lines += [f"build {node.output}: run {needs}", f"  recipe = {recipe(node)}"]
    return "\n".join(lines) + "\n"


# For each way to build: the program, and the files that it needs.
TOOLS = {
    "make": ("make", lambda nodes: {"Makefile": makefile(nodes)}),
    "recursive make": ("make", recursive_make),
    "ninja": ("ninja", lambda nodes: {"build.ninja": ninja_file(nodes)}),
}


def write(folder, nodes, tool):
    """Makes `folder` hold the sources of the build and nothing else, and returns its program."""
    program, files = TOOLS[tool]
    folder.mkdir(exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for name, text in {"source.txt": "source\n", **files(nodes)}.items():
        (folder / name).write_text(text)
    return program


def longest_chain(nodes, duration, staged):
    """Returns the length and the outputs of the longest chain, given each output's duration."""
    best = {}
    for index, node in enumerate(nodes):
        earlier = [other for other in nodes[:index] if staged and other.stage < node.stage]
        length, chain = max((best[need.output] for need in node.needs + earlier), default=(0, []))
        best[node.output] = (length + duration[node.output], [*chain, node.output])
    return max(best.values())
