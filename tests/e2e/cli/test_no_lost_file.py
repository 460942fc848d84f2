"""No mistake on the command line costs a file, and --run-as lends the build none of root's rights."""

import os
import re
import shlex
import stat

import pytest
from support.harness import BUILDPROF, NOBODY, SOURCE

COMMANDS = re.findall(r"(?m)^COMMAND\((\w+)\)", (SOURCE / "cli/commands.def").read_text())
NINJA_LOG = "# ninja log v5\n0\t5\t0\ta.o\t1\n"


def shell(work, line, status=0):
    script = f'bp() {{ {shlex.quote(str(BUILDPROF))} "$@"; }}; {line}'
    return work.command("sh", "-c", script, status=status)


def assert_refused(work, line, name, status=2):
    before = (work.dir / name).read_bytes()
    result = shell(work, line, status)
    assert (work.dir / name).read_bytes() == before, line
    assert re.search("would be lost|goes before its options", result.stderr), line


def recover(work, messages):
    """Follows the advice in the messages, and returns the command that was recorded."""
    kept = shlex.split(re.search("The recording is kept: (.*)", messages)[1])[2]
    work.callback(os.unlink, kept)
    return work.rows("build", kept)[0]["argv"]


def test_a_subcommand_after_options_is_not_a_build(work):
    shell(work, "bp -q -- true")
    for name in (*COMMANDS, "help"):
        for options in ("-q", "--no-open --label a=b", "-o output.buildprof"):
            assert_refused(work, f"bp {options} {name} output.buildprof", "output.buildprof")
    for words in ("-q --", "record -q", "-q env"):
        shell(work, f"bp {words} diff /dev/null /dev/null")
        assert "diff" in work.rows("build", "output.buildprof")[0]["argv"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("bp -o build.sh -- ./build.sh", "build.sh"),
        ("PATH=$PWD bp -o build.sh -- build.sh", "build.sh"),
        ("bp -o build.sh -- sh build.sh", "build.sh"),
        ("bp -o build.sh -- sh <build.sh", "build.sh"),
        ("bp -o log --import 'ninja-log:**/lo?' -- true", "log"),
        ("bp -o link --import log -- true", "log"),
    ],
)
def test_record_spares_what_it_is_given(work, line, name):
    work.write("build.sh", "#!/bin/sh\n", 0o755)
    work.write("log", NINJA_LOG)
    shell(work, "ln -s log link")
    assert_refused(work, line, name, 125)


def test_record_spares_a_profile_that_the_build_makes(work):
    work.write("log", NINJA_LOG)
    result = shell(work, "bp -q -o made --import 'mad?' -- sh -c 'cp log made'")
    assert (work.dir / "made").read_text() == NINJA_LOG
    assert recover(work, result.stderr)[2] == "cp log made"


def test_record_replaces_an_earlier_recording(work):
    shell(work, "bp -q -o t -- true; bp -q -o t --import '*' -- ls t")
    assert work.rows("build", "t")[0]["argv"] == ["ls", "t"]


def test_import_spares_its_inputs(work):
    work.write("log", NINJA_LOG)
    shell(work, "ln -s log link; ln log twin; bp -q -o t -- true")
    for words in (
        "-o log log",
        "-o link log",
        "-o twin log",
        "-o log - <log",
        "-o - log >>log",
    ):
        assert_refused(work, f"bp import {words}", "log")
    assert_refused(work, "bp import --into t -o /dev/stdout log >>t", "t")
    shell(work, "bp import --into t -o t log; echo more >>t")
    assert len(work.rows("span", "t")) == 1
    assert_refused(work, "bp import --into t -o t log", "t")


def test_what_reads_a_recording_spares_it(work):
    shell(work, "bp -q -o t -- true; ln -s t link; ln t twin; mkdir d; ln t d/jobs.csv")
    for name in ("./t", "link", "twin", "d/../t"):
        assert_refused(work, f"bp export t --format jsonl -o {name}", "t")
        assert_refused(work, f"bp export - --format folded -o {name} <t", "t")
    assert_refused(work, "bp export t --format csv -o d", "t")
    for words in ("export t --format perfetto", "why t true", "simulate t", "open t --wait 1"):
        assert_refused(work, f"bp {words} >>twin", "t")
        assert_refused(work, f"bp {words} 1<>t", "t")


def test_a_recording_is_drawn_again_in_place_unless_that_loses_a_part(work):
    shell(work, "bp -q -o t -- true; bp export t --format perfetto -o t; cat t t >both")
    assert_refused(work, "bp export both --format perfetto -o both", "both")


def test_a_recording_that_is_mounted_by_itself_is_drawn_again(work):
    shell(work, "bp -q -o t -- true; cp t before")
    script = 'mount --bind t t && "$0" export t --format perfetto -o t'
    work.command("unshare", "-Urm", "sh", "-c", script, BUILDPROF)
    assert (work.dir / "t").read_bytes() == (work.dir / "before").read_bytes()


@pytest.fixture
def closed_folder(work):
    os.chown(work.dir, NOBODY, NOBODY)  # inside a folder that the user cannot pass
    closed = work.write("closed/t", "root's", 0o600).parent
    os.mkfifo(closed / "fifo", 0o600)


def run_as(work, output, script, status=0):
    closed = work.dir / "closed"
    flags = ["-q", "--run-as", "nobody"]
    result = work.record("sh", "-c", script, flags=flags, output=output, status=status)
    assert sorted(os.listdir(closed)) == ["fifo", "t"]
    kept = closed / "t"
    assert (kept.read_text(), kept.stat().st_uid) == ("root's", 0)
    return result


@pytest.mark.root
@pytest.mark.usefixtures("closed_folder")
def test_what_the_user_cannot_write_is_refused_before_the_build(work):
    os.mknod(work.dir / "device", stat.S_IFCHR | 0o600, os.stat("/dev/null").st_rdev)
    for target in ("closed/t", "closed/new", "closed/fifo", "device"):
        link = work.dir / f"to-{os.path.basename(target)}"
        link.symlink_to(target)
        for output in (target, link.name):
            result = run_as(work, output, "echo ran", 125)
            assert result.stdout == ""
            assert "Permission denied" in result.stderr


@pytest.mark.root
@pytest.mark.usefixtures("closed_folder")
def test_a_link_that_the_build_plants_leads_no_further_than_the_user_may(work):
    targets = ["../closed/t", "../closed/new", "../closed/fifo"]
    targets += [f"/proc/self/fd/{fd}" for fd in (3, 4)]
    scripts = [f"ln -s {target} out/t" for target in targets] + ["rmdir out; ln -s closed out"]
    for script in scripts:
        shell(work, "rm -rf out; install -d -o nobody out")
        assert recover(work, run_as(work, "out/t", script).stderr)[2] == script


@pytest.mark.root
@pytest.mark.usefixtures("closed_folder")
def test_the_output_and_its_folders_are_the_users(work):
    work.scratch.chmod(0o755)
    shell(work, "install -d -o nobody out")
    run_as(work, "out/t", "rmdir out")
    assert {(work.dir / name).stat().st_uid for name in ("out", "out/t")} == {NOBODY}


@pytest.mark.root
@pytest.mark.usefixtures("closed_folder")
def test_the_cache_folder_is_no_way_in(work):
    work.scratch.chmod(0o755)
    work.env["XDG_CACHE_HOME"] = str(work.dir)
    (work.dir / "buildprof").symlink_to("closed")
    assert run_as(work, "t", "ls closed").stdout == "fifo\nt\n"


@pytest.mark.root
@pytest.mark.usefixtures("closed_folder")
def test_the_folders_above_need_not_be_open(work):
    run_as(work, "t", "true")
    assert (work.dir / "t").stat().st_uid == NOBODY
