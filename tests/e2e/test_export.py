"""Reading recordings as users keep them, and where the results of commands go."""

import gzip
import json
import os
import resource
import stat
import subprocess

from harness import BUILD, BUILDPROF, FIXTURES, Case, main, needs_shared

RELEASED = FIXTURES / "recordings" / "format-1.buildprof"


class ExportCase(Case):
    def setUp(self):
        super().setUp()
        self.whole = RELEASED.read_bytes()
        self.write("t.buildprof", self.whole)

    def export(self, *argv, trace="t.buildprof", kind="jsonl", **options):
        return self.buildprof("export", trace, "--format", kind, *argv, **options)

    def names(self):
        return sorted(path.name for path in self.dir.iterdir())


class Reading(ExportCase):
    def test_a_file_of_format_1_reads_as_it_always_has(self):
        expected = RELEASED.with_suffix(".jsonl").read_text().splitlines()
        rows = self.rows()
        self.assertEqual(len(rows), len(expected))
        for row, old in zip(rows, map(json.loads, expected)):
            self.assertEqual({key: row[key] for key in old}, old)

    def test_gzip_and_pipes_give_the_same(self):
        expected = self.export().stdout
        self.write("t.gz", gzip.compress(self.whole))
        self.assertEqual(self.export(trace="t.gz").stdout, expected)
        piped = self.command("sh", "-c", 'cat t.gz | "$0" export - --format jsonl', BUILDPROF)
        self.assertEqual(piped.stdout, expected)

    def test_a_cut_gzip_file_is_flagged(self):
        self.write("t.gz", gzip.compress(self.whole)[:-100])
        self.assertFalse(self.rows("build", "t.gz")[0]["complete"])

    def test_gzip_cannot_multiply_memory(self):
        self.write("t.gz", gzip.compress(self.whole[:-9] + b"\n\0" * 10_000_000))
        self.assertIn("unpack it", self.export(trace="t.gz", status=2).stderr)

    def test_other_files_are_named_for_what_they_are(self):
        cases = {
            b"": "empty",
            b"# ninja log v5\n": "Ninja log",
            b'{"traceEvents": []}': "buildprof import",
            self.export().stdout.encode(): "export",
            b"\x28\xb5\x2f\xfd....": "zstd",
            b"\x0a\x04\x40\x01\x50\x01": "Perfetto trace",
            b"hello\n": "not a recording",
        }
        for content, words in cases.items():
            with self.subTest(words):
                self.write("other", content)
                result = self.export(trace="other", status=2)
                self.assertIn(words, result.stderr)
                self.assertIn("other: ", result.stderr)
                self.assertEqual(result.stdout, "")
        self.assertIn("not a recording", self.export(trace="/dev/zero", status=2).stderr)
        self.assertIn("is a folder", self.export(trace=".", status=2).stderr)

    def test_a_cut_file_warns_and_stays_flagged_when_redrawn(self):
        self.write("cut", self.whole[:-1])
        self.assertIn("cut short", self.export("-o", "new", trace="cut", kind="perfetto").stderr)
        (build,) = self.rows("build", "new")
        self.assertFalse(build["complete"])
        self.assertEqual([gap["kind"] for gap in build["gaps"]], ["cut"])
        self.assertEqual(self.rows("process", "new"), self.rows("process"))

    def test_bad_usage(self):
        self.assertIn("jsonl", self.buildprof("export", "t.buildprof", status=2).stderr)
        self.assertIn("jsonl", self.export(kind="yaml", status=2).stderr)
        self.assertIn("one recording", self.export("another", status=2).stderr)

    @needs_shared
    def test_perfetto_shows_what_the_journal_holds(self):
        sizes = ("--processes", "800", "--accesses", "80000")
        self.command(BUILD / "tests" / "bench" / "generate", *sizes, "journal")
        self.export("-o", "t.buildprof", trace="journal", kind="perfetto")
        self.perfetto("check", "t.buildprof")
        rows = self.rows()
        slices = self.sql("SELECT ts, dur FROM slice WHERE category = 'buildprof.process'")
        self.assertCountEqual(
            [(int(row["ts"]), int(row["ts"]) + int(row["dur"])) for row in slices],
            [(row["start_ns"], row["end_ns"]) for row in rows if row["type"] == "process"],
        )
        reads = self.sql("SELECT DISTINCT string_value p FROM args WHERE flat_key = 'debug.reads'")
        expected = {row["path"] for row in rows if row.get("op") == "read"}
        self.assertEqual({row["p"] for row in reads}, expected)


class Writing(ExportCase):
    def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(self):
        self.export("-o", "new", umask=0o027)
        self.write("old", "x", 0o600)
        self.export("-o", "old", umask=0)
        modes = [stat.S_IMODE((self.dir / name).stat().st_mode) for name in ("new", "old")]
        self.assertEqual(modes, [0o640, 0o600])
        self.assertEqual(self.names(), ["new", "old", "t.buildprof"])

    def test_an_earlier_file_survives_a_failure(self):
        old = self.write("out", "earlier")
        result = self.export(
            "-o",
            "out",
            status=2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
        self.assertIn("too large", result.stderr)
        self.export("-o", "out", trace="absent", status=2)
        self.assertEqual(old.read_text(), "earlier")
        self.assertEqual(self.names(), ["out", "t.buildprof"])

    def test_only_a_recording_may_replace_its_input(self):
        expected = self.rows()
        self.assertIn("is the input", self.export("-o", "./t.buildprof", status=2).stderr)
        self.export("-o", "t.buildprof", kind="perfetto")
        self.assertEqual(self.rows(), expected)

    def test_links_are_followed_even_to_a_new_file(self):
        (self.dir / "folder").mkdir()
        (self.dir / "folder" / "link").symlink_to("../real")
        for _ in range(2):
            self.export("-o", "folder/link")
            self.assertTrue((self.dir / "folder" / "link").is_symlink())
            self.assertEqual((self.dir / "real").read_text(), self.export().stdout)

    def test_devices_and_fifos_are_written_in_place(self):
        self.export("-o", "/dev/null")
        self.assertTrue(stat.S_ISCHR(os.stat("/dev/null").st_mode))
        os.mkfifo(self.dir / "fifo")
        with subprocess.Popen(["cat", "fifo"], cwd=self.dir, stdout=subprocess.PIPE) as reader:
            self.export("-o", "fifo")
            self.assertEqual(reader.stdout.read().decode(), self.export().stdout)

    def test_a_file_mounted_into_a_container_is_written_in_place(self):
        outside = self.write("outside", "x" * 100_000)
        self.write("inside", "")
        if self.command("unshare", "-rm", "true", status=None).returncode:
            self.skipTest("needs user namespaces")
        script = 'mount --bind outside inside && "$0" export t.buildprof --format jsonl -o inside'
        self.command("unshare", "-rm", "sh", "-c", script, BUILDPROF)
        self.assertEqual(outside.read_text(), self.export().stdout)

    def test_dev_stdout_continues_a_redirection(self):
        script = '{ echo first; "$0" export t.buildprof --format jsonl -o /dev/stdout; } > log'
        self.command("sh", "-c", script, BUILDPROF)
        self.assertEqual((self.dir / "log").read_text(), "first\n" + self.export().stdout)

    def test_what_cannot_be_written_is_reported(self):
        (self.dir / "loop").symlink_to("loop")
        cases = {
            "/dev/full": "No space",
            "absent/out": "make its folder",
            ".": "directory",
            "loop": "symbolic links",
            "t.buildprof/x": "Not a directory",
            "": "No such file",
        }
        for path, words in cases.items():
            with self.subTest(path):
                self.assertIn(words, self.export("-o", path, status=2).stderr)
        for redirection in ("> /dev/full", ">&-"):
            script = f'"$0" export t.buildprof --format jsonl {redirection}'
            result = self.command("sh", "-c", script, BUILDPROF, status=2)
            self.assertIn("standard output", result.stderr)


if __name__ == "__main__":
    main()
