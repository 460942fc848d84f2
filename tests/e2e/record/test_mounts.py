"""A path names the file that the kernel meant, under any root or mount."""

import pytest
from support.recording import on_backends

pytestmark = on_backends("inline", "ptrace")


@pytest.fixture(autouse=True)
def folders(recorder):
    recorder.write("d/f", "")
    recorder.mkdir("m")


def mounting(recorder, *argv, **options):
    """Records in a namespace of the recorder's own, in which the build may mount."""
    return recorder.plain("unshare", "-Urm", *recorder.prefix(), *argv, **options)


def test_a_bind_mount_in_the_recorders_namespace(recorder):
    mounting(recorder, "sh", "-c", "read x <in; mount --bind d m; read x <m/f; cat m/absent; :")
    recorder.assert_exact("read d/f", "miss d/absent")
    assert "read m/f" not in recorder.accesses()


def test_a_covered_working_directory(recorder):
    mounting(recorder, "sh", "-c", "cd m; mount --bind ../d ../m; : >new; mv new old; cat ../m/f")
    recorder.assert_exact("write m/new", "rename m/new m/old", "read d/f")


def test_a_working_directory_on_a_detached_mount_is_a_gap(recorder):
    for use in (": <f", "cat absent", "rm f"):
        mounting(recorder, "sh", "-c", f"mount --bind d m; cd m; umount -l ../m; {use}; :")
        assert recorder.gap_kinds() == {"path"}, use


def test_the_new_mount_calls(recorder):
    mounting(recorder, recorder.probes / "mounts", "tree")
    recorder.assert_exact("read d", "read d/f", "write m/under", "unlink m/under")
    mounting(recorder, recorder.probes / "mounts", "tree", "unattached")
    assert recorder.gap_kinds() == {"path"}


def test_a_root_for_one_open(recorder):
    (recorder.dir / "d/up").symlink_to("/..")
    recorder.probe("mounts", "in-root")
    recorder.assert_exact("read d/f", "miss d/absent", "miss d/gone")


def test_a_root_by_descriptor(recorder):
    result = mounting(recorder, recorder.probes / "mounts", "root-by-descriptor", status=None)
    assert result.returncode in (0, 77)  # before Linux 7.3 there is no such call
    recorder.assert_exact(*(["read d/f", "miss d/absent"] if result.returncode == 0 else []))
