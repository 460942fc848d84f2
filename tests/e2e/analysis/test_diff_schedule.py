"""`diff` says why fewer or more jobs ran at once."""

import dataclasses

from support.comparing import diff
from support.synthetic import job, make, save


def causes(work, base, new):
    """Returns the causes of the change, and those of undoing it."""
    save(work, "base", base)
    save(work, "new", new)
    results = diff(work, "base", "new", "--fail-on", "wall=5", status=1), diff(work, "new", "base")
    for result in results:
        assert all(cause["message"] in result["schedule"] for cause in result["schedule_causes"])
    return [[(c["kind"], c["message"]) for c in result["schedule_causes"]] for result in results]


def four_jobs():
    return [job(name, 500) for name in "abcd"]


def test_a_lower_j(work):
    assert causes(work, make(four_jobs(), 4), make(four_jobs(), command="make -j1")) == [
        [("slots", "the build now has `-j1` instead of `-j4`")],
        [("slots", "the build now has `-j4` instead of `-j1`")],
    ]
    result = diff(work, "base", "new")
    assert round(result["metrics"]["wall_ns"]["change_percent"]) == 300
    assert result["schedule"].startswith("Parallelism fell from 4.0 to 1.0")
    assert "now `make -j1` instead of `make -j4`" in result["schedule"]


def test_a_lost_jobserver(work):
    base, new = (make([make(four_jobs(), slots, command="make sub")], 4) for slots in (4, 1))
    assert causes(work, base, new) == [
        [("jobserver", "the sub-make in `.` lost the jobserver, so 4 jobs now run one at a time")],
        [
            (
                "jobserver",
                "the sub-make in `.` got the jobserver, so 4 jobs no longer run one at a time",
            )
        ],
    ]


def test_a_new_need(work):
    jobs = four_jobs()
    jobs[2] = dataclasses.replace(jobs[2], reads=("b",))
    assert causes(work, make(four_jobs(), 4), make(jobs, 4)) == [
        [("order", "`c` now waits for `b`, whose output it reads")],
        [("order", "`c` no longer waits for `b`")],
    ]


def test_new_order_along_which_nothing_flows(work):
    new = make(four_jobs(), 4)
    new.children[3], new.end = new.children[3].moved(500), 1000
    ((kind, message),), _ = causes(work, make(four_jobs(), 4), new)
    assert kind == "order"
    assert message.startswith("`d` now waits for `")
    assert message.endswith("though it reads nothing that this makes")


def test_a_long_job_that_is_left_for_last(work):
    jobs = [job("long", 3000), *(job(f"short{n}", 300) for n in range(30))]
    assert causes(work, make(jobs, 4), make(jobs[1:] + jobs[:1], 4)) == [
        [("start", "the long job `long` now starts as number 31 instead of 1")],
        [("start", "the long job `long` now starts as number 1 instead of 31")],
    ]
