"""What `history` makes of a series whose true costs are known."""

import json
import random
import re

import pytest
from pytest import approx
from support.comparing import compiles
from support.harness import needs
from support.history import commits, project
from support.synthetic import job, make


def machine(noise):
    return noise.lognormvariate(0, 0.15)


@pytest.mark.parametrize("seed", range(3))
def test_small_steps_are_found_exactly_on_noisy_machines(file_store, seed):
    noise = random.Random(seed)
    first, second = sorted(noise.sample(range(2, 28, 3), 2))
    changes = [
        {}
        if at < first
        else {"c": 560, "flags": {"c": "-O3"}}
        if at < second
        else {"c": 560, "f": 200, "flags": {"c": "-O3", "f": "-O0"}}
        for at in range(30)
    ]
    file_store.add_builds(project(machine(noise), noise=noise, **change) for change in changes)
    answer = file_store.history()
    assert commits(answer["steps"]) == [f"c{first + 1}", f"c{second + 1}"]
    assert [step["change_percent"] for step in answer["steps"]] == approx([4.85, -5.8], abs=1)
    assert answer["growth_low_percent"] < -1.2 < answer["growth_high_percent"]
    assert answer["creep"] is None


def test_machines_that_get_slower_for_good_are_no_growth(file_store):
    file_store.add_builds([project(1)] * 6 + [project(1.5)] * 6)
    answer = file_store.history()
    assert (answer["steps"], answer["growth_percent"]) == ([], approx(0, abs=0.5))


def test_without_the_contents_of_files_a_lasting_rise_is_not_put_down_to_the_machine(file_store):
    file_store.contents = None
    file_store.add_builds(project(1 + at / 39) for at in range(40))
    answer = file_store.history()
    assert answer["growth_low_percent"] > 30
    assert answer["steps"] == []


def test_one_slow_build_is_no_step(file_store):
    file_store.add_builds([project(), project(), project(c=2000), project(), project()])
    answer = file_store.history()
    assert (answer["steps"], answer["growth_percent"]) == ([], approx(0, abs=1))


def test_creep_has_a_figure_a_scale_and_its_jobs(file_store):
    lengths = [400 + 40 * at for at in range(30)]
    file_store.add_builds(project(d=length, flags={"d": f"-fx{length}"}) for length in lengths)
    answer = file_store.history()
    assert answer["steps"] == []
    assert answer["growth_percent"] == answer["creep"]["change_percent"] == approx(35.2, abs=1)
    assert [job["name"] for job in answer["creep"]["jobs"]] == ["d.out"]
    for form in "text", "markdown":
        shown = file_store.show(f"--format={form}")
        assert re.search(r"CPU time \\?\+35% over 30 builds", shown)
        assert "▁ 3.3 s  █ 4.5 s" in shown


def test_diff_states_the_growth_of_a_folder_of_recordings(work, file_store):
    names = [file_store.record(project(d=n, flags={"d": f"-fx{n}"})) for n in range(400, 800, 40)]
    (work.dir / "old").mkdir()
    for name in names[:-1]:
        (work.dir / name).rename(work.dir / "old" / name)
    assert (
        "from 3.3 s at `c1` to 3.7 s at `c10`: +11%"
        in work.buildprof("diff", "old", names[-1]).stdout
    )


def test_lost_parallelism_is_a_step_in_wall_time(file_store):
    jobs = [job(f"{n}.out", 400) for n in range(8)]
    file_store.add_builds([make(jobs, 4)] * 3 + [make(jobs, 1)] * 3)
    answer = file_store.history()
    [step] = answer["steps"]
    assert (step["labels"]["commit"], step["metric"]) == ("c4", "wall")
    assert step["change_percent"] == approx(300, rel=0.05)
    assert "-j4" in " ".join(step["causes"])
    assert answer["growth_percent"] == approx(0, abs=0.5)


def test_incremental_builds_move_the_trend_by_what_their_jobs_gained_and_only_once(file_store):
    slow = {"c": 1200, "flags": {"c": "-O3"}}
    file_store.add_builds(
        [
            project(),
            project(only="ab"),
            project(only="acd", **slow),
            project(only="ef"),
            project(**slow),
        ]
    )
    answer = file_store.history()
    assert commits(answer["steps"]) == ["c3"]
    levels = [build["steady_cpu_ns"] / 1e6 for build in answer["builds"]]
    assert levels == approx([3300, 3300, 4100, 4100, 4100], rel=0.01)


def test_a_history_that_is_always_cached_says_what_its_percentages_are_of(file_store):
    file_store.add_builds([make(compiles("hit"))] * 2)
    assert "percentages are of the dearest build" in file_store.history()["warnings"][0]


def test_builds_of_something_else_are_left_out_of_the_trend(file_store):
    other = make([job(f"docs/{n}.html", 3000, command=f"render {n}") for n in range(9)])
    file_store.add_builds([project(), other, project(), other, project()])
    answer = file_store.history()
    assert (answer["steps"], answer["growth_percent"]) == ([], approx(0, abs=0.5))
    assert "leaves out 2 builds" in answer["warnings"][0]
    assert len(answer["builds"]) == 5


def test_a_shard_that_has_not_come_yet_is_no_gain(file_store):
    for run, parts in ("one", ("abcd", "efgh")), ("two", ("abcd", "efgh")), ("three", ("abcd",)):
        for only in parts:
            file_store.add(file_store.record(project(only=only), commit=run, run=run, shard=only))
    answer = file_store.history()
    assert (answer["steps"], answer["growth_percent"]) == ([], approx(0, abs=0.5))


def test_a_repeated_shard_replaces_the_first_but_a_repeated_command_is_another_build(file_store):
    labels = {"commit": "one", "run": "7"}
    file_store.add_builds([project(only="ab"), project(only="abc")], shard="1", **labels)
    file_store.add_builds([project(), project()], job="twice", **labels)
    assert [build["jobs"] for build in file_store.history()["builds"]] == [4, 9, 9]


def test_the_main_branch_is_followed_unless_another_is_named(file_store):
    file_store.add_builds([project()] * 2)
    file_store.add_builds(
        [project(), project(), project(c=800, flags={"c": "-O3"})], branch="topic"
    )
    assert file_store.history()["steps"] == []
    assert commits(file_store.history("--branch=topic")["steps"]) == ["c5"]
    assert "has no such builds" in file_store.show("--branch=typo")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--job=("], "missing"),
        (["--job=nothing"], "no job's name or output matches"),
        (["1.buildprof"], "history add 1.buildprof"),
        (["add"], "name the recordings"),
        (["add", "1.buildprof", "--branch=x"], "--label branch=main"),
        (["add", "1.buildprof", "--label=x"], "KEY=VALUE"),
    ],
)
def test_bad_usage_is_explained(work, file_store, arguments, complaint):
    file_store.add_builds([project()])
    assert complaint in work.buildprof("history", "--store=history.db", *arguments, status=2).stderr


@needs("cmark-gfm")
def test_names_stay_text(work, file_store):
    odd = "<script>`*x*|\x1b[31m"
    roots = [
        make([job(odd, length, command=f"tool -f{length}{odd}"), *(job(n, 400) for n in "abcd")])
        for length in (400, 400, 2000)
    ]
    file_store.add_builds(roots, commit=odd, job=odd)
    file_store.add_builds(roots[:1], branch=odd)
    markdown = work.command(
        "cmark-gfm", "--unsafe", "-e", "table", input=file_store.show("--format=markdown")
    )
    for page in markdown.stdout, file_store.show("--format=html"):
        assert "&lt;script&gt;" in page
        assert "<script" not in page
        assert "<em>" not in page
    assert "\x1b" not in file_store.show()
    assert json.loads(file_store.show("--format=json"))["steps"][0]["labels"]["commit"] == odd
