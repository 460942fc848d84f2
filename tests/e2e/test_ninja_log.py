"""A .ninja_log: its runs are told apart, and one of them stands in for a recorded build."""

import json
import random

from harness import FIXTURES, SAMPLES, main, needs, needs_shared
from importing import ImportCase

FIXTURE = FIXTURES / "ninja-log/two-runs.ninja_log"
EPOCH_MS = 1_700_000_000_000


def log(version, *lines):
    """Each line is a start, an end, a file time in milliseconds after EPOCH_MS, and an output."""
    return f"# ninja log v{version}\n" + "".join(
        f"{start}\t{end}\t{(EPOCH_MS + mtime) * 10**6 + 1}\t{name}\t{name.encode().hex()[-16:]}\n"
        for start, end, mtime, name in lines
    )


class NinjaLog(ImportCase):
    def commands(self, *inputs):
        return [
            (row["start_ns"] // 10**6, row["end_ns"] // 10**6, row["name"])
            + tuple(filter(None, row["detail"].split("\t")))
            for row in self.imported("span", *inputs)
        ]

    def runs(self, content):
        """Returns the outputs of each run."""
        path = self.write("log", content)
        found = []
        while not self.buildprof(
            "import", "-o", "t.buildprof", f"--run={len(found) + 1}", path, status=None
        ).returncode:
            found.append([row["name"] for row in self.rows("span")])
        return found

    def test_the_last_run_or_the_one_asked_for(self):
        first = [(0, 40, "gen.h", "gen.c"), (40, 140, "sub dir/a.o"), (1, 200, "b.o")]
        self.assertEqual(self.commands(FIXTURE), [(0, 180, "b.o"), (180, 240, "app")])
        self.assertIn("last of 2 runs", self.notes)
        for choice in ("1", "-2"):
            self.assertEqual(self.commands("--run", choice, FIXTURE), [*first, (200, 250, "app")])
        refusal = self.buildprof("import", "-o", "x", "--run", "3", FIXTURE, status=2)
        self.assertIn("from 1 to 2", refusal.stderr)

    def test_why_claims_no_cpu_time(self):
        self.buildprof("import", "-o", "log.buildprof", FIXTURE)
        self.assertRegex(self.buildprof("why", "log.buildprof", "app").stdout, r"ran +for [^;]*?\n")

    def test_a_run_that_starts_with_a_longer_command_than_the_one_before(self):
        by_output = log(5, (0, 50, 50, "a"), (0, 90, 90, "a"))
        by_end = log(5, (0, 50, 50, "a"), (0, 900, 5900, "b"), (900, 950, 5950, "c"))
        by_start = log(7, (0, 50, 0, "a"), (0, 900, 200, "b"), (900, 950, 1100, "c"))
        self.assertEqual(self.runs(by_output), [["a"], ["a"]])
        self.assertEqual(self.runs(by_end), [["a"], ["b", "c"]])
        self.assertEqual(self.runs(by_start), [["a"], ["b", "c"]])

    def test_file_times_that_stray_do_not_split_a_run(self):
        cases = {
            "left alone": log(5, (0, 50, 50, "a"), (50, 60, -9000, "b"), (60, 90, 90, "c")),
            "written early": log(5, (0, 900, 1, "a"), (900, 950, 950, "b"), (0, 990, 990, "c")),
            "restat, last": log(6, (0, 10, 0, "a"), (0, 20, 0, "b"), (20, 900, 899, "c")),
            "restat, midway": log(6, (0, 10, 0, "a"), (10, 900, 500, "b"), (900, 950, 900, "c")),
        }
        for name, content in cases.items():
            with self.subTest(name):
                self.assertEqual(self.runs(content), [["a", "b", "c"]])

    def test_a_rewritten_log_is_put_back_in_order(self):
        for version in (5, 7):
            with self.subTest(version):
                runs = [[f"r{run}-{i}" for i in range(40)] for run in range(3)]
                lines = [
                    (i * 20, i * 20 + 30, run * 60_000 + i * 20 + 30 * (version == 5), name)
                    for run, names in enumerate(runs)
                    for i, name in enumerate(names)
                ]
                random.Random(version).shuffle(lines)
                later = (0, 70, 600_000, "r0-0")
                self.assertEqual(self.runs(log(version, *lines, later)), [*runs, ["r0-0"]])

    def test_files_as_people_save_them(self):
        text = FIXTURE.read_bytes()
        untidy = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n") + b"1\t2\n250\t260\t0\tcut\tf"
        self.assertEqual(self.commands(FIXTURE), self.commands(self.write("log", untidy)))
        self.assertIn("last line has no newline", self.notes)

    def test_bad_files_are_named_with_the_line(self):
        self.assert_refused("# ninja log v4\n", "line 1: .*version 4.*5 to 7")
        self.assert_refused("# ninja log v8\n", "line 1: .*version 8")
        self.assert_refused("# ninja log v5\n", "no finished command")
        self.assert_refused("# ninja log v5\n\nx\t2\t3\ta\tf\n", 'line 3: "x" is not a start')
        self.assert_refused("# ninja log v5\n5\t2\t3\ta\tf\n", "line 2: .*at or after the start")
        self.assert_refused("a\n", "line 1: expected", prefix="ninja-log:")

    def test_report_has_the_commands_as_jobs(self):
        self.commands("--run", "1", FIXTURE)
        report = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)
        self.assertEqual(report["wall_ns"], 250 * 10**6)
        self.assertEqual(
            [(job["name"], job["outputs"], job["end_ns"] // 10**6) for job in report["jobs"]],
            [
                ("gen.h", ["gen.h", "gen.c"], 40),
                ("b.o", ["b.o"], 200),
                ("a.o", ["sub dir/a.o"], 140),
                ("app", ["app"], 250),
            ],
        )

    def test_diff_compares_two_logs(self):
        for name, end in (("base", 2000), ("new", 9000)):
            content = log(7, (0, 1000, 0, "same.o"), (0, end, 0, "slow.o"))
            self.buildprof("import", "-o", name, self.write("log", content))
        result = json.loads(self.buildprof("diff", "base", "new", "--format", "json").stdout)
        first = result["jobs"][0]
        self.assertEqual((first["name"], first["status"]), ("slow.o", "slower"))

    @needs_shared
    def test_jobs_get_lanes(self):
        self.commands("--run", "1", FIXTURE)
        drawn = self.sql(
            "SELECT t.name AS lane, s.name FROM slice s JOIN track t ON t.id = s.track_id "
            "WHERE t.name GLOB 'Lane*' ORDER BY ts"
        )
        self.assertEqual(
            [(row["lane"][-1], row["name"]) for row in drawn],
            [("1", "gen.h"), ("2", "b.o"), ("1", "a.o"), ("1", "app")],
        )

    @needs("ninja")
    def test_the_installed_ninja(self):
        rules = "rule r\n  command = sleep 0.05; touch $out\nbuild a: r\nbuild b c: r a\n"
        self.write("build.ninja", rules)
        self.command("ninja")
        (self.dir / "b").unlink()
        self.command("ninja")
        self.assertEqual(self.runs((self.dir / ".ninja_log").read_bytes()), [["a", "b"], ["b"]])

    @needs_shared
    def test_every_sample_gives_its_answer(self):
        answers = sorted((SAMPLES / "ninja-log").glob("*.tsv"))
        self.assertGreaterEqual(len(answers), 3)
        for answer in answers:
            lines = [line.split("\t") for line in answer.read_text().splitlines()[1:]]
            for run in sorted({line[0] for line in lines}):
                with self.subTest(answer.name, run=run):
                    self.assertEqual(
                        self.commands("--run", run, answer.with_suffix(".ninja_log")),
                        [(int(a), int(b), *rest) for n, a, b, *rest in lines if n == run],
                    )

    @needs_shared
    def test_the_recompacted_sample_gives_its_last_run(self):
        def without_order(name):
            commands = self.commands(SAMPLES / f"ninja-log/ninja-1.11.1-{name}.ninja_log")
            return [(start, end, sorted(outputs)) for start, end, *outputs in commands]

        self.assertEqual(without_order("3-runs"), without_order("recompacted"))
        self.assertIn("rewritten", self.notes)


if __name__ == "__main__":
    main()
