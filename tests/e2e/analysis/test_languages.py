"""Build tools other than make: their units, the work inside them, and their servers."""

import itertools
import socket
import sys

import pytest
from support import language_accounts as accounts
from support import language_projects as projects
from support.harness import BUILDPROF, needs

COMPUTE = (
    "import subprocess, time\n"
    "def compute(seconds):\n"
    "    started = time.process_time()\n"
    "    while time.process_time() - started < seconds: pass\n"
)


def jobs_of(work, *argv, **options):
    work.record(*argv, **options)
    report = work.json("report", "t.buildprof")
    return report, {job["name"]: job for job in report["jobs"]}


def write(work, files):
    for name, text in files.items():
        work.write(name, text)


@pytest.mark.parametrize(
    "tool",
    [
        pytest.param("cargo", marks=needs("cargo")),
        pytest.param("go", marks=needs("go")),
        pytest.param("scons", marks=needs("scons", "gcc")),
        pytest.param("npm", marks=needs("npm", "tsc")),
        pytest.param("tsc", marks=needs("tsc")),
    ],
)
def test_units_have_the_names_of_the_tools_own_account(work, tool):
    arguments = {"go": ["./app"], "npm": projects.NEEDS, "tsc": ["app"]}.get(tool, ["-j4"])
    trial = accounts.Trial(BUILDPROF, work.dir, work.scratch, work.env)
    trial.write(getattr(projects, "npm" if tool == "tsc" else tool)(1))
    theirs = getattr(accounts, tool)(trial, *arguments)
    assert len(theirs.seconds) >= 4
    assert trial.ours(theirs).seconds.keys() == theirs.seconds.keys()
    if tool == "tsc":
        needed = {trial.jobs[f"tsc {name}"]["id"] for name in ("big", "small")}
        assert needed <= set(trial.jobs["tsc app"]["needs"])
        assert "big/src/index.ts" in work.buildprof("why", "t.buildprof", "tsc big").stdout
    if tool == "cargo":  # its questions come before all else
        assert trial.report["critical_path"][:2] == [1, 2]
    if tool == "go":
        assert trial.jobs["link -V=full"]["after"]
    if tool == "scons":
        assert trial.jobs["big.c"]["needs"] == [trial.jobs["table.h (in scons)"]["id"]]


@needs("cargo")
def test_compiling_dependencies_is_a_cold_cache(work):
    needed = ""
    for name in "abcde":
        work.write(f"vendor/{name}/Cargo.toml", f'[package]\nname = "{name}"\nversion = "1.0.0"\n')
        work.write(f"vendor/{name}/src/lib.rs", 'pub fn f() -> String { format!("{:?}", [1]) }')
        needed += f'{name} = {{ path = "vendor/{name}" }}\n'
    work.write("Cargo.toml", f'[package]\nname = "z"\nversion = "1.0.0"\n[dependencies]\n{needed}')
    work.write("src/lib.rs", "")
    report, _ = jobs_of(work, "cargo", "build", "--offline", "-j1")
    (finding,) = (f for f in report["findings"] if f["kind"] == "cold-cache")
    assert "5 compiles" in finding["message"]
    assert "target folder" in finding["advice"]


@needs("gcc")
def test_a_script_that_makes_a_header_itself(work):
    work.write("a.c", '#include "gen.h"\n')
    work.write("b.c", "int b;\n")
    work.write(
        "build.py",
        COMPUTE + "subprocess.run(['gcc', '-c', 'b.c'])\n"
        "with open('gen.h', 'w') as out:\n"
        "    compute(0.6); out.write('int a;')\n"
        "subprocess.run(['gcc', '-c', 'a.c'])\n",
    )
    report, jobs = jobs_of(work, sys.executable, "build.py")
    own = jobs["gen.h (in build.py)"]
    assert own["in_driver"] and own["exit_code"] is None
    assert own["outputs"] == [str(work.dir / "gen.h")]
    assert own["end_ns"] - own["start_ns"] > 0.55e9
    assert jobs["a.c"]["needs"] == [own["id"]]
    assert own["id"] in report["critical_path"]

    work.record(sys.executable, "build.py")
    text = work.buildprof("why", "t.buildprof", "gen.h").stdout
    assert "inside build.py, for a reason that no file shows" in text

    work.write("build.py", (work.dir / "build.py").read_text().replace("int a;", "int c;"))
    work.record(sys.executable, "build.py", output="new.buildprof")
    text = work.buildprof("diff", "t.buildprof", "new.buildprof").stdout
    assert "from the same command and inputs." not in text


@needs("gcc")
@pytest.mark.parametrize("pause", ["compute(0.8)", "time.sleep(0.8)"])
def test_only_a_pause_that_computes_is_a_job(work, pause):
    write(work, {"a.c": "int a;\n", "b.c": "int b;\n"})
    steps = [f"subprocess.run(['gcc', '-c', '{name}.c'])" for name in "ab"]
    work.write("build.py", COMPUTE + f"{steps[0]}\n{pause}\n{steps[1]}\n")
    _, jobs = jobs_of(work, sys.executable, "build.py")
    assert list(jobs) == ["a.c", *["build.py (own work)"] * pause.startswith("compute"), "b.c"]
    assert "own work" not in work.buildprof("diff", "t.buildprof", "t.buildprof").stdout


@needs("make", "gcc")
def test_what_make_writes_itself_is_no_job(work):
    work.write("a.c", '#include "gen.h"\n')
    work.write("Makefile", "$(file >gen.h,int a;)\na.o: ; gcc -c a.c\n")
    assert list(jobs_of(work, "make")[1]) == ["a.c"]


@needs("javac", "gcc")
def test_a_jvm_goes_by_its_class_and_its_children_by_their_commands(work):
    write(work, {"a.c": "int a;\n", "b.c": "int b;\n"})
    work.write(
        "Tool.java",
        "package my; public class Tool { public static void main(String[] names) throws Exception {"
        'for (String name : names) new ProcessBuilder("gcc", "-c", name).start().waitFor(); } }',
    )
    work.command("javac", "-d", ".", "Tool.java")
    java = "java --add-opens java.base/java.lang=ALL-UNNAMED -cp . my.Tool"
    _, jobs = jobs_of(work, "sh", "-c", f"{java} a.c b.c; {java}; /bin/true")
    assert {"a.c", "b.c", "Tool"} <= jobs.keys()
    assert work.json("why", "t.buildprof", "a.c")["jobs"][0]["argv"] == ["gcc", "-c", "a.c"]


@needs("make", "gcc", "sccache")
def test_each_compile_of_a_server_is_its_own_job(work):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    work.env |= {"SCCACHE_DIR": str(work.scratch / "sccache"), "SCCACHE_SERVER_PORT": str(port)}
    work.env["SCCACHE_IDLE_TIMEOUT"] = "60"
    write(work, projects.c_sources(1))
    objects = " ".join(f"{name}/{name}.o" for name in projects.NEEDS)
    work.write("Makefile", f"demo: {objects} ; gcc -o $@ $^\n%.o: %.c ; sccache gcc -c $< -o $@\n")

    def build(results):
        report, jobs = jobs_of(work, "make", "-B", "-j2")
        compiles = [jobs[f"{name}.c"] for name in projects.NEEDS]
        assert [job["cache"] for job in compiles] == results
        if results[0]:
            assert [job["outputs"] for job in compiles] == [
                [str(work.dir / path)] for path in objects.split()
            ]
            assert jobs["link demo"]["needs"] == sorted(job["id"] for job in compiles)
        return report

    try:
        build(["miss"] * 4)
        assert "Run 'sccache --stop-server'" in build([None] * 4)["gaps"][0]["detail"]
        work.command("sccache", "--stop-server")
        work.write("big/big.c", "int big(void) { return 1; }\n")
        build(["hit", "miss", "hit", "hit"])
    finally:
        work.command("sccache", "--stop-server")


@needs("scons")
def test_a_step_inside_scons_takes_a_slot(work):
    work.write(
        "SConstruct",
        "DefaultEnvironment(tools=[])\n"
        "def write(target, source, env): open(str(target[0]), 'w').close()\n"
        "for name in 'abcdef': Command(name, [], [write, 'chmod -w $TARGET', 'ls $TARGET'])\n"
        "SConsignFile('.sconsign.5')\n",
    )
    report, jobs = jobs_of(work, "scons")
    assert [name for name in jobs if "scons" in name] == [f"{name} (in scons)" for name in "abcdef"]
    for earlier, later in itertools.pairwise(report["jobs"]):
        assert earlier["end_ns"] <= later["start_ns"]
