"""The inline back end gives exactly what the ptrace back end does, and does so without stopping."""

import pytest
from support.harness import SOURCE, needs
from support.recording import kernel_is_at_least, on_backends, until

OPENS = 2000
FAST_SCENES = ["blocked"] + [
    f"count-stops{how}" for how in ("", "-threaded", "-late", "-at", "-changing")
]

GO = """
    package main
    import ("fmt"; "os"; "runtime"; "strconv"; "syscall")
    func stops() int64 {
        var usage syscall.Rusage
        syscall.Getrusage(syscall.RUSAGE_THREAD, &usage)
        return usage.Nvcsw
    }
    func main() {
        runtime.LockOSThread()
        count, _ := strconv.Atoi(os.Args[1])
        before := stops()
        for i := 0; i < count; i++ {
            file, _ := os.Open("in")
            file.Close()
        }
        fmt.Println(stops() - before)
    }
"""

CANCELLED = """
    #include <fcntl.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <sys/stat.h>
    #include <unistd.h>
    struct Guard { ~Guard() { puts("unwound"); } };
    static void *block(void *) { Guard guard; open("fifo", O_RDONLY); return 0; }
    int main() {
        mkfifo("fifo", 0600);
        close(open("in", O_RDONLY));
        pthread_t thread;
        pthread_create(&thread, 0, block, 0);
        usleep(100000);
        pthread_cancel(thread);
        return pthread_join(thread, 0);
    }
"""


@pytest.fixture(autouse=True)
def two_folders(recorder):
    for folder in "ab":
        recorder.mkdir(folder)
        recorder.write(f"{folder}/x", "")


@on_backends("inline", "ptrace")
def test_many_opens_fill_the_log_many_times(recorder):
    recorder.probe("hazards", "count-stops", "12000")
    recorder.assert_counts({"read in": 12000})


@on_backends("inline", "ptrace")
def test_threads(recorder):
    recorder.probe("hazards", "threads")
    recorder.assert_counts({"read a/x": 1, "read in": 4000, "miss absent": 4000})


@on_backends("inline", "ptrace")
def test_signal_handlers_that_open_files(recorder):
    loops, handled = map(int, recorder.probe("hazards", "signal-storm", "3000").stdout.split())
    recorder.assert_counts({"read in": loops, "read a/x": handled})


@on_backends("inline", "ptrace")
def test_fork_and_vfork(recorder):
    recorder.probe("hazards", "children")
    for process, expected in enumerate(({"read in": 7}, {"read a/x": 5}, {"read b/x": 1}), 1):
        recorder.assert_counts(expected, process)


@on_backends("inline", "ptrace")
def test_exec_and_kill_with_the_log_unread(recorder):
    for how, status in (("exec", 0), ("kill", -9)):
        recorder.probe("hazards", "abruptly", how, status=status)
        recorder.assert_counts({"read in": 7}, process=1)


@on_backends("inline", "ptrace")
def test_a_process_that_never_stops_again(recorder):
    recorder.start(recorder.probes / "hazards", "abruptly", "sleep")
    (partial,) = until(lambda: list(recorder.scratch.glob("cache/buildprof/*")), "the partial file")
    export = ["export", partial, "--format", "jsonl"]
    until(lambda: '"count":7' in recorder.buildprof(*export, status=None).stdout, "the opens")


@on_backends("inline", "ptrace")
def test_the_directory_changes(recorder):
    recorder.probe("hazards", "moving")
    recorder.assert_counts(
        {"read in": 1, "read a/x": 2, "read b/x": 3, "rename b c": 1, "read c/x": 4}
    )


@on_backends("inline", "ptrace")
def test_a_thread_keeps_changing_the_directory(recorder):
    a, b = map(int, recorder.probe("hazards", "pacing").stdout.split())
    recorder.assert_counts({"read a/x": a, "read b/x": b})


@on_backends("inline", "ptrace")
def test_an_exec_with_bad_pointers(recorder):
    recorder.probe("hazards", "bad-exec")
    recorder.assert_counts({"exec-miss absent": 4, "read in": 4})


@on_backends("inline", "ptrace")
def test_links_change(recorder):
    recorder.probe("hazards", "relinking")
    changes = {"symlink a link": 1, "symlink b new": 1, "rename new link": 1}
    opens = {"miss link/x": 1, "read a/x": 2, "read b/x": 3, "miss b/absent": 1, "read in": 1}
    recorder.assert_counts(changes | opens | {"read b": 1})


@on_backends("inline", "ptrace")
def test_a_link_that_another_process_keeps_replacing(recorder):
    counts = list(map(int, recorder.probe("hazards", "flipping").stdout.split()))
    assert [recorder.accesses()[f"read {folder}/x"] for folder in "ab"] == counts


@on_backends("inline", "ptrace")
def test_bad_and_long_paths(recorder):
    recorder.probe("hazards", "bad-paths")
    recorder.assert_counts({"read in": 1, "read a/x": 2})


@on_backends("inline", "ptrace")
def test_paths_through_descriptors(recorder):
    recorder.probe("hazards", "descriptors")
    recorder.assert_counts({"read a/x": 3, "read b/x": 3, "read in": 1})


@on_backends("inline", "ptrace")
def test_paths_that_start_in_proc_or_dev(recorder):
    recorder.probe("hazards", "descriptors-at")
    recorder.assert_counts({"read a/x": 8, "read b/x": 8})


@on_backends("inline", "ptrace")
def test_a_pipe_that_is_opened_again_is_no_fifo(recorder):
    for script in ("echo hi | cat /dev/stdin", "echo hi >/dev/stdout | cat"):
        assert recorder.shell(f"read x <in; {script}").stdout == "hi\n"
        assert recorder.gap_kinds() == set()


@on_backends("inline", "ptrace")
def test_a_folder_is_removed_as_soon_as_another_process_has_emptied_it(recorder):
    recorder.probe("hazards", "emptying")
    recorder.assert_exact(*(f"unlink a/{i}/x" for i in range(300)))


@on_backends("inline")
@pytest.mark.parametrize("how", ["kill", "exit", "exec"])
def test_threads_that_are_ended_in_a_call(recorder, how):
    recorder.probe("hazards", "cut-short", how, status=-9 if how == "kill" else 0)
    made = {f"write b/{path.name}" for path in recorder.dir.glob("b/*-*")}
    recorded = {access for access in recorder.accesses() if access.startswith("write")}
    assert recorded <= made
    assert recorded == made or (recorder.gap_kinds() == {"lost"} and len(made - recorded) <= 3)


@on_backends("inline", "ptrace")
def test_without_the_time_stamp_counter(recorder):
    recorder.probe("hazards", "no-clock")
    recorder.assert_counts({"read in": 4})


@on_backends("inline", "ptrace")
@needs("c++")
def test_cancellation_unwinds_through_an_open(recorder):
    program = recorder.compile(CANCELLED, "-pthread", compiler="c++", name="p", suffix=".cc")
    assert recorder.record(program).stdout == "unwound\n"


@on_backends("inline", "ptrace")
def test_times_order_reads_against_another_processs_writes(recorder):
    script = """mkfifo go back
        sh -c 'while read x; do : <f$x; echo; done <go >back' &
        for i in $(seq 20); do : >f$i; echo $i; read x; done >go <back; wait"""
    recorder.shell(script)
    rows = [row for row in recorder.rows("file") if row["path"].startswith(f"{recorder.dir}/f")]
    order = [row["op"] for row in sorted(rows, key=lambda row: row["ts_ns"])]
    assert order == ["write", "read"] * 20


def is_fast(recorder, *command):
    stops = int(recorder.record(*command, str(OPENS)).stdout)
    assert recorder.accesses()["read in"] == OPENS
    # An older kernel cannot move code aside while other threads run in it.
    has_threads = command[-1] in ("count-stops-threaded", "count-stops-late")
    return stops < OPENS / 20 or (has_threads and not kernel_is_at_least(5, 13))


@on_backends("inline")
def test_glibc(recorder):
    for scene in FAST_SCENES:
        assert is_fast(recorder, recorder.probes / "hazards", scene), scene


@on_backends("inline")
def test_folders_that_are_only_named_like_the_kernels(recorder):
    recorder.write("dev/stuff/fd/root/in", "")
    script = f"cd dev/stuff/fd/root; exec {recorder.probes}/hazards count-stops {OPENS}"
    assert int(recorder.shell(script).stdout) < OPENS / 20


@pytest.mark.slow
@on_backends("inline")
@needs("musl-gcc")
def test_static_glibc_and_musl(recorder):
    source = SOURCE / "tests/probes/hazards.c"
    for compiler in (
        ["cc", "-static"],
        ["cc", "-static-pie"],
        ["musl-gcc"],
        ["musl-gcc", "-static"],
    ):
        recorder.command(*compiler, "-D_GNU_SOURCE", "-O2", "-pthread", source, "-o", "p")
        for scene in FAST_SCENES:
            (recorder.dir / "fifo").unlink(missing_ok=True)
            assert is_fast(recorder, "./p", scene), (compiler, scene)
        loops, handled = map(int, recorder.record("./p", "signal-storm", "500").stdout.split())
        recorder.assert_counts({"read p": 1, "read in": loops, "read a/x": handled})


@pytest.mark.slow
@on_backends("inline")
@needs("go")
def test_go(recorder):
    recorder.write("p.go", GO)
    recorder.command("env", f"GOCACHE={recorder.scratch}/go", "go", "build", "-o", "p", "p.go")
    assert is_fast(recorder, "./p")


@on_backends("inline")
def test_a_short_program_stops_six_times_at_most(recorder):
    def stops(times):
        recorder.shell(f"for i in $(seq {times}); do cat in >/dev/null; done")
        return recorder.build_row()["stops"]

    # Up to a tenth more are for logs that filled up and calls that met the tracer.
    assert (stops(110) - stops(10)) / 100 < 6.1


@on_backends("inline")
def test_the_stub_has_stack_to_spare(recorder):
    assert 128 <= int(recorder.probe("hazards", "stack-left").stdout) < 700


@on_backends("inline")
def test_limits_and_filters_leave_the_process_untouched(recorder):
    look = [recorder.probes / "hazards", "scribble"]
    assert recorder.record(*look).stdout == "found\n"
    for around in (["prlimit", "--as=900000000"], [recorder.probes / "confine", "deny", "getppid"]):
        assert recorder.record(*around, *look).stdout == "none\n"
        recorder.assert_counts({"read in": 3})


@on_backends("inline")
def test_the_recording_and_the_summary_count_slow_opens(recorder):
    opens = [recorder.probes / "hazards", "count-stops", "500"]
    assert "fast path" not in recorder.record(*opens).stderr
    assert recorder.build_row()["slow_opens"] == 0
    summary = recorder.record("prlimit", "--as=900000000", *opens).stderr
    slow = recorder.build_row()["slow_opens"]
    rows = recorder.rows("file")
    total = sum(row["count"] for row in rows if not row.get("executed"))
    assert 500 <= slow < total
    assert f"; {slow} of {total} opens missed its fast path" in summary


@on_backends("inline")
def test_a_log_that_was_overwritten_is_a_gap(recorder):
    for rubbish in ("255", "1"):
        recorder.probe("hazards", "scribble", rubbish)
        assert recorder.gap_kinds() == {"lost"}
        assert recorder.accesses()["read in"] == 3


@on_backends("inline")
def test_a_program_that_maps_over_the_stub_goes_on(recorder):
    for region in ("stub", "log"):
        recorder.probe("hazards", "take-region", region)
        recorder.assert_counts({"read in": 3})


@on_backends("inline")
@needs("valgrind")
def test_valgrind_gets_the_low_addresses(recorder):
    assert recorder.record("valgrind", "-q", "--tool=none", "cat", "in").stdout == "hi\n"


@on_backends("inline")
def test_it_is_the_default(recorder):
    recorder.plain(recorder.binary, "--no-open", "-o", "t.buildprof", "--", "true")
    assert recorder.build_row()["backend"] == "inline"


@pytest.mark.root
def test_a_process_that_leaves_the_tracers_reach_loses_no_earlier_open(recorder):
    container = ["setpriv", "--bounding-set=-sys_ptrace"]
    recorder.plain(*container, *recorder.prefix(), recorder.probes / "hazards", "become-nobody")
    assert (recorder.gap_kinds(), recorder.accesses()["read in"]) == ({"unreadable"}, 1)


@pytest.mark.root
def test_run_as_keeps_the_fast_path(recorder):
    recorder.scratch.chmod(0o755)
    recorder.dir.chmod(0o777)
    recorder.command("cp", recorder.probes / "hazards", "p")
    result = recorder.record("./p", "scribble", flags=["--run-as", "nobody"])
    assert result.stdout == "found\n"
