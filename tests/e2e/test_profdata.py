"""LLVM profiles: the public samples, the real llvm-profdata, and files made here."""

import itertools
import json
import re
import struct

from foreign_files import name_chunk, raw_profile, uleb128
from harness import FIXTURES, SAMPLES, main, needs, needs_shared
from importing import ImportCase, read_answer

PROFILES = SAMPLES / "llvm-profdata"
SITES = {"call_targets": "icall", "memop_sizes": "memop", "vtables": "vtable"}
FUNCTIONS = [("main", 1, [1, 1000], {1: 750, 7: 2}), ("a.cc;_ZL3addii", 2**63, [750], {})]

PROGRAM = """
#include <stdlib.h>
#include <string.h>
static int add(int a) { return a + 1; }
static int twice(int a) { return a * 2; }
int (*steps[])(int) = {add, twice};
char to[999], from[999];
int main(int argc, char **argv) {
    for (int i = 0; i < atoi(argv[1]); i++) {
        steps[i % 3 == 0](argc);
        memcpy(to, from, i % 700);
    }
}
"""


def as_answer(row):
    """Returns a function row in the form of the samples' answers."""
    answer = {key: row[key] for key in ("name", "hash", "counts", "bitmap") if key in row}
    for ours, theirs in SITES.items():
        if ours in row:
            answer[theirs] = [sorted(map(as_value, site)) for site in row[ours]]
    return answer


def as_value(value):
    what = value["size"] if "size" in value else value["name"] or "** External Symbol **"
    return [what, value["count"]]


def in_order(answers):
    return sorted(json.dumps(answer, sort_keys=True) for answer in answers)


class Profdata(ImportCase):
    def records(self, *inputs):
        return in_order(map(as_answer, self.imported("function", *inputs)))


@needs_shared
class Samples(Profdata):
    def test_each_gives_its_records(self):
        answers = [*PROFILES.glob("*/*.jsonl"), PROFILES / "upstream/tokio-rt.profraw.jsonl"]
        self.assertGreater(len(answers), 90)
        for answer in answers:
            sample = answer.with_suffix("" if answer.exists() else ".gz")
            if "needs-debug-info" not in sample.name:
                with self.subTest(sample.name):
                    expected = in_order(map(json.loads, read_answer(answer)[1:]))
                    self.assertEqual(self.records(sample), expected)

    def test_those_that_llvm_refuses(self):
        causes = {"empty": "empty", "same-name": "sampling profile"}
        errors = list(PROFILES.glob("*/*.error"))
        self.assertEqual(len(errors), 7)
        for error in errors:
            cause = next((causes[word] for word in causes if word in error.name), r"line \d+: ")
            self.assert_refused(error.with_suffix(""), cause)

    def test_counters_without_records(self):
        self.assert_refused(PROFILES / "clang/clang22-needs-debug-info.profraw", "--debug-info")


@needs("clang", "llvm-profdata")
class AgainstLlvm(Profdata):
    def assert_sums_as_llvm(self, *inputs):
        self.command("llvm-profdata", "merge", "-o", "merged", *inputs)
        self.assertEqual(self.records("--sum", *inputs), self.records("merged"))

    def test_runs_of_a_real_program(self):
        self.write("p.c", PROGRAM)
        for flag in "-fprofile-generate", "-fprofile-instr-generate":
            self.command("clang", flag, "p.c", "-o", "p")
            for rounds in "1", "30", "900":
                self.command("./p", rounds, env={"LLVM_PROFILE_FILE": rounds})
            self.assert_sums_as_llvm("1", "30", "900")
            self.command("llvm-profdata", "merge", "--text", "-o", "text", "1", "30", "900")
            self.assertEqual(self.records("text"), self.records("merged"))

            shown = self.command("llvm-profdata", "show", "--all-functions", "merged").stdout
            rows = self.imported("function", "--sum", "1", "30", "900")
            self.assertCountEqual([r["hash"] for r in rows], re.findall(r"Hash: (\w+)", shown))
            add = next(row for row in rows if row["name"].endswith("add"))
            self.assertEqual(add["counts"], [20 + 600])

            self.write("both", b"".join((self.dir / n).read_bytes() for n in ("30", "900")))
            self.assert_sums_as_llvm("both")

    def test_mismatches_and_repeats(self):
        self.write("a", "f\n1\n2\n1\n2\ng\n1\n1\n5\ng\n1\n1\n6\n")
        self.write("b", "f\n1\n1\n9\nf\n2\n1\n3\ng\n1\n1\n7\n")
        self.assert_sums_as_llvm("a", "b")
        self.imported("function", "--sum", "a", "b")
        self.assertIn("mismatch", self.notes)

    def test_empty_files_are_left_out_unless_all_are(self):
        self.write("a", "f\n1\n1\n2\n")
        self.write("killed", "")
        self.assert_sums_as_llvm("killed", "a", "killed", "a")
        self.imported("function", "--sum", "a", "killed")
        self.assertIn("not in the sum: 1, starting with killed", self.notes)
        self.buildprof("import", "-o", "none", "--sum", "killed", "killed", status=2)

    @needs_shared
    def test_public_samples(self):
        # LLVM forgets the name of a call target that has no record.
        targets = self.write("targets", ":ir\nbar1\n1\n1\n1\nbar2\n1\n1\n1\n")
        for names in (
            ["llvm-11-overlap_1_vp.proftext", "llvm-11-overlap_2_vp.proftext", targets],
            ["llvm-11-cs.proftext", "llvm-11-noncs.proftext", "llvm-11-CSIR_profile.proftext"],
            ["llvm-11-foo3-2.proftext", "llvm-11-foo3bar3-1.proftext", "llvm-11-bar3-1.proftext"],
            ["misc-merged.profdata", "misc-stable.profdata", "llvm-11-compat.v4.profdata"],
        ):
            self.assert_sums_as_llvm(*(PROFILES / "upstream" / name for name in names))


class OwnFiles(Profdata):
    def test_each_raw_version_byte_order_and_pointer_size(self):
        layouts = list(itertools.product(range(5, 12), "<>", "QI"))
        self.write("all", bytes(3).join(raw_profile(FUNCTIONS, *layout) for layout in layouts))
        rows = self.imported("function", "all")
        self.assertEqual([row["counts"] for row in rows], [[1, 1000], [750]] * len(layouts))
        self.assertEqual({row["demangled"] for row in rows}, {"main", "a.cc;add(int, int)"})
        calls = [[{"name": "a.cc;_ZL3addii", "count": 750}, {"name": None, "count": 2}]]
        self.assertEqual([row["call_targets"] for row in rows[::2]], [calls] * len(layouts))

    def test_text_as_windows_saves_it(self):
        clean = FIXTURES / "profdata/every-field.proftext"
        self.write("saved", b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.records("saved"), self.records(clean))

    def test_names_that_look_like_syntax(self):
        self.write("t", "größe\n1\n1\n1\n$s4main3fooyyF\n1\n1\n2\n-[A b:]\n1\n1\n3\n")
        names = [row["name"] for row in self.imported("function", "t")]
        self.assertEqual(names, ["größe", "$s4main3fooyyF", "-[A b:]"])

    def test_bad_text(self):
        for text, cause in {
            ":irr\n": "line 1: expected a header",
            "f\n0x0x1\n1\n1\n": "line 2: expected a function hash",
            "f\n1\n0\n": "line 3: expected the number of counters",
            "f\n1\n1\n\n# note\n1 \n": "line 6: expected a counter.*remove the spaces",
            "f\n1\n1\n1\n  \n": "line 5: a line of spaces",
            "# note\rf\r1\r1\r1\r": "line 1: lines end in CR alone",
            ":ir\nf\0g\n1\n1\n1\n": "byte 5: a NUL byte",
            "[main]:10:1\n 1: 10\n": "sampling profile",
            "f\n1\n1\n18446744073709551616\n": "line 4: expected a counter",
            "f\n1\n4000000000\n1\n": "line 4: the file ends",
            "f\n1\n1\n1\n$1\n256\n": "line 6: expected a bitmap byte",
            "f\n1\n1\n1\n1\n3\n": "line 6: expected a value kind",
            "f\n1\n1\n1\n1\n1\n1\n1\ng:1\n": "line 9: expected a size",
        }.items():
            self.assert_refused(text, cause)

    def test_near_misses(self):
        self.assert_refused(self.write("default.profraw", ""), "empty", "killed")
        self.assert_refused("", "empty", "killed", prefix="profdata:")
        self.assert_refused("main:100:1\n 1: 100\n", "sampling profile", "--sample")
        self.assert_refused(uleb128(0x5350524F46343204) + bytes(9), "sampling profile")
        self.assert_refused(b"\x81rforpm\xff" + bytes(99), "memory profile")
        self.assert_refused(raw_profile(FUNCTIONS, 12), "byte 8: raw profile version 12", "--text")
        self.assert_refused(b"\xfflprofi\x81\x0e" + bytes(99), "indexed profile version 14")

    def test_counts_in_the_file_size_nothing(self):
        good = raw_profile(FUNCTIONS, 8)
        self.assert_refused(good[:24] + struct.pack("<Q", 2**61) + good[32:], "byte 88: .*room for")
        self.assert_refused(good + b"more", f"byte {len(good)}: ")
        for names in (
            uleb128(2**40) + b"\1x",
            name_chunk(b"x" * 200_000_000, True),
            name_chunk(b"x\1" * 10_000_000, True),
        ):
            self.assert_refused(raw_profile(FUNCTIONS, names=names), "inflate.*over the limit")


if __name__ == "__main__":
    main()
