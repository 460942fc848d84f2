"""record --compiler-traces, with the real GCC, Clang and LLD that are first on PATH."""

import os
import re
import shutil

import pytest
from support.harness import NOBODY, needs
from support.recording import on_backends

pytestmark = needs("clang", "ld.lld")

# Each phase must outlast the half millisecond below which Clang leaves it out.
SOURCE = "#include <stdio.h>\n#include <stdlib.h>\nint %s(void) { return puts(__FILE__) < 0; }\n"


@pytest.fixture(autouse=True)
def sources(recorder):
    recorder.write("x.c", SOURCE % "main")
    recorder.write("y.c", SOURCE % "other")


def trace(recorder, script, *flags, **options):
    return recorder.record(
        "sh", "-ec", script, flags=["-q", "--compiler-traces", *flags], **options
    )


def traced_commands(recorder):
    """Returns the argv of the process of each trace, having checked that it lies within."""
    rows = recorder.rows()
    processes = {row["id"]: row for row in rows if row["type"] == "process"}
    found = []
    for row in rows:
        if row["type"] == "span" and row["name"] in ("ExecuteCompiler", "ExecuteLinker"):
            process = processes[row["process"]]
            assert process["start_ns"] <= row["start_ns"]
            assert row["end_ns"] <= process["end_ns"]
            found.append(process["argv"])
    return found


def files(recorder):
    paths = [path for path in recorder.dir.rglob("*") if path.is_file()]
    return {
        str(path.relative_to(recorder.dir)): path.read_bytes()
        for path in paths
        if path.suffix != ".buildprof"
    }


def assert_unnoticed(recorder, script, traces):
    """Compares the status, messages and files with those of an untraced run."""
    before = files(recorder)
    plain = recorder.plain("sh", "-ec", script, status=None)
    expected = files(recorder)
    for name in expected.keys() - before.keys():
        (recorder.dir / name).unlink()
    traced = trace(recorder, script, status=plain.returncode)
    assert traced.stdout == plain.stdout
    messages = [line for line in traced.stderr.splitlines() if "gap (filesystem)" not in line]
    assert messages == plain.stderr.splitlines()
    assert files(recorder) == expected
    found = traced_commands(recorder)
    assert len(found) == traces, found
    assert "time-trace" not in str([row["argv"] for row in recorder.rows("process")])
    assert [path for path in recorder.scratch.glob("cache/**/*") if path.is_file()] == []
    return found


@on_backends()
def test_phases_are_collected_and_the_build_is_unchanged(recorder):
    recorder.write("x.json", "the build's own", 0o666)
    script = "clang -g -c x.c -o x.o; clang -fuse-ld=lld x.o -o app; ./app"
    compiler, linker = assert_unnoticed(recorder, script, 2)
    assert compiler == ["clang", "-g", "-c", "x.c", "-o", "x.o"]
    assert linker[0].endswith("ld.lld")
    recorder.assert_saw("read x.c")
    paths = [row["path"] for row in recorder.rows("file") if row["op"] == "write"]
    assert not re.search("json|time-trace|memfd|/dev/null", str(paths))


@on_backends()
def test_other_files_that_are_created_like_a_trace_are_recorded_once(recorder):
    trace(recorder, '/usr/bin/python3 -Sc \'for _ in 1, 2: open("a.json", "w").write("a")\'')
    assert files(recorder)["a.json"] == b"a"
    if recorder.sees_misses:
        assert recorder.accesses()["write a.json"] == 2


@pytest.mark.slow
def test_by_path_by_another_name_and_through_a_response_file(recorder):
    clang = shutil.which("clang")
    (recorder.dir / "cc").symlink_to(clang)
    recorder.write("flags", "-c y.c -o z.o")
    assert_unnoticed(recorder, f"{clang} -c x.c; ./cc -c y.c; clang @flags", 3)


def test_objects_that_share_a_name(recorder):
    assert_unnoticed(recorder, "clang -c x.c -o a.o & clang -c y.c -o a.lo; wait", 2)
    assert {row["source"] for row in recorder.rows("span")} == {"a.o", "a.lo"}


@pytest.mark.slow
def test_separate_cc1(recorder):
    script = "clang -c x.c y.c; clang -fno-integrated-cc1 -S x.c; clang -fuse-ld=lld x.c y.c"
    found = assert_unnoticed(recorder, script, 6)
    assert [argv[1] for argv in found[:5]] == ["-cc1"] * 5


@pytest.mark.slow
def test_outputs_that_hold_the_command_line(recorder):
    assert_unnoticed(
        recorder,
        "clang -g -grecord-command-line -c x.c; clang -frecord-command-line -c y.c;"
        "clang -MJ z.json -c y.c -o z.o; clang -fembed-bitcode -c y.c -o e.o",
        4,
    )


@pytest.mark.slow
def test_commands_that_compile_nothing(recorder):
    recorder.write("a.s", ".text\n")
    assert_unnoticed(
        recorder,
        "clang -Werror -c a.s; clang -Werror -x assembler -c a.s -o b.c; clang -E x.c;"
        "clang -M x.c; clang -### -c x.c; clang --version; ld.lld --version",
        0,
    )


@pytest.mark.slow
def test_link_time_optimisation_and_a_precompiled_header(recorder):
    recorder.write("h.h", SOURCE % "header")
    assert_unnoticed(
        recorder,
        "clang -x c-header h.h -o h.pch; clang -flto=thin -include-pch h.pch -c x.c;"
        "clang -flto=thin -fuse-ld=lld x.o -o app",
        3,
    )


@pytest.mark.slow
def test_very_many_arguments(recorder):
    assert_unnoticed(recorder, "clang -c x.c $(yes -- -w | head -20000)", 1)


@pytest.mark.slow
def test_no_output_file(recorder):
    script = "clang -c x.c -o /dev/null; clang -S x.c -o -; clang -fsyntax-only x.c"
    assert_unnoticed(recorder, script, 3)


def test_failures_stay_failures(recorder):
    recorder.write("bad.c", SOURCE % "1")
    recorder.write("bad.json", "the build's own")
    assert_unnoticed(recorder, "clang -c bad.c || clang -Werror -c x.c -lm", 1)


def test_a_limit_on_file_size_is_not_hit(recorder):
    assert_unnoticed(recorder, "ulimit -f 4; clang -c x.c", 0)


def test_a_killed_compiler_leaves_nothing(recorder):
    os.mkfifo(recorder.dir / "slow.c")
    assert_unnoticed(recorder, "clang -c slow.c & exec 3>slow.c; kill -9 $!; clang -c x.c", 1)


@pytest.mark.slow
def test_a_trace_that_the_build_asks_for_is_kept_and_imported_once(recorder):
    script = (
        "clang -ftime-trace -c y.c -o x.o; clang -ftime-trace -c x.c;"
        "clang -fuse-ld=lld -Wl,--time-trace x.o -o app"
    )
    for flags in ([], ["--import", "*.{json,time-trace}"]):
        trace(recorder, script, *flags)
        assert len(traced_commands(recorder)) == 3
        assert {row["source"] for row in recorder.rows("span")} == {"x.json", "app.time-trace"}
        assert b"ExecuteCompiler" in files(recorder)["x.json"]
        assert b"ExecuteLinker" in files(recorder)["app.time-trace"]
        recorder.assert_saw("write x.json")


@pytest.mark.slow
@needs("ccache")
@pytest.mark.parametrize("compiler", ["clang", "gcc"])
def test_ccache_keeps_its_hits_and_its_misses_are_traced(recorder, compiler):
    recorder.mkdir("w")
    (recorder.dir / "w" / compiler).symlink_to(shutil.which("ccache"))
    recorder.env |= {
        "PATH": f"{recorder.dir}/w:{recorder.env['PATH']}",
        "CCACHE_DIR": f"{recorder.scratch}/c",
    }
    recorder.plain(compiler, "-c", "x.c")
    trace(recorder, f"{compiler} -c x.c; {compiler} -c y.c")
    assert ["y.c" in argv for argv in traced_commands(recorder)] == [True]
    recorder.plain(compiler, "-c", "y.c")
    assert "\ncache_miss\t2\n" in "\n" + recorder.plain("ccache", "--print-stats").stdout


@on_backends()
def test_gcc_is_traced_and_unchanged(recorder):
    """Its outputs hold its flags, and it prints a warning and the headers that it reads."""
    recorder.write("z.cc", "#include <new>\n#warning seen\n")
    script = "gcc -g -frecord-gcc-switches -MD -c x.c; g++ -g -H -MD -c z.cc -o o.o; gcc -E y.c"
    found = assert_unnoticed(recorder, script, 2)
    assert [os.path.basename(argv[0]) for argv in found] == ["cc1", "cc1plus"]
    assert "o.o" in {row["source"] for row in recorder.rows("span")}


def test_gcc_that_fails_or_is_killed(recorder):
    recorder.write("bad.c", "#include <absent.h>\n")
    os.mkfifo(recorder.dir / "slow.c")
    killed = "$(gcc -print-prog-name=cc1) -quiet slow.c & exec 3>slow.c; kill -9 $!"
    result = trace(recorder, f"{killed}; gcc -c bad.c", status=1)
    assert "absent.h" in result.stderr and "not imported" not in result.stderr


def test_another_program_with_the_name_is_left_alone(recorder):
    shutil.copy("/bin/echo", recorder.dir / "clang")
    result = recorder.record("./clang", "-c", "x.c", flags=["--compiler-traces"])
    assert result.stdout == "-c x.c\n"
    assert "--compiler-traces found none" in result.stderr


def test_a_compiler_that_outlives_the_recording_works(recorder):
    os.mkfifo(recorder.dir / "slow.c")
    os.mkfifo(recorder.dir / "done")
    trace(recorder, "(clang -c slow.c x.c; echo $? >done) >/dev/null 2>&1 &")
    (recorder.dir / "slow.c").write_text("int x;\n")
    assert (recorder.dir / "done").read_text() == "0\n"
    assert set(files(recorder)) == {"in", "x.c", "y.c", "slow.o", "x.o"}


@pytest.mark.root
def test_run_as(recorder):
    for path in (recorder.scratch, recorder.dir):
        path.chmod(0o777)
    trace(recorder, "clang -c x.c", "--run-as", str(NOBODY))
    assert traced_commands(recorder) == [["clang", "-c", "x.c"]]


@pytest.mark.root
def test_in_a_mount_namespace(recorder):
    assert_unnoticed(recorder, "unshare -m clang -c x.c", 1)
