"""The size, time and hash of each version of a file, against stat and xxhsum."""

import ctypes
import os
import random
import select
import time

import pytest
from support import oracle, projects
from support.harness import NOBODY, needs
from support.recording import on_backends

pytestmark = needs("xxhsum")
with_files = on_backends("inline", "ptrace", "fanotify")
with_opens = on_backends("inline", "ptrace")

FIELDS = ("size", "mtime_unix_ns", "hash", "unhashed")
IN_OPEN = 0x20
LONG_AGO_NS = 1_000_000_000_123_456_789

# Changes a file through a mapping after a child has read it. That leaves its times as they were.
MAPPER = r"""
    #include <fcntl.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    #include <unistd.h>
    int main(void) {
        int fd = open("mapped", O_RDWR | O_CREAT, 0644);
        ftruncate(fd, 1);
        char *byte = mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        *byte = 'a';
        system("cat mapped");
        *byte = 'b';
    }
"""

# Waits until the hasher has had its turn: it opens files in order, and this one comes last.
AWAIT_HASHER = r"""
    #include <fcntl.h>
    #include <poll.h>
    #include <sys/inotify.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        int events = inotify_init();
        inotify_add_watch(events, argv[1], IN_ACCESS);
        close(open(argv[1], O_RDONLY));
        return poll(&(struct pollfd){events, POLLIN}, 1, 30000) != 1;
    }
"""

# Each call that makes a folder or sets a time, on a name of its own. The old ones are not on every CPU.
STAMPER = r"""
    #include <fcntl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(void) {
        int folder = open("d", O_PATH);
        syscall(SYS_mkdirat, folder, "made/", 0777);
        syscall(SYS_mkdirat, folder, "absent/made", 0777);
        syscall(SYS_unlinkat, folder, "made", AT_REMOVEDIR);
        syscall(SYS_utimensat, folder, "link", 0, 0);
        syscall(SYS_utimensat, folder, "link", 0, AT_SYMLINK_NOFOLLOW);
        syscall(SYS_utimensat, folder, "absent", 0, 0);
        syscall(SYS_utimensat, open("d/1", O_RDONLY), 0, 0, 0);
    #ifdef SYS_utime
        syscall(SYS_mkdir, "old", 0777);
        syscall(SYS_rmdir, "old");
        syscall(SYS_utime, "d/2", 0);
        syscall(SYS_utimes, "d/3", 0);
        syscall(SYS_futimesat, folder, "4", 0);
    #endif
    }
"""


def xxhsum(recorder, content):
    return recorder.command("xxhsum", "-H64", input=content).stdout.split()[0]


def on_disk(recorder, name):
    info = (recorder.dir / name).stat()
    digest = recorder.command("xxhsum", "-H64", name).stdout.split()[0]
    return {"size": info.st_size, "mtime_unix_ns": info.st_mtime_ns, "hash": digest}


def old(recorder, name, content="old\n", mode=0o666):
    """Makes a file from before the build, and returns its state."""
    os.utime(recorder.write(name, content, mode), ns=(LONG_AGO_NS, LONG_AGO_NS))
    if recorder.become:
        os.chown(recorder.dir / name, NOBODY, NOBODY)
    return on_disk(recorder, name)


def run(recorder, script, **options):
    """Records a script, and returns a function that gives the rows of an op on a name."""
    time.sleep(0.03)  # a file's times are coarse, and those so far must be before the start
    recorder.shell(script, **options)
    rows = sorted(recorder.rows("file"), key=lambda row: row["ts_ns"])
    return lambda op, name: [
        row for row in rows if (row["op"], row["path"]) == (op, str(recorder.dir / name))
    ]


def state(row):
    return {field: row[field] for field in FIELDS if field in row}


def verdicts(rows):
    return {row.get("unhashed", "hashed") for row in rows if "size" in row}


@on_backends(quick=True)
def test_sources_and_outputs(recorder):
    sizes = (0, 1, 65536, 65537, 3_000_000)
    sources = {n: old(recorder, f"s{n}", random.Random(n).randbytes(n)) for n in sizes}
    rows = run(recorder, "for f in s*; do cat $f $f >out-$f; done")
    assert ("file_states" not in recorder.build_row()["missing_facts"]) == recorder.sees_files
    for size in sizes if recorder.sees_files else ():
        assert [state(row) for row in rows("read", f"s{size}")] == [sources[size]]
        assert state(rows("write", f"out-s{size}")[-1]) == on_disk(recorder, f"out-s{size}")


@with_opens
def test_what_an_output_held_before(recorder):
    before = {name: old(recorder, name, name) for name in ("cut", "longer", "gone", "replaced")}
    rows = run(recorder, "echo >new; echo >cut; echo >>longer; rm gone; echo >t; mv t replaced")
    (new,), (cut,), (longer,) = (rows("write", name) for name in ("new", "cut", "longer"))
    marks = [{"created", "truncated", "appended"} & set(row) for row in (new, cut, longer)]
    assert marks == [{"created", "truncated"}, {"truncated"}, {"appended"}]
    assert new["before"] is None
    found = [cut, longer, *rows("unlink", "gone"), *rows("rename", "t")]
    assert [row["before"] for row in found] == list(before.values())
    assert state(longer) == on_disk(recorder, "longer")


@on_backends("fanotify")
def test_fanotify_says_that_it_does_not_know_what_a_write_found(recorder):
    old(recorder, "cut")
    old(recorder, "replaced")
    before = on_disk(recorder, "replaced")
    rows = run(recorder, "echo >cut; echo >t; mv t replaced")
    assert "created" in recorder.build_row()["missing_facts"]
    assert not {"before", "created", "truncated"} & set(*rows("write", "cut"))
    assert rows("rename", "t")[0]["before"] == before


@with_files
def test_an_output_is_followed_through_renames_links_and_changes_of_mode(recorder):
    rows = run(
        recorder,
        "echo 1 >a.tmp; mv a.tmp a; mkdir d; echo 22 >d/b; mv d e;"
        "echo 333 >c; ln c c2; echo 4444 >x; chmod +x x",
    )
    for written, now in {"a.tmp": "a", "d/b": "e/b", "c": "c", "x": "x"}.items():
        assert state(*rows("write", written)) == on_disk(recorder, now), written


@with_files
def test_touches(recorder):
    before = old(recorder, "stamp")
    old(recorder, "source", "text\n")
    rows = run(recorder, "touch -c stamp; cp -p source copy; touch -c absent; mkdir d; touch -c d")
    (touch,) = rows("touch", "stamp")
    assert (touch["before"], state(touch)) == (before, on_disk(recorder, "stamp"))
    assert state(*rows("write", "copy")) == on_disk(recorder, "source")
    if recorder.backend != "fanotify":  # which hears of the write only after the touch
        assert state(*rows("touch", "copy")) == on_disk(recorder, "source")
    assert not rows("touch", "absent")
    assert rows("touch", "d")[0]["directory"]
    assert rows("mkdir", "d")[0]["directory"]


@needs("strace")
@with_files
def test_folders_and_touches_agree_with_strace(recorder):
    program = (recorder.dir / recorder.compile(STAMPER, "-D_GNU_SOURCE")).rename(
        recorder.scratch / "stamper"
    )
    command = ("sh", "-c", f"ln -s 0 d/link; {program}")
    project = projects.Project((), command, {f"d/{i}": "" for i in range(5)}, (), ())
    recorder.become = []
    ops = {"mkdir", "rmdir", "touch"}
    rows = oracle.record_and_compare(recorder, project, counts=lambda op, _: op in ops)
    assert ops <= {row.get("op") for row in rows}


@with_files
def test_a_hash_is_of_the_version_that_was_seen(recorder):
    """Every version has the same size, and many have the same time."""
    waiter = recorder.compile(AWAIT_HASHER)
    chance, script, expected = random.Random(2), [], []
    ways = (
        "echo {} >f",
        "echo {} 1<>f",
        "echo {} >t; mv t f",
        "rm -f f; echo {} >f",
        "echo {} >f; touch -d @5 f",
        "ln -f f g; echo {} 1<>g",
        "echo {} >t; touch -r f t; cp -p t f",
    )
    old(recorder, "f", "99\n")
    for i in range(10, 90):
        script.append(f"({chance.choice(ways).format(i)}); cat f {i}")
        recorder.write(str(i), "")
        if i % 20 == 9:
            old(recorder, f"mark{i}")
            script.append(f"sleep 0.03; cat f {i}; {waiter} mark{i}")
        expected.append(f"{i}\n")
    hashes = {text: xxhsum(recorder, text) for text in expected}
    rows = run(recorder, "set -e\n" + "\n".join(script))
    argv = {row["id"]: row["argv"] for row in recorder.rows("process")}
    reads = [row for row in rows("read", "f") if argv[row["process"]][0] == "cat"]
    assert len(reads) == 84
    for row in reads:
        assert row.get("hash") in (None, hashes[argv[row["process"]][-1] + "\n"])
    assert sum("hash" in row for row in reads) >= 4
    assert verdicts(reads) <= {"hashed", "changed"}


@with_files
def test_a_file_that_changes_through_a_mapping(recorder):
    rows = run(recorder, recorder.compile(MAPPER))
    assert rows("read", "mapped")[0].get("hash") in (None, xxhsum(recorder, "a"))
    assert state(*rows("write", "mapped")) == on_disk(recorder, "mapped")


@with_files
def test_the_files_that_get_no_hash(recorder):
    os.truncate(recorder.write("large", ""), (64 << 20) + 1)
    os.truncate(recorder.write("largest-hashed", ""), 64 << 20)
    rows = run(recorder, "head -c1 large largest-hashed /etc/passwd /proc/version")
    assert verdicts(rows("read", "large")) == {"too-large"}
    assert state(*rows("read", "largest-hashed")) == on_disk(recorder, "largest-hashed")
    (system,) = rows("read", "/etc/passwd")
    assert (system["size"], "hash" in system) == (os.path.getsize("/etc/passwd"), False)
    assert verdicts(rows("read", os.path.realpath("/bin/head"))) == {"system"}
    assert not any(map(state, rows("read", "/proc/version")))


@with_files
def test_no_hash_of_a_secret(recorder):
    named = [".env", ".env.local", "prod.env", "me/.ssh/x", "id_rsa", "tls.KEY", ".netrc"]
    named += ["api_token.txt", "credentials.json", "corp-17"]
    holding = {
        "settings.yml": "user: me\npassword: hunter2\n",
        "blob": "-----BEGIN PRIVATE KEY-----\nMIIBVQIBADANBg\n-----END PRIVATE KEY-----\n",
        "config.h": "/* x */\n" * 2000 + '#define K "from-the-environment"\n',
        "later": "said-0nly-l4ter\n",
        "matched": "corp-42",
    }
    plain = ["token.c", "keys.h", "environment.txt", "Makefile"]
    for size, name in enumerate(named + plain, 100):
        old(recorder, name, "x" * size)
    for name, content in holding.items():
        old(recorder, name, content)
    old(recorder, "private", "p" * 50, 0o600)
    secret = [*named, *holding, "private"]
    recorder.env["MY_TOKEN"] = "from-the-environment"
    old(recorder, "mark")
    script = recorder.write(
        "script",
        f"cat {' '.join(secret + plain)} >/dev/null; {recorder.compile(AWAIT_HASHER)} mark\n"
        'env true --password="$(cat later)"; cp .env copy; echo pw >t; mv t new.pem\n',
    )
    rows = run(recorder, f". {script}", flags=["--redact", r"corp-\d+"], umask=0o022)
    for name in secret:
        assert verdicts(rows("read", name.replace("corp-17", "[redacted]"))) == {"secret"}, name
    for name in plain:
        assert verdicts(rows("read", name)) == {"hashed"}, name
    assert verdicts(rows("write", "copy")) == verdicts(rows("write", "t")) == {"secret"}


@with_files
def test_no_access_time_changes(recorder):
    """The build opens these files and reads nothing. Some belong to another user."""
    mine = old(recorder, "mine")
    recorder.write("theirs", "x")
    for name in ("mine", "theirs"):
        os.utime(recorder.dir / name, ns=(LONG_AGO_NS, LONG_AGO_NS))
    rows = run(recorder, "true <mine; true <theirs; true >>mine")
    assert {(recorder.dir / name).stat().st_atime_ns for name in ("mine", "theirs")} == {
        LONG_AGO_NS
    }
    assert state(*rows("read", "mine")) == mine
    assert verdicts(rows("read", "theirs")) == {"unreadable" if recorder.become else "hashed"}


@with_files
def test_no_fifo_or_device_is_opened(recorder):
    """They take the names of files that are waiting to be hashed."""
    makers = {"fifo": "mkfifo {}", "link": "ln -s ../kept/fifo {}"}
    if recorder.privileged:
        makers["device"] = "mknod {} c 1 3"
    recorder.mkdir("d")
    recorder.mkdir("kept")
    script = ["set -e; cd d"]
    for name, maker in makers.items():
        # The second name is the one that is watched. inotify tells of no open with O_PATH.
        recorder.plain("sh", "-c", "cd kept; " + maker.format(name))
        script.append(f"echo >{name}; cat {name}; ln -Pf ../kept/{name} {name}")
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)
    recorder.callback(os.close, events)
    for name in makers:
        assert libc.inotify_add_watch(events, bytes(recorder.dir / "kept" / name), IN_OPEN) > 0
    rows = run(recorder, "\n".join(script))
    assert all(rows("read", f"d/{name}") for name in makers)
    assert not select.select([events], [], [], 0)[0]
    os.close(os.open(recorder.dir / "d/fifo", os.O_RDONLY | os.O_NONBLOCK))
    assert select.select([events], [], [], 0)[0]


@pytest.mark.root
@on_backends("inline", "ptrace", "fanotify")
def test_with_run_as_only_that_users_rights_are_used(recorder):
    """The build can remove a file that it could not read."""
    recorder.become = []
    recorder.dir.chmod(0o777)
    recorder.scratch.chmod(0o777)
    recorder.write("closed", "root's\n", 0o640)
    rows = run(recorder, "echo >t; mv -f t closed", flags=["--run-as", "nobody"])
    assert rows("rename", "t")[0]["before"]["unhashed"] == "unreadable"
    assert state(*rows("write", "t")) == on_disk(recorder, "closed")


@needs("bindfs")
@pytest.mark.root
@with_opens
def test_no_wait_for_a_mount_whose_server_has_stopped(recorder):
    """The mount is older than the build. One path is on it, and a link leads another there."""
    recorder.become = []
    recorder.write("source/f", "x")
    recorder.write("d/f", "x")
    recorder.mkdir("m")
    build = "cat m/f d/f; echo >m/out; echo >d/out; rm -r d; ln -s m d; kill -STOP $server"
    script = (
        "bindfs -f -o entry_timeout=0,attr_timeout=0 source m & export server=$!;"
        'trap "kill -KILL $server" EXIT; until [ -e m/f ]; do sleep 0.02; done; timeout -s9 30 "$@"'
    )
    recorder.plain("unshare", "-m", "sh", "-c", script, "sh", *recorder.prefix(), "sh", "-c", build)
    (row,) = (row for row in recorder.rows("file") if row["path"] == f"{recorder.dir}/m/f")
    assert (row["size"], row["unhashed"]) == (1, "unreadable")
