"""Whatever happens to the build or the recorder, what was recorded can be read, and holds no secret."""

import os
import signal
from pathlib import Path

from harness import main
from recording import Recording, for_backends, until

WAITING = "cat in; until [ -e go ]; do sleep .02; done; cat in >o; exit 3"


def child_named(pid, name):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return next((int(c) for c in children if Path(f"/proc/{c}/comm").read_text() == f"{name}\n"), 0)


@for_backends(globals())
class Interrupted(Recording):
    def begin(self, script=WAITING):
        recording = self.start("sh", "-c", script)
        recording.stdout.readline()
        return recording

    def partial(self):
        (path,) = (self.scratch / "cache/buildprof").iterdir()
        return path

    def test_an_interrupt_leaves_a_finished_trace_with_the_running_jobs_marked(self):
        self.write(
            "Makefile",
            "all: quick slow\nquick:\n\t@cat in >o\nslow:\n\t@echo; while sleep .1; do :; done\n",
        )
        for send, number in ((os.killpg, 2), (os.kill, 15), (os.killpg, 1)):
            recording = self.begin("exec make")
            send(recording.pid, number)
            # make exits 2 if its child dies before it has handled the signal itself.
            self.assertIn(recording.wait(), (-number, 2))
            shown = 2 if recording.returncode == 2 else 128 + number
            self.assertEqual(self.build_row()["exit_code"], shown)
            self.assertTrue(self.build_row()["complete"])
            shells = [r for r in self.rows("process") if r["argv"][0] == "/bin/sh" and r["execed"]]
            self.assertEqual([row.get("interrupted", False) for row in shells], [False, True])

    def test_the_build_outlives_the_recorder_and_the_partial_file_is_read(self):
        self.write("t.buildprof", "earlier", 0o666)
        recording = self.begin()
        export = ["export", self.partial(), "--format", "jsonl"]
        wanted = f'"{self.dir}/in"' if self.sees_files else '["cat","in"]'
        until(lambda: wanted in self.buildprof(*export, status=None).stdout, "the flush")
        recording.kill()
        recording.wait()
        self.write("go", "")
        recording.communicate()
        self.assertEqual((self.dir / "o").read_text(), "hi\n")
        self.assertEqual((self.dir / "t.buildprof").read_text(), "earlier")
        left = self.partial()
        self.assertFalse(self.build_row(left)["complete"])
        for command in (["report", left], ["simulate", left], ["diff", left, left]):
            self.buildprof(*command)
        for flags, told in ((["-q"], True), (["-q"], False), ([], True)):
            self.assertEqual(left.name in self.record("true", flags=flags).stderr, told)

    def test_a_crash_of_the_writer_keeps_the_builds_status(self):
        recording = self.begin()
        os.kill(until(lambda: child_named(recording.pid, "bp-writer"), "it"), signal.SIGKILL)
        self.write("go", "")
        self.assertIn(self.partial().name, recording.communicate()[1])
        self.assertEqual((recording.returncode, (self.dir / "o").read_text()), (3, "hi\n"))

    def test_a_stalled_writer_does_not_stall_the_build(self):
        script = "echo; until [ -e go ]; do sleep .02; done; i=0; "
        recording = self.begin(script + "while [ $((i+=1)) -le 3000 ]; do : >f$i; done; echo")
        writer = until(lambda: child_named(recording.pid, "bp-writer"), "it")
        os.kill(writer, signal.SIGSTOP)
        self.write("go", "")
        recording.stdout.readline()
        os.kill(writer, signal.SIGCONT)
        self.assertEqual(recording.wait(), 0)
        self.assertEqual(len(self.accesses()), 3000 * self.sees_files)


class Output(Recording):
    def test_overflow_of_the_queue_is_a_gap(self):
        script = (
            f"echo; until [ -e go ]; do sleep .02; done; {self.probes}/hazards count-stops 900000"
        )
        recording = self.start("sh", "-c", script)
        recording.stdout.readline()
        writer = until(lambda: child_named(recording.pid, "bp-writer"), "it")
        os.kill(writer, signal.SIGSTOP)
        self.write("go", "")
        recording.stdout.readline()
        os.kill(writer, signal.SIGCONT)
        self.assertEqual(recording.wait(), 0)
        (gap,) = self.build_row()["gaps"]
        self.assertGreaterEqual(int(gap["detail"].split()[0]) + self.accesses()["read in"], 900000)
        self.assertEqual({row["exit_code"] for row in self.rows("process")}, {0})

    def test_a_full_disk_stops_the_recording_and_not_the_build(self):
        self.mkdir("small")
        recorder = " ".join(map(str, self.recorder()))
        script = f"""mount -t tmpfs -o size=8k t small
            XDG_CACHE_HOME=$PWD/small {recorder} sh -c '
                for i in 1 2 3; do env true $(head -c 6000 /dev/urandom | base64); sleep .5; done
                cat in; exit 3'"""
        result = self.command("unshare", "-Urm", "sh", "-c", script, status=3)
        self.assertEqual(result.stdout, "hi\n")
        self.assertIn("No space left", result.stderr)
        self.assertFalse(self.build_row()["complete"])

    def test_an_unwritable_output_is_reported_before_the_build(self):
        for output in ("absent/t.buildprof", "in/t.buildprof", "."):
            self.assertEqual(self.record("echo", "ran", output=output, status=125).stdout, "")

    def test_the_build_sees_no_file_of_ours_and_may_delete_the_folder(self):
        self.mkdir("out")
        result = self.shell("ls -A out; rm -r out", output="out/t.buildprof")
        self.assertEqual(result.stdout, "")
        self.assertTrue(self.build_row("out/t.buildprof")["complete"])

    def test_two_recorders_with_one_output(self):
        recordings = [self.start("sh", "-c", f"{WAITING} # {i}") for i in range(4)]
        self.write("go", "")
        self.assertEqual([recording.wait() for recording in recordings], [3] * 4)
        self.assertTrue(self.build_row()["complete"])

    def test_the_recording_names_its_machine_and_labels(self):
        self.command("taskset", "1", *self.recorder("--label", "a=b=c", "--label", "d="), "true")
        row = self.build_row()
        self.assertEqual((row["labels"], row["cpu_count"]), ({"a": "b=c", "d": ""}, 1))
        self.assertEqual((row["hostname"], row["cwd"]), (os.uname().nodename, str(self.dir)))

    def test_secrets_never_reach_the_file(self):
        self.env |= {"MY_TOKEN": "CANARY-outer", "PLAIN": "CANARY-unrelated"}
        script = """env true --token=CANARY1 https://u:CANARY2@example.invalid -O2 "x$MY_TOKEN" \
            'Authorization: Bearer CANARY3' own-7; DB_PASSWORD=$(cat p) sh -c 'touch f-$DB_PASSWORD'"""
        self.write("p", "CANARY-inner")
        self.write("run", script)
        self.record("sh", "run", flags=["--redact", "own-[0-9]"])
        self.assertNotRegex(str(self.rows()), "CANARY|own-7")
        self.assertIn("-O2", self.rows("process")[1]["argv"])
        self.assertTrue(self.rows("process")[1]["redacted"])
        self.record("sh", "run", flags=["--no-redact"])
        self.assertIn("--token=CANARY1", self.rows("process")[1]["argv"])


if __name__ == "__main__":
    main()
