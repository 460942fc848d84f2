"""When the units of Gradle, Maven, Bazel and SCons ran and what they waited for, in made-up builds."""

import pytest
from support.synthetic import MS, READ, WRITE, Process, job, save

GRADLE = "java -cp gradle.jar org.gradle.launcher.GradleMain"
MAVEN = "java -cp boot.jar org.codehaus.plexus.classworlds.launcher.Launcher"


def report_of(work, root, **options):
    report = work.json("report", save(work, "t.buildprof", root, **options))
    return report, {job["name"]: job for job in report["jobs"]}


def times(jobs):
    return {name: (job["start_ns"] // MS, job["end_ns"] // MS) for name, job in jobs.items()}


def gradle_tasks(at, project, products):
    return [
        (at, READ, f"/src/{project}/src/main/java/A.java"),
        (at + 100, WRITE, f"{products}/classes/java/main/A.class"),
        (at + 400, WRITE, f"{products}/tmp/jar/MANIFEST.MF"),
        (at + 450, WRITE, f"{products}/libs/{project}.jar"),
        (at + 500, WRITE, f"{products}/tmp/sourcesJar/MANIFEST.MF"),
        (at + 550, WRITE, f"{products}/libs/{project}-sources.jar"),
    ]


@pytest.mark.parametrize("products", ["/src/{}/build", "/src/{}/out", "/src/build/{}"])
@pytest.mark.parametrize("cwd", ["/src", "/src/app"])
def test_gradles_tasks_are_found_wherever_it_runs_and_writes(work, products, cwd):
    later = [
        (10, READ, "/src/settings.gradle"),
        (20, READ, "/src/core/src/main/java/Version.java"),  # by a build script
        (30, READ, "/src/app/build.gradle"),
        *gradle_tasks(1000, "core", products.format("core")),
        *gradle_tasks(2000, "app", products.format("app")),
    ]
    _, jobs = report_of(work, Process(GRADLE, 0, 3000, cpu=1, later=later), cwd=cwd)
    assert times(jobs) == {
        f":{project}:{task}": (at + start, at + end)
        for project, at in (("core", 1000), ("app", 2000))
        for task, start, end in (
            ("compileJava", 0, 400),
            ("jar", 400, 500),
            ("sourcesJar", 500, 550),
        )
    }
    assert jobs[":core:sourcesJar"]["outputs"][-1].endswith("/core-sources.jar")


def test_a_task_of_unknown_folders_is_not_added_to_the_one_before(work):
    later = [*gradle_tasks(1000, "core", "/src/core/build"), (1200, WRITE, "core/build/notes.txt")]
    _, jobs = report_of(work, Process(GRADLE, 0, 3000, cpu=1, later=sorted(later)))
    assert times(jobs)[":core:compileJava"] == (1000, 1100)


def test_mavens_modules_have_the_times_that_it_gives_them(work):
    later = [
        (10, READ, "api/pom.xml"),
        (20, READ, "app/pom.xml"),
        (500, READ, "/m2/maven-resources-plugin/3/maven-resources-plugin-3.pom"),
        (900, READ, "api/src/main/java/A.java"),
        (1400, WRITE, "api/target/classes/a/A.class"),
        (1500, READ, "api/target/classes/a/A.class"),
        (1550, READ, "app/src/main/java/B.java"),
        (1700, WRITE, "app/target/classes/b/B.class"),
    ]
    trace = save(work, "t.buildprof", Process(MAVEN, 0, 2000, cpu=1, later=later))
    jobs = {job["name"]: job for job in work.json("report", trace)["jobs"]}
    assert times(jobs) == {"api": (500, 1500), "app": (1500, 1700)}
    assert not jobs["app"]["needs"]
    assert "target/classes" not in work.buildprof("report", trace).stdout  # as a module's directory


def test_a_servers_jobs_are_those_of_the_client_at_the_time(work):
    def action(name, start):
        return job(f"bazel-out/k8/bin/{name}", 1000).moved(start)

    actions = [action("a", 100), action("b", 1100), action("c", 2300), action("d", 3300)]
    server = Process("java -jar A-server.jar", 20, 4500, children=actions)
    clients = [
        Process(
            "bazel build -j1 a b",
            0,
            2150,
            children=[Process("daemonize", 10, 30, children=[server])],
        ),
        Process("bazel build -j1 c d", 2200, 4350, cpu=0),
    ]
    _, jobs = report_of(work, Process("sh build.sh", 0, 4400, children=clients))
    assert list(jobs) == [f"//:{name} (tool)" for name in "abcd"]
    assert jobs["//:c (tool)"]["after"] == [1, 2]
    # Each build has two actions that can run side by side, but the second follows the first.
    answer = work.json("simulate", "t.buildprof", "--jobs", "4")
    assert answer["predictions"][0]["wall_ns"] == 2400 * MS


@pytest.mark.parametrize(
    ("driver", "trial"),
    [
        ("cargo build -j4", "rustc -vV"),
        (
            "scons -j4",
            f"gcc -o .sconf_temp/conftest_{'5e' * 16}_0.o -c .sconf_temp/conftest_{'5e' * 16}_0.c",
        ),
    ],
)
def test_a_tool_tries_its_compiler_before_all_else(work, driver, trial):
    trials = [Process(trial, at, at + 20) for at in (0, 20, 40)]
    compiles = [Process(f"gcc -c {name}.c", 60, end) for name, end in (("a", 100), ("b", 200))]
    report, jobs = report_of(work, Process(driver, 0, 200, children=trials + compiles))
    assert report["critical_path"] == [1, 2, 3, jobs["b.c"]["id"]]
    assert "5e5e" not in "".join(jobs)


def test_a_source_in_bazels_sandbox_is_the_file_that_its_link_leads_to(work):
    compile_ = Process(
        "gcc -c sandbox/7/a.c -o bazel-out/k8/bin/_objs/x/a.o", 10, 500, reads=["lib/a.c"]
    )
    server = Process("bazel build", 0, 600, writes=["sandbox/7/a.c"], children=[compile_])
    text = work.buildprof("report", save(work, "t.buildprof", server), "--format", "json").stdout
    assert "sandbox" not in text and '"lib"' in text


def test_the_commands_for_a_go_package_have_its_name_and_run_in_turn(work):
    tools = "/go/pkg/tool/linux_amd64"
    commands = [f"{tools}/cgo -- c.go", "gcc -c x.c", "gcc -c y.c", f"{tools}/compile -p m/c c.go"]
    steps = [
        Process(command, 100 * i, 100 * i + 100, env={"TOOLEXEC_IMPORTPATH": "m/c"})
        for i, command in enumerate([*commands, f"{tools}/vet vet.cfg"])
    ]
    report, jobs = report_of(work, Process("go test -p 4", 0, 500, children=steps))
    assert list(jobs) == ["m/c (cgo)", "m/c (x.c)", "m/c (y.c)", "m/c", "m/c (vet)"]
    assert report["critical_path"] == [1, 2, 3, 4, 5]


def test_the_crates_of_one_package_are_told_apart_in_cargos_terms(work):
    commands = {
        "log (host)": "rustc --crate-name log log/lib.rs --crate-type lib",
        "log": "rustc --crate-name log log/lib.rs --crate-type lib -C opt-level=3",
        "app": "rustc --crate-name app src/lib.rs --crate-type lib -C opt-level=3",
        "app (bin)": "rustc --crate-name app src/main.rs --crate-type bin -C opt-level=3",
        "app (run tests)": "/src/target/release/deps/app-0123456789abcdef",
        "app (doc tests)": "rustdoc --crate-name app --test src/lib.rs",
    }
    steps = [Process(command, i, i + 1) for i, command in enumerate(commands.values())]
    assert list(report_of(work, Process("cargo test", 0, 9, children=steps))[1]) == list(commands)


def test_bazels_actions_have_their_labels(work):
    commands = {
        "//gen:sub/data.txt (tool)": job("bazel-out/k8-fastbuild/bin/gen/sub/data.txt", 1),
        "//gen:data.txt (tool) [for tool]": job("bazel-out/k8-opt-exec-2B5C/bin/gen/data.txt", 1),
        "//gen:all_test (test)": Process("sh tools/test/test-setup.sh gen/all_test", 0, 1),
    }
    steps = [process.moved(i) for i, process in enumerate(commands.values())]
    bazel = Process("bazel test", 0, 9, reads=["BUILD", "gen/BUILD.bazel"], children=steps)
    assert list(report_of(work, bazel)[1]) == list(commands)


def test_a_task_includes_the_program_that_it_hands_over_to_but_not_the_next_build(work):
    options = "core/build/tmp/javadoc/javadoc.options"
    javadoc = Process("javadoc", 1720, 2500, reads=[options])
    later = [*gradle_tasks(200, "core", "/src/core/build"), (1700, WRITE, options)]
    daemon = Process(f"{GRADLE} --daemon", 50, 3000, cpu=1, later=later, children=[javadoc])
    clients = [Process(GRADLE, 0, 800, cpu=1, children=[daemon]), Process(GRADLE, 900, 2600, cpu=1)]
    _, jobs = report_of(work, Process("sh build.sh", 0, 2600, children=clients))
    assert list(times(jobs).items())[2:] == [
        (":core:sourcesJar", (700, 750)),
        (":core:javadoc", (1700, 2500)),
    ]


def test_yarn_runs_itself_again_for_each_package(work):
    def run(package, at):
        names = {"npm_package_name": package, "npm_lifecycle_event": "build"}
        script = Process("sh -c tsc", at + 1, at + 9, env=names)
        return Process("node /yarn/lib/cli.js run build", at, at + 10, children=[script])

    yarn = Process("node /yarn/bin/yarn.js", 5, 30, children=[run("a", 10), run("b", 20)])
    launcher = Process("sh /bin/yarn", 0, 30, children=[Process("uname", 1, 2), yarn])
    assert list(report_of(work, launcher)[1]) == ["a (build)", "b (build)"]


def test_a_task_lasts_until_the_next_while_another_project_builds(work):
    slow = [(900, READ, "app/src/main/java/B.java"), (2000, WRITE, "app/build/tmp/compileJava/map")]
    later = sorted(gradle_tasks(1000, "core", "/src/core/build") + slow)
    _, jobs = report_of(work, Process(GRADLE, 0, 3000, cpu=1, later=later))
    assert times(jobs)[":core:compileJava"] == (1000, 1400)


def test_the_packages_of_a_workspace_wait_only_for_a_slot(work):
    def script(package, name, at, **files):
        names = {"npm_package_name": package, "npm_lifecycle_event": name}
        return Process("tsc", at, at + 1000, env=names, **files)

    scripts = [
        script("core", "prebuild", 0),
        script("core", "build", 1000, writes=["core/a.d.ts"]),
        *(
            script(name, "build", 2000 + 1000 * i, reads=["core/a.d.ts"])
            for i, name in enumerate("abc")
        ),
    ]
    report, _ = report_of(work, Process("npm run build -ws", 0, 5000, children=scripts))
    assert report["critical_path"] == [1, 2, 5]
    (finding,) = (f for f in report["findings"] if f["kind"] == "low-parallelism")
    assert finding["cost_ns"] == 2000 * MS and "pnpm -r" in finding["advice"]
