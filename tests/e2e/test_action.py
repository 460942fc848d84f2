"""Runs the steps of action.yml as a runner would, with a stand-in for gh."""

import re
import shutil
from pathlib import Path

from harness import BUILDPROF, PROBES, SOURCE, Case, main, needs

GH = """#!/bin/sh
echo "$@" >>"$STORE/calls"
case "$1 $2" in
"run list") printf '3\\n2\\n1\\n' ;;
"run download")
  run=$3
  while [ "$1" != --dir ]; do shift; done
  [ -f "$STORE/$run" ] && mkdir -p "$2" && cp "$STORE/$run" "$2/build.buildprof" ;;
esac
"""
ACTION = (SOURCE / "action.yml").read_text()


@needs("make")
class Action(Case):
    def setUp(self):
        super().setUp()
        self.write("Makefile", f"all: a b c d\na b c d:\n\t{PROBES / 'spend'} $@.out 30 $(FLAGS)\n")
        self.write("bin/gh", GH, 0o755)
        self.store = self.scratch / "store"
        self.store.mkdir()
        self.env.update(
            PATH=f"{self.dir / 'bin'}:{self.env['PATH']}",
            STORE=str(self.store),
            BUILDPROF=str(BUILDPROF),
            RUNNER_TEMP=str(self.scratch),
            GITHUB_ACTION_PATH=str(SOURCE),
            GITHUB_OUTPUT=str(self.scratch / "outputs"),
            GITHUB_STEP_SUMMARY=str(self.scratch / "summary"),
            GITHUB_REPOSITORY="owner/name",
            GITHUB_SHA="abc123",
            GITHUB_WORKFLOW_REF="owner/name/.github/workflows/build.yml@refs/heads/topic/x",
        )

    def outputs(self):
        return dict(
            line.split("=", 1) for line in (self.scratch / "outputs").read_text().splitlines()
        )

    def run_action(self, command, baseline="", fail_on=""):
        """Runs each step's `run` with its `env`, both from action.yml. Returns their statuses."""
        for name in ("outputs", "summary"):
            (self.scratch / name).write_text("")
        values = {"command": command, "baseline": baseline, "fail-on": fail_on}
        values.update({"artifact-name": "my trace", "token": "secret"})
        statuses = []
        for step in ACTION.split("    - name: ")[1:]:
            run = re.search(r"run: '(.*)'", step)
            if not run or ("if:" in step and "recording" not in self.outputs()):
                continue
            known = {**values, **self.outputs()}
            pairs = re.findall(r"(\w+): \$\{\{ [\w.]+\.([\w-]+) \}\}", step)
            env = {**self.env, **{variable: known[name] for variable, name in pairs}}
            statuses.append(self.command("bash", "-c", run[1], env=env, status=None).returncode)
        self.summary = (self.scratch / "summary").read_text()
        return statuses

    def test_no_input_is_put_into_shell_text(self):
        self.assertEqual(len(re.findall(r"run: '[^{\n]*'\n", ACTION)), ACTION.count("run:"))

    def test_a_failed_build_leaves_its_recording_and_a_summary(self):
        self.assertEqual(self.run_action("make -s\nsh -c 'exit 7'\ntouch late"), [0, 7, 0])
        self.assertFalse((self.dir / "late").exists())
        build = self.rows("build", self.outputs()["recording"])[0]
        self.assertEqual((build["exit_code"], build["labels"]), (7, {"commit": "abc123"}))
        self.assertIn("a.out", self.summary)
        self.assertRegex(ACTION, r"if: \$\{\{ always\(\).*\n.*upload-artifact")

    def test_the_build_sees_no_input_and_no_token(self):
        self.run_action("env >seen", fail_on="cpu=5")
        self.assertNotRegex((self.dir / "seen").read_text(), "(?m)^INPUT_|=secret$")

    def test_a_regression_against_a_file_fails_the_gate(self):
        self.run_action("make -s")
        baseline = "base $(touch owned).buildprof"
        shutil.copy(self.outputs()["recording"], self.dir / baseline)
        statuses = self.run_action(
            "SPEND_FACTOR=3 make -s FLAGS=-O3", baseline, "memory=900\ncpu=5"
        )
        self.assertEqual(statuses, [0, 0, 1])
        self.assertEqual(self.outputs()["verdict"], "slower")
        self.assertIn("4 jobs now have the flag `-O3`", self.summary)
        self.assertIn("<html", (Path(self.outputs()["folder"]) / "diff.html").read_text())
        self.assertFalse((self.dir / "owned").exists())

    def test_a_branch_is_fetched_and_expired_runs_are_passed_over(self):
        for run in "12":
            self.run_action("make -s")
            shutil.copy(self.outputs()["recording"], self.store / run)
        self.assertEqual(self.run_action("make -s", "main", "cpu=5"), [0, 0, 0])
        self.assertIn("Base: 2 recordings", self.summary)
        calls = (self.store / "calls").read_text()
        self.assertIn("--workflow build.yml --branch main --status success", calls)
        self.assertIn("--name my trace", calls)

    def test_a_missing_baseline_passes_with_a_note(self):
        (self.dir / "empty").mkdir()
        for baseline in ("main", "./absent", "empty"):
            self.assertEqual(self.run_action("true", baseline, "cpu=5"), [0, 0, 0])
            self.assertIn("No baseline was found", self.summary)
            self.assertNotIn("verdict", self.outputs())

    def test_bad_inputs_stop_before_the_build(self):
        self.assertEqual(self.run_action("touch built", fail_on="cpu=five"), [0, 2])
        self.assertEqual(self.run_action(""), [0, 2])
        self.assertFalse((self.dir / "built").exists())


if __name__ == "__main__":
    main()
