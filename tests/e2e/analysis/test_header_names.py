"""One header has one name, and two headers have two."""

import pytest
from support.harness import needs
from support.synthetic import job, make, save

HEAVY = "#include <stdio.h>\n#include <stdlib.h>\n"


@needs("clang")
def test_includes_are_summed_by_the_file_that_was_opened(work):
    for name in ("include/common.h", "lib/own.h", "own.h"):
        work.write(name, HEAVY)
    for folder in (".", "lib", "lib/deep"):
        work.write(f"{folder}/u.c", '#include "common.h"\n')
        work.write(f"{folder}/v.c", '#include "own.h"\n')
    (work.dir / "alias").symlink_to("include")
    (work.dir / "down").symlink_to("lib/deep")
    script = """clang -Iinclude -c u.c && clang -I"$PWD/alias" -c u.c -o 2.o &&
                clang -Idown/../../include -c u.c -o 3.o && clang -c v.c &&
                cd lib && clang -I../include -c u.c && clang -c v.c"""
    work.record("sh", "-c", script, flags=["--compiler-traces"])
    rows = work.json("report", "t.buildprof", "--top", "999")["includes"]
    own = {row["name"]: row["count"] for row in rows if not row["name"].startswith("/usr")}
    assert own == {"include/common.h": 4, "own.h": 1, "lib/own.h": 1}
    folded = work.buildprof("export", "t.buildprof", "--format=folded", "--stacks=includes").stdout
    assert {line.split(";")[0].split()[1] for line in folded.splitlines()} == own.keys()


def test_jobs_are_grouped_by_the_header_and_not_by_its_name(work):
    def build(name, length, *headers):
        jobs = [job(f"same{i}.o", 100, f"same{i}.c") for i in range(6)]
        for unit, extra in zip("ab", headers):
            command = f"cc -c {unit}.c"
            jobs.append(job(f"{unit}.o", length, f"{unit}.c", *extra, command=command))
        return save(work, name, make(jobs))

    base = build("base", 100, [], [])
    new = build("new", 900, ["/opt/x/inc/config.h"], ["/opt/y/inc/config.h", "sub/config.h"])
    causes = {row["name"]: row["causes"] for row in work.json("diff", base, new)["jobs"]}
    assert causes["a.c"] == ["now reads `x/inc/config.h`"]
    assert causes["b.c"] == ["now reads `y/inc/config.h` and `sub/config.h`"]


@needs("gcc")
@pytest.mark.parametrize("value, is_other", [(1, False), (2, True)])
def test_a_header_that_moved_is_another_only_if_it_differs(work, value, is_other):
    work.write("a.c", "#include <config.h>\n")
    for folder, number in ("one", 1), ("two", value):
        work.write(f"{folder}/config.h", f"#define N {number}\n")
        work.env["CPATH"] = folder
        work.record("gcc", "-c", "a.c", output=f"{folder}.buildprof")
    rows = work.json("diff", "one.buildprof", "two.buildprof")["jobs"]
    causes = [cause for row in rows for cause in row["causes"] if "config.h" in cause]
    expected = ["now reads `two/config.h`", "no longer reads `one/config.h`"]
    assert causes == (expected if is_other else [])


def test_the_costliest_header_is_found_although_it_looks_cheap(work):
    """Each of its readers leads to little, but all lead to different jobs."""
    decoys = [f"decoy{i}.h" for i in range(200)]
    jobs = [job("big.o", 500, *decoys)]
    for i in range(10):
        jobs += [job(f"{i}.o", 1, "wide.h"), job(f"{i}.test", 100, f"{i}.o")]
    report = work.json("report", save(work, "t", make(jobs)), "--top", "1")
    assert [row["path"].split("/")[-1] for row in report["headers"]] == ["wide.h"]
    assert report["limits"] == []
