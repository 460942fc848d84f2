"""Every call on a file is recorded, in every ABI, and the back ends agree."""

import base64
import os
import random
import unittest

from harness import main
from recording import HAS_INLINE, Recording, for_backends

x86_only = unittest.skipUnless(HAS_INLINE, "needs x86-64")


@for_backends(globals())
class Files(Recording):
    def assert_accesses(self, expected):
        if not self.sees_misses:
            expected = [line for line in expected if self.sees_files and line[:4] != "miss"]
        self.assertEqual(sorted(self.accesses().elements()), sorted(expected))
        self.assertEqual(self.gap_kinds(), set())

    def test_reads_and_writes_are_told_apart_however_opens_and_closes_overlap(self):
        """fanotify merges whatever is waiting, and a rename makes it read its queue."""
        chance, script, expected = random.Random(1), [], set()
        for name in (f"f{i}" for i in range(150)):
            self.write(name, "").chmod(0o666)
            held = set()
            for fd in chance.choices((3, 4), k=chance.randint(1, 6)):
                op, arrow = chance.choice((("read", "<"), ("write", "<>")))
                script.append(f"exec {fd}>&-" if fd in held else f"exec {fd}{arrow}{name}")
                expected |= set() if fd in held else {f"{op} {name}"}
                held ^= {fd}
                script += ["mv x y; mv y x"] * (chance.random() < 0.2)
            script.append("exec 3>&- 4>&-")
        self.write("x", "")
        self.shell("\n".join([*script, "for f in f*; do (echo >>$f); done"]))
        self.assertEqual(set(self.accesses(process=1)), expected if self.sees_files else set())

    def test_a_writer_that_also_reads_and_leaves_the_closing_to_its_child(self):
        self.shell(
            "exec 3>log; /bin/true; read x <log; /bin/true; mkfifo go;"
            "(read x <go; echo >&3) & exec 3>&-; echo >go; wait"
        )
        writers = {
            r["process"]
            for r in self.rows("file")
            if r["op"] == "write" and r["path"].endswith("/log")
        }
        self.assertEqual(writers, {1} if self.sees_files else set())

    def test_every_call(self):
        self.mkdir("d")
        self.probe("files", "every-call")
        self.assert_accesses(
            [
                *["read d", "read in", "write d/by-openat", "write d/by-openat2"],
                *["miss d/absent", "miss in/below", "link d/by-openat hard", "symlink in d/soft"],
                *["rename hard d/moved", "rename d/soft d/soft2", "unlink d/soft2", "unlink e"],
            ]
        )
        self.assertEqual(bool(self.rows("file")), self.sees_files)

    @x86_only
    def test_old_calls_with_no_environment(self):
        self.record("env", "-i", self.probes / "files", "old-calls")
        self.assert_accesses(
            [
                *["read in", "write made", "link made hard", "symlink made soft"],
                *["rename hard moved", "unlink moved"],
            ]
        )

    @x86_only
    def test_32_bit_program(self):
        source = """
            .globl _start
            _start: mov $5, %eax; mov $in, %ebx; xor %ecx, %ecx; int $0x80   # open
                    mov $38, %eax; mov $out, %ecx; int $0x80                 # rename
                    mov $11, %eax; mov $true, %ebx; mov $argv, %ecx; xor %edx, %edx; int $0x80
            in: .asciz "in"; out: .asciz "out"; true: .asciz "/bin/true"
            argv: .long in, out, 0
        """
        self.record(self.compile(source, "-m32", "-nostdlib", "-static", suffix=".s"))
        self.assert_accesses(["read a", "read in", "rename in out"])
        self.assertEqual(self.rows("process")[1]["argv"], ["in", "out"])

    def test_a_write_belongs_to_its_opener_and_links_are_resolved(self):
        self.mkdir("d")
        (self.dir / "alias").symlink_to("d")
        self.shell(
            "exec 3>alias/out; (exec 3>&-; sleep .1) & cat alias/../in >&3 & exec 3>&-; wait"
        )
        self.assertEqual(set(self.accesses(1)), {"write d/out"} if self.sees_files else set())
        self.assert_accesses(["write d/out", "read in"])

    def test_a_read_stays_a_read_whoever_closes_it_and_writes_later(self):
        (self.dir / "in").chmod(0o666)
        self.shell("exec 3<in; sleep .2 & exec 3<&-; wait; (echo x >>in)")
        self.assertEqual(set(self.accesses(1)), {"read in"} if self.sees_files else set())

    def test_a_read_that_begins_right_after_a_write(self):
        self.shell(": >f; exec 3<f; /bin/true; exec 3<&-; /bin/true")
        self.assert_accesses(["write f", "read f"])

    def test_overlapping_opens_of_one_file(self):
        (self.dir / "in").chmod(0o666)
        self.shell("exec 3<in; /bin/true; exec 4>>in; /bin/true; exec 4>&-; /bin/true")
        self.assert_accesses(["read in", "write in"])

    def test_directories_that_are_renamed_and_removed_at_once(self):
        self.shell("mkdir d; echo >d/f; mv d e; cat e/f; rm e/f; rmdir e")
        self.assert_accesses(["write d/f", "rename d e", "read e/f", "unlink e/f", "unlink e"])

    def test_names_that_are_not_text(self):
        self.write(os.fsdecode(b"a\xff\nb"), "")
        self.record("cat", b"a\xff\nb")
        paths = [base64.b64decode(row.get("path_base64", "")) for row in self.rows("file")]
        self.assertEqual(bytes(self.dir) + b"/a\xff\nb" in paths, self.sees_files)

    def test_a_read_comes_after_the_write_that_it_saw(self):
        self.shell("for i in 1 2 3; do (echo $i >f); cat f; done")
        rows = [row for row in self.rows("file") if row["path"] == f"{self.dir}/f"]
        order = [row["op"] for row in sorted(rows, key=lambda row: row["ts_ns"])]
        self.assertEqual(order, ["write", "read"] * 3 if self.sees_files else [])

    def test_no_event_of_an_outsider_is_kept(self):
        recording = self.start("sh", "-c", "echo ready; until [ -e done ]; do sleep .02; done")
        recording.stdout.readline()
        self.command("sh", "-c", "cat in >outsider; mv outsider done")
        self.assertEqual(recording.wait(), 0)
        self.assert_accesses([])

    def test_another_filesystem(self):
        other = f"/dev/shm/buildprof-test-{os.getpid()}"
        self.shell(f"cp in {other}; rm {other}")
        ops = [row["op"] for row in self.rows("file") if row["path"] == other]
        self.assertEqual([op for op in ops if op != "miss"], ["write", "unlink"] * self.sees_files)


@for_backends(globals(), "inline", "ptrace")
class ExactFiles(Recording):
    def test_a_file_that_is_named_after_it_is_written(self):
        self.mkdir("d")
        self.probe("files", "unnamed")
        write, link = (row for row in self.rows("file") if row["op"] in ("write", "link"))
        self.assertEqual((link["path"], link["to"]), (write["path"], f"{self.dir}/named"))

    def test_a_dangling_link_misses_its_target(self):
        (self.dir / "link").symlink_to("nowhere/target")
        self.record("cat", "link", status=1)
        self.assertEqual(set(self.accesses()), {"miss nowhere/target"})


if __name__ == "__main__":
    main()
