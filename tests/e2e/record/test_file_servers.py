"""The recorder stays off a filesystem that the build itself serves."""

import pytest
from support.harness import needs
from support.recording import on_backends

pytestmark = [on_backends(), pytest.mark.root]


@pytest.fixture(autouse=True)
def mount_point(recorder):
    recorder.mkdir("m")
    recorder.become = []


def mounting(recorder, *argv):
    return recorder.plain("unshare", "-m", *recorder.prefix(), *argv, timeout=60)


def test_the_tracer_never_waits_for_a_server_that_waits_for_it(recorder):
    (recorder.dir / "to-m").symlink_to("m")
    for way in ("mount", "fsopen"):
        for sandbox in ([], ["unshare", "-m"]):
            mounting(recorder, *sandbox, recorder.probes / "mounts", "fuse", way)
            assert "filesystem" in recorder.gap_kinds()
            recorder.assert_saw("read in")


@needs("bindfs")
def test_programs_that_run_from_it(recorder):
    recorder.write("src/script", "#!/bin/sh\ncat in\n", 0o755)
    recorder.command("cp", "/bin/cat", "src")
    script = "bindfs src m; m/script & m/cat in; wait; umount m"
    assert mounting(recorder, "sh", "-c", script).stdout == "hi\nhi\n"
    assert recorder.gap_kinds() == {"filesystem"}
    assert ["m/cat", "in"] in [row["argv"] for row in recorder.rows("process")]
