"""`buildprof report` in each format, on recordings and on imported profiles."""

import html.parser
import json
import unicodedata

from harness import BUILD, FIXTURES, Case, main, needs

AWKWARD = "<b>*a*|`b`&amp;[c](d)_e_\\|\033[31m\n日本\udcff.c"
SHOWN = "<b>*a*|`b`&amp;[c](d)_e_\\|\\x1b[31m\\n日本\ufffd.c"
NINJA_LOG = "# ninja log v5\n0\t500\t0\tlib/b.o\t2\n0\t2000\t0\tlib/a.o\t1\n2000\t3000\t0\tapp\t3\n"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


def cells(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


class Report(Case):
    def report(self, *flags, **options):
        return self.buildprof("report", "t.buildprof", *flags, **options).stdout

    def json(self, *flags):
        return json.loads(self.report("--format", "json", *flags))

    def generate(self, processes):
        size = (f"--processes={processes}", f"--accesses={processes * 30}")
        self.command(BUILD / "tests/bench/generate", *size, "t.buildprof")

    def record_awkward_name(self):
        self.write(AWKWARD, "int a;\n")
        self.record("gcc", "-c", AWKWARD, "-o", "a.o")

    def test_text_fits_any_screen(self):
        self.generate(400)
        for columns, lines in ((1, 2), (20, 10), (40, 24), (80, 24), (100, 40), (300, 90)):
            text = self.report(env=dict(self.env, COLUMNS=str(columns), LINES=str(lines)))
            self.assertLess(text.count("\n"), lines)
            self.assertLessEqual(max(map(cells, text.splitlines())), columns)
            if columns >= 40:
                for part in ("█", "Findings", "Critical path", "Costliest jobs", "Memory peak"):
                    self.assertIn(part, text)
                for part in ("Costliest headers", "Time by tool", "Time by directory"):
                    self.assertIn(part, text)

    def test_a_small_screen_still_has_advice(self):
        self.generate(400)
        text = self.report(env=dict(self.env, COLUMNS="80", LINES="20"))
        self.assertIn("Try: ", text)
        self.assertIn("--top 10 adds the evidence", text)

    def test_top_sets_the_length_of_lists_but_not_of_jobs(self):
        self.generate(400)
        report = self.json("--top", "3")
        self.assertEqual((len(report["costliest_jobs"]), len(report["headers"])), (3, 3))
        self.assertGreater(len(report["jobs"]), 100)
        self.assertEqual(sum(report["wall_account"].values()), report["wall_ns"])
        self.assertEqual(self.report("--top", "30").count("header_"), 30)

    @needs("gcc")
    def test_names_stay_text_at_a_terminal(self):
        self.record_awkward_name()
        text = self.report(env=dict(self.env, COLUMNS="160"))
        self.assertIn(SHOWN, text)
        self.assertNotIn("\033", text)
        self.assertIn("\033[1m", self.report(env=dict(self.env, CLICOLOR_FORCE="1", NO_COLOR="")))

    @needs("gcc")
    def test_html_is_self_contained_and_names_stay_text(self):
        self.record_awkward_name()
        text = self.report("--format", "html")
        page = Page(text)
        self.assertIn(SHOWN, page.texts)
        self.assertFalse({"script", "link", "img"} & set(page.tags))
        self.assertFalse({"src", "href"} & page.attributes)
        self.assertNotIn("url(", text)

    @needs("gcc", "cmark-gfm")
    def test_names_stay_text_in_markdown(self):
        self.record_awkward_name()
        markdown = self.report("--format", "markdown")
        extensions = ("-e", "table", "-e", "autolink", "-e", "strikethrough")
        rendered = self.command("cmark-gfm", "--unsafe", *extensions, input=markdown).stdout
        page = Page(rendered)
        self.assertIn(SHOWN, page.texts)
        self.assertIn("table", page.tags)
        self.assertFalse({"a", "b", "em"} & set(page.tags))

    def test_html_stays_small(self):
        self.generate(40000)
        self.assertLess(len(self.report("--format", "html")), 700_000)

    def test_a_cut_recording_says_so(self):
        self.generate(4000)
        whole = (self.dir / "t.buildprof").read_bytes()
        self.write("t.buildprof", whole[: len(whole) * 2 // 3])
        self.assertIn("cut short", self.report())
        report = self.json()
        self.assertFalse(report["complete"])
        self.assertTrue(report["gaps"] and report["jobs"])

    @needs("make")
    def test_a_build_with_nothing_to_do_says_so(self):
        self.write("Makefile", "done:\n\ttouch $@\n")
        for is_up_to_date in (False, True):
            self.record("make")
            self.assertEqual("record a clean build" in self.report(), is_up_to_date)

    def test_fail_on(self):
        self.write("Makefile", "all: a b\na b:\n\techo >shared; sleep 0.3\n")
        self.record("make", "-j2")
        for flags in (["race"], ["any"], ["late-start,race"], ["race", "--fail-on", "late-start"]):
            result = self.buildprof("report", "t.buildprof", "--fail-on", *flags, status=1)
            self.assertIn("both wrote shared", result.stderr)
            self.assertIn("Findings", result.stdout)
        self.report("--fail-on", "duplicate-compile")

    def test_bad_usage(self):
        self.generate(40)
        complaints = {
            ("--fail-on", "race,rase"): "the kinds are race, low-parallelism",
            ("--fail-on", ""): "not a kind",
            ("--top", "0"): "whole number",
            ("--format", "pdf"): "text, markdown, json or html",
            ("-o", "t.buildprof"): "t.buildprof",
            ("another",): "one recording",
        }
        for flags, complaint in complaints.items():
            result = self.buildprof("report", "t.buildprof", *flags, status=2)
            self.assertIn(complaint, result.stderr)
            self.assertEqual(result.stdout, "")

    @needs("clang++")
    def test_compiler_traces_are_summed_across_the_build(self):
        self.write("heavy.h", "#include <vector>\n")
        for name in "ab":
            self.write(f"{name}.cc", '#include "heavy.h"\nstd::vector<int> v(3);\n')
            self.command(
                "clang++", "-ftime-trace", "-ftime-trace-granularity=0", "-c", f"{name}.cc"
            )
        self.buildprof("import", "-o", "t.buildprof", "a.json", "b.json")
        report = self.json("--top", "1000")
        traces = [json.loads((self.dir / f"{name}.json").read_text()) for name in "ab"]
        events = [event for trace in traces for event in trace["traceEvents"]]
        for key, name in (("includes", "./heavy.h"), ("templates", "std::vector<int>")):
            (row,) = (row for row in report[key] if row["name"] == name)
            spans = [e for e in events if e.get("args", {}).get("detail") == name]
            self.assertEqual(row["count"], 2)
            if all("dur" in span for span in spans):  # from Clang 19 on, includes have none
                self.assertEqual(row["total_ns"], 1000 * sum(span["dur"] for span in spans))
        self.assertIn("Costliest includes", self.report())

    def test_a_ninja_log_is_a_build(self):
        self.write("build.log", NINJA_LOG)
        self.buildprof("import", "-o", "t.buildprof", "build.log")
        report = self.json()
        self.assertEqual((report["wall_ns"], len(report["jobs"])), (3 * 10**9, 3))
        self.assertIn("Costliest jobs", self.report())
        self.assertEqual(
            [finding["message"] for finding in report["findings"]],
            [
                f"The build waited on {job} alone for {time}"
                for job, time in (("a.o", "1.5 s"), ("app", "1.0 s"))
            ],
        )

    def test_the_heap_peak_counts_what_was_live_at_once(self):
        self.buildprof("import", "-o", "t.buildprof", FIXTURES / "drone-heap/interrupted.heaptrace")
        # A block of 8 bytes is freed; then one of 28 grows to 304 and shrinks to 16.
        self.assertEqual(self.json()["heap_peaks"][0]["total_bytes"], 304)

    def test_every_kind_of_profile_is_summarised(self):
        lists = {
            "profdata/every-field.profdata": "functions",
            "xctrace/every-shape.xml": "sampled_time",
            "sparkles/protocol-1.sprk": "spans",
            "drone-heap/interrupted.heaptrace": "allocations",
        }
        for fixture, key in lists.items():
            self.buildprof("import", "-o", "t.buildprof", FIXTURES / fixture)
            first = self.json()[key][0]["name"]
            self.assertIn(first, self.report())
            self.assertIn(first, Page(self.report("--format", "html")).texts)
            self.assertNotIn("Critical path", self.report("--format", "markdown"))


if __name__ == "__main__":
    main()
