"""A result says when the analysis met a limit, or when its recordings lack the same facts."""

import pytest
from support.harness import needs
from support.synthetic import Process, job, make, save


@needs("make")
def test_every_subcommand_tells_of_a_limit(work):
    links = "".join(f"l{i}: f\n\tln -s f $@\n" for i in range(70))
    names = " ".join(f"l{i}" for i in range(70))
    work.write("Makefile", f"out: {names}\n\tcp l0 out\nf:\n\techo >f\n{links}")
    work.record("make", "-s")
    (sentence,) = work.json("report", "t.buildprof")["limits"]
    assert "64 links" in sentence
    for command, *rest in (
        ("why", "out"),
        ("simulate",),
        ("export", "--format=csv", "--table=edges"),
        ("export", "--format=csv", "-o", "tables"),
        ("export", "--format=perfetto", "-o", "again"),
    ):
        assert sentence in work.buildprof(command, "t.buildprof", *rest).stderr
    assert work.json("diff", "t.buildprof", "again")["warnings"] == [f"again: {sentence}"]


@pytest.mark.parametrize("depth", [128, 129])
def test_folded_stacks_tell_when_they_are_cut(work, depth):
    process = Process("tool", 0, 10)
    for _ in range(depth - 2):  # the job's name is a frame too
        process = Process("tool", 0, 10, children=[process])
    result = work.buildprof("export", save(work, "t", process), "--format=folded")
    assert max(line.count(";") for line in result.stdout.splitlines()) == 127
    assert ("over 128 frames" in result.stderr) == (depth > 128)


@pytest.mark.parametrize("count", [64, 65])
def test_diff_follows_moved_folders_or_says_that_it_did_not(work, count):
    def build(top):
        jobs = [job(f"/{top}{i}/f{i}.o", 10, command="tool") for i in range(count)]
        return save(work, top, make(jobs))

    result = work.json("diff", build("old"), build("new"))
    assert any("64 pairs" in warning for warning in result["warnings"]) == (count > 64)
    assert count > 64 or {row["status"] for row in result["jobs"]} <= {"same"}


def script(compile_ms=100):
    children = []
    for i in range(6):
        start, pipe = 400 * i, f"pipe:{i + 1}"
        children += [
            Process(f"generate {i}.in", start, start + 100, reads=(f"{i}.in",), stdout=pipe),
            Process(f"squeeze -o {i}.z", start + 1, start + 101, writes=(f"{i}.z",), stdin=pipe),
            job(f"{i}.o", 100 if i else compile_ms, f"{i}.c").moved(start + 102),
        ]
    return Process("sh build.sh", 0, 2400, children=children)


@pytest.mark.parametrize("sides", [("old", "new"), ("new", "old")])
def test_diff_blames_nothing_on_streams_that_one_side_lacks(work, sides):
    save(work, "old", script(), streams=False)
    save(work, "new", script())
    assert len(work.json("report", "old")["jobs"]) > len(work.json("report", "new")["jobs"])
    result = work.json("diff", *sides, "--fail-on", "cpu=1")
    assert result["verdict"] == "same"
    assert {row["status"] for row in result["jobs"]} <= {"same"}
    (warning,) = result["warnings"]
    assert "old was recorded without standard streams" in warning


def test_diff_still_gates_on_real_changes_then(work):
    save(work, "old", script(), streams=False)
    save(work, "new", script(compile_ms=290))
    result = work.json("diff", "old", "new", "--fail-on", "cpu=1", status=1)
    assert [row["status"] for row in result["jobs"] if row["status"] != "same"] == ["slower"]
