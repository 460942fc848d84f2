"""LLVM profiles: the public samples, the real llvm-profdata, and files made here."""

import itertools
import json
import re
import struct

import pytest
from support.foreign_files import name_chunk, raw_profile, uleb128
from support.harness import FIXTURES, SAMPLES, needs
from support.importing import read_answer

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
ANSWERS = [*sorted(PROFILES.glob("*/*.jsonl")), PROFILES / "upstream/tokio-rt.profraw.jsonl"]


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


def records(importer, *inputs):
    return in_order(map(as_answer, importer.imported("function", *inputs)))


@pytest.mark.shared
def test_no_sample_is_missing():
    assert len(ANSWERS) > 90


@pytest.mark.shared
@pytest.mark.parametrize("answer", [a for a in ANSWERS if "needs-debug-info" not in a.name])
def test_each_gives_its_records(importer, answer):
    sample = answer.with_suffix("" if answer.exists() else ".gz")
    expected = in_order(map(json.loads, read_answer(answer)[1:]))
    assert records(importer, sample) == expected


@pytest.mark.shared
def test_those_that_llvm_refuses(importer):
    causes = {"empty": "empty", "same-name": "sampling profile"}
    errors = list(PROFILES.glob("*/*.error"))
    assert len(errors) == 7
    for error in errors:
        cause = next((causes[word] for word in causes if word in error.name), r"line \d+: ")
        importer.assert_refused(error.with_suffix(""), cause)


@pytest.mark.shared
def test_counters_without_records(importer):
    importer.assert_refused(PROFILES / "clang/clang22-needs-debug-info.profraw", "--debug-info")


def assert_sums_as_llvm(importer, *inputs):
    importer.command("llvm-profdata", "merge", "-o", "merged", *inputs)
    assert records(importer, "--sum", *inputs) == records(importer, "merged")


@needs("clang", "llvm-profdata")
@pytest.mark.parametrize("flag", ["-fprofile-generate", "-fprofile-instr-generate"])
def test_runs_of_a_real_program(importer, flag):
    importer.write("p.c", PROGRAM)
    importer.command("clang", flag, "p.c", "-o", "p")
    for rounds in "1", "30", "900":
        importer.command("./p", rounds, env={"LLVM_PROFILE_FILE": rounds})
    assert_sums_as_llvm(importer, "1", "30", "900")
    importer.command("llvm-profdata", "merge", "--text", "-o", "text", "1", "30", "900")
    assert records(importer, "text") == records(importer, "merged")

    shown = importer.command("llvm-profdata", "show", "--all-functions", "merged").stdout
    rows = importer.imported("function", "--sum", "1", "30", "900")
    assert sorted([r["hash"] for r in rows]) == sorted(re.findall(r"Hash: (\w+)", shown))
    add = next(row for row in rows if row["name"].endswith("add"))
    assert add["counts"] == [20 + 600]

    importer.write("both", b"".join((importer.dir / n).read_bytes() for n in ("30", "900")))
    assert_sums_as_llvm(importer, "both")


@needs("clang", "llvm-profdata")
def test_mismatches_and_repeats(importer):
    importer.write("a", "f\n1\n2\n1\n2\ng\n1\n1\n5\ng\n1\n1\n6\n")
    importer.write("b", "f\n1\n1\n9\nf\n2\n1\n3\ng\n1\n1\n7\n")
    assert_sums_as_llvm(importer, "a", "b")
    importer.imported("function", "--sum", "a", "b")
    assert "mismatch" in importer.notes


def test_a_sum_that_overflows_stops_at_the_largest_count(importer):
    importer.write("a", f"f\n1\n2\n{2**63}\n1\n")
    importer.write("b", f"f\n1\n2\n{2**63 + 5}\n1\n")
    (row,) = importer.imported("function", "--sum", "a", "b")
    assert [int(count) for count in row["counts"]] == [2**64 - 3, 2]
    assert "overflow" in importer.notes


def test_front_end_and_ir_profiles_are_not_summed(importer):
    for kind in ("fe", "ir"):
        importer.write(kind, f":{kind}\nf\n1\n1\n2\n")
    refusal = importer.buildprof("import", "-o", "sum", "--sum", "fe", "ir", status=2).stderr
    assert re.search("ir: front-end profiles .* cannot be summed", refusal)
    assert not (importer.dir / "sum").exists()


@needs("clang", "llvm-profdata")
def test_empty_files_are_left_out_unless_all_are(importer):
    importer.write("a", "f\n1\n1\n2\n")
    importer.write("killed", "")
    assert_sums_as_llvm(importer, "killed", "a", "killed", "a")
    importer.imported("function", "--sum", "a", "killed")
    assert "not in the sum: 1, starting with killed" in importer.notes
    importer.buildprof("import", "-o", "none", "--sum", "killed", "killed", status=2)


@needs("clang", "llvm-profdata")
@pytest.mark.shared
def test_public_samples(importer):
    # LLVM forgets the name of a call target that has no record.
    targets = importer.write("targets", ":ir\nbar1\n1\n1\n1\nbar2\n1\n1\n1\n")
    for names in (
        ["llvm-11-overlap_1_vp.proftext", "llvm-11-overlap_2_vp.proftext", targets],
        ["llvm-11-cs.proftext", "llvm-11-noncs.proftext", "llvm-11-CSIR_profile.proftext"],
        ["llvm-11-foo3-2.proftext", "llvm-11-foo3bar3-1.proftext", "llvm-11-bar3-1.proftext"],
        ["misc-merged.profdata", "misc-stable.profdata", "llvm-11-compat.v4.profdata"],
    ):
        assert_sums_as_llvm(importer, *(PROFILES / "upstream" / name for name in names))


def test_each_raw_version_byte_order_and_pointer_size(importer):
    layouts = list(itertools.product(range(5, 12), "<>", "QI"))
    importer.write("all", bytes(3).join(raw_profile(FUNCTIONS, *layout) for layout in layouts))
    rows = importer.imported("function", "all")
    assert [row["counts"] for row in rows] == [[1, 1000], [750]] * len(layouts)
    assert {row["demangled"] for row in rows} == {"main", "a.cc;add(int, int)"}
    calls = [[{"name": "a.cc;_ZL3addii", "count": 750}, {"name": None, "count": 2}]]
    assert [row["call_targets"] for row in rows[::2]] == [calls] * len(layouts)


def test_version_14_from_llvm_23_has_what_the_version_before_has(importer):
    older, newer = (FIXTURES / f"profdata/every-field{n}.profdata" for n in ("", "-14"))
    assert records(importer, newer) == records(importer, older)


def test_text_as_windows_saves_it(importer):
    clean = FIXTURES / "profdata/every-field.proftext"
    importer.write("saved", b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
    assert records(importer, "saved") == records(importer, clean)


def test_names_that_look_like_syntax(importer):
    importer.write("t", "größe\n1\n1\n1\n$s4main3fooyyF\n1\n1\n2\n-[A b:]\n1\n1\n3\n")
    names = [row["name"] for row in importer.imported("function", "t")]
    assert names == ["größe", "$s4main3fooyyF", "-[A b:]"]


@pytest.mark.parametrize(
    ("text", "cause"),
    {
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
    }.items(),
)
def test_bad_text(importer, text, cause):
    importer.assert_refused(text, cause)


def test_near_misses(importer):
    importer.assert_refused(importer.write("default.profraw", ""), "empty", "killed")
    importer.assert_refused("", "empty", "killed", prefix="profdata:")
    importer.assert_refused("main:100:1\n 1: 100\n", "sampling profile", "--sample")
    importer.assert_refused(uleb128(0x5350524F46343204) + bytes(9), "sampling profile")
    importer.assert_refused(b"\x81rforpm\xff" + bytes(99), "memory profile")
    importer.assert_refused(raw_profile(FUNCTIONS, 12), "byte 8: raw profile version 12", "--text")
    importer.assert_refused(b"\xfflprofi\x81\x0f" + bytes(99), "indexed profile version 15")


@pytest.mark.slow
def test_counts_in_the_file_size_nothing(importer):
    good = raw_profile(FUNCTIONS, 8)
    importer.assert_refused(good[:24] + struct.pack("<Q", 2**61) + good[32:], "byte 88: .*room for")
    importer.assert_refused(good + b"more", f"byte {len(good)}: ")
    for names in (
        uleb128(2**40) + b"\1x",
        name_chunk(b"x" * 200_000_000, True),
        name_chunk(b"x\1" * 10_000_000, True),
    ):
        importer.assert_refused(raw_profile(FUNCTIONS, names=names), "inflate.*over the limit")
