"""No gate of `diff` or `report` passes on a recording that could not have tripped it."""

import json
import os
import shutil
import socket
import sys

import projects
from harness import FIXTURES, Case, main, needs
from test_diff import SPEND, DiffCase

FORMATS = ("text", "markdown", "json", "html")


class Unjudged(DiffCase):
    def with_daemon(self, name, rules="", **options):
        """Records a build in which one job talks to a server that the test started."""
        address = self.scratch / f"{name}.socket"
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(str(address))
            server.listen()
            client = "import os, socket; socket.socket(socket.AF_UNIX).connect(os.getenv('TO'))"
            rules += f'\nall: ask\nask:\n\t{sys.executable} -Sc "{client}"'
            return self.spend(name, rules=rules, TO=str(address), **options)

    def check(self, *argv, words):
        """The reason is in the result, whatever its format, and in the log if that goes to a file."""
        for name in FORMATS:
            result = self.buildprof(*argv, "--format", name, "-o", "result", status=3)
            self.assertRegex(result.stderr, f"could not be judged: .*{words}")
            self.assertRegex(" ".join((self.dir / "result").read_text().split()), words)
        gates = json.loads(self.buildprof(*argv, "--format", "json", status=3).stdout)["gates"]
        self.assertRegex(next(g["reason"] for g in gates if g["result"] == "unjudged"), words)

    def test_a_daemon_gap_on_either_side(self):
        self.spend("whole")
        self.with_daemon("gap")
        self.with_daemon("again")
        for sides in (("gap", "whole"), ("gap", "again")):
            for gate in ("cpu=500", "wall=500", "critical-path=900", "memory=900"):
                self.diff(*sides, "--fail-on", gate, status=3)
        self.check("diff", "whole", "gap", "--fail-on", "cpu=500", words="daemon.*no such server")
        self.check("report", "gap", "--fail-on", "race", words="daemon.*no such server")
        self.assertNotEqual(self.diff("gap", "again")["metrics"]["cpu_ns"]["status"], "same")
        self.buildprof("report", "gap")

    def test_a_rise_in_what_is_seen_still_trips(self):
        self.with_daemon("base")
        self.with_daemon("new", costs={"a": 400})
        self.diff("base", "new", "--fail-on", "cpu=5,memory=900", status=1)

    def test_a_cut_or_failed_build(self):
        whole = (self.dir / self.spend("base")).read_bytes()
        self.write("cut", whole[:600])
        self.spend("failed", rules="all:\n\tfalse", status=2)
        for name in ("cut", "failed"):
            self.check("diff", "base", name, "--fail-on", "cpu=5", words="record .* again")
            self.check("report", name, "--fail-on", "race", words="record .* again")
            self.diff(name, "base", "--fail-on", "wall=5", status=3)
            self.diff("base", name)

    def test_without_file_events(self):
        self.spend("base", "-j6", flags=("--no-file-events",))
        self.diff("base", "base", "--fail-on", "cpu=5,wall=5,memory=5")
        self.check("diff", "base", "base", "--fail-on", "critical-path=5", words="no file events")
        self.check("report", "base", "--fail-on", "race", words="no file events")
        self.buildprof("report", "base", "--fail-on", "lost-jobserver")

    def test_an_imported_log(self):
        self.buildprof("import", "-o", "log", FIXTURES / "ninja-log/two-runs.ninja_log")
        self.diff("log", "log", "--fail-on", "wall=5")
        self.check("diff", "log", "log", "--fail-on", "critical-path=5", words="imported")
        self.check("report", "log", "--fail-on", "race", words="imported")

    def test_a_build_that_was_up_to_date(self):
        self.spend("clean")
        self.record("make", "-sC", "src", output="idle")
        for base in ("clean", "idle"):
            self.check("diff", base, "idle", "--fail-on", "cpu=5", words="ran no jobs")
        self.check("report", "idle", "--fail-on", "race", words="ran no jobs")


@needs("make", "gcc")
class CleanOrIncremental(Case):
    LINKED = "app: $(OBJECTS)\n\tgcc -shared -o $@ $^\n"
    LOOSE = "all: $(OBJECTS)\n"

    def build(self, name, rule, sources, stale=None):
        """Records a clean build of that many sources, or one that remakes the first `stale`."""
        if stale is None:
            shutil.rmtree(self.dir / "src", ignore_errors=True)
            self.write("src/Makefile", f"OBJECTS = $(patsubst %.c,%.o,$(wildcard *.c))\n{rule}")
            for n in range(sources):
                self.write(f"src/f{n}.c", f"int f{n}(void) {{ return {n}; }}\n")
        for n in range(stale or 0):
            os.utime(self.dir / f"src/f{n}.o", (1, 1))
        self.record("make", "-sC", "src", "CC=gcc", output=name)

    def gate(self, base, new, status):
        return self.buildprof("diff", base, new, "--fail-on", "cpu=5", status=status).stdout

    def test_clean_builds_of_any_size_are_comparable(self):
        for rule in (self.LOOSE, self.LINKED):
            self.build("small", rule, 3)
            self.build("large", rule, 20)
            self.assertIn("17 `gcc` jobs were added", self.gate("small", "large", 1))
        self.assertIn("17 `gcc` jobs were removed", self.gate("large", "small", 0))

    def test_an_incremental_build_is_known_however_much_it_remade(self):
        for rule in (self.LOOSE, self.LINKED):
            self.build("clean", rule, 10)
            for stale in (1, 8):
                with self.subTest(rule=rule, stale=stale):
                    self.build("again", rule, 10, stale)
                    self.assertIn("new build looks incremental", self.gate("clean", "again", 3))
                    self.assertIn("base build looks incremental", self.gate("again", "clean", 3))


class RealProjects(Case):
    def test_every_tool_shows_that_it_started_from_an_earlier_build(self):
        for name, project in projects.ALL.items():
            with self.subTest(name):
                if not all(map(shutil.which, project.tools)):
                    self.skipTest(f"needs {', '.join(project.tools)}")
                folder = self.dir / name
                options = {"cwd": folder, "env": {**self.env, **project.environment(folder)}}
                for output in ("first", "clean"):
                    shutil.rmtree(folder, ignore_errors=True)
                    project.create(folder)
                    self.record(*project.command, output=self.dir / output, **options)
                self.record(*project.command, output=self.dir / "idle", **options)
                source = [f for f in project.files if f.endswith((".c", ".rs", ".go"))][-1]
                self.write(folder / source, project.files[source] + "// edited\n")
                self.record(*project.command, output=self.dir / "edited", **options)
                for base, new, status in (
                    ("first", "clean", 0),
                    ("clean", "idle", 3),
                    ("clean", "edited", 3),
                    ("edited", "clean", 3),
                ):
                    self.buildprof("diff", base, new, "--fail-on", "cpu=900", status=status)


class Outliers(DiffCase):
    TABLE = f"all:\n\t{SPEND} table 200"

    def history(self, *rules):
        for n, rule in enumerate(rules):
            self.spend(f"main/{n}", rules=rule)
        return self.diff("main", self.spend("new", rules=self.TABLE), "--fail-on", "cpu=5")

    def test_an_accepted_slowdown_is_the_base_at_once(self):
        self.assertEqual(self.history("", "", "", self.TABLE)["base"], ["main/3"])

    def test_one_fast_run_does_not_fail_an_empty_change(self):
        result = self.history(self.TABLE, self.TABLE, self.TABLE, "")
        self.assertIn("left out main/3", result["warnings"][0])

    @needs("gcc", "ccache")
    def test_one_run_without_the_cache_is_not_the_base(self):
        body = "".join(f"int f{n}(int x) {{ return x * {n}; }}\n" for n in range(200))
        files = {"Makefile": "all: a.o b.o c.o\n", **{f"{unit}.c": body for unit in "abc"}}

        def build(name, compiler="ccache gcc", cache="warm"):
            folder = str(self.scratch / cache)
            return self.make(name, "src", files, f"CC={compiler}", CCACHE_DIR=folder)

        for name in ("first", "main/0", "main/1", "main/2"):
            build(name)
        for compiler in ("gcc", "ccache gcc"):
            build("main/3", compiler, cache="cold")
            build("new", compiler, cache="colder")
            result = self.diff("main", "new", "--fail-on", "cpu=50", status=1)
            self.assertNotIn("main/3", result["base"])
        build("main/4", cache="coldest")
        self.assertEqual(self.diff("main", "new")["base"], ["main/3", "main/4"])


class Inputs(DiffCase):
    def test_no_result_replaces_a_recording_that_was_read(self):
        before = (self.dir / self.spend("past/a")).read_bytes()
        self.spend("b")
        self.write("past/torn.buildprof", "")
        (self.dir / "link").symlink_to("past/a")
        for output in ("past/a", "./past/../past/a", "link"):
            for argv in (
                ("report", "past/a"),
                ("diff", "past/a", "b"),
                ("diff", "b", "link"),
                ("diff", "past", "b"),
                ("diff", "--base", "b", "--new", "b", "past"),
            ):
                self.assertIn("would be lost", self.buildprof(*argv, "-o", output, status=2).stderr)
        self.buildprof("diff", "past", "b", "-o", "past/torn.buildprof", status=2)
        self.assertEqual((self.dir / "past/a").read_bytes(), before)


if __name__ == "__main__":
    main()
