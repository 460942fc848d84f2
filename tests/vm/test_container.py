"""Records in a rootless Podman container that has no capability and the default seccomp profile.

It needs a machine of its own, since it makes a user and a cgroup. scripts/test-vm gives it one.
"""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.harness import BUILDPROF, PROBES, Workspace

USER = "builder:x:1000:1000::/home/builder:/bin/sh\n"
CGROUPS = Path("/sys/fs/cgroup")
MB = 1 << 20

# What systemd does for a user who logs in.
LOG_IN = f"""echo $$ >{CGROUPS}/builder/shell/cgroup.procs
exec setpriv --reuid=1000 --regid=1000 --clear-groups env HOME=/home/builder "$@" """


class Podman(Workspace):
    def __init__(self):
        super().__init__()
        self.add_user()
        programs = [BUILDPROF, PROBES / "hold", PROBES / "spend"]
        programs += map(shutil.which, ("sh", "cat", "make"))
        libraries = set(re.findall(r"(/\S+) \(0x", self.command("ldd", *programs).stdout))
        (self.dir / "image/bin").mkdir(parents=True)
        self.command("cp", "-L", "--parents", *libraries, "image")
        self.command("cp", "-L", *programs, "image/bin")
        self.command("tar", "-C", "image", "-cf", "image.tar", ".")
        self.podman("import", "image.tar", "builder")

    def add_user(self):
        with open("/etc/passwd", "a") as users:
            users.write(USER)
        for name in ("subuid", "subgid"):
            Path("/etc", name).write_text("builder:100000:65536\n")
        Path("/home/builder").mkdir(parents=True)
        (CGROUPS / "builder/shell").mkdir(parents=True)
        for folder in (CGROUPS, CGROUPS / "builder"):
            (folder / "cgroup.subtree_control").write_text("+cpu +memory +pids")
        self.command("chown", "-R", "1000:1000", "/home/builder", CGROUPS / "builder", self.scratch)

    def podman(self, *argv, **options):
        settings = ["--cgroup-manager=cgroupfs", "--events-backend=none", "--runtime=crun"]
        return self.command("sh", "-c", LOG_IN, "sh", "podman", *settings, *argv, **options)

    def run(self, *argv, limits=(), **options):
        isolation = ["--network=none", "--cap-drop=all", "--security-opt=no-new-privileges"]
        folder = ["-v", f"{self.dir}:/work", "-w", "/work", "--cgroup-parent=/builder"]
        flags = ["--rm", "--pull=never", *isolation, *folder, *limits]
        return self.podman("run", *flags, "localhost/builder", *argv, **options)

    def record(self, *argv, **options):
        return self.run("buildprof", "--strict", "-o", "t.buildprof", "--", *argv, **options)


@pytest.fixture(scope="module")
def container():
    with Podman() as workspace:
        yield workspace


def test_the_recording_is_whole_and_fast(container):
    status = container.record("sh", "-c", "cat /proc/self/status >status; cat status").stdout
    assert re.search(r"CapEff:\s+0+\n(?s:.*)Seccomp_filters:\s+2\n", status)
    (build,) = container.rows("build")
    assert (build["backend"], build["gaps"], build["slow_opens"]) == ("inline", [], 0)
    seen = {(row["op"], row["path"]) for row in container.rows("file")}
    assert {("write", "/work/status"), ("read", "/work/status")} <= seen


def test_doctor(container):
    text = container.run("buildprof", "doctor").stdout
    assert re.search(r"(?s)yes; under a seccomp profile.*fast path +engages.*fanotify +no", text)


def test_a_cpu_limit_is_found_and_holds_the_predictions(container):
    container.write("Makefile", "all: a b c d\na b c d: ; spend $@.out 2000\n")
    container.record("make", "-j2", limits=["--cpus=0.5"])
    (build,) = container.rows("build")
    assert (build["cgroup_millicores"], build["cpu_millicores"]) == (500, 500)
    findings = container.json("report", "t.buildprof")["findings"]
    assert [row["kind"] for row in findings if "quota" in row["message"]] == ["busy-machine"]
    assert "low-parallelism" not in [row["kind"] for row in findings]
    for jobs in ("1", "8"):  # 8 s of work on half a CPU
        (row,) = container.json("simulate", "t.buildprof", "--jobs", jobs)["predictions"]
        assert 16e9 <= row["wall_ns"] <= build["wall_ns"] * 1.1


HOLDING = "all: a b c\na b c: ; hold +120 w2000\n"


def test_a_memory_limit_holds_the_advice_and_the_predictions(container):
    container.write("Makefile", HOLDING)
    container.record("make", limits=["--memory=200m"])
    assert container.rows("build")[0]["memory_bytes"] == 200 * MB
    findings = container.json("report", "t.buildprof")["findings"]
    assert "Memory limits the safe -j to 1" in [row["message"] for row in findings]
    assert not re.search("-j[2-9]", json.dumps([row["advice"] for row in findings]))
    text = " ".join(container.buildprof("simulate", "t.buildprof", "-j1", "-j3").stdout.split())
    assert "With 3 at a time, the jobs need more than the 210 MB that their cgroup allows" in text


def test_a_job_that_the_limit_kills_is_explained(container):
    container.write("Makefile", HOLDING)
    result = container.record("make", "-j3", limits=["--memory=200m"], status=2)
    assert "ran out of memory" in " ".join(result.stderr.split())
    assert container.rows("build")[0]["oom_kills"] >= 1
