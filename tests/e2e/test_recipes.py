"""Runs the examples of the README, the docs and the man pages as printed, on a small project."""

import csv
import gzip
import os
import pwd
import re
import shutil
import socket
import sys
import unittest

import manual
import projects
from harness import BUILD, FIXTURES, SOURCE, Case, main, needs, needs_root, needs_shared

# Commands that the test of all examples leaves out, and why.
NOT_RUN = {
    r"scripts/|cmake ": "they build and install buildprof; scripts/test-packages does that",
    r"xctrace ": "it needs macOS",
    r"buildprof open ": "it waits for a browser; test_open.py has one",
    r"sudo ": "test_as_root runs it",
}

FILES = {
    "include/config.h": "#define STATUS 0\n",
    "main.c": '#include "config.h"\n#include "version.h"\nint main(void) { return STATUS; }\n',
    "Makefile": "app: obj/main.o parser.o\n\tclang -o $@ $^\nversion.h:\n\ttouch $@\n\t-sh -c 'exit 1'\n"
    "obj/main.o: main.c version.h\n\tmkdir -p obj\n\tclang -Iinclude -ftime-trace -c main.c -o $@\n",
    "build.ninja": "rule make\n  command = make\nbuild app: make\n",
    "build/build.ninja": "rule cc\n  command = clang -c $in -o $out\nbuild one.o: cc ../parser.c\n",
    "parser.c": "int parser;\n",
}
CLEAN = "rm -rf app parser.o obj/*.o version.h build/*.o"


def examples():
    """Yields the commands of each shell example. The CI recipe has a test of its own."""
    for page in manual.PAGES:
        for text in manual.shell_examples(page):
            if "$HISTORY" not in text:
                yield page.name, re.findall(r"(?m)^\s*(\S.*(?:\n .*)*)", text)


@needs("make", "ninja", "clang", "git")
class Recipes(Case):
    def setUp(self):
        super().setUp()
        self.env.update(
            PATH=f"{BUILD}:{self.env['PATH']}",
            HOME=str(self.dir),
            GITHUB_STEP_SUMMARY="summary.md",
        )
        for name, text in FILES.items():
            self.write(name, text)
        self.record("make", output="output.buildprof")

    def shell(self, text):
        return self.command("bash", "-ec", text)

    def add_named_files(self):
        """Makes the files that the examples take for granted."""
        recording = (self.dir / "output.buildprof").read_bytes()
        for name in ("base", "new", "main", "main-1", "branch", "branch-1", "today", "history/1"):
            self.write(f"{name}.buildprof", recording)
        self.write(".cache/buildprof/buildprof-A1B2C3.partial", recording[:-100])
        for name, fixture in (
            ("test.profraw", "profdata/two-modules.profraw"),
            ("coverage/test.profraw", "profdata/two-modules.profraw"),
            ("build/.ninja_log", "ninja-log/two-runs.ninja_log"),
            ("build/old/trace.json", "time-trace/every-kind.json"),
        ):
            self.write(name, (FIXTURES / fixture).read_bytes())
        self.write(
            "export.xml.gz", gzip.compress((FIXTURES / "xctrace/every-shape.xml").read_bytes())
        )
        self.shell("git init; git -c user.name=a -c user.email=a@invalid commit --allow-empty -m a")

    @needs("jq", "sqlite3", "duckdb")
    def test_every_example_succeeds(self):
        self.add_named_files()
        self.shell(CLEAN)
        start = shutil.copytree(self.dir, self.scratch / "start")
        count = 0
        for page, commands in examples():
            shutil.rmtree(self.dir)
            shutil.copytree(start, self.dir)
            for command in commands:
                if any(re.match(pattern, command) for pattern in NOT_RUN):
                    continue
                with self.subTest(page=page, command=command):
                    self.shell(command)
                    count += 1
        self.assertGreater(count, 35)

    @needs_root
    def test_as_root(self):
        nobody = pwd.getpwnam("nobody")
        self.env["USER"] = nobody.pw_name
        self.scratch.chmod(0o755)
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n', 0o755)
        self.write("bin/cargo", "#!/bin/sh\nexec make\n", 0o755)
        self.env["PATH"] = f"{self.dir / 'bin'}:{self.env['PATH']}"
        commands = [c for _, some in examples() for c in some if c.startswith("sudo buildprof")]
        self.assertTrue(commands)
        for command in commands:
            self.shell(f"{CLEAN}; chown -R nobody .; {command}")
            self.assertEqual(os.stat(self.dir / "app").st_uid, nobody.pw_uid)

    @needs("sqlite3", "duckdb")
    def test_the_databases_agree_whatever_the_first_builds_hold(self):
        self.buildprof("import", "-o", "empty", FIXTURES / "drone-heap/interrupted.heaptrace")
        self.record("true", output="boolean")
        for n in range(24):
            trace = "empty" if n < 12 else "boolean"
            self.buildprof("export", trace, "--format", "csv", "-o", f"builds/{n:02}")
        page = SOURCE / "man/buildprof-export.1.scd"
        (recipe,) = (text for text in manual.shell_examples(page) if "duckdb" in text)
        printed = self.shell(recipe).stdout
        with open(self.dir / "builds/monday/jobs.csv") as table:
            seconds = sum(int(j["cpu_ns"]) for j in csv.DictReader(table) if j["tool"] == "clang")
        sums = re.findall(r"\bclang *[|│] *([\d.]+)", printed)
        self.assertEqual([round(float(text) * 1e9) for text in sums], [seconds] * 2, printed)

        self.record("true", flags=("--label", 'commit=a,"b"'))
        self.buildprof("export", "t.buildprof", "--format", "csv", "-o", "builds/tuesday")
        query = "select value from 'builds/*/labels.csv' where name = 'commit'"
        self.assertEqual(
            self.command("duckdb", "-list", "-noheader", "-c", query).stdout, 'a,"b"\n'
        )

    @needs_shared
    def test_every_query_finds_rows(self):
        queries = [text for page in manual.PAGES for text in manual.blocks(page, "sql")]
        self.assertTrue(queries)
        for query in queries:
            with self.subTest(query):
                rows = self.sql(query, "output.buildprof")
                self.assertTrue(rows)
                self.assertNotIn(None, rows[0].values())


class RealTools(Case):
    @needs("sccache", "cargo", "rustc")
    def test_the_sccache_recipe_sees_the_compiles(self):
        recipe = re.search(r"\| sccache \| `(.*)` \|", (SOURCE / "docs/daemons.md").read_text())[1]
        projects.CARGO.create(self.dir)
        self.env.update(
            projects.CARGO.environment(self.dir),
            PATH=f"{BUILD}:{self.env['PATH']}",
            RUSTC_WRAPPER="sccache",
            SCCACHE_DIR=str(self.scratch / "sccache"),
            SCCACHE_SERVER_PORT=str(free_port()),
        )
        self.command("sccache", "--start-server")
        self.addCleanup(self.command, "sccache", "--stop-server", status=None)
        self.command("sh", "-c", recipe)
        rows = self.rows(trace="output.buildprof")
        self.assertNotIn("daemon", [gap["kind"] for gap in rows[0]["gaps"]])
        self.assertTrue(
            [r for r in rows if r.get("op") == "read" and r["path"].endswith("table.rs")]
        )

    @needs("make", "gcc", "xz")
    @unittest.skipUnless(os.path.isdir("/usr/src/binutils"), "needs binutils-source")
    def test_the_walkthrough(self):
        script = SOURCE / "tests/bench/walkthrough.py"
        self.env["BUILDPROF_BUILD"] = str(BUILD)
        page = self.command(sys.executable, script, "--quick", timeout=900).stdout
        self.assertIn("[serial-script]", page)
        self.assertRegex(page, r"`gcc` jobs were removed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


if __name__ == "__main__":
    main()
