"""Work that a build could do without, and what the report says of other machines."""

import pytest
from support.harness import needs
from support.synthetic import MS, Process, job, make, save


def of_kind(work, kind, *flags):
    return [
        row for row in work.json("report", "t.buildprof", *flags)["findings"] if row["kind"] == kind
    ]


SLOW = "sleep 0.15; echo text"
FATES = {
    "deleted": ("rm f", 1),
    "overwritten": ("echo other >f", 1),
    "read only for what is deleted too": ("cp f g\n\trm f g", 2),
    "read": ("cat f\n\trm f", 0),
    "copied": ("cp f g\n\trm f", 0),
    "renamed": ("mv f g", 0),
    "linked": ("ln f g\n\trm f", 0),
    "appended to": ("echo more >>f", 0),
    "kept": ("true", 0),
}


@needs("make")
@pytest.mark.parametrize("fate", FATES)
def test_unread_output(work, fate):
    recipe, wasted = FATES[fate]
    work.write("Makefile", f"all: f\n\t{recipe}\nf:\n\t{SLOW} >$@\n")
    work.record("make")
    assert sum(len(row["jobs"]) for row in of_kind(work, "unread-output")) == wasted


@needs("make")
@pytest.mark.parametrize(("compiler", "is_wasted"), [("cc -MM", True), ("gen", False)])
def test_only_a_list_of_dependencies_is_of_no_use_to_the_make_that_read_it(
    work, compiler, is_wasted
):
    work.write(compiler.split()[0], "#!/bin/sh\nsleep 0.15; echo a.o: a.c\n", mode=0o755)
    work.write(
        "Makefile", f"all:\n\trm all.dep\nall.dep:\n\t./{compiler} a.c >$@\n-include all.dep\n"
    )
    work.record("make")
    advice = [row["advice"] for row in of_kind(work, "unread-output")]
    assert [text.startswith("Take the include of all.dep out of Makefile") for text in advice] == [
        True
    ] * is_wasted


def libtool(name, *flags):
    compiles = [
        Process(
            f"gcc -c {name}.c {flag} -o {name}{n}.o", 100 * n, 100 * n + 100, reads=(f"{name}.c",)
        )
        for n, flag in enumerate(flags)
    ]
    return Process(
        f"sh ./libtool --mode=compile gcc -c {name}.c", 0, 100 * len(flags), children=compiles
    )


def test_libtool_twice(work):
    save(
        work, "t.buildprof", make([libtool(name, "-fPIC -DPIC", "") for name in "abcd"], 2), cores=2
    )
    (finding,) = of_kind(work, "libtool-twice")
    assert finding["cost_ns"] == 200 * MS
    for flags in ("-fPIC -DPIC", ""):
        save(work, "t.buildprof", make([libtool(name, flags) for name in "abcd"], 2), cores=2)
        assert of_kind(work, "libtool-twice") == []


def configure(folder, headers):
    checks = [
        Process(
            "clang -c conftest.c",
            100 * n,
            100 * n + 100,
            reads=(f"{folder}/conftest.c", f"/usr/include/{header}.h"),
        )
        for n, header in enumerate(headers)
    ]
    end = 100 * len(headers)
    steps = [*checks, Process("sed s/a/b/ Makefile.in", end, end + 1000)]
    return Process(
        f"sh {folder}/configure", 0, end + 1000, children=steps, writes=(f"{folder}/config.log",)
    )


def test_a_cache_saves_only_the_checks_of_configure(work):
    save(work, "t.buildprof", configure("a", range(23)))
    (finding,) = of_kind(work, "serial-script")
    assert (finding["cost_ns"], finding["upper_bound"]) == (2000 * MS, False)


def test_repeated_checks_overlap_with_a_cache_that_is_kept(work):
    def record(second):
        save(
            work, "t.buildprof", make([configure("a", range(23)), configure("b", second)]), cores=1
        )

    record([*range(15), *range(30, 38)])
    (finding,) = of_kind(work, "repeated-checks")
    assert finding["cost_ns"] == 1200 * MS
    assert finding["evidence"][-1] == "after the fixes above, it saves only 0 s"
    assert work.json("report", "t.buildprof")["priced_for"]["saved_together_ns"] == 4000 * MS
    record(range(30, 53))
    assert of_kind(work, "repeated-checks") == []


@needs("make", "perl")
@pytest.mark.parametrize(("count", "is_found"), [(120, True), (20, False)])
def test_many_starts(work, count, is_found):
    work.write("gen.pl", "use strict; use warnings; use POSIX; open my $f, '>', shift;\n")
    targets = " ".join(f"t{n}" for n in range(count))
    work.write("Makefile", f"all: {targets}\nt%:\n\tperl gen.pl $@\n")
    work.record("make")
    found = [(row["message"], row["advice"].split()[1]) for row in of_kind(work, "many-starts")]
    assert found == [(f"perl was started {count} times", "gen.pl")] * is_found


@needs("make", "ccache", "gcc")
def test_cold_cache(work):
    for name in "abcdef":
        work.write(f"{name}.c", f"#include <stdio.h>\nint {name};\n")
    work.write("Makefile", "CC = ccache gcc\nall: a.o b.o c.o d.o e.o f.o\n")
    work.env["CCACHE_DIR"] = str(work.dir / "cache")
    work.record("make")
    (finding,) = of_kind(work, "cold-cache")
    assert finding["advice"] == "Keep cache between builds, or build without ccache."
    work.command("sh", "-c", "rm *.o")
    work.record("make")
    assert of_kind(work, "cold-cache") == []


def wide_build(work):
    """On two cores, the generator is too little of the build to be a bottleneck."""
    users = [job(f"out{n}", 1000, "gen") for n in range(24)]
    save(work, "t.buildprof", make([job("gen", 1000), *users], 2), cores=2)


def test_findings_for_another_machine(work):
    wide_build(work)
    assert work.json("report", "t.buildprof")["findings"] == []
    report = work.json("report", "t.buildprof", "--cores=12")
    assert [(row["kind"], row["cost_ns"]) for row in report["findings"]] == [
        ("bottleneck", 1000 * MS)
    ]
    assert (report["priced_for"]["jobs"], report["priced_for"]["wall_ns"]) == (12, 3000 * MS)


def test_a_build_without_j_has_none_on_another_machine_either(work):
    save(work, "t.buildprof", make([job(name, 200) for name in "abcd"]), cores=2)
    (finding,) = of_kind(work, "low-parallelism", "--cores=4")
    assert (finding["cost_ns"], finding["advice"]) == (600 * MS, "Run make with -j4.")


@pytest.mark.parametrize("cores", ["0", "-1", "many", "", "1000001"])
def test_bad_cores(work, cores):
    wide_build(work)
    assert (
        "--cores takes"
        in work.buildprof("report", "t.buildprof", f"--cores={cores}", status=2).stderr
    )


def test_scaling(work):
    wide_build(work)
    scaling = work.json("report", "t.buildprof")["scaling"]
    for point in scaling["points"]:
        assert point["wall_ns"] == (1 + -(-24 // point["cores"])) * 1000 * MS
    assert (scaling["enough_cores"], scaling["least_wall_ns"]) == (24, 2000 * MS)
    assert "gen" in [row["name"] for row in scaling["limited_by"]]
    assert "Scales to 24 cores (2.0 s)" in work.buildprof("report", "t.buildprof").stdout
    assert "24 cores: 2.0 s" in work.buildprof("report", "t.buildprof", "--format=html").stdout


def test_a_small_finding_stays_off_the_first_screen(work):
    twice = [job(name, 10, "a.c", command=f"clang -c a.c -o {name}") for name in ("a.o", "b.o")]
    save(work, "t.buildprof", make([*twice, *(job(f"t{n}", 100) for n in range(20))]), cores=1)
    assert len(of_kind(work, "duplicate-compile")) == 1
    assert "duplicate-compile" not in work.buildprof("report", "t.buildprof").stdout
    assert "duplicate-compile" in work.buildprof("report", "t.buildprof", "--top=10").stdout
