"""What kept a build from the CPUs and from memory. The cgroups here are made up."""

import os
import subprocess

import pytest
from support.recording import on_backends

pytestmark = on_backends()

SPIN = r"""
    #include <time.h>
    int main(void) { while (clock() < CLOCKS_PER_SEC / 2); }
"""

CGROUP = {
    "cpu.max": "50000 100000\n",
    "cpu.stat": "nr_throttled 1\nthrottled_usec 1000\n",
    "memory.max": "1073741824\n",
    "memory.events": "oom 9\noom_kill 5\n",
}


def in_cgroup(recorder, files, script, **options):
    """Records a script with the folder cgroup/ in the place of the machine's cgroups."""
    recorder.mkdir("cgroup")
    for name, text in files.items():
        recorder.write(f"cgroup/{name}", text)
    recorder.become = []
    mount = 'mount --bind cgroup /sys/fs/cgroup; exec "$@"'
    with open("/proc/self/cgroup") as membership:
        if "0::" not in membership.read():
            pytest.skip("needs version 2 of cgroups")
    command = [*recorder.prefix(), "sh", "-c", script]
    recorder.plain("unshare", "-m", "sh", "-ec", mount, "sh", *command, **options)
    return recorder.build_row()


@pytest.mark.root
def test_limits_and_throttling(recorder):
    build = in_cgroup(
        recorder, CGROUP, "echo throttled_usec 251000 >cgroup/new; mv cgroup/new cgroup/cpu.stat"
    )
    assert (build["cgroup_millicores"], build["cgroup_memory_bytes"]) == (500, 1 << 30)
    assert (build["throttled_ns"], build["oom_kills"]) == (250_000_000, 0)


@pytest.mark.root
def test_a_kill_for_lack_of_memory_is_told_from_other_kills(recorder):
    count = "echo oom_kill 6 >cgroup/new; mv cgroup/new cgroup/memory.events"
    script = f"sh -c 'kill -9 $$' before; sh -c '{count}; kill -9 $$' victim; sh -c 'kill -9 $$' after; :"
    assert in_cgroup(recorder, CGROUP, script)["oom_kills"] == 1
    killed = [row for row in recorder.rows("process") if row.get("signal") == 9]
    assert {row["argv"][-1]: "oom_killed" in row for row in killed} == {
        "before": False,
        "victim": True,
        "after": False,
    }


@pytest.mark.root
def test_a_cgroup_that_does_not_count_is_not_taken_for_a_quiet_one(recorder):
    build = in_cgroup(recorder, {}, "true")
    assert {"throttling", "oom_kills"} <= set(build["missing_facts"])
    fields = ("throttled_ns", "oom_kills", "cgroup_millicores", "cgroup_memory_bytes")
    assert [build[field] for field in fields] == [None] * 4


def test_other_work_is_counted_and_the_builds_own_is_not(recorder):
    """On one CPU, a rival spins for half a second while the build waits, and then the build does."""
    spin = recorder.compile(SPIN)
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for name in ("go", "done"):
        recorder.plain("mkfifo", name)
    rival = subprocess.Popen(
        [*one_cpu, "sh", "-c", f"read x <go; {spin}; echo >done"], cwd=recorder.dir
    )
    recorder.callback(rival.wait)
    recorder.callback(rival.kill)
    recorder.plain(*one_cpu, *recorder.prefix(), "sh", "-c", f"echo >go; read x <done; {spin}")
    build = recorder.build_row()
    slack_ns = 150e6  # the kernel counts in ticks
    assert 500e6 - slack_ns <= build["other_cpu_ns"] <= build["wall_ns"] - 500e6 + slack_ns
