"""The recovered graph, against graphs that are known: generated ones and Ninja's own."""

import json
import re

import harness
import projects
import random_graph
from harness import needs


class GraphCase(harness.Case):
    def report(self):
        """Returns the report, its jobs by id, and the jobs by the names of their outputs."""
        report = json.loads(self.buildprof("report", "t.buildprof", "--format", "json").stdout)
        jobs = {job["id"]: job for job in report["jobs"]}
        makers = {
            path.removeprefix(f"{self.dir}/"): job
            for job in jobs.values()
            for path in job["outputs"]
        }
        return report, jobs, makers


@needs("make", "ninja")
class RandomGraphs(GraphCase):
    def check(self, tool, seed, slots):
        nodes = random_graph.generate(seed, 18, shortest=0.01, longest=0.08)
        self.record(random_graph.write(self.dir, nodes, tool), f"-j{slots}")
        report, jobs, makers = self.report()
        names = {makers[node.output]["id"]: node.output for node in nodes}
        self.assertEqual(names.keys(), jobs.keys())
        staged = tool == "recursive make"
        for node in nodes:
            job = makers[node.output]
            self.assertCountEqual(map(names.get, job["needs"]), [n.output for n in node.needs])
            after = set(map(names.get, job["after"]))
            earlier = [other for other in nodes if staged and other.stage < node.stage]
            self.assertLessEqual(after, {other.output for other in earlier})
            self.assertLessEqual({n.output for n in earlier if n.stage == node.stage - 1}, after)

        duration = {name: jobs[id]["end_ns"] - jobs[id]["start_ns"] for id, name in names.items()}
        length, chain = random_graph.longest_chain(nodes, duration, staged)
        self.assertEqual([names[id] for id in report["critical_path"]], chain)
        self.assertEqual(report["critical_path_ns"], length)

    def test_edges_and_critical_path_are_exact(self):
        for number, tool in enumerate(random_graph.TOOLS):
            for slots in (1, 3, 16):
                seed = 100 * number + slots
                with self.subTest(tool=tool, seed=seed, slots=slots):
                    self.check(tool, seed, slots)


@needs("make")
class RealTools(GraphCase):
    @needs("cc", "ar")
    def test_archives_links_and_a_tool_that_the_build_made(self):
        self.write("part.c", "int part(void) { return 7; }\n")
        self.write("tool.c", "int part(void); int main(void) { return part() - 7; }\n")
        self.write(
            "Makefile",
            "all: end\n"
            "part.o: ; cc -c -MD part.c\n"
            "lib.a: part.o ; ar rcs $@ $^\n"
            "tool: lib.a ; cc -o $@ tool.c $^\n"
            "made/file: tool ; mkdir tmp && ./tool > tmp/file && mv tmp made\n"
            "hard: made/file ; ln $< $@\n"
            "soft: hard ; ln -s $< $@\n"
            "end: soft ; cat $< part.d > $@\n",
        )
        self.record("make")
        report, jobs, _ = self.report()
        self.assertEqual(
            [job["needs"] for job in jobs.values()], [[], [1], [2], [3], [4], [4, 5], [4, 5, 6]]
        )
        self.assertEqual(report["critical_path"], list(jobs))

    def test_a_scripts_steps_and_redirections(self):
        script = "echo 1 > seed\nsort seed > a\nsleep 0.01\nsort < a > b\ncp b c\necho done\n"
        self.write("build.sh", script)
        for shell in ("sh", "bash"):
            with self.subTest(shell):
                self.record(shell, "build.sh")
                jobs = self.report()[1].values()
                self.assertEqual([job["needs"] for job in jobs], [[], [], [1], [3]])
                self.assertEqual([job["after"] for job in jobs], [[], [1], [2], [3]])
                outputs = [[path.split("/")[-1] for path in job["outputs"]] for job in jobs]
                self.assertEqual(outputs, [["a"], [], ["b"], ["c"]])

    def test_phony_order_and_recipe_lines_show_when_slots_are_free(self):
        self.write(
            "Makefile", "all: a b\na b: first\n\tsleep 0.4\nfirst:\n\tsleep 0.4\n\tsleep 0.4\n"
        )
        self.record("make", "-j4")
        jobs = self.report()[1].values()
        self.assertEqual([job["after"] for job in jobs], [[], [1], [2], [2]])


@needs("cmake", "ninja", "cc")
class NinjasOwnGraph(GraphCase):
    def test_is_recovered(self):
        for name, text in projects.CMAKE_NINJA.files.items():
            self.write(name, text)
        self.command("cmake", "-G", "Ninja", "-S", ".", "-B", ".")
        self.record("ninja", "-j2")
        _, jobs, makers = self.report()
        log = (self.dir / ".ninja_log").read_text()
        targets = [line.split("\t")[3] for line in log.splitlines()[1:]]
        targets = [target for target in targets if target in makers]
        self.assertEqual({makers[target]["id"] for target in targets}, jobs.keys())
        for target in targets:
            # Explicit and implicit inputs, and discovered headers; not the order-only ones.
            inputs = self.command("ninja", "-t", "query", target).stdout.split("outputs:")[0]
            inputs += self.command("ninja", "-t", "deps", target).stdout
            paths = re.findall(r"^    (?:\| )?([^|\s].*)$", inputs, re.MULTILINE)
            paths = {path.removeprefix(f"{self.dir}/") for path in paths}
            expected = {makers[path]["id"] for path in paths if path in makers}
            self.assertEqual(set(makers[target]["needs"]), expected, target)


if __name__ == "__main__":
    harness.main()
