"""A path in a sandbox is recorded by the name that the file has outside it."""

import shlex

import pytest
from support.harness import needs
from support.recording import needs_kernel, on_backends

pytestmark = needs("bwrap")

SANDBOX = "bwrap --dev-bind / /"
SYSTEM = "--ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc"


def paths(recorder, op):
    return [row["path"] for row in recorder.rows("file") if row["op"] == op]


@pytest.fixture(autouse=True)
def folders(recorder):
    for name in ("a", "b", "m"):
        recorder.mkdir(name)
    recorder.write("b/data", "other\n", 0o666)


def assert_exact(recorder, *expected):
    """fanotify cannot watch the tmpfs that is the sandbox's root."""
    recorder.assert_exact(*expected, gaps={"filesystem"} if recorder.backend == "fanotify" else ())


@on_backends("inline", "ptrace", "fanotify")
def test_a_bind_mount_keeps_the_names_from_outside(recorder):
    recorder.write(
        "Makefile",
        f"all:\n\t{SANDBOX} --bind a /mnt cp in /mnt/data\n"
        f"\t{SANDBOX} --bind b /mnt cp /mnt/data /mnt/copy\n\tcp a/data final\n",
    )
    recorder.record("make", "-s")
    assert_exact(recorder, "write a/data", "read b/data", "write b/copy", "read a/data")
    assert [p for p in paths(recorder, "read") if p.startswith("/mnt/")] == []


@on_backends("inline", "ptrace", "fanotify")
def test_every_kind_of_call_in_a_new_root(recorder):
    recorder.write("a/prog", "#!/usr/bin/sh\n. ./missing", 0o755)
    script = "cd /w; echo >x; mv x y; ln -s /w/y l; cat l absent; ln y h; rm h; ./prog; :"
    recorder.shell(f"bwrap {SYSTEM} --bind a /w /usr/bin/sh -c {shlex.quote(script)}")
    assert_exact(
        recorder,
        *("write a/x", "rename a/x a/y", "symlink a/y a/l", "read a/y", "miss a/absent"),
        *("link a/y a/h", "unlink a/h", "read a/prog", "miss a/missing"),
    )
    (cat,) = (row for row in recorder.rows("process") if row["argv"][0] == "cat")
    assert (cat["cwd"], cat["exe"]) == (f"{recorder.dir}/a", "/usr/bin/cat")


@on_backends("inline", "ptrace", "fanotify")
def test_nested_sandboxes_and_a_bound_file(recorder):
    inner = f"{SANDBOX} --bind /mnt/data {recorder.dir}/in sh -c 'cat {recorder.dir}/in; :'"
    assert recorder.shell(f"{SANDBOX} --bind b /mnt {inner}").stdout == "other\n"
    assert_exact(recorder)
    assert set(recorder.accesses(recorder.rows("process")[-1]["id"])) == {"read b/data"}


@on_backends("inline", "ptrace")
def test_private_filesystems_share_no_name(recorder):
    step = f"{SANDBOX} --tmpfs /mnt sh -c 'echo >/mnt/private; cat /mnt/private'"
    recorder.shell(f"{step}; {step}")
    assert_exact(recorder)
    names = [[p for p in paths(recorder, op) if p.endswith("/private")] for op in ("write", "read")]
    assert names[0] == names[1]
    assert len(set(names[0])) == 2, names


@on_backends("inline", "ptrace", "fanotify")
def test_a_response_file_is_the_one_in_the_sandbox(recorder):
    recorder.write("a/args", "--version")
    (recorder.dir / "a/link").symlink_to("/mnt/args")
    recorder.shell(f"{SANDBOX} --bind a /mnt cc @/mnt/link")
    expanded = [row.get("argv_expanded") for row in recorder.rows("process")]
    assert ["cc", "--version"] in expanded


@on_backends("inline", "ptrace", "fanotify")
@needs_kernel(5, 11, reason="lets no user namespace mount an overlay")
def test_an_overlay_is_a_gap(recorder):
    script = "mount -t overlay -o lowerdir=a:b none m && cat m/data"
    recorder.record("unshare", "-Urm", "sh", "-c", script)
    assert recorder.gap_kinds() == {"filesystem" if recorder.backend == "fanotify" else "path"}


@on_backends("inline", "ptrace")
def test_the_root_of_a_sandbox_seen_from_outside_is_a_gap(recorder):
    recorder.plain("mkfifo", "pid", "done")
    inside = "mount --bind b m; echo $$ >pid; cat done"
    recorder.shell(
        f"unshare -Urm sh -c '{inside}' & cat /proc/$(cat pid)/cwd/m/data; : >done; wait"
    )
    assert recorder.gap_kinds() == {"path"}
