"""What a recording says of each program's streams, jobserver, failed execs and waits for a CPU."""

import os
import re

from support.harness import needs
from support.recording import on_backends

pytestmark = on_backends()

# Both wait for the one CPU. The kernel's own count is printed last.
RIVALS = r"""
    #define _GNU_SOURCE
    #include <fcntl.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <time.h>
    static void *spin(void *unused) {
        struct timespec used = {0};
        while (used.tv_nsec < 100000000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        long running, queued;
        fscanf(fopen("/proc/thread-self/schedstat", "r"), "%ld %ld", &running, &queued);
        return (void *)queued;
    }
    int main(void) {
        pthread_t threads[2];
        long queued[2];
        for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, spin, 0);
        for (int i = 0; i < 2; i++) pthread_join(threads[i], (void **)&queued[i]);
        printf("%ld\n", queued[0] + queued[1]);
    }
"""


def programs(recorder, name):
    return [row for row in recorder.rows("process") if row["execed"] and row["argv"][0] == name]


def test_streams_lead_to_files_and_pipes(recorder):
    recorder.mkdir("real")
    (recorder.dir / "link").symlink_to("real")
    recorder.shell("readlink /proc/self/fd/1 <in 2>&- | cat >link/out 2>/dev/null")
    (first,), (second,) = programs(recorder, "readlink"), programs(recorder, "cat")
    pipe = re.sub(r"[][\n]", "", (recorder.dir / "real/out").read_text())
    streams = [[row.get(f"std{n}") for n in ("in", "out", "err")] for row in (first, second)]
    assert streams == [
        [f"{recorder.dir}/in", pipe, None],
        [pipe, f"{recorder.dir}/real/out", "/dev/null"],
    ]


def test_an_exec_that_fails(recorder):
    recorder.write("plain", "exit 0\n").chmod(0o755)
    recorder.shell(f"for i in 1 2; do ./absent; ./in; ./plain; env PATH={recorder.dir} x; done; :")
    misses = {
        (os.path.basename(row["path"]), row.get("denied", False))
        for row in recorder.rows("file")
        if row["op"] == "exec-miss" and row["path"].startswith(str(recorder.dir))
    }
    expected = {("absent", False), ("x", False), ("in", True), ("plain", True)}
    assert misses == (expected if recorder.sees_files else set())
    assert ("exec_miss" in recorder.build_row()["missing_facts"]) != recorder.sees_files


@needs("make")
def test_each_make_has_the_jobserver_that_its_recipes_see(recorder):
    look = "+@echo $@ $$(readlink /proc/self/fd/$$(echo $$MAKEFLAGS | sed 's/.*auth=//; s/,.*//'))"
    recorder.write(
        "Makefile",
        "all:\n\t$(MAKE) shared\n\t$(MAKE) -j2 own\n\tmake lost\n\tMAKEFLAGS= make none\n"
        f"shared own:\n\t{look} $$MAKEFLAGS\nlost none:\n\t@true\n",
    )
    seen = {}
    for line in recorder.record("make", "-s", "-j3", "all").stdout.splitlines():
        fifo = re.search(r"fifo:\S+", line)
        seen[line.split()[0]] = fifo[0] if fifo else re.sub(r"[][]", "", line.split()[1])
    found = {
        row["argv"][-1]: (row.get("jobserver"), row.get("owns_jobserver", False))
        for row in programs(recorder, "make")
    }
    assert seen["shared"] != seen["own"]
    assert found == {
        "all": (seen["shared"], True),
        "shared": (seen["shared"], False),
        "own": (seen["own"], True),
        "lost": (seen["shared"] if "fifo" in seen["shared"] else "closed", False),
        "none": (None, False),
    }


def test_a_jobserver_that_is_a_fifo(recorder):
    recorder.shell(
        "mkfifo 'a b'; for f in 'a\\ b' gone; do MAKEFLAGS=\" --jobserver-auth=fifo:$f\" env; done"
    )
    found = [row["jobserver"] for row in programs(recorder, "env")]
    assert found == [f"fifo:{recorder.dir}/a b", "closed"]
    assert programs(recorder, "sh")[0]["owns_jobserver"]


def test_the_time_that_threads_queued_is_the_kernels(recorder):
    program = recorder.compile(RIVALS, "-pthread")
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    counted_ns = int(recorder.record(*one_cpu, program).stdout)
    (row,) = programs(recorder, program)
    assert 0 < counted_ns <= row["queued_ns"] <= 3 * (row["end_ns"] - row["start_ns"])
    assert programs(recorder, "taskset")[0]["queued_ns"] < row["queued_ns"]
