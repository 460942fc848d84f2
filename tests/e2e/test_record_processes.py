"""Every process is recorded once, with its own command, status and usage."""

import base64
import os

from harness import main
from recording import Recording, for_backends

MB = 1 << 20


@for_backends(globals())
class Processes(Recording):
    def test_statuses(self):
        self.shell("exit 7", status=7)
        self.assertEqual(self.build_row()["exit_code"], 7)
        self.assertEqual(self.build_row()["backend"], self.backend.replace("processes", "ptrace"))
        self.shell("kill -KILL $$", status=-9)
        self.assertEqual([row["exit_code"] for row in self.rows("process")], [137])
        self.assertIn("command not found", self.record("no-such-program", status=127).stderr)
        for line in ("make -j4", "CC=gcc"):
            self.assertIn("sh -c", self.record(line, status=127).stderr)
        self.assertIn("Permission denied", self.record("./in", status=126).stderr)
        self.assertEqual(self.build_row()["exit_code"], 137, "the earlier recording stays")

    def test_each_exec_is_a_process(self):
        self.shell("exec env nice cat in")
        rows = self.rows("process")
        self.assertEqual([row["argv"][0] for row in rows], ["sh", "env", "nice", "cat"])
        self.assertEqual([row["parent"] for row in rows], [None, 1, 2, 3])
        self.assertEqual([row["exit_code"] for row in rows], [None, None, None, 0])
        self.assertEqual(len({row["pid"] for row in rows}), 1)
        self.assertEqual([r["end_ns"] for r in rows[:-1]], [r["start_ns"] for r in rows[1:]])

    def test_script_and_directory(self):
        self.mkdir("d")
        script = self.write("d/run", "#!/bin/sh -e\n(exit 3) || true\n", 0o755)
        self.record("env", "-C", "d", f"PATH={self.dir}/d", "run", "", "two words")
        _, run, subshell = self.rows("process")
        self.assertEqual(run["argv"], ["run", "", "two words"])
        self.assertEqual((run["script"], run["exe"]), (str(script), os.path.realpath("/bin/sh")))
        self.assertEqual((run["cwd"], subshell["cwd"]), (str(script.parent),) * 2)
        self.assertEqual((subshell["execed"], subshell["exit_code"]), (False, 3))
        self.assert_saw("read d/run")

    def test_awkward_arguments(self):
        arguments = [b"a\xff\nb", b"", *[b"x" * 100_000] * 8]
        self.record("true", *arguments)
        (row,) = self.rows("process")
        self.assertEqual([base64.b64decode(word) for word in row["argv_base64"][1:]], arguments)
        self.probe("processes", "no-arguments", "/bin/true")
        self.assertEqual(self.rows("process")[1]["argv"], [])
        self.probe("files", "by-descriptor")
        row = self.rows("process")[1]
        self.assertEqual((row["argv"], row["exe"]), (["renamed"], os.path.realpath("/bin/true")))

    def test_response_files_are_read_before_they_go(self):
        self.write("inner.rsp", "\ufeff-DA='x y'\r\n\r\nb\\ c\r\n")
        self.write("outer.rsp", '-c "@inner.rsp" @absent --token=CANARY-CANARY\n')
        (self.dir / "cc").symlink_to("/bin/true")
        self.shell("env ./cc @outer.rsp last; env true cc @outer.rsp; rm -f *.rsp")
        rows = [row for row in self.rows("process") if row["argv"][0] in ("./cc", "true")]
        self.assertEqual(
            rows[0]["argv_expanded"],
            ["./cc", "-c", "-DA=x y", "b c", "@absent", "--token=[redacted]", "last"],
        )
        self.assertNotIn("argv_expanded", rows[1])

    def test_children_that_stop_before_their_parent_reports_them(self):
        self.probe("processes", "fork-race")
        self.assertEqual([row["parent"] for row in self.rows("process")], [None] + [1] * 32)

    def test_threads_exec_and_outlive_their_leader(self):
        self.assertEqual(self.probe("processes", "thread-execs").stdout, "hi\n")
        self.assertEqual([row["exit_code"] for row in self.rows("process")], [None, 0])
        self.probe("processes", "leader-leaves", status=5)
        self.assertEqual([row["exit_code"] for row in self.rows("process")], [5])
        self.assert_saw("read in")

    def test_untraced_clones_work_and_are_recorded(self):
        self.probe("processes", "untraced")
        self.assertEqual([row["exit_code"] for row in self.rows("process")], [0, 0, 0])
        self.assertEqual(self.gap_kinds(), set())

    def test_usage_is_each_programs_own(self):
        use = [self.probes / "processes", "use"]
        self.record(*use, "200", "60", "exec", *use, "0", "0", "fork", *use, "100", "30")
        first, second, child = self.rows("process")
        for row, milliseconds, megabytes in ((first, 200, 60), (second, 0, 0), (child, 100, 30)):
            self.assertGreaterEqual(row["user_ns"] + row["sys_ns"], milliseconds * 1e6)
            self.assertIn(row["max_rss_bytes"] // MB, range(megabytes, megabytes + 8))
            self.assertEqual(row["write_bytes"], megabytes * MB)
        self.assertLess(second["user_ns"] + second["sys_ns"], child["user_ns"] + child["sys_ns"])

    def test_a_fork_that_nobody_waits_for_keeps_its_time(self):
        self.probe("processes", "unwaited-fork")
        fork = self.rows("process")[1]
        self.assertGreaterEqual(fork["user_ns"] + fork["sys_ns"], 100e6)

    def test_a_crowd_of_live_processes(self):
        self.probe("processes", "crowd", "300", "50")
        self.assertEqual([row["exit_code"] for row in self.rows("process")], [0] * 351)

    def test_namespaces(self):
        self.mkdir("m")
        script = "mount -t tmpfs t m; ln -s .. m/up; cat m/up/in; cat m/up/absent; exit 4"
        result = self.record("unshare", "-Urmpf", "--mount-proc", "sh", "-c", script, status=4)
        self.assertEqual(result.stdout, "hi\n")
        self.assert_saw("read in")
        self.assertEqual("miss absent" in self.accesses(), self.sees_misses)
        self.assertEqual(self.gap_kinds(), {"filesystem"} if self.backend == "fanotify" else set())


@for_backends(globals(), "inline", "ptrace")
class InsideNamespaces(Recording):
    def test_reused_pids_are_new_processes(self):
        probe = [self.probes / "processes", "reuse-pid"]
        self.plain("unshare", "-Urpf", "--mount-proc", *self.recorder(), *probe)
        children = [(row["pid"], row["exit_code"]) for row in self.rows("process")[1:]]
        self.assertEqual(children, [(77, 1), (77, 2), (77, 3)])

    def test_chroot(self):
        self.mkdir("jail")
        self.write("jail/real/x", "")
        (self.dir / "jail/link").symlink_to("/real")
        source = 'int main() { open("/link/absent", 0); return open("../../link/x", 0) < 0; }'
        self.compile(source, "-static", "-include", "fcntl.h", name="jail/a")
        self.record("unshare", "-Ur", "--root=jail", "/a")
        self.assertEqual(
            set(self.accesses()), {"read jail/a", "read jail/real/x", "miss jail/real/absent"}
        )


if __name__ == "__main__":
    main()
