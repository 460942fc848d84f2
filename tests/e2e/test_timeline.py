"""The drawing, as the real Perfetto reads it, and the division of real process trees into jobs."""

import json
import re
import sys

import harness
import oracle
import projects

TWO_SOURCES = {"a.c": "int main(void) { return 0; }\n", "b.c": "int b;\n"}


@harness.needs("make", "gcc")
class Jobs(harness.Case):
    def setUp(self):
        super().setUp()
        self.env["CCACHE_DISABLE"] = "1"
        for name, text in TWO_SOURCES.items():
            self.write(name, text)

    def names(self, *argv, **options):
        self.record(*argv, **options)
        report = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)
        return sorted(job["name"] for job in report["jobs"])

    def test_a_lone_compiler_or_pipeline_is_one_job(self):
        self.assertEqual(self.names("env", "timeout", "60", "gcc", "-c", "a.c"), ["a.c"])
        self.assertEqual(self.names("sh", "-c", "cat a.c | sort | uniq >a.txt"), ["a.txt"])

    def test_an_unknown_tool_is_a_driver_even_below_make(self):
        self.write(
            "tool",
            f"#!{sys.executable}\nimport subprocess\n"
            "for job in [subprocess.Popen(['gcc', '-c', name]) for name in ('a.c', 'b.c')]:\n"
            "    job.wait()\n"
            "subprocess.run('gcc a.o b.o -o app', shell=True)\n",
            0o755,
        )
        self.write("Makefile", "all:\n\tcd . && ./tool\n")
        self.assertEqual(self.names("./tool"), ["a.c", "b.c", "link app"])
        self.assertEqual(self.names("make"), ["a.c", "b.c", "link app"])

    def test_a_log_of_the_build_is_no_job(self):
        self.assertEqual(self.names("sh", "-c", "make a.o b.o 2>&1 | tee log"), ["a.c", "b.c"])

    def test_filters_in_the_background_are_no_pipeline(self):
        self.write("build.sh", "for n in a b; do (sleep 0.2; cat $n.c >$n.txt) & done; wait\n")
        self.assertEqual(self.names("sh", "build.sh"), ["a.txt", "b.txt"])
        self.write("build.sh", "echo . >p; (sleep 0.2; cat a.c) | grep -f p >a.txt\n")
        self.assertEqual(self.names("sh", "build.sh"), ["a.txt"])

    def test_a_file_that_others_write_too_does_not_name_a_job(self):
        self.write("Makefile", "all: one two\none two:\n\techo $@ >status; touch $@\n")
        self.assertEqual(self.names("make"), ["one", "two"])

    @harness.needs("cmake")
    def test_cmake_commands_are_named_by_their_verb(self):
        self.write("Makefile", "all:\n\tcmake -E echo hi\n\tcmake -E touch stamp\n")
        self.assertEqual(self.names("make"), ["cmake -E echo", "stamp"])

    @harness.needs("ccache")
    def test_a_compiler_cache_is_no_output(self):
        del self.env["CCACHE_DISABLE"]
        self.env["CCACHE_DIR"] = str(self.dir / "store")
        for _ in ("miss", "hit"):
            self.record("ccache", "gcc", "-MD", "-c", "a.c")
            report = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)
            self.assertCountEqual(
                report["jobs"][0]["outputs"], [f"{self.dir}/a.o", f"{self.dir}/a.d"]
            )

    def test_names_do_not_depend_on_file_events(self):
        project = projects.CONFIGURE_MAKE
        project.create(self.dir)
        self.command("./configure", env={**self.env, "CC": "gcc"})
        for flags in ([], ["--no-file-events"]):
            self.assertEqual(self.names("make", "-B", flags=flags), sorted(project.jobs))

    def test_the_summary_names_the_slowest_job_and_the_one_that_failed(self):
        self.write("Makefile", "all: slow bad.o\nslow:\n\t@sleep 0.3; touch $@\n")
        self.write("bad.c", "error\n")
        summary = self.record("make", status=2).stderr
        self.assertRegex(summary, r"failed with status 2 after .* wall time, .* CPU\n")
        self.assertRegex(summary, r"\d m?s  slow ")
        self.assertIn("Failed: bad.c\n", summary)
        self.assertIn("t.buildprof", summary)


@harness.needs_shared
@harness.needs("make", "gcc")
class Drawing(harness.Case):
    def test_overlapping_children_and_leftovers_keep_their_times(self):
        self.write(
            "Makefile",
            "NAMES := $(shell seq 14)\nall: $(NAMES)\n$(NAMES):\n"
            "\t@sleep 0.1 & sleep 0.5 & (sleep 0.7 &); printf '\\377' | tr a b | cat >$@; wait\n",
        )
        self.record("make", "-j16", flags=["--label", "who=test"])
        oracle.check_timeline(self)
        counts = self.sql("SELECT category, count(*) AS n FROM slice GROUP BY 1")
        counts = {row["category"]: row["n"] for row in counts}
        self.assertEqual(counts["buildprof.job"], 15)
        labels = self.sql("SELECT string_value FROM args WHERE key = 'debug.build_labels'")
        self.assertEqual(labels, [{"string_value": "who=test"}])

    def test_the_documented_queries(self):
        project = projects.CONFIGURE_MAKE
        project.create(self.dir)
        self.record(*project.command, env={**self.env, **project.environment(self.dir)})
        page = (harness.SOURCE / "docs" / "sql.md").read_text()
        recipes = dict(re.findall(r"### (.*?)\n\n```sql\n(.*?)```", page, re.DOTALL))
        self.assertEqual(len(recipes), page.count("```sql"))
        rows = {title: self.sql(query) for title, query in recipes.items()}

        def column(title, name):
            return [row[name] for row in rows.pop(title)]

        processes = self.rows("process")
        self.assertIn("link app", column("Slowest jobs", "name"))
        self.assertAlmostEqual(
            sum(column("CPU time by program", "cpu_seconds")),
            sum(row["user_ns"] + row["sys_ns"] for row in processes) / 1e9,
            places=4,
        )
        self.assertAlmostEqual(
            column("Largest processes", "megabytes")[0],
            max(row["max_rss_bytes"] for row in processes) / 1e6,
            places=4,
        )
        readers = {
            r["path"]: r["readers"] for r in rows.pop("Headers by the time of their readers")
        }
        self.assertEqual(readers[f"{self.dir}/parser.h"], 2)
        self.assertEqual(column("Who wrote a file", "name"), ["version.h"])
        self.assertLessEqual(
            {("main.c", "version.h"), ("link app", "main.c"), ("link app", "archive libparser.a")},
            {(row["job"], row["needs"]) for row in rows.pop("What each job needed")},
        )
        self.assertAlmostEqual(
            sum(column("The critical path", "seconds")), self.rows()[0]["wall_ns"] / 1e9, places=4
        )
        self.assertIn("gcc -c conftest.c", column("Processes that failed", "command"))
        self.assertGreater(column("Time with only one job running", "seconds")[0], 0)
        self.assertEqual(rows, {}, "every recipe has its assertion")


if __name__ == "__main__":
    harness.main()
