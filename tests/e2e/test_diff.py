"""`buildprof diff` on real recordings. tests/unit/analysis/test_comparison.c has the statistics."""

import json
import shutil
from html.parser import HTMLParser

from harness import BUILD, PROBES, Case, main, needs

SPEND = PROBES / "spend"
UNITS = "abcdef"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


@needs("make")
class DiffCase(Case):
    def make(self, name, folder, files, *arguments, flags=(), status=0, **variables):
        """Writes `files` to a fresh `folder`, and records make there as `name`."""
        shutil.rmtree(self.dir / folder, ignore_errors=True)
        for path, content in files.items():
            self.write(f"{folder}/{path}", content)
        (self.dir / name).parent.mkdir(exist_ok=True)
        options = {"cwd": self.dir / folder, "env": {**self.env, **variables}, "status": status}
        self.record("make", "-s", *arguments, output=self.dir / name, flags=flags, **options)
        return name

    def spend(self, name, *arguments, folder="src", costs=None, rules="", **options):
        """Records six jobs of 40 ms, unless `costs` has another figure for one."""
        outputs = " ".join(f"{unit}.out" for unit in UNITS)
        files = {f"{unit}.in": f"{(costs or {}).get(unit, 40):04}" for unit in UNITS}
        files["Makefile"] = (
            f"all: {outputs}\n%.out: %.in\n\t{SPEND} $@ 0 '$(CURDIR)/$<' $(FLAGS)\n{rules}\n"
        )
        return self.make(name, folder, files, *arguments, **options)

    def diff(self, *arguments, status=0):
        result = self.buildprof("diff", "--format", "json", *arguments, status=status)
        return json.loads(result.stdout)

    def changed(self, result):
        return {job["name"]: job["status"] for job in result["jobs"] if job["status"] != "same"}


class Verdicts(DiffCase):
    def test_a_slower_machine_in_another_folder_is_no_regression(self):
        self.spend("base")
        self.spend("new", "-j3", folder="ci/other checkout", SPEND_FACTOR="1.6")
        result = self.diff("base", "new", "--fail-on", "cpu=5")
        self.assertEqual(result["metrics"]["cpu_ns"]["status"], "same")
        self.assertAlmostEqual(result["machine"]["time_factor"], 1.6, delta=0.1)
        self.assertNotRegex(str([job["causes"] for job in result["jobs"]]), "`|more CPU")
        self.assertEqual(len(result["jobs"]), len(UNITS))

    def test_the_same_slowdown_with_a_flag_is_one(self):
        self.spend("base", "FLAGS=-O0")
        self.spend("new", "FLAGS=-O2", SPEND_FACTOR="1.6")
        result = self.diff("base", "new", "--fail-on", "cpu=5", status=1)
        self.assertEqual(result["verdict"], "slower")
        self.assertEqual(
            result["groups"][0]["message"], "6 jobs now have the flag `-O2` instead of `-O0`"
        )
        self.diff("base", "new", "--fail-on", "cpu=90")
        self.assertEqual(self.diff("new", "base")["metrics"]["cpu_ns"]["status"], "faster")

    def test_a_job_whose_source_changed_comes_first(self):
        self.spend("base")
        self.spend("new", costs={"d": 200})
        first = self.diff("base", "new", "--fail-on", "cpu=5", status=1)["jobs"][0]
        self.assertIn("d.out", first["name"])
        self.assertAlmostEqual(first["new_cpu_ns"] - first["base_cpu_ns"], 160e6, delta=10e6)

    def test_a_sleep_trips_the_wall_gate_alone(self):
        rules = "all: wait\nwait:\n\tsleep $(PAUSE); touch $@"
        self.spend("base", "PAUSE=0", rules=rules, costs=dict.fromkeys(UNITS, 15))
        self.spend("new", "PAUSE=3", rules=rules, costs=dict.fromkeys(UNITS, 15))
        self.diff("base", "new", "--fail-on", "cpu=5")
        result = self.diff("base", "new", "--fail-on", "wall=20,critical-path=20", status=1)
        self.assertEqual([gate["result"] for gate in result["gates"]], ["failed", "failed"])
        self.assertIn("now waits longer without using the CPU", result["jobs"][0]["causes"])

    def test_lost_parallelism_is_named(self):
        files = {"Makefile": "all: a b c d\na b c d:\n\tsleep 0.5; touch $@\n"}
        self.make("base", "src", files, "-j4")
        self.make("new", "src", files, "-j1")
        result = self.diff("base", "new", "--fail-on", "wall=5", status=1)
        self.assertRegex(result["schedule"], "fell from .* now `make -s -j1` instead of")

    def test_a_larger_process_trips_the_memory_gate(self):
        rules = "all:\n\tdd if=/dev/zero of=/dev/null bs=$(SIZE) count=1 status=none"
        self.spend("base", "SIZE=40M", rules=rules)
        self.spend("new", "SIZE=52M", rules=rules)
        self.diff("base", "new", "--fail-on", "memory=20", status=1)
        self.diff("base", "new", "--fail-on", "memory=40")

    def test_a_failed_build_is_inconclusive(self):
        self.spend("base")
        self.spend("new", costs={"a": 300}, rules="all:\n\tfalse", status=2)
        result = self.diff("base", "new", "--fail-on", "cpu=5", status=3)
        self.assertEqual((result["verdict"], result["comparable"]), ("inconclusive", False))
        self.assertIn("failed", result["warnings"][0])
        self.assertIn("To settle it", result["advice"])

    def test_a_cut_recording_is_inconclusive(self):
        whole = (self.dir / self.spend("base")).read_bytes()
        self.write("cut", whole[:600])
        self.assertIn("cut short", self.diff("base", "cut")["warnings"][0])

    def test_ninja_logs_have_wall_times_only(self):
        for name, slow in (("base", 1000), ("new", 5000)):
            lines, now = ["# ninja log v5"], 0
            for unit in UNITS:
                length = slow if unit == "c" else 1000
                lines.append(f"{now}\t{now + length}\t0\t{unit}.o\t{ord(unit):x}")
                now += length
            self.write(f"{name}.log", "\n".join(lines) + "\n")
            self.buildprof("import", "-o", name, f"ninja-log:{name}.log")
        result = self.diff("base", "new", "--fail-on", "wall=5", status=1)
        self.assertEqual(list(self.changed(result).values()), ["slower"])
        self.assertIsNone(result["metrics"]["cpu_ns"])
        refused = self.buildprof("diff", "base", "new", "--fail-on", "cpu=5", status=2)
        self.assertIn("wall times only", refused.stderr)


@needs("gcc")
class Compilers(DiffCase):
    def compile(self, name, *arguments, folder="src", header="", **options):
        """Builds in `folder`/out, from sources outside it that have the same names in pairs."""
        body = "".join(f"static int f{n}(int x) {{ return x * {n}; }}\n" for n in range(600))
        files = {"heavy.h": body}
        for n, source in enumerate(("one/util.c", "two/util.c", "one/x.c", "two/y.c")):
            files[source] = f"{header if n == 1 else ''}\nint u{n}(void) {{ return 0; }}\n"
        files["out/Makefile"] = (
            "TOP = $(abspath ..)\nlib.a: one/util.o two/util.o one/x.o two/y.o\n\tar rc $@ $^\n"
            "VPATH = $(TOP)\n%.o: %.c\n\tmkdir -p $(@D); $(CC) -w -g -MD -I$(TOP) -c $< -o $@\n"
        )
        return self.make(name, folder, files, "-C", "out", *arguments, **options)

    def test_a_new_header_is_named_across_checkouts(self):
        self.compile("base")
        self.compile("new", "-j2", folder="elsewhere/tree", header='#include "heavy.h"')
        result = self.diff("base", "new", "--fail-on", "cpu=5", status=1)
        self.assertIn("util.c", result["jobs"][0]["name"])
        self.assertEqual(result["jobs"][0]["causes"], ["now reads `heavy.h`"])
        for job in result["jobs"][1:]:
            self.assertNotIn(job["status"], ("added", "removed"))
            self.assertNotRegex(" ".join(job["causes"]), "flag|argument|`")

    @needs("clang")
    def test_another_compiler_is_named(self):
        self.compile("base", "CC=gcc")
        self.compile("new", "CC=clang")
        causes = [job["causes"] for job in self.diff("base", "new")["jobs"] if ".c" in job["name"]]
        self.assertEqual(
            [c[0] for c in causes], ["now runs the compiler `clang` instead of `gcc`"] * 4
        )

    @needs("ccache")
    def test_a_cache_miss_is_named(self):
        options = {"header": '#include "heavy.h"', "CCACHE_DIR": str(self.scratch / "ccache")}
        self.compile("cold", "CC=ccache gcc", **options)
        self.compile("warm", "CC=ccache gcc", **options)
        result = self.diff("warm", "cold", "--fail-on", "cpu=5", status=1)
        self.assertEqual(result["groups"][0]["message"], "4 jobs now have a cache miss in `ccache`")

    def test_clean_against_incremental_is_not_comparable(self):
        self.compile("clean")
        (self.dir / "src/out/two/y.o").unlink()
        self.record("make", "-s", "-C", "out", output=self.dir / "again", cwd=self.dir / "src")
        result = self.diff("again", "clean", "--fail-on", "cpu=5", status=3)
        self.assertEqual(result["verdict"], "inconclusive")
        self.assertIn("incremental", result["warnings"][0])


class History(DiffCase):
    def test_a_directory_gives_a_trend_with_its_step(self):
        generator = f"all: table\ntable:\n\t{SPEND} $@ 100"
        for n, factor in enumerate(("1", "1.4", "1", "1", "1.3", "1")):
            options = {"rules": generator if n >= 3 else "", "flags": ("--label", f"commit=c{n}")}
            self.spend(f"past/{9 - n}.buildprof", SPEND_FACTOR=factor, **options)
        self.spend("past/failed.buildprof", rules="all:\n\tfalse", status=2)
        self.write("past/notes.txt", "not a recording")
        self.write("past/torn.buildprof", "not one either")
        self.spend("past/new.buildprof", rules=generator)

        sides = ("past", "past/new.buildprof")
        result = self.diff(*sides, "--fail-on", "cpu=5")
        self.assertEqual(result["base"], [f"past/{n}.buildprof" for n in (6, 5, 4)])
        self.assertEqual([n for n, point in enumerate(result["trend"]) if "step" in point], [3])
        self.assertRegex(result["trend"][3]["step"]["message"], "at `c3`: .*table.* was added")
        self.assertEqual(len(result["warnings"]), 2)
        for name in ("text", "markdown", "html"):
            self.assertIn("Stepped +", self.buildprof("diff", *sides, "--format", name).stdout)

        files = [f"past/{n}.buildprof" for n in range(9, 3, -1)]
        result = self.diff("--base", *files[:3], "--new", files[3], "--new", *files[4:])
        self.assertEqual((len(result["base"]), len(result["new"])), (3, 3))
        self.assertEqual(result["jobs"][0]["status"], "added")
        cpu = result["metrics"]["cpu_ns"]["base"]
        self.assertLess(cpu["median"], 1.2 * cpu["min"])
        self.assertGreater(cpu["max"], 1.3 * cpu["min"])


class Output(DiffCase):
    def test_names_stay_text(self):
        hostile = "<img src=x onerror=1>`|[a](b)\x1b[31m\udcff"
        self.spend("base")
        self.spend("new", f"FLAGS='-f{hostile}'", SPEND_FACTOR="2")
        for name in ("text", "markdown", "json", "html"):
            text = self.buildprof("diff", "base", "new", "--format", name).stdout
            text.encode()
            self.assertNotIn("\x1b", text)
            self.assertIn("img src", text)
            if name == "markdown":
                self.assertNotRegex(text, r"<img|[^\\]\[a\]")
        page = Page(text)
        self.assertFalse(page.tags & {"img", "script", "link"})
        self.assertFalse(page.attributes & {"src", "href", "onerror"})
        self.assertRegex(page.text, r"(?s)Timelines.*Base.*a\.out.*New.*a\.out")

    def test_markdown_fits_a_comment_for_a_large_build(self):
        for name, processes in (("base", 12000), ("new", 20000)):
            sizes = (f"--processes={processes}", "--accesses=100000")
            self.command(BUILD / "tests/bench/generate", *sizes, name)
        self.assertGreater(len(self.changed(self.diff("base", "new"))), 1500)
        text = self.buildprof("diff", "base", "new", "--format", "markdown").stdout
        self.assertLess(len(text), 10000)
        self.assertRegex(text, r"\d+ `[^`]+` jobs were added")

    def test_examples_do_not_repeat_a_name(self):
        self.spend("base")
        self.spend("new", rules="all:\n" + f"\t{SPEND} /dev/null 0 a.in\n" * 5)
        text = self.buildprof("diff", "base", "new", "--format", "markdown").stdout
        self.assertRegex(text, r"(?s)5 `spend` jobs were added[^,]*`spend[^`]*` and 4 more")

    def test_bad_usage_and_input(self):
        before = (self.dir / self.spend("a")).read_bytes()
        self.write("junk", "hello")
        (self.dir / "empty").mkdir()
        for arguments, words in (
            (["a"], "two recordings"),
            (["a", "a", "a"], "two recordings"),
            (["--base", "a"], "both --base and --new"),
            (["a", "absent"], "absent"),
            (["junk", "a"], "junk"),
            (["empty", "a"], "no recordings"),
            (["a", "a", "--format", "pdf"], "not a format"),
            (["a", "a", "-o", "a"], "a"),
            *((["a", "a", "--fail-on", gate], "METRIC=PERCENT") for gate in BAD_GATES),
        ):
            with self.subTest(arguments):
                result = self.buildprof("diff", *arguments, status=2)
                self.assertIn(words, result.stderr)
                self.assertEqual(result.stdout, "")
        self.assertEqual((self.dir / "a").read_bytes(), before)
        gates = "cpu=0,wall=0%,critical-path=0,memory=0"
        self.assertEqual(self.diff("a", "a", "--fail-on", gates)["verdict"], "same")


BAD_GATES = ("", "cpu", "cpu=", "cpu=-1", "cpu=nan", "cpu=5x", "disk=5")

if __name__ == "__main__":
    main()
