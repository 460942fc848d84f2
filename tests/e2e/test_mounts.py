"""A path names the file that the kernel meant, under any root or mount, and whoever changes it."""

import os
import shlex
import subprocess

from harness import main, needs, needs_root
from recording import Recording, for_backends

SANDBOX = "bwrap --dev-bind / /"
SYSTEM = "--ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc"


class Paths(Recording):
    unwatched = frozenset()

    def assert_exact(self, *expected):
        seen = set(self.accesses())
        self.assertEqual(self.gap_kinds(), self.unwatched, self.build_row()["gaps"])
        self.assertLessEqual({a for a in expected if self.sees_misses or "miss" not in a}, seen)

    def paths(self, op):
        return [row["path"] for row in self.rows("file") if row["op"] == op]


@for_backends(globals(), "inline", "ptrace", "fanotify")
@needs("bwrap")
class Sandboxes(Paths):
    def setUp(self):
        super().setUp()
        for name in ("a", "b", "m"):
            self.mkdir(name)
        self.write("b/data", "other\n", 0o666)
        if self.backend == "fanotify":
            self.unwatched = {"filesystem"}  # the tmpfs that is the sandbox's root

    def test_a_bind_mount_keeps_the_names_from_outside(self):
        self.write(
            "Makefile",
            f"all:\n\t{SANDBOX} --bind a /mnt cp in /mnt/data\n"
            f"\t{SANDBOX} --bind b /mnt cp /mnt/data /mnt/copy\n\tcp a/data final\n",
        )
        self.record("make", "-s")
        self.assert_exact("write a/data", "read b/data", "write b/copy", "read a/data")
        self.assertEqual([p for p in self.paths("read") if p.startswith("/mnt/")], [])

    def test_every_kind_of_call_in_a_new_root(self):
        self.write("a/prog", "#!/usr/bin/sh\n. ./missing", 0o755)
        script = "cd /w; echo >x; mv x y; ln -s /w/y l; cat l absent; ln y h; rm h; ./prog; :"
        self.shell(f"bwrap {SYSTEM} --bind a /w /usr/bin/sh -c {shlex.quote(script)}")
        self.assert_exact(
            *("write a/x", "rename a/x a/y", "symlink a/y a/l", "read a/y", "miss a/absent"),
            *("link a/y a/h", "unlink a/h", "read a/prog", "miss a/missing"),
        )
        (cat,) = (row for row in self.rows("process") if row["argv"][0] == "cat")
        self.assertEqual((cat["cwd"], cat["exe"]), (f"{self.dir}/a", "/usr/bin/cat"))

    def test_nested_sandboxes_and_a_bound_file(self):
        inner = f"{SANDBOX} --bind /mnt/data {self.dir}/in sh -c 'cat {self.dir}/in; :'"
        self.assertEqual(self.shell(f"{SANDBOX} --bind b /mnt {inner}").stdout, "other\n")
        self.assert_exact()
        self.assertEqual(set(self.accesses(self.rows("process")[-1]["id"])), {"read b/data"})

    def test_private_filesystems_share_no_name(self):
        if self.backend == "fanotify":
            return
        step = f"{SANDBOX} --tmpfs /mnt sh -c 'echo >/mnt/private; cat /mnt/private'"
        self.shell(f"{step}; {step}")
        self.assert_exact()
        names = [[p for p in self.paths(op) if p.endswith("/private")] for op in ("write", "read")]
        self.assertEqual(names[0], names[1])
        self.assertEqual(len(set(names[0])), 2, names)

    def test_a_response_file_is_the_one_in_the_sandbox(self):
        self.write("a/args", "--version")
        (self.dir / "a/link").symlink_to("/mnt/args")
        self.shell(f"{SANDBOX} --bind a /mnt cc @/mnt/link")
        expanded = [row.get("argv_expanded") for row in self.rows("process")]
        self.assertIn(["cc", "--version"], expanded)

    def test_an_overlay_is_a_gap(self):
        script = "mount -t overlay -o lowerdir=a:b none m && cat m/data"
        self.record("unshare", "-Urm", "sh", "-c", script)
        self.assertEqual(self.gap_kinds(), {"filesystem" if self.backend == "fanotify" else "path"})

    def test_the_root_of_a_sandbox_seen_from_outside_is_a_gap(self):
        if self.backend == "fanotify":
            return
        self.plain("mkfifo", "pid", "done")
        inside = "mount --bind b m; echo $$ >pid; cat done"
        self.shell(
            f"unshare -Urm sh -c '{inside}' & cat /proc/$(cat pid)/cwd/m/data; : >done; wait"
        )
        self.assertEqual(self.gap_kinds(), {"path"})


@for_backends(globals(), "inline", "ptrace")
class Roots(Paths):
    def setUp(self):
        super().setUp()
        self.write("d/f", "")
        self.mkdir("m")

    def mounting(self, *argv, **options):
        """Records in a namespace of the recorder's own, in which the build may mount."""
        return self.plain("unshare", "-Urm", *self.recorder(), *argv, **options)

    def test_a_bind_mount_in_the_recorders_namespace(self):
        self.mounting("sh", "-c", "read x <in; mount --bind d m; read x <m/f; cat m/absent; :")
        self.assert_exact("read d/f", "miss d/absent")
        self.assertNotIn("read m/f", self.accesses())

    def test_a_covered_working_directory(self):
        self.mounting("sh", "-c", "cd m; mount --bind ../d ../m; : >new; mv new old; cat ../m/f")
        self.assert_exact("write m/new", "rename m/new m/old", "read d/f")

    def test_a_working_directory_on_a_detached_mount_is_a_gap(self):
        for use in (": <f", "cat absent", "rm f"):
            self.mounting("sh", "-c", f"mount --bind d m; cd m; umount -l ../m; {use}; :")
            self.assertEqual(self.gap_kinds(), {"path"}, use)

    def test_the_new_mount_calls(self):
        self.mounting(self.probes / "mounts", "tree")
        self.assert_exact("read d", "read d/f", "write m/under", "unlink m/under")
        self.mounting(self.probes / "mounts", "tree", "unattached")
        self.assertEqual(self.gap_kinds(), {"path"})

    def test_a_root_for_one_open(self):
        (self.dir / "d/up").symlink_to("/..")
        self.probe("mounts", "in-root")
        self.assert_exact("read d/f", "miss d/absent", "miss d/gone")

    def test_a_root_by_descriptor(self):
        result = self.mounting(self.probes / "mounts", "root-by-descriptor", status=None)
        self.assertIn(result.returncode, (0, 77))  # before Linux 7.3 there is no such call
        self.assert_exact(*(["read d/f", "miss d/absent"] if result.returncode == 0 else []))


@for_backends(globals())
@needs_root
class FileServers(Paths):
    def setUp(self):
        super().setUp()
        self.mkdir("m")
        self.become = []

    def mounting(self, *argv):
        return self.plain("unshare", "-m", *self.recorder(), *argv, timeout=60)

    def test_the_tracer_never_waits_for_a_server_that_waits_for_it(self):
        (self.dir / "to-m").symlink_to("m")
        for way in ("mount", "fsopen"):
            for sandbox in ([], ["unshare", "-m"]):
                self.mounting(*sandbox, self.probes / "mounts", "fuse", way)
                self.assertIn("filesystem", self.gap_kinds())
                self.assert_saw("read in")

    @needs("bindfs")
    def test_programs_that_run_from_it(self):
        self.write("src/script", "#!/bin/sh\ncat in\n", 0o755)
        self.command("cp", "/bin/cat", "src")
        script = "bindfs src m; m/script & m/cat in; wait; umount m"
        self.assertEqual(self.mounting("sh", "-c", script).stdout, "hi\nhi\n")
        self.assertEqual(self.gap_kinds(), {"filesystem"})
        self.assertIn(["m/cat", "in"], [row["argv"] for row in self.rows("process")])


@for_backends(globals(), "inline", "ptrace", "fanotify")
class Changes(Paths):
    def meanwhile(self, before, change, after):
        """Records two pieces of shell, and makes a change from outside between them."""
        recording = self.start(
            "sh", "-c", f"{before}; echo; read x; {after}", stdin=subprocess.PIPE
        )
        recording.stdout.readline()
        self.command("sh", "-c", change)
        recording.communicate("\n")

    def setUp(self):
        super().setUp()
        for name in ("old/f", "old/g", "new/f", "new/g"):
            self.write(name, "\n")
        (self.dir / "link").symlink_to("old")

    def test_a_link_that_is_changed_from_outside(self):
        change = "ln -sfn new link; sleep .1"
        self.meanwhile("cat link/f link/x >/dev/null", change, "cat link/f link/x")
        self.assert_exact("read old/f", "miss old/x", "read new/f", "miss new/x")

    def test_a_directory_that_becomes_a_link(self):
        self.meanwhile("cat old/f >/dev/null", "rm -r old; ln -s new old; sleep .1", "cat old/g")
        self.assert_exact("read old/f", "read new/g")

    def test_a_change_while_opens_wait_in_the_log_is_exact_or_a_gap(self):
        for change in ("ln -sfn new link", "rm link"):
            self.command("ln", "-sfn", "old", "link")
            self.meanwhile("read x <in; read x <link/f", change, ":")
            self.assertTrue("read old/f" in self.accesses() or self.gap_kinds() == {"path"})

    def test_a_working_directory_that_is_renamed_from_outside(self):
        self.meanwhile("cd old; cat f >/dev/null", "mv old moved", "cat g x")
        self.assertIn("read moved/g", self.accesses())
        self.assertEqual("miss moved/x" in self.accesses(), self.sees_misses)

    def test_the_builds_own_links_raise_no_gap(self):
        steps = "ln -sfn new link; read x <link/f; cp -a link copy; read x <copy/g; rm copy; "
        self.shell(f"read x <link/f; {steps} mkdir copy; : >copy/h; rm -r copy")
        self.assert_exact("read old/f", "read new/f", "read new/g", "write copy/h")

    def test_a_file_has_the_type_that_it_had_when_it_was_opened(self):
        self.probe("files", "reused-names")
        marks = {
            os.path.basename(row["path"]): (row.get("directory", False), row.get("special", False))
            for row in self.rows("file")
            if row["op"] in ("read", "write") and "/was-" in row["path"]
        }
        file, folder = (False, False), (True, False)
        self.assertEqual(marks, {"was-written": file, "was-read": file, "was-folder": folder})


if __name__ == "__main__":
    main()
