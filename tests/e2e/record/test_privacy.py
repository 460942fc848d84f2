"""No secret and no control character gets out, and redaction spoils no path."""

import json
import os
import re
import select
import zlib

import pytest
from support.harness import BUILDPROF, SAMPLES, needs
from support.recording import until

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


def assert_clean(recorder, result, trace="t.buildprof"):
    content = inflated((recorder.dir / trace).read_bytes())
    assert b"[redacted" in content
    assert b"CANARY" not in content
    assert "CANARY" not in result.stderr + str(recorder.rows(trace=trace))


@pytest.mark.timing
def test_a_secret_that_is_recognised_late(recorder):
    for reveal in (f"env true --token={SECRET}", f"DB=db://me:{SECRET}@host env true"):
        name = f"f-{SECRET}"
        recorder.write("run", f"touch {name}; env echo {SECRET}; sleep 0.6; {reveal}; rm {name}")
        assert_clean(recorder, recorder.record("sh", "run", flags=["--label", f"a={SECRET}"]))
        assert {"write f-[redacted]", "unlink f-[redacted]"} <= {*recorder.accesses()}
        assert recorder.build_row()["complete"]


@pytest.mark.timing
def test_the_partial_file_forgets_it_too(recorder):
    recorder.write("run", f"touch {SECRET}; sleep 0.6; env true --token={SECRET}; exec sleep 60")
    recorder.start("sh", "run")

    def is_clean():
        content = b"".join(inflated(p.read_bytes()) for p in recorder.scratch.glob("cache/*/*"))
        return b"--token=[redacted]" in content and b"CANARY" not in content

    until(is_clean, "the partial file to be revised")


def test_profiles_imported_by_record(recorder):
    recorder.write("log", ninja_log(f"a-{SECRET}.o", f"a-{OTHER}.o"))
    recorder.write("trace.json", time_trace(f"/src/{SECRET}.h", f"tool --password={OTHER}"))
    recorder.write("run", f"env echo {OTHER}; env true --token={SECRET}")
    assert_clean(recorder, recorder.record("sh", "run", flags=["--import=log", "--import=*.json"]))
    assert "a-[redacted-2].o" in str(recorder.rows())


@needs("clang")
def test_compiler_traces(recorder):
    recorder.env["MY_TOKEN"] = SECRET
    recorder.write(f"{SECRET}.c", f"int f{SECRET}(void) {{ return 1; }}")
    assert_clean(
        recorder, recorder.record("clang", "-c", f"{SECRET}.c", flags=["--compiler-traces"])
    )
    assert "[redacted].c" in {span["detail"] for span in recorder.rows("span")}


def test_import(recorder):
    recorder.record("true", output="build.buildprof")
    recorder.env["MY_TOKEN"] = SECRET
    recorder.write(f"{SECRET}.json", time_trace(OTHER, "[redacted]", f"https://me:{OTHER}@host"))
    for into in ([], ["--into", "build.buildprof"]):
        assert_clean(
            recorder, recorder.buildprof("import", *into, "-o", "t.buildprof", f"{SECRET}.json")
        )


def test_the_rules_of_import_can_be_changed(recorder):
    recorder.write("log", ninja_log(SECRET, "token=abc"))
    assert_clean(
        recorder, recorder.buildprof("import", "--redact=CANARY", "-o", "t.buildprof", "log")
    )
    recorder.buildprof("import", "--no-redact", "-o", "t.buildprof", "log")
    assert "token=abc" in str(recorder.rows())


def test_messages(recorder):
    recorder.env["MY_TOKEN"] = SECRET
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
        printed = recorder.buildprof(*argv, status=None).stderr
        assert "[redacted" in printed
        assert "CANARY" not in printed
    assert "token: command not found" in recorder.record("token", status=127).stderr


def test_a_word_that_names_files_stays_in_paths(recorder):
    recorder.env["POSTGRES_PASSWORD"] = "postgres"
    recorder.write("src/postgres/a", "")
    script = "touch postgres.o; cd src; ls postgres; cp postgres/a ../libpostgres.a"
    recorder.shell(f"{script}; env true --password=postgres db://me:postgres@host")
    wanted = {"write postgres.o", "read src/postgres/a", "write libpostgres.a"}
    assert wanted <= {*recorder.accesses()}
    hidden = "env true --password=[redacted] db://me:[redacted]@host"
    assert recorder.rows("process")[0]["argv"][2] == f"{script}; {hidden}"


def test_so_does_a_name_of_several_parts(recorder):
    for name in ("x86_64-linux-gnu", "k8s-e2e-test", "app/database"):
        recorder.env["DB_SECRET"] = name
        recorder.write(f"src/{name}/a", "")
        recorder.shell(f"cat src/{name}/a")
        assert f"read src/{name}/a" in recorder.accesses()


def test_the_same_in_an_imported_log(recorder):
    recorder.env["POSTGRES_PASSWORD"] = "postgres"
    recorder.write("out/postgres.o", "")
    recorder.write("out/log", ninja_log("gone/postgres.a", "postgres.o"))
    recorder.buildprof("import", "-o", "t.buildprof", "out/log")
    assert "redacted" not in str(recorder.rows())


def test_a_name_that_only_a_build_made_excuses_nothing(recorder):
    recorder.env |= {"A_PASSWORD": "opensesame", "B_TOKEN": SECRET}
    recorder.write(f"left-{SECRET}", "")
    recorder.shell(f"touch new-opensesame; cat new-opensesame left-{SECRET}")
    assert not re.search("opensesame|CANARY", str(recorder.rows()))


def test_different_paths_stay_different(recorder):
    recorder.env |= {"A_TOKEN": SECRET, "B_TOKEN": OTHER}
    recorder.write("run", f"for f in '[redacted]' {SECRET} {OTHER}; do touch \"$f\"; done")
    recorder.record("sh", "run")
    touched = [row["argv"][1] for row in recorder.rows("process") if row["argv"][0] == "touch"]
    written = {access[6:] for access in recorder.accesses() if access.startswith("write ")}
    assert len(written) == 3
    assert {*touched[1:]} <= written
    assert touched[1] != touched[2]


@pytest.mark.shared
def test_real_profiles_lose_nothing(recorder):
    recorder.env = {"PATH": os.environ["PATH"]}
    imported = 0
    for path in SAMPLES.rglob("*"):
        if path.is_file() and path.stat().st_size < 1 << 20:
            result = recorder.buildprof("import", "-o", "t.buildprof", path, status=None)
            if result.returncode == 0:
                imported += 1
                assert "[redacted" not in str(recorder.rows()), path
    assert imported > 20


def test_no_output_has_the_control_characters_of_a_build(recorder):
    bad = "a\x1b[2J\x07\x08\r\x7f\x9b\udc9bz"
    (recorder.dir / f"cc{bad}").symlink_to("/bin/cp")
    (recorder.dir / f"{bad}.c").write_text("int x;")
    recorder.write("trace.json", time_trace(bad[:-2]))
    script = f"./cc'{bad}' in '{bad}.h'; cc -c '{bad}.c' -D'X={bad}' -include '{bad}.e'; exit 1"
    (recorder.dir / f"{bad}.e").write_text("")
    recorder.shell("cat in", output="base.buildprof")
    flags = ["--label", f"{bad}={bad}", "--import", "trace.json"]
    assert not re.search(CONTROLS, recorder.shell(script, flags=flags, status=1).stderr)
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
        result = recorder.command("sh", "-c", '"$@" >out 2>&1', "sh", BUILDPROF, *argv)
        printed = (recorder.dir / "out").read_bytes().decode(errors="surrogateescape")
        assert "[2J" in printed.replace("\\[", "["), result.args
        assert not re.search(CONTROLS, printed), result.args


def test_no_trace_goes_to_a_terminal(recorder):
    recorder.record("true")
    recorder.write("log", ninja_log("a.o"))
    screen, terminal = os.openpty()
    recorder.callback(os.close, screen)
    recorder.callback(os.close, terminal)
    name = os.ttyname(terminal)
    for output in ("/dev/stdout", name):
        for words, status in (
            (["export", "t.buildprof", "--format", "perfetto", "-o", output], 2),
            (["import", "-o", output, "log"], 2),
            (["--no-open", "-o", output, "--", "true"], 125),
        ):
            line = ["sh", "-c", 'exec "$@" >"$0"', name, BUILDPROF, *words]
            assert "terminal" in recorder.command(*line, status=status).stderr
    assert select.select([screen], [], [], 0)[0] == []
