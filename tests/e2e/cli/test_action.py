"""The Action: its recording, baselines and gates."""

import re
import shutil
from pathlib import Path

import pytest
from support.action import ACTION, Runner
from support.harness import needs

pytestmark = needs("make", "gh")


@pytest.fixture
def runner():
    with Runner() as workspace:
        yield workspace


def test_no_input_is_put_into_shell_text():
    assert len(re.findall(r"run: '[^{\n]*'\n", ACTION)) == ACTION.count("run:")


def test_a_failed_build_leaves_its_recording_and_a_summary(runner):
    assert runner.run_action("make -s\nsh -c 'exit 7'\ntouch late") == [0, 7, 0]
    assert not (runner.dir / "late").exists()
    build = runner.rows("build", runner.outputs()["recording"])[0]
    assert (build["exit_code"], build["labels"]["commit"]) == (7, "abc123")
    assert "a.out" in runner.summary
    assert re.search(r"if: \$\{\{ always\(\).*\n.*upload-artifact", ACTION)


def test_the_build_sees_no_input_and_no_token(runner):
    runner.run_action("env >seen", fail_on="cpu=5", store_password="secret")
    assert not re.search("(?m)^INPUT_|=secret$", (runner.dir / "seen").read_text())


@pytest.mark.timing
def test_a_regression_against_a_file_fails_the_gate(runner):
    runner.run_action("make -s")
    baseline = "base $(touch owned).buildprof"
    shutil.copy(runner.outputs()["recording"], runner.dir / baseline)
    statuses = runner.run_action("SPEND_FACTOR=3 make -s FLAGS=-O3", baseline, "memory=900\ncpu=5")
    assert statuses == [0, 0, 1]
    assert runner.outputs()["verdict"] == "slower"
    assert "4 jobs now have the flag `-O3`" in runner.summary
    assert "<html" in (Path(runner.outputs()["folder"]) / "diff.html").read_text()
    assert not (runner.dir / "owned").exists()


@pytest.mark.timing
def test_only_the_pushes_of_the_branch_that_have_the_artifact_count(runner):
    runner.github.add_run(runner.recording())
    runner.github.add_run(runner.recording())
    other = runner.recording()
    runner.github.add_run(other, expired=True)
    runner.github.add_run(other, name="another")
    runner.github.add_run(other, branch="topic")
    runner.github.add_run(other, conclusion="failure")
    for _ in range(25):
        runner.github.add_run(other, event="pull_request")
    assert runner.run_action("make -s", "main", "cpu=5") == [0, 0, 0]
    assert "Base: 2 recordings" in runner.summary


@pytest.mark.timing
def test_a_branch_goes_before_whatever_has_its_name(runner):
    runner.github.add_run(runner.recording())
    slow = "SPEND_FACTOR=3 make -s FLAGS=-O3"
    stray = runner.recording(slow)
    for make_main in ("cp /bin/true main", "mkdir main", f"mkdir main; cp {stray} main"):
        statuses = runner.run_action(f"rm -rf main; {make_main}; {slow}", "main", "cpu=5")
        assert statuses == [0, 0, 1], make_main


@pytest.mark.timing
def test_a_folder_of_recordings_needs_no_github(runner):
    runner.write("history/monday.trace", Path(runner.recording()).read_bytes())
    runner.github.failures = {"": 403}
    for baseline in ("history", "./history"):
        statuses = runner.run_action("SPEND_FACTOR=3 make -s FLAGS=-O3", baseline, "cpu=5")
        assert statuses == [0, 0, 1]


@pytest.mark.parametrize(
    ("baseline", "failures"),
    [
        ("main", {}),
        ("main", {"build.yml": 404}),
        ("./absent", {}),
        ("empty", {}),
    ],
)
def test_a_missing_baseline_passes_with_a_note(runner, baseline, failures):
    (runner.dir / "empty").mkdir()
    runner.write("main", "a program", 0o755)
    runner.github.failures = failures
    assert runner.run_action("true", baseline, "cpu=5") == [0, 0, 0]
    assert "No baseline was found" in runner.summary
    assert "verdict" not in runner.outputs()


@pytest.mark.slow
def test_a_baseline_that_cannot_be_fetched_fails_a_gate(runner):
    def check(baseline="main"):
        assert runner.run_action("true", baseline, "cpu=5") == [0, 0, 3]
        assert "could not be fetched" in runner.summary

    runner.github.add_run(runner.recording())
    check("mian")
    for failures in ({"": 403}, {"": 404}, {"/runs$": 502}, {"artifacts": 500}, {"zip": 503}):
        runner.github.failures = failures
        check()
    runner.write("bin/gh", "#!/no/such/program\n", 0o755)
    runner.env["PATH"] = f"{runner.dir / 'bin'}:{runner.env['PATH']}"
    check()
    assert runner.run_action("true", "main") == [0, 0, 0]
    assert "could not be fetched" in runner.summary


def test_a_gate_that_cannot_be_judged_fails(runner):
    assert runner.run_action("make -s", "", "cpu=5") == [0, 0, 3]
    assert "nothing to compare with" in runner.summary
    assert runner.run_action("make -sq || :", runner.recording(), "cpu=5") == [0, 0, 3]
    assert "could not be judged" in runner.summary
    assert runner.outputs()["verdict"] == "inconclusive"


def test_bad_inputs_stop_before_the_build(runner):
    assert runner.run_action("touch built", fail_on="cpu=five") == [0, 2]
    assert runner.run_action("") == [0, 2]
    assert not (runner.dir / "built").exists()
