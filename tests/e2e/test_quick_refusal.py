"""Damaged, endless and oversized input is refused, or read as far as it is good, in little memory."""

import gzip
import random
import shlex
import zipfile
import zlib

from foreign_files import INSTANT, MACHINE, clock, heap_trace, packet, page, raw_profile, uleb128
from harness import BUILD, BUILDPROF, FIXTURES, Case, main, needs
from importing import COUNTS

RECORDING = (FIXTURES / "recordings/format-1.buildprof").read_bytes()
HEADER = RECORDING[: RECORDING[1] + 2]
PROFILES = sorted(p for p in FIXTURES.glob("*/*") if p.parent.name not in ("recordings", "redact"))
LIMIT = "ulimit -v 250000"
MIB = 1 << 20
TAILS = {"zeros": "cat /dev/zero", "text": "yes", "rubbish": "while cat rubbish; do :; done"}


class Limited(Case):
    def setUp(self):
        super().setUp()
        self.write("t", RECORDING)
        self.write("rubbish", random.Random(1).randbytes(MIB))
        # AddressSanitizer cannot start under a limit.
        self.is_limited = b"__asan_init" not in BUILDPROF.read_bytes()

    def shell(self, line, status, pattern="^"):
        limit = LIMIT if self.is_limited else ":"
        script = f'bp() ({limit}; exec {shlex.quote(str(BUILDPROF))} "$@"); {line}'
        result = self.command("sh", "-c", script, status=status)
        self.assertRegex(result.stderr, pattern)
        return result


class Recordings(Limited):
    def test_a_tail_is_not_read(self):
        whole = self.shell("bp export t --format jsonl", 0).stdout.split("\n")
        for name, tail in TAILS.items():
            with self.subTest(name):
                line = f"(cat t; {tail}) | bp export - --format jsonl"
                result = self.shell(line, 0, f"standard input .* from byte {len(RECORDING)} on")
                self.assertEqual(result.stdout.split("\n")[1:], whole[1:])

    def test_every_subcommand_reads_a_preallocated_file(self):
        self.shell("truncate -s 2G t", 0)
        for words in ("report t", "why t Makefile", "simulate t", f"import --into t -o u {COUNTS}"):
            self.shell(f"bp {words}", 0, r"t is incomplete: .* byte \d+")

    def test_what_follows_gzip_data_is_ignored_as_gzip_does(self):
        self.shell("gzip t; truncate -s 2G t.gz; bp report t.gz", 0, "^$")

    def test_a_packet_cannot_claim_the_rest(self):
        self.write("start", HEADER + b"\n" + uleb128(1 << 40))
        for tail in TAILS.values():
            self.shell(f"(cat start; {tail}) | bp report -", 2, f"after byte {len(HEADER)}")

    def test_a_chunk_of_zeros_is_not_inflated(self):
        def field(number, value):
            return uleb128(number << 3 | 2) + uleb128(len(value)) + value

        deflater = zlib.compressobj(1)
        zeros = b"".join(deflater.compress(bytes(MIB)) for _ in range(300)) + deflater.flush()
        self.write("t", HEADER + field(1, field(7779, zeros) + field(7778, bytes(16 * MIB))))
        self.shell("bp report t", 2, f"t: .* damaged at or after byte {len(HEADER)}")

    def test_devices(self):
        for words in ("report", "open", "import -o u"):
            self.shell(f"bp {words} /dev/zero", 2, "/dev/zero: .*not a")

    def test_memory_may_run_out_anywhere(self):
        self.command(BUILD / "tests/bench/generate", "--processes", "40000", "t")
        for kilobytes in range(24000, 64000, 2000) if self.is_limited else ():
            line = f"ulimit -v {kilobytes}; exec $0 report t"
            result = self.command("sh", "-c", line, BUILDPROF, status=None)
            self.assertIn(result.returncode, (0, 2), line)
            self.assertEqual("out of memory" in result.stderr, result.returncode == 2)

    @needs("unzip")
    def test_archives(self):
        with zipfile.ZipFile(self.dir / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t", HEADER + b"\n\0" * 8 * MIB)
        self.shell("bp open a.zip", 2, "a.zip: is over the limit .* unpack it")
        self.shell("cat a.zip /dev/zero | bp open -", 2, r"byte \d+: the byte 0x00 repeats")

    def test_an_endless_download_is_stopped(self):
        self.write("bin/curl", "#!/bin/sh\nexec yes\n", 0o755)
        self.shell("PATH=bin:$PATH; bp open http://127.0.0.1/t", 2, "/t: not a recording")


class Profiles(Limited):
    def test_a_tail_is_not_loaded(self):
        for path in PROFILES:
            for name, tail in TAILS.items():
                with self.subTest(path.name, tail=name):
                    line = f"(cat {shlex.quote(str(path))}; {tail}) | bp import -o u -"
                    is_kept = path.suffix in (".sprk", ".profdata")
                    pattern = "^" if is_kept else r"stdin: (byte|line) \d+"
                    result = self.shell(line, 0 if is_kept else 2, pattern)
                    self.assertNotIn("out of memory", result.stderr)

    def test_a_file_over_the_limit_is_not_read(self):
        self.write("big", COUNTS.read_bytes())
        self.shell("truncate -s 2G big; bp import -o u big", 2, "big: is over the limit of 1024")

    def test_a_long_profile_is_read_to_its_end(self):
        filler = packet("Unknown", b"ab" * (MIB // 2)) * 40
        last = packet("DataBytes", page(1, 5, 5, [("last", INSTANT)], "0000"))
        self.write("long", MACHINE + clock("TimestampFreq", 10**9, 0) + filler + last)
        self.buildprof("import", "-o", "u", "long")
        self.assertIn('"last"', str(self.buildprof("export", "u", "--format", "jsonl").stdout))

        module = raw_profile([("f", 1, [1] * (MIB // 8), {}), ("g", 1, [1], {})])
        self.write("long", module * 40 + b"stranger")
        self.shell("bp import -o u long", 2, f"byte {len(module) * 40}: what follows")

    def test_bombs_and_nesting(self):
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
            with self.subTest(pattern):
                self.write("bomb", gzip.compress(content, 1))
                self.shell("bp import -o u bomb", 2, f"bomb: .*{pattern}")

    def test_lack_of_memory_is_an_error_like_any_other(self):
        if self.is_limited:
            lines = "echo '# ninja log v5'; yes '0\t1\t0\ta\t1'"
            self.shell(f"({lines}) | bp import -o u -", 2, "^buildprof: .*out of memory.*\n$")
            self.assertFalse((self.dir / "u").exists())


if __name__ == "__main__":
    main()
