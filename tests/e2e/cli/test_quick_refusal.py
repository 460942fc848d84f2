"""Damaged, endless and oversized input is refused, or read as far as it is good, in little memory."""

import gzip
import random
import re
import shlex
import zipfile
import zlib

import pytest
from support.foreign_files import (
    INSTANT,
    MACHINE,
    clock,
    heap_trace,
    packet,
    page,
    raw_profile,
    uleb128,
)
from support.harness import BUILD, BUILDPROF, FIXTURES, is_limited, needs
from support.importing import COUNTS

RECORDING = (FIXTURES / "recordings/format-1.buildprof").read_bytes()
HEADER = RECORDING[: RECORDING[1] + 2]
NOT_PROFILES = ("recordings", "redact", "history")
PROFILES = sorted(p for p in FIXTURES.glob("*/*") if p.parent.name not in NOT_PROFILES)
LIMIT = "ulimit -v 250000"
MIB = 1 << 20
TAILS = {"zeros": "cat /dev/zero", "text": "yes", "rubbish": "while cat rubbish; do :; done"}


@pytest.fixture(autouse=True)
def inputs(work):
    work.write("t", RECORDING)
    work.write("rubbish", random.Random(1).randbytes(MIB))


def shell(work, line, status, pattern="^"):
    limit = LIMIT if is_limited() else ":"
    script = f'bp() ({limit}; exec {shlex.quote(str(BUILDPROF))} "$@"); {line}'
    result = work.command("sh", "-c", script, status=status)
    assert re.search(pattern, result.stderr)
    return result


@pytest.mark.parametrize("tail", TAILS)
def test_a_tail_is_not_read(work, tail):
    whole = shell(work, "bp export t --format jsonl", 0).stdout.split("\n")
    line = f"(cat t; {TAILS[tail]}) | bp export - --format jsonl"
    result = shell(work, line, 0, f"standard input .* from byte {len(RECORDING)} on")
    assert result.stdout.split("\n")[1:] == whole[1:]


@pytest.mark.parametrize(
    "words", ["report t", "why t Makefile", "simulate t", f"import --into t -o u {COUNTS}"]
)
def test_every_subcommand_reads_a_preallocated_file(work, words):
    shell(work, "truncate -s 2G t", 0)
    shell(work, f"bp {words}", 0, r"t is incomplete: .* byte \d+")


def test_what_follows_gzip_data_is_ignored_as_gzip_does(work):
    shell(work, "gzip t; truncate -s 2G t.gz; bp report t.gz", 0, "^$")


@pytest.mark.parametrize("tail", TAILS)
def test_a_packet_cannot_claim_the_rest(work, tail):
    work.write("start", HEADER + b"\n" + uleb128(1 << 40))
    shell(work, f"(cat start; {TAILS[tail]}) | bp report -", 2, f"after byte {len(HEADER)}")


@pytest.mark.slow
def test_a_chunk_of_zeros_is_not_inflated(work):
    def field(number, value):
        return uleb128(number << 3 | 2) + uleb128(len(value)) + value

    deflater = zlib.compressobj(1)
    zeros = b"".join(deflater.compress(bytes(MIB)) for _ in range(300)) + deflater.flush()
    work.write("t", HEADER + field(1, field(7779, zeros) + field(7778, bytes(16 * MIB))))
    shell(work, "bp report t", 2, f"t: .* damaged at or after byte {len(HEADER)}")


@pytest.mark.parametrize("words", ["report", "open", "import -o u"])
def test_devices(work, words):
    shell(work, f"bp {words} /dev/zero", 2, "/dev/zero: .*not a")


@pytest.mark.slow
def test_memory_may_run_out_anywhere(work):
    work.command(BUILD / "tests/bench/generate", "--processes", "40000", "t")
    for kilobytes in range(24000, 64000, 2000) if is_limited() else ():
        line = f"ulimit -v {kilobytes}; exec $0 report t"
        result = work.command("sh", "-c", line, BUILDPROF, status=None)
        assert result.returncode in (0, 2), line
        assert ("out of memory" in result.stderr) == (result.returncode == 2)


@needs("unzip")
def test_archives(work):
    with zipfile.ZipFile(work.dir / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t", HEADER + b"\n\0" * 8 * MIB)
    shell(work, "bp open a.zip", 2, "a.zip: is over the limit .* unpack it")
    shell(work, "cat a.zip /dev/zero | bp open -", 2, r"byte \d+: the byte 0x00 repeats")


def test_an_endless_download_is_stopped(work):
    work.write("bin/curl", "#!/bin/sh\nexec yes\n", 0o755)
    shell(work, "PATH=bin:$PATH; bp open http://127.0.0.1/t", 2, "/t: not a recording")


@pytest.mark.slow
@pytest.mark.parametrize("path", PROFILES)
@pytest.mark.parametrize("tail", TAILS)
def test_a_tail_is_not_loaded(work, path, tail):
    line = f"(cat {shlex.quote(str(path))}; {TAILS[tail]}) | bp import -o u -"
    is_kept = path.suffix in (".sprk", ".profdata")
    pattern = "^" if is_kept else r"stdin: (byte|line) \d+"
    result = shell(work, line, 0 if is_kept else 2, pattern)
    assert "out of memory" not in result.stderr


def test_a_file_over_the_limit_is_not_read(work):
    work.write("big", COUNTS.read_bytes())
    shell(work, "truncate -s 2G big; bp import -o u big", 2, "big: is over the limit of 1024")


@pytest.mark.slow
def test_a_long_profile_is_read_to_its_end(work):
    filler = packet("Unknown", b"ab" * (MIB // 2)) * 40
    last = packet("DataBytes", page(1, 5, 5, [("last", INSTANT)], "0000"))
    work.write("long", MACHINE + clock("TimestampFreq", 10**9, 0) + filler + last)
    work.buildprof("import", "-o", "u", "long")
    assert '"last"' in str(work.buildprof("export", "u", "--format", "jsonl").stdout)

    module = raw_profile([("f", 1, [1] * (MIB // 8), {}), ("g", 1, [1], {})])
    work.write("long", module * 40 + b"stranger")
    shell(work, "bp import -o u long", 2, f"byte {len(module) * 40}: what follows")


@pytest.mark.slow
def test_bombs_and_nesting(work):
    events, log = b'{"traceEvents":[', b"# ninja log v5\n"
    for content, pattern in [
        (events + b"[" * MIB, "nesting too deep"),
        (events + b"[" + b"{}," * MIB, "100000 parts"),
        (events + b'"' + b"a" * 20 * MIB, "limit of 16 MiB"),
        (b"<trace-query-result>" + b"<a>" * MIB, "nested over 256"),
        (log + b"a" * 20 * MIB, "a line is over the limit"),
        (log + b"a\n" * MIB, "line 10002: .* from line 2 on"),
        (COUNTS.read_bytes() + bytes(40 * MIB), "the byte 0x00 repeats"),
        (heap_trace(0xA1000000) * MIB, "byte 262144: over 65536"),
    ]:
        work.write("bomb", gzip.compress(content, 1))
        shell(work, "bp import -o u bomb", 2, f"bomb: .*{pattern}")


@pytest.mark.slow
def test_lack_of_memory_is_an_error_like_any_other(work):
    if is_limited():
        lines = "echo '# ninja log v5'; yes '0\t1\t0\ta\t1'"
        shell(work, f"({lines}) | bp import -o u -", 2, "^buildprof: .*out of memory.*\n$")
        assert not (work.dir / "u").exists()
