"""`export --format otlp`, against OpenTelemetry's own definitions."""

import json
import os
import shutil

import pytest
from support import manual, mock_server
from support.harness import BUILD, FIXTURES, SOURCE, needs
from support.synthetic import MB, MS, Process, job, make, save

TRACE, PARENT = "1234567890abcdef1234567890abcdef", "00c0ffee00c0ffee"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"
START = 1_700_000_000 * 10**9


def export(work, trace="t.buildprof", status=0, **variables):
    return work.buildprof(
        "export", trace, "--format", "otlp", env=work.env | variables, status=status
    )


def spans_of(text):
    requests = [json.loads(line)["resourceSpans"][0] for line in text.split("\n")[:-1]]
    return [span for request in requests for span in request["scopeSpans"][0]["spans"]]


def attributes(owner):
    return {pair["key"]: next(iter(pair["value"].values())) for pair in owner["attributes"]}


def officially(work, text, *traceparents):
    python = shutil.which("python", path=os.environ.get("BUILDPROF_OTEL", ""))
    if not python:
        pytest.skip("needs OpenTelemetry's packages in BUILDPROF_OTEL")
    check = SOURCE / "tests/e2e/support/otlp_check.py"
    return work.command(python, "-I", check, *traceparents, input=text).stdout.splitlines()


def test_the_spans_are_the_build_and_its_jobs(work):
    jobs = [job("gen.h", 700), job("a.o", 100, "gen.h", memory=50 * MB), job("b.o", 200)]
    labels = ("commit=old", "commit=abc", "branch=main", "job=linux", "run=7")
    save(work, "t.buildprof", make(jobs, slots=2), labels=labels)
    text = export(work, OTEL_SERVICE_NAME="app").stdout
    build, *rest = spans = spans_of(text)
    assert {
        span["name"]: tuple(
            (int(span[f"{end}TimeUnixNano"]) - START) / MS for end in ("start", "end")
        )
        for span in spans
    } == {"build": (0, 800), "gen.h": (0, 700), "b.o": (0, 200), "a.o": (700, 800)}
    assert {(span["traceId"], span["parentSpanId"]) for span in rest} == {
        (build["traceId"], build["spanId"])
    }
    assert "parentSpanId" not in build
    assert not any("status" in span for span in spans)
    assert [attributes(span)["buildprof.job.critical"] for span in rest] == [True, False, True]
    assert attributes(rest[2])["buildprof.peak_rss_bytes"] == str(50 * MB)
    assert (
        attributes(build).items()
        >= {
            "buildprof.cpu_ns": str(1000 * MS),
            "buildprof.critical_path_ns": str(800 * MS),
            "cicd.pipeline.task.name": "linux",
            "cicd.pipeline.task.run.result": "success",
        }.items()
    )
    assert (
        attributes(json.loads(text)["resourceSpans"][0]["resource"]).items()
        >= {
            "service.name": "app",
            "vcs.ref.head.revision": "abc",
            "vcs.ref.head.name": "main",
            "cicd.pipeline.run.id": "7",
            "buildprof.label.commit": "abc",
        }.items()
    )
    officially(work, text)


@needs("make")
def test_only_what_failed_the_build_is_an_error_whatever_the_bytes(work):
    work.write("Makefile", b"all:\n\t-sh -c 'exit 1'\n\tsh -c 'echo >\"caf\xe9\"; exit 3'\n")
    work.record("make", "X=\udcff", flags=("--label", '\udcff"=\n'), status=2)
    text = export(work).stdout
    build, ignored, cause = spans_of(text)
    assert attributes(build)["cicd.pipeline.task.run.result"] == "failure"
    assert build["status"] == {"code": 2, "message": "caf\ufffd exited with status 3"}
    assert [attributes(span).get("error.type") for span in (build, ignored, cause)] == [
        "2",
        None,
        "3",
    ]
    assert ("status" in ignored, cause["status"]["code"]) == (False, 2)
    officially(work, text)


def test_a_cut_recording_is_no_success(work):
    save(work, "cut", make([job("a", 1)]), ended=False)
    text = export(work, "cut").stdout
    build = attributes(spans_of(text)[0])
    assert (build["cicd.pipeline.task.run.result"], build["error.type"]) == ("error", "_OTHER")
    assert "process.exit.code" not in build
    officially(work, text)


def test_the_parent_is_the_builds_own_or_else_the_exports(work):
    work.record("sh", "-c", "/bin/true; /bin/true", env=work.env | {"TRACEPARENT": TRACEPARENT})
    text = export(work).stdout
    assert {span["traceId"] for span in spans_of(text)} == {TRACE}
    assert spans_of(text)[0]["parentSpanId"] == PARENT
    assert export(work, TRACEPARENT=TRACEPARENT.replace("c0ffee", "facade")).stdout == text
    work.record("true")
    assert spans_of(export(work, TRACEPARENT=TRACEPARENT).stdout)[0]["parentSpanId"] == PARENT


def test_a_traceparent_is_read_as_the_official_propagator_reads_it(work):
    ids = f"{TRACE}-{PARENT}"
    texts = [
        f"00-{ids}-00",
        f" 00-{ids}-01\t",
        f"cc-{ids}-09-more",
        f"cc-{ids}-01",
        f"00-{ids}-01-more",
    ]
    texts += [f"cc-{ids}-01.more", f"ff-{ids}-01", f"00-{ids}", f"00-{ids.upper()}-01", "nonsense"]
    texts += [
        f"00-{'0' * 32}-{PARENT}-01",
        f"00-{TRACE}-{'0' * 16}-01",
        f"00-{ids}0-01",
        f"0-{ids}-01",
    ]
    save(work, "t.buildprof", make([job("a", 1)]))
    found = []
    for text in texts:
        result = export(work, TRACEPARENT=text)
        build = spans_of(result.stdout)[0]
        assert ("not a valid" in result.stderr) == ("parentSpanId" not in build)
        found.append("invalid" if result.stderr else f"{build['traceId']} {build['parentSpanId']}")
    assert found == officially(work, "", *texts)
    assert found.count("invalid") == 10


def test_ids_belong_to_the_recording(work):
    for day in (0, 1):
        save(work, f"{day}.buildprof", make([job("a", 1), job("b", 1)]), day=day)
    work.buildprof("export", "0.buildprof", "--format", "perfetto", "-o", "redrawn")
    first, second = (export(work, f"{day}.buildprof").stdout for day in (0, 1))
    assert export(work, "redrawn").stdout == first
    spans = spans_of(first + second)
    assert [len({span[name] for span in spans}) for name in ("traceId", "spanId")] == [2, 6]


def test_a_file_with_no_date_is_refused(work):
    work.buildprof("import", "-o", "log", FIXTURES / "ninja-log/two-runs.ninja_log")
    result = export(work, "log", status=2)
    assert (result.stdout, "need the date" in result.stderr) == ("", True)


@pytest.mark.slow
@needs("curl")
def test_the_guide_posts_a_large_build_in_requests_that_a_collector_takes(work):
    children = [job(f"{number}.o", 1).moved(number) for number in range(10_001)]
    save(work, "output.buildprof", Process("make", 0, 10_001, children=children), file_events=False)
    posts = []

    def collect(method, url, headers, body):
        posts.append((method, url.path, headers["Content-Type"], body.decode()))
        return 200, b"{}"

    work.env.update(
        PATH=f"{BUILD}:{work.env['PATH']}",
        OTEL_EXPORTER_OTLP_ENDPOINT=mock_server.serve(work, collect),
        no_proxy="*",
    )
    work.command("bash", "-ec", manual.block_with("dashboards.md", "sh", "/v1/traces"))
    assert [post[:3] for post in posts] == [("POST", "/v1/traces", "application/json")] * 2
    assert len(posts[0][3]) < 20 << 20
    assert len({span["spanId"] for post in posts for span in spans_of(post[3])}) == 10_002
    officially(work, posts[1][3])
