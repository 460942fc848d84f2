"""Records a small project of each common build tool, and checks it with strace and Perfetto."""

import json
import os

import harness
import oracle
import projects


class RealBuilds(harness.Case):
    def check_recording(self, project):
        rows = oracle.record_and_compare(self, project)
        self.assertEqual(rows[0]["gaps"], [])
        jobs = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)[
            "jobs"
        ]
        names = [job["name"] for job in jobs]
        for name in project.jobs:
            self.assertEqual(names.count(name), 1, f"{name} in {names}")
        for job in jobs:
            for path in job["outputs"]:
                self.assertTrue(os.path.lexists(path), f"{job['name']} has the temporary {path}")

    def check_drawing(self, project):
        if not harness.SHARED.is_dir():
            self.skipTest(f"{harness.SHARED} is absent")
        oracle.check_timeline(self)
        tools = self.sql(
            "SELECT s.name FROM slice s JOIN track t ON s.track_id = t.id"
            " WHERE t.name IN ('Build tools', 'Nested build tools')"
        )
        self.assertLessEqual(set(project.drivers), {row["name"].split()[0] for row in tools})


def add_test(name, project):
    @harness.needs("strace", *project.tools)
    def test(self):
        self.check_recording(project)
        self.check_drawing(project)

    setattr(RealBuilds, f"test_{name}", test)


for item in projects.ALL.items():
    add_test(*item)

if __name__ == "__main__":
    harness.main()
