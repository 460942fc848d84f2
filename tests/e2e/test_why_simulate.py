"""`why` and `simulate` as a user runs them. How close predictions come is for the benchmark."""

import json

import harness
from harness import needs

MAKEFILE = """\
end.out: slow.out quick.out ; cat $^ > $@
slow.out: first.out ; sleep 0.3; cat $< > $@
quick.out: first.out inc/header.txt ; sleep 0.1; cat $^ > $@
first.out: source.txt ; cat $< > first.tmp; mv first.tmp $@
"""


@needs("make")
class Recorded(harness.Case):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)
        self.write("source.txt", "source\n")
        self.write("inc/header.txt", "header\n")
        self.record("make")
        report = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)
        self.first, self.slow, self.quick, self.end = report["jobs"]


class NarrowTerminal(Recorded):
    @needs("script")
    def test_lines_are_wrapped_to_it(self):
        for words in ("why t.buildprof 3", "simulate t.buildprof", "diff t.buildprof t.buildprof"):
            line = f"COLUMNS=56 NO_COLOR=1 {harness.BUILDPROF} {words}"
            text = self.command("script", "-qec", line, "/dev/null").stdout
            self.assertLessEqual(max(map(len, text.splitlines())), 56, text)


class Why(Recorded):
    def why(self, *words, **options):
        return self.buildprof("why", self.dir / "t.buildprof", *words, **options)

    def test_a_file_has_its_maker_and_users(self):
        text = self.why("first.out").stdout
        self.assertRegex(text, r"made +renamed by .*\(job 1\).* wrote it as first.tmp")
        self.assertRegex(text, r"used by +.*\(job 2\).*\n +.*\(job 3\)")

    def test_a_source_is_found_by_any_spelling(self):
        text = self.why("inc/header.txt").stdout
        self.assertRegex(text, r"not by this build\n +used by +.*\(job 3\)")
        self.assertEqual(self.why(self.dir / "inc/header.txt").stdout, text)
        self.assertEqual(self.why("header.txt").stdout, text)
        self.assertEqual(self.why("../inc/header.txt", cwd=self.dir / "inc").stdout, text)
        self.assertEqual(self.why("inc/header.txt", cwd="/").stdout, text)

    def test_a_job_has_its_needs_and_the_reason_for_its_start(self):
        text = self.why("3").stdout
        self.assertRegex(text, r"it waited for .*\(job 1\) to make first.out")
        self.assertRegex(text, r"for a job slot, until .*\(job 2\) ended")
        self.assertRegex(text, r"needs +first.out from .*\(job 1\)")
        self.assertRegex(text, r"needed by +.*\(job 4\)")
        self.assertIn(text, self.why(self.quick["name"]).stdout)
        self.assertIn("on the critical path", self.why("1").stdout)

    def test_an_unknown_word_is_an_error(self):
        for word in ("absent", "", "99"):
            self.assertIn(f"no file or job '{word}'", self.why(word, status=2).stderr)

    def test_names_stay_text(self):
        self.record("cp", "source.txt", b"odd\x1b[31m\xff")
        text = self.why(b"odd\x1b[31m\xff").stdout
        self.assertIn("File odd\\x1b[31m\ufffd", text)
        self.assertNotIn("\x1b", text)


def length(*jobs):
    return sum(job["end_ns"] - job["start_ns"] for job in jobs)


class Simulate(Recorded):
    def simulate(self, *options):
        argv = ("simulate", "t.buildprof", "--format", "json", "--cores", "64", *options)
        return json.loads(self.buildprof(*argv).stdout)

    def test_slots(self):
        answer = self.simulate("--jobs", "1", "--jobs", "2", "--jobs", "unlimited")
        one, two, unlimited = answer["predictions"]
        self.assertEqual([one["jobs"], two["jobs"], unlimited["jobs"]], [1, 2, None])
        self.assertAlmostEqual(one["wall_ns"], answer["recorded_wall_ns"], delta=1000)
        self.assertGreaterEqual(one["wall_ns"] - two["wall_ns"], 0.1e9)
        self.assertGreaterEqual(two["wall_ns"], answer["critical_path_ns"])
        self.assertEqual(two["wall_ns"], unlimited["wall_ns"])

    def test_speedup(self):
        for pattern in ("^slow", "sleep 0.3"):
            answer = self.simulate("--speedup", f"{pattern}=2")
            self.assertEqual(answer["sped_up"], [self.slow["name"]])
            saved = answer["predictions"][0]["saved_ns"]
            self.assertAlmostEqual(saved, length(self.slow) / 2, delta=1000)

    def test_touch_agrees_with_make(self):
        answer = self.simulate("--touch", "inc/header.txt")
        self.assertEqual(answer["rebuilt"], [self.quick["name"], self.end["name"]])
        planned = self.command("make", "-n", "-W", "inc/header.txt").stdout.splitlines()
        self.assertEqual([line.split()[-1] for line in planned], ["quick.out", "end.out"])
        self.assertGreaterEqual(answer["predictions"][0]["wall_ns"], length(self.quick, self.end))
        self.assertLess(
            answer["predictions"][0]["wall_ns"], answer["recorded_wall_ns"] - length(self.slow)
        )
        self.write("unused.txt", "")
        self.assertEqual(self.simulate("--touch", "unused.txt")["rebuilt"], [])

    def test_unrecorded_takes_out_at_most_the_recorders_stops(self):
        self.record("sh", "-c", "for i in $(seq 30); do sleep 0.002; done", output="s.buildprof")
        argv = ["simulate", "s.buildprof", "--jobs=1", "--format=json"]
        recorded, unrecorded = (
            json.loads(self.buildprof(*argv, *flags).stdout)["predictions"][0]["wall_ns"]
            for flags in ([], ["--unrecorded"])
        )
        self.assertGreater(recorded, unrecorded)
        (build,) = self.rows("build", "s.buildprof")
        self.assertLessEqual(recorded - unrecorded, build["stopped_ns"])

    def test_text_states_the_assumptions(self):
        text = self.buildprof("simulate", "t.buildprof").stdout
        self.assertRegex(text, r"(?s)\n +1 .* 100%\n +2 .*\n +16 .*Assumptions:\n  - ")

    def test_bad_requests_say_what_is_wrong(self):
        for option, complaint in {
            "--jobs=0": "a number from 1",
            "--cores=many": "a number from 1",
            "--format=xml": "text or json",
            "--speedup=slow": "REGEX=FACTOR",
            "--speedup=slow=0": "REGEX=FACTOR",
            "--speedup=slow=nan": "REGEX=FACTOR",
            "--speedup=(=2": "correct the pattern",
            "--speedup=absent=2": "matches no job",
            "--touch=absent": "no file 'absent'",
        }.items():
            result = self.buildprof("simulate", "t.buildprof", option, status=2)
            self.assertIn(complaint, result.stderr)
            self.assertEqual(result.stdout, "")


class ImportedLog(harness.Case):
    def test_jobs_without_processes_are_replayed(self):
        spans = [(0, 1000, "gen"), (1000, 2000, "a"), (1000, 2000, "b"), (2000, 3000, "c")]
        lines = [f"{a}\t{b}\t0\t{name}\t{n + 1}" for n, (a, b, name) in enumerate(spans)]
        self.write(".ninja_log", "# ninja log v5\n" + "\n".join(lines) + "\n")
        self.buildprof("import", "-o", "t.buildprof", ".ninja_log")
        result = self.buildprof("simulate", "t.buildprof", "-j1", "-j2", "-j3", "--format=json")
        predictions = json.loads(result.stdout)["predictions"]
        self.assertEqual([row["wall_ns"] for row in predictions], [4e9, 3e9, 2e9])
        self.assertIn("ran it after gen", self.buildprof("why", "t.buildprof", "4").stdout)


if __name__ == "__main__":
    harness.main()
