"""Each finding fires on a build that has its fault, and stays silent on the mended build.

A finding that weighs times is given an imaginary build, and the others a real one. Those that depend
on the machine's cores or memory are in tests/unit/analysis/test_findings.c.
"""

import pytest
from support.harness import needs
from support.synthetic import MS, Process, job, make, save


def read_findings(work):
    report = work.json("report", "t.buildprof")
    names = {job["id"]: job["name"] for job in report["jobs"]}
    costs = [finding["cost_ns"] for finding in report["findings"] if finding["kind"] != "race"]
    assert costs == sorted(costs, reverse=True)
    for finding in report["findings"]:
        assert finding["evidence"] and finding["advice"], finding
        finding["names"] = [names[job] for job in finding["jobs"]]
    return report["findings"]


def imagined(work, root, **facts):
    save(work, "t.buildprof", root, **facts)
    return read_findings(work)


def recorded(work, *argv):
    work.record(*argv)
    return read_findings(work)


def made(work, makefile, *flags):
    """Records `make` on fresh targets, and returns the findings."""
    work.write("Makefile", makefile)
    return recorded(work, "make", "-sB", *flags)


def fires(kind, findings):
    matching = [finding for finding in findings if finding["kind"] == kind]
    assert len(matching) == 1, findings
    return matching[0]


def silent(kind, findings):
    assert [finding for finding in findings if finding["kind"] == kind] == []


def jobs(targets, length, *inputs):
    return [job(target, length, *inputs) for target in targets]


def in_a_row(commands, length, **facts):
    return [
        Process(command, n * length, (n + 1) * length, **facts)
        for n, command in enumerate(commands)
    ]


@pytest.mark.parametrize(("cores", "saved"), [(2, 400), (8, 600)])
def test_low_parallelism(work, cores, saved):
    finding = fires("low-parallelism", imagined(work, make(jobs("abcd", 200)), cores=cores))
    assert finding["cost_ns"] == saved * MS
    assert f"-j{cores}" in finding["advice"]
    assert imagined(work, make(jobs("abcd", 200), slots=cores), cores=cores) == []


def test_no_more_jobs_are_advised_than_fit_in_memory(work):
    findings = imagined(work, make([job(name, 200, memory=6 << 30) for name in "abcd"]))
    finding = fires("low-parallelism", findings)
    assert (finding["advice"], finding["cost_ns"]) == ("Run make with -j2.", 400 * MS)
    limit = fires("memory-limit", findings)
    assert (limit["cost_ns"], limit["upper_bound"]) == (200 * MS, True)
    silent(
        "low-parallelism", imagined(work, make([job(name, 200, memory=9 << 30) for name in "abcd"]))
    )


def test_going_down_to_a_safe_j_is_no_saving(work):
    build = make([job(name, 200, memory=6 << 30) for name in "abcd"], slots=4)
    finding = fires("memory-limit", imagined(work, build))
    assert (finding["cost_ns"], finding["evidence"][-1]) == (
        0,
        "keeping to that limit costs 200 ms",
    )


def test_one_core_gains_nothing_from_more_jobs(work):
    silent("low-parallelism", imagined(work, make(jobs("abcd", 200)), cores=1))


def test_a_chain_gains_nothing_from_more_jobs(work):
    silent("low-parallelism", imagined(work, make([job("a", 200), job("b", 200, "a")])))


def test_the_chores_of_a_recipe_gain_nothing_from_more_jobs(work):
    silent("low-parallelism", imagined(work, make([Process("mkdir -p out", 0, 5)] * 100)))
    fires("low-parallelism", imagined(work, make([Process("tool -p out", 0, 5)] * 100)))


@pytest.mark.parametrize(
    ("call", "inherited", "cause"),
    [
        ("make -C sub", {"MAKEFLAGS": ""}, "named no jobserver"),
        ("make -j1 -C sub", {}, "it was given -j1"),
    ],
)
def test_lost_jobserver(work, call, inherited, cause):
    submake = make(jobs("abcd", 200), command=call)
    submake.env = inherited
    recipe = Process(f"sh -c '{call}'", 0, submake.end, children=[submake])
    finding = fires("lost-jobserver", imagined(work, make([recipe], slots=4)))
    assert finding["names"] == list("abcd")
    assert finding["cost_ns"] == 600 * MS
    assert cause in finding["evidence"][0]


@pytest.mark.parametrize("slots", [1, 4])
def test_a_submake_with_the_slots_of_its_parent_lost_nothing(work, slots):
    submake = make(jobs("abcd", 200), slots, command="make -C sub")
    silent("lost-jobserver", imagined(work, make([submake], slots)))


def test_a_submake_whose_jobs_overlapped_lost_nothing(work):
    """A makefile can drop MAKEFLAGS from its jobs' environment, and still run them side by side."""
    submake = make(jobs("abcd", 200), slots=2, command="make -C sub")
    submake.env = {"MAKEFLAGS": ""}
    for child in submake.children:
        child.env = {}
    recipe = Process("sh -c 'make -C sub'", 0, submake.end, children=[submake])
    silent("lost-jobserver", imagined(work, make([recipe], slots=4)))


def test_bottleneck(work):
    build = make([job("gen", 700), *jobs("abc", 100, "gen")], slots=4)
    finding = fires("bottleneck", imagined(work, build))
    assert (finding["names"], finding["cost_ns"]) == (["gen"], 700 * MS)
    silent("bottleneck", imagined(work, make(jobs("abc", 700), slots=4)))


@pytest.mark.parametrize(("cores", "saved"), [(2, 0), (4, 600), (8, 900)])
def test_commands_of_several_sources_that_run_side_by_side(work, cores, saved):
    def command(flags):
        compilers = in_a_row([f"/usr/lib/gcc/cc1 {flags} {name}.c" for name in "abcd"], 300)
        return Process(f"gcc {flags} -c a.c b.c c.c d.c", 0, 1200, children=compilers)

    findings = imagined(work, make([command("-O2"), command("-fPIC")], slots=cores), cores=cores)
    assert [(row["kind"], row["cost_ns"]) for row in findings] == [
        ("bottleneck", saved * MS)
    ] * bool(saved)


def test_a_job_that_fills_the_cores_is_no_bottleneck(work):
    def build(cpu):
        return make([job("gen", 1000, cpu=cpu), *jobs("abc", 100, "gen")], slots=4)

    fires("bottleneck", imagined(work, build(3000), cores=4))
    silent("bottleneck", imagined(work, build(3001), cores=4))


def test_a_job_is_late_only_if_it_is_long_beside_the_others(work):
    def build(length):
        return make([*jobs("abcdefgh", 1000), job("early", 500), job("last", length)], slots=2)

    assert fires("late-start", imagined(work, build(1417)))["names"] == ["last"]
    silent("late-start", imagined(work, build(1416)))


def test_late_start(work):
    short, long = jobs("abcdef", 200), job("long", 1200)
    finding = fires("late-start", imagined(work, make([*short, long], slots=2)))
    assert (finding["names"], finding["cost_ns"]) == (["long"], 600 * MS)
    silent("late-start", imagined(work, make([long, *short], slots=2)))


def test_serial_script(work):
    commands = [f"probe {n}" for n in range(24)]
    serial = Process("sh steps", 0, 1200, children=in_a_row(commands, 50))
    finding = fires("serial-script", imagined(work, serial))
    assert finding["message"] == "The script steps ran 24 steps one after another"
    assert finding["cost_ns"] == 1200 * MS
    silent("serial-script", imagined(work, serial, cores=1))
    at_once = [Process(command, 0, 1200) for command in commands]
    silent("serial-script", imagined(work, Process("sh steps", 0, 1200, children=at_once)))


def test_a_script_is_serial_from_twenty_steps_on(work):
    def script(steps):
        children = in_a_row([f"probe {n}" for n in range(steps)], 100)
        return Process("sh steps", 0, 100 * steps, children=children)

    fires("serial-script", imagined(work, script(20)))
    silent("serial-script", imagined(work, script(19)))


@pytest.mark.parametrize(
    ("command", "folder", "saved"),
    [
        ("cmake -B b", "b/CMakeFiles/CMakeScratch/TryCompile-1", 1300),
        ("meson setup b", "b/meson-private/tmp1", 1300),
        ("cmake -B b", "b", 0),
        ("cmake --workflow --preset all", "b/CMakeFiles/CMakeScratch/TryCompile-1", 0),
    ],
)
def test_the_configuring_of_a_generator(work, command, folder, saved):
    checks = in_a_row([f"cc -c check{n}.c" for n in range(12)], 100, cwd=folder)
    steps = [Process(command, 0, 1300, children=checks), make(jobs("ab", 500), slots=2).moved(1300)]
    findings = imagined(work, Process("sh -c 'configure && build'", 0, 1800, children=steps))
    assert [row["cost_ns"] for row in findings if row["kind"] == "serial-script"] == [
        saved * MS
    ] * bool(saved)


def test_repeated_command(work):
    def build(runs):
        flags = Process("./flags", 0, 30, reads=("flags.txt",))
        return make([*[flags] * runs, *jobs("abcdef", 5)])

    finding = fires("repeated-command", imagined(work, build(6)))
    assert finding["message"] == "The same command ran 6 times: ./flags"
    assert finding["cost_ns"] == 5 * 30 * MS
    silent("repeated-command", imagined(work, build(1)))


def test_a_command_on_changing_input_is_no_repeat(work):
    def loop(step, commands, **facts):
        recipe = f"sh -c 'for i in 1 2 3 4 5 6; do {step}; done'"
        shell = Process(recipe, 0, 30 * len(commands), children=in_a_row(commands, 30, **facts))
        return make([shell])

    fires("repeated-command", imagined(work, loop("./check", ["./check"] * 6)))
    silent(
        "repeated-command",
        imagined(work, loop("echo $i | ./check", ["./check"] * 6, stdin="pipe:1")),
    )

    commands = [command for n in range(6) for command in (f"./edit {n} in", "./check in")]
    build = loop("./edit $i in; ./check in", commands, reads=("in",))
    fires("repeated-command", imagined(work, build))
    for edit in build.children[0].children[::2]:
        edit.writes = ("in",)
    silent("repeated-command", imagined(work, build))


@needs("make", "gcc")
def test_duplicate_compile(work):
    work.write("util.c", '#include "config.h"\nint util;\n')
    work.write("config.h", "")
    makefile = "all:\n\tgcc -MD -MF a.d -c util.c -o a.o\n\t{} -MD -MF b.d -c util.c -o b.o\n"
    finding = fires("duplicate-compile", made(work, makefile.format("gcc")))
    assert finding["names"] == ["util.c for a.o", "util.c for b.o"]
    assert "a.o, b.o" in finding["evidence"][0]
    for second in ("gcc -fPIC", "echo 'int more;' >config.h; gcc"):
        silent("duplicate-compile", made(work, makefile.format(second)))


@needs("gcc")
def test_failed_lookups(work):
    for i in range(60):
        work.write(f"empty{i}/other.h", "")
        work.write(f"include/h{i}.h", f"int v{i};\n")
    work.write("a.c", "".join(f"#include <h{i}.h>\n" for i in range(60)))
    empty = [f"-Iempty{i}" for i in range(60)]
    finding = fires("failed-lookups", recorded(work, "gcc", *empty, "-Iinclude", "-c", "a.c"))
    assert "failed in empty" in finding["evidence"][1]
    silent("failed-lookups", recorded(work, "gcc", "-Iinclude", *empty, "-c", "a.c"))
