"""Forks, execs, threads, signals and kills at random: no hang, no lost process, no wrong status."""

import os

from harness import main
from recording import Recording, for_backends

RUNS = int(os.environ.get("BUILDPROF_STRESS_RUNS", "30"))  # for each of seven classes


@for_backends(globals())
class Stress(Recording):
    def test_stress(self):
        for seed in range(RUNS):
            flags = ["-q", "--detach-after-exit", "30"]
            result = self.probe("stress", "stress", str(seed), flags=flags, status=42, timeout=60)
            waited = {tuple(map(int, line.split())) for line in result.stdout.splitlines()}
            rows = self.rows("process")
            self.assertGreaterEqual(len(waited), 24)
            self.assertEqual(waited - {(row["pid"], row["exit_code"]) for row in rows}, set(), seed)
            replaced = {row["parent"] for row in rows}
            unfinished = [r for r in rows if r["exit_code"] is None and r["id"] not in replaced]
            self.assertEqual(unfinished, [], seed)

    def test_signals_that_race_with_an_exec_by_a_thread(self):
        self.probe("stress", "exec-race", "600", flags=["-q"], timeout=120)
        children = [row for row in self.rows("process") if row["parent"] == 1]
        self.assertEqual(len(children), 600)

    def test_a_signal_that_was_survived_does_not_come_back_at_exec(self):
        self.record("unshare", "-rpf", self.probes / "stress", "survive")
        self.assertEqual(self.rows("process")[-1]["argv"][1:], ["no-sigterm"])


if __name__ == "__main__":
    main()
