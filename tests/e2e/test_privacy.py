"""No secret and no control character gets out, and redaction spoils no path."""

import json
import os
import select
import zlib

from harness import BUILDPROF, SAMPLES, main, needs, needs_shared
from recording import Recording, until

SECRET = "xK7qCANARYw9Zt2"
OTHER = "pL4vCANARYn8Rd5"
CONTROLS = "[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udc9f]"


def inflated(data):
    """Returns bytes along with every zlib stream in them: the journal's and the timeline's."""
    parts = [data]
    for start in (i for i, byte in enumerate(data) if byte == 0x78):
        try:
            parts.append(zlib.decompressobj().decompress(data[start:]))
        except zlib.error:
            continue
    return b"".join(parts)


def ninja_log(*outputs):
    return "# ninja log v5\n" + "".join(
        f"{i}\t{i + 5}\t{i + 1}\t{name}\t{i + 1:x}\n" for i, name in enumerate(outputs)
    )


def time_trace(*details):
    events = [
        {"ph": "X", "pid": 1, "tid": 1, "ts": i, "dur": 1, "name": "Source", "args": {"detail": d}}
        for i, d in enumerate(details)
    ]
    return json.dumps({"traceEvents": events})


class Secrets(Recording):
    def assert_clean(self, result, trace="t.buildprof"):
        content = inflated((self.dir / trace).read_bytes())
        self.assertIn(b"[redacted", content)
        self.assertNotIn(b"CANARY", content)
        self.assertNotIn("CANARY", result.stderr + str(self.rows(trace=trace)))

    def test_a_secret_that_is_recognised_late(self):
        for reveal in (f"env true --token={SECRET}", f"DB=db://me:{SECRET}@host env true"):
            name = f"f-{SECRET}"
            self.write("run", f"touch {name}; env echo {SECRET}; sleep 0.6; {reveal}; rm {name}")
            self.assert_clean(self.record("sh", "run", flags=["--label", f"a={SECRET}"]))
            self.assertLessEqual({"write f-[redacted]", "unlink f-[redacted]"}, {*self.accesses()})
            self.assertTrue(self.build_row()["complete"])

    def test_the_partial_file_forgets_it_too(self):
        self.write("run", f"touch {SECRET}; sleep 0.6; env true --token={SECRET}; exec sleep 60")
        self.start("sh", "run")

        def is_clean():
            content = b"".join(inflated(p.read_bytes()) for p in self.scratch.glob("cache/*/*"))
            return b"--token=[redacted]" in content and b"CANARY" not in content

        until(is_clean, "the partial file to be revised")

    def test_profiles_imported_by_record(self):
        self.write("log", ninja_log(f"a-{SECRET}.o", f"a-{OTHER}.o"))
        self.write("trace.json", time_trace(f"/src/{SECRET}.h", f"tool --password={OTHER}"))
        self.write("run", f"env echo {OTHER}; env true --token={SECRET}")
        self.assert_clean(self.record("sh", "run", flags=["--import=log", "--import=*.json"]))
        self.assertIn("a-[redacted-2].o", str(self.rows()))

    @needs("clang")
    def test_compiler_traces(self):
        self.env["MY_TOKEN"] = SECRET
        self.write(f"{SECRET}.c", f"int f{SECRET}(void) {{ return 1; }}")
        self.assert_clean(self.record("clang", "-c", f"{SECRET}.c", flags=["--compiler-traces"]))
        self.assertIn("[redacted].c", {span["detail"] for span in self.rows("span")})

    def test_import(self):
        self.record("true", output="build.buildprof")
        self.env["MY_TOKEN"] = SECRET
        self.write(f"{SECRET}.json", time_trace(OTHER, "[redacted]", f"https://me:{OTHER}@host"))
        for into in ([], ["--into", "build.buildprof"]):
            self.assert_clean(
                self.buildprof("import", *into, "-o", "t.buildprof", f"{SECRET}.json")
            )

    def test_the_rules_of_import_can_be_changed(self):
        self.write("log", ninja_log(SECRET, "token=abc"))
        self.assert_clean(self.buildprof("import", "--redact=CANARY", "-o", "t.buildprof", "log"))
        self.buildprof("import", "--no-redact", "-o", "t.buildprof", "log")
        self.assertIn("token=abc", str(self.rows()))

    def test_messages(self):
        self.env["MY_TOKEN"] = SECRET
        for argv in (
            ["--", f"API_KEY={OTHER}", "make"],
            [f"API_KEY={OTHER}", "--", "make"],
            ["--", f"./{SECRET}"],
            ["--redact", "CANARY", "--", f"./{OTHER}"],
            ["-o", f"/dev/null/{OTHER}", "--", "true", "--token", OTHER],
            [
                "--no-open",
                "-o",
                f"{SECRET}.buildprof",
                "--import",
                OTHER,
                "--",
                "true",
                f"--token={OTHER}",
            ],
            ["report", f"{SECRET}.absent"],
        ):
            printed = self.buildprof(*argv, status=None).stderr
            self.assertIn("[redacted", printed)
            self.assertNotIn("CANARY", printed)
        self.assertIn("token: command not found", self.record("token", status=127).stderr)


class Damage(Recording):
    def test_a_word_that_names_files_stays_in_paths(self):
        self.env["POSTGRES_PASSWORD"] = "postgres"
        self.write("src/postgres/a", "")
        script = "touch postgres.o; cd src; ls postgres; cp postgres/a ../libpostgres.a"
        self.shell(f"{script}; env true --password=postgres db://me:postgres@host")
        wanted = {"write postgres.o", "read src/postgres/a", "write libpostgres.a"}
        self.assertLessEqual(wanted, {*self.accesses()})
        hidden = "env true --password=[redacted] db://me:[redacted]@host"
        self.assertEqual(self.rows("process")[0]["argv"][2], f"{script}; {hidden}")

    def test_so_does_a_name_of_several_parts(self):
        for name in ("x86_64-linux-gnu", "k8s-e2e-test", "app/database"):
            self.env["DB_SECRET"] = name
            self.write(f"src/{name}/a", "")
            self.shell(f"cat src/{name}/a")
            self.assertIn(f"read src/{name}/a", self.accesses())

    def test_the_same_in_an_imported_log(self):
        self.env["POSTGRES_PASSWORD"] = "postgres"
        self.write("out/postgres.o", "")
        self.write("out/log", ninja_log("gone/postgres.a", "postgres.o"))
        self.buildprof("import", "-o", "t.buildprof", "out/log")
        self.assertNotIn("redacted", str(self.rows()))

    def test_a_name_that_only_a_build_made_excuses_nothing(self):
        self.env |= {"A_PASSWORD": "opensesame", "B_TOKEN": SECRET}
        self.write(f"left-{SECRET}", "")
        self.shell(f"touch new-opensesame; cat new-opensesame left-{SECRET}")
        self.assertNotRegex(str(self.rows()), "opensesame|CANARY")

    def test_different_paths_stay_different(self):
        self.env |= {"A_TOKEN": SECRET, "B_TOKEN": OTHER}
        self.write("run", f"for f in '[redacted]' {SECRET} {OTHER}; do touch \"$f\"; done")
        self.record("sh", "run")
        touched = [row["argv"][1] for row in self.rows("process") if row["argv"][0] == "touch"]
        written = {access[6:] for access in self.accesses() if access.startswith("write ")}
        self.assertEqual(len(written), 3)
        self.assertLessEqual({*touched[1:]}, written)
        self.assertNotEqual(touched[1], touched[2])

    @needs_shared
    def test_real_profiles_lose_nothing(self):
        self.env = {"PATH": os.environ["PATH"]}
        imported = 0
        for path in SAMPLES.rglob("*"):
            if path.is_file() and path.stat().st_size < 1 << 20:
                result = self.buildprof("import", "-o", "t.buildprof", path, status=None)
                if result.returncode == 0:
                    imported += 1
                    self.assertNotIn("[redacted", str(self.rows()), path)
        self.assertGreater(imported, 20)


class Controls(Recording):
    def test_no_output_has_the_control_characters_of_a_build(self):
        bad = "a\x1b[2J\x07\x08\r\x7f\x9b\udc9bz"
        (self.dir / f"cc{bad}").symlink_to("/bin/cp")
        (self.dir / f"{bad}.c").write_text("int x;")
        self.write("trace.json", time_trace(bad[:-2]))
        script = f"./cc'{bad}' in '{bad}.h'; cc -c '{bad}.c' -D'X={bad}' -include '{bad}.e'; exit 1"
        (self.dir / f"{bad}.e").write_text("")
        self.shell("cat in", output="base.buildprof")
        flags = ["--label", f"{bad}={bad}", "--import", "trace.json"]
        self.assertNotRegex(self.shell(script, flags=flags, status=1).stderr, CONTROLS)
        formats = ("text", "markdown", "html", "json")
        exports = ("jsonl", "folded", "compile-commands")
        for argv in (
            *(["report", "t.buildprof", "--format", name] for name in formats),
            *(["diff", "base.buildprof", "t.buildprof", "--format", name] for name in formats),
            *(["export", "t.buildprof", "--format", name] for name in exports),
            ["export", "t.buildprof", "--format", "folded", "--stacks", "time-trace"],
            *(
                ["export", "t.buildprof", "--format", "csv", "--table", name]
                for name in ("jobs", "processes")
            ),
            ["why", "t.buildprof", f"{bad}.o"],
            ["simulate", "t.buildprof", "--touch", f"{bad}.c"],
        ):
            result = self.command("sh", "-c", '"$@" >out 2>&1', "sh", BUILDPROF, *argv)
            printed = (self.dir / "out").read_bytes().decode(errors="surrogateescape")
            self.assertIn("[2J", printed.replace("\\[", "["), result.args)
            self.assertNotRegex(printed, CONTROLS, result.args)

    def test_no_trace_goes_to_a_terminal(self):
        self.record("true")
        self.write("log", ninja_log("a.o"))
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        name = os.ttyname(terminal)
        for output in ("/dev/stdout", name):
            for words, status in (
                (["export", "t.buildprof", "--format", "perfetto", "-o", output], 2),
                (["import", "-o", output, "log"], 2),
                (["--no-open", "-o", output, "--", "true"], 125),
            ):
                line = ["sh", "-c", 'exec "$@" >"$0"', name, BUILDPROF, *words]
                self.assertIn("terminal", self.command(*line, status=status).stderr)
        self.assertEqual(select.select([screen], [], [], 0)[0], [])


if __name__ == "__main__":
    main()
