"""Seeded random builds whose truth is known. report, why, simulate and diff must all agree with it."""

import random
import shlex
from dataclasses import dataclass, field

import pytest
from support.harness import needs, new_tool

pytestmark = needs("make", "ninja")

# Ways to make OUT from the text that READ prints.
STYLES = (
    "{read} >{out}",
    "rm -f {out}; {read} | cat >{out}",
    "{read} >{out}.tmp; mv {out}.tmp {out}",
    "mkdir {out}.d; {read} >{out}.d/f; mv {out}.d {out}.e; mv {out}.e/f {out}; rmdir {out}.e",
    "{read} >{out}.tmp; cp {out}.tmp {out}; rm {out}.tmp",
)
TOOLS = (
    "make",
    "make 4.4",
    "recursive make",
    "recursive make 4.4",
    "ninja",
    "ninja 1.13",
    "script",
)


@dataclass
class Step:
    name: str
    style: str
    reads: list  # the steps whose outputs it reads
    undeclared: list = field(default_factory=list)  # those among them that the build file omits
    before: str = ""
    flag: str = ""

    @property
    def out(self):
        return f"{self.name}.out"

    @property
    def source(self):
        return f"{self.name}.in"

    @property
    def declared(self):
        return [self.source, *(step.out for step in self.reads if step not in self.undeclared)]

    @property
    def command(self):
        read = " ".join([f"cksum{self.flag}", self.source, *(step.out for step in self.reads)])
        return f"{self.before}echo {self.name} >>build.log; {self.style.format(read=read, out=self.out)}"


def generate(chance, count=10):
    steps = []
    for index in range(count):
        reads = chance.sample(steps, min(index, chance.choice([0, 1, 1, 2, 3])))
        steps.append(Step(f"n{index}", chance.choice(STYLES), reads))
    return steps


def makefile(steps):
    rules = [f"{s.out}: {' '.join(s.declared)}\n\t@{s.command}\n" for s in steps]
    return f"WHO := $(shell id -u)\nall: {' '.join(s.out for s in steps)}\n{''.join(rules)}"


def prepare(work, tool, steps, slots):
    """Writes the build afresh, and returns its command."""
    work.command("sh", "-c", "rm -rf n* .ninja* build.log")
    for step in steps:
        work.write(step.source, step.name)
    if tool == "script":
        lines = "".join(f"sh -c {shlex.quote(step.command)}\n" for step in steps)
        return ["sh", "-e", work.write("build.sh", lines).name]
    program = "ninja" if "ninja" in tool else "make"
    if program == "ninja":
        edges = [f"build {s.out}: r {' '.join(s.declared)}\n  c = {s.command}\n" for s in steps]
        work.write("build.ninja", "rule r\n  command = $c\n" + "".join(edges))
    elif "recursive" in tool:
        work.write("1.mk", makefile(steps[:3]))
        work.write("2.mk", makefile(steps[3:]))
        work.write("Makefile", "all:\n\t@$(MAKE) -f 1.mk\n\t@$(MAKE) -f 2.mk\n")
    else:
        work.write("Makefile", makefile(steps))
    return [new_tool(program) if tool[-1].isdigit() else program, f"-j{slots}"]


class Answers:
    def __init__(self, work, steps):
        self.work = work
        self.report = work.json("report", "t.buildprof")
        self.jobs = {job["id"]: job for job in self.report["jobs"]}
        self.races = [f for f in self.report["findings"] if f["kind"] == "race"]
        makers = {path: job["id"] for job in self.jobs.values() for path in job["outputs"]}
        self.ids = {s.name: makers.get(str(work.dir / s.out)) for s in steps}

    def why(self, step):
        (job,) = self.work.json("why", "t.buildprof", str(self.ids[step.name]))["jobs"]
        return job

    def check_graph(self, steps):
        for step in steps:
            job, why = self.jobs[self.ids[step.name]], self.why(step)
            truth = sorted(self.ids[other.name] for other in step.reads)
            assert job["needs"] == truth == [need["job"]["id"] for need in why["needs"]]
            unawaited = {need["job"]["id"] for need in why["needs"] if not need["awaited"]}
            assert unawaited == {self.ids[other.name] for other in step.undeclared}
            for other in {*job["needs"], *job["after"]} - unawaited:
                assert self.jobs[other]["end_ns"] <= job["ready_ns"] <= job["start_ns"]
        length = self.report["critical_path_ns"]
        assert length == self.report["wall_account"]["working_ns"] <= self.report["wall_ns"]
        assert sum(self.report["wall_account"].values()) == self.report["wall_ns"]
        simulation = self.work.json("simulate", "t.buildprof", "--jobs", "1")
        assert simulation["critical_path_ns"] == length


def descendants(steps, first):
    found = [first]
    for step in steps:
        if any(other in found for other in step.reads):
            found.append(step)
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tool", TOOLS)
def test_a_sound_build(work, tool, seed):
    chance = random.Random(f"{tool} {seed}")
    steps = generate(chance)
    work.record(*prepare(work, tool, steps, chance.choice([1, 2, 8])))
    answers = Answers(work, steps)
    answers.check_graph(steps)
    assert answers.races == []
    assert {job["exit_code"] for job in answers.jobs.values()} == {0}

    touched = chance.choice(steps)
    rebuilt = work.json("simulate", "t.buildprof", "--touch", touched.source)["rebuilt"]
    assert len(rebuilt) == len(descendants(steps, touched))

    changed = chance.choice(steps)
    changed.flag = " --"
    work.record(*prepare(work, tool, steps, 2), output="new.buildprof")
    compared = work.json("diff", "t.buildprof", "new.buildprof")["jobs"]
    assert not {"added", "removed"} & {job["status"] for job in compared}
    name = answers.jobs[answers.ids[changed.name]]["name"]
    assert {job["name"] for job in compared if any("--" in c for c in job["causes"])} <= {name}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tool", TOOLS[:-1])
def test_a_planted_race_that_the_reader_wins(work, tool, seed):
    chance = random.Random(f"race {tool} {seed}")
    steps = generate(chance)
    reader, maker = steps[-1], Step("nx", chance.choice(STYLES), [])
    steps.insert(-1, maker)
    reader.reads.append(maker)
    reader.undeclared.append(maker)
    maker.before = "until [ -e n.began ]; do sleep 0.01; done; "
    maker.style += "; : >n.made"
    reader.before = ": >n.began; until [ -e n.made ]; do sleep 0.01; done; "
    work.record(*prepare(work, tool, steps, chance.choice([2, 8])))
    answers = Answers(work, steps)
    answers.check_graph(steps)
    (race,) = answers.races
    assert race["jobs"] == [answers.ids[reader.name], answers.ids[maker.name]]
    line = f"'| {maker.out}' to the line 'build {reader.out}:'"
    assert (line if "ninja" in tool else f"'{reader.out}: {maker.out}'") in race["advice"]
    work.buildprof("report", "t.buildprof", "--fail-on", "race", status=1)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("tool", TOOLS)
def test_a_planted_failure(work, tool, seed):
    chance = random.Random(f"failure {tool} {seed}")
    steps = generate(chance)
    culprit = chance.choice(steps)
    culprit.style += "; exit 7"
    result = work.record(*prepare(work, tool, steps, chance.choice([1, 8])), status=None)
    answers = Answers(work, steps)
    failed = answers.jobs[answers.ids[culprit.name]]
    assert [job for job in answers.jobs.values() if job["exit_code"]] == [failed]
    assert failed["exit_code"] == 7
    assert f"Failed: {failed['name']}" in result.stderr
    assert answers.races == []
    assert not any(answers.ids[step.name] for step in descendants(steps, culprit)[1:])
