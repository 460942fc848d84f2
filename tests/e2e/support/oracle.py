"""Independent checks of a recording: against strace, and against the real Perfetto."""

import collections
import os
import re
import shutil
from pathlib import Path

CALLS = (
    "execve,?open,?creat,openat,?openat2,?fork,?vfork,clone,?clone3,?rename,?renameat,renameat2,"
    "?link,linkat,?symlink,symlinkat,?unlink,unlinkat,?rmdir,chdir,fchdir,?mkdir,mkdirat,"
    "?utime,?utimes,?futimesat,utimensat"
)
LINE = re.compile(r"(\w+)\((.*)\) += (-?\d+)(?:<([^>]*)>)?(?: (\w+))?")
HEX = r"(?:\\x[0-9a-f]{2})*"
STRING = re.compile(f'"({HEX})"')
# A path argument, with the directory that strace -y shows for the descriptor before it.
PATH = re.compile(f'(?:<({HEX})>, )?"({HEX})"')

# What differs between two runs of one build.
UNSTEADY = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"/cc\w{6}\b", "/ccX"),
        (r"/st\w{6}$", "/stX"),
        (r"/(rustc|rmeta|\.tmp|cg|Gm)[A-Za-z0-9]{6}\b", r"/\1X"),
        (r"/(target|debug)[A-Za-z0-9]{6}\b", r"/\1X"),
        (r"/(conf|sh-thd\.|TryCompile-)[A-Za-z0-9]{6}\b", r"/\1X"),
        (r"/tmp\w{8}\b", "/tmpX"),
        (r"\.tmp[0-9a-f]{5,7}\b", ".tmpX"),
        (r"temp-archive-[0-9a-f]+", "temp-archive-X"),
        (r"cmTC_[0-9a-f]{5}", "cmTC_X"),
        (r"\.[a-z0-9]{7}\.rcgu\b", ".X.rcgu"),
        (r"/s-[a-z0-9]+-[a-z0-9]+(-[a-z0-9]+)?", "/s-X"),
        (r"(go-build|go-link-|GMfifo|conf|conftest|confcache|/proc/|/task/)\d+", r"\1N"),
        (r"\.pyc\.\d+", ".pyc.N"),
        (r"^(pipe|socket):\[\d+\]$", r"\1:N"),
    ]
]


def steady(text):
    for pattern, replacement in UNSTEADY:
        text = pattern.sub(replacement, text)
    return text


def unhex(text):
    return bytes.fromhex(text.replace("\\x", "")).decode(errors="replace")


def in_real_directory(path):
    directory, name = os.path.split(path.rstrip("/") or "/")
    return os.path.normpath(os.path.join(os.path.realpath(directory), name))


class Observation:
    """The programs that a build ran, and which of them did what to which file."""

    def __init__(self):
        self.programs = collections.Counter()  # argv
        self.files = set()  # (program, op, path), with "from -> to" for two paths
        self.executed = set()  # the reads that are no more than running a file

    def add_program(self, argv):
        self.programs[tuple(map(steady, argv))] += 1

    def add_file(self, argv, op, *paths):
        # What these resolve to depends on who looks, and when.
        if paths[-1].startswith(("/proc/", "/dev/fd/", "/dev/std", "pipe:")):
            return
        if paths[-1] == "/sys/devices/system/cpu/online":  # malloc asks only if threads contend
            return
        if op in ("miss", "exec-miss"):
            paths = [os.path.realpath(paths[0])]
        self.files.add((name_of(argv), op, " -> ".join(map(steady, paths))))


def name_of(argv):
    return steady("/" + os.path.basename(argv[0]))[1:] if argv else ""


def argv_of(arguments):
    return [unhex(word) for word in STRING.findall(arguments[: arguments.rindex("]")])[1:]]


def add_call(seen, argv, cwd, call):
    name, arguments, result, opened, error = call
    paths = [
        os.path.join(unhex(base) or cwd, unhex(path)) for base, path in PATH.findall(arguments)
    ]
    failed = int(result) < 0
    if name.startswith(("open", "creat")):
        if failed and error in ("ENOENT", "ENOTDIR", "EACCES", "ELOOP"):
            seen.add_file(argv, "miss", paths[0])
        elif not failed and "O_TMPFILE" not in arguments:
            writes = name == "creat" or re.search("O_WRONLY|O_RDWR", arguments)
            seen.add_file(argv, "write" if writes else "read", unhex(opened.split("<")[0]))
    elif "utime" in name:
        if failed:
            return
        if not paths:  # the file is given by its descriptor
            seen.add_file(argv, "touch", unhex(re.search(f"<({HEX})>", arguments)[1]))
        elif "AT_SYMLINK_NOFOLLOW" in arguments:
            seen.add_file(argv, "touch", in_real_directory(paths[0]))
        else:
            seen.add_file(argv, "touch", os.path.realpath(paths[0]))
    elif not failed:
        op = "rmdir" if "AT_REMOVEDIR" in arguments else re.sub("at2?$", "", name)
        if op == "symlink":
            target = unhex(STRING.search(arguments)[1])
            paths[0] = os.path.join(os.path.dirname(paths[1]), target)
        seen.add_file(argv, op, *map(in_real_directory, paths))


def read_strace(folder, cwd):
    """Reads the logs that strace -ff left in a folder, for a command that started in cwd."""
    logs = {}
    for path in Path(folder).iterdir():
        matches = map(LINE.match, path.read_text().splitlines())
        logs[int(path.suffix[1:])] = [match.groups() for match in matches if match]
    forks = ("fork", "vfork", "clone", "clone3")
    children = {int(call[2]) for log in logs.values() for call in log if call[0] in forks}

    seen = Observation()
    pending = [(pid, [], str(cwd)) for pid in logs.keys() - children]
    while pending:
        pid, argv, cwd = pending.pop()
        log = logs.get(pid, [])
        # What a fork does before its exec belongs to the program that it becomes.
        argv = next((argv_of(c[1]) for c in log if c[0] == "execve" and c[2] == "0"), argv)
        for call in log:
            name, arguments, result = call[:3]
            if name == "execve":
                if result == "0":
                    argv = argv_of(arguments)
                    seen.add_program(argv)
                else:
                    path = os.path.join(cwd, unhex(STRING.search(arguments)[1]))
                    seen.add_file(argv, "exec-miss", path)
            elif name in forks:
                pending.append((int(result), argv, cwd))
            elif name in ("chdir", "fchdir"):
                if result == "0":
                    cwd = os.path.join(cwd, unhex(re.search(f'["<]({HEX})', arguments)[1]))
            else:
                add_call(seen, argv, cwd, call)
    return seen


def read_rows(rows):
    """Reads the rows of `export --format jsonl`."""
    seen = Observation()
    processes = {row["id"]: row for row in rows if row["type"] == "process"}
    for process in processes.values():
        if process["execed"]:
            seen.add_program(process["argv"])
            for path in filter(None, (process["exe"], process.get("script"))):
                seen.executed.add((name_of(process["argv"]), "read", steady(path)))
    for row in rows:
        if row["type"] == "file":
            paths = filter(None, (row["path"], row.get("to")))
            seen.add_file(processes[row["process"]]["argv"], row["op"], *paths)
    return seen


def strace_command(folder):
    """Returns the words to put before a command, to log it into a new folder."""
    Path(folder).mkdir()
    return ["strace", "-ff", "-qq", "-y", "-xx", "-s1000000", "-e", CALLS, "-o", f"{folder}/log"]


def differences(recorded, traced, counts=None):
    """Returns a line for each disagreement. `counts(op, path)` limits the accesses that count."""
    lines = [f"not recorded: run {argv}" for argv in traced.programs - recorded.programs]
    lines += [f"not in strace: run {argv}" for argv in recorded.programs - traced.programs]
    for what, files in (
        ("not recorded", traced.files - recorded.files),
        ("not in strace", recorded.files - traced.files - recorded.executed),
    ):
        lines += [f"{what}: {' '.join(file)}" for file in files if not counts or counts(*file[1:])]
    return sorted(lines)


def record_and_compare(work, project, flags=(), counts=None):
    """Builds a project under strace, then afresh in the same place under buildprof, and asserts
    that both saw the same. Leaves the recording in t.buildprof, and returns its rows."""
    env = {**work.env, **project.environment(work.dir)}
    project.create(work.dir)
    # Python opens /dev/null for writing too, which fanotify may confuse with a program's own read.
    options = {"env": env, "input": ""}
    work.command(*strace_command(work.scratch / "strace"), *project.command, **options)
    traced = read_strace(work.scratch / "strace", work.dir)

    shutil.rmtree(work.dir)
    project.create(work.dir)
    work.record(*project.command, flags=["--no-redact", *flags], **options)
    rows = work.rows()
    assert len(traced.programs) > 1
    found = differences(read_rows(rows), traced, counts)
    assert not found, "\n" + "\n".join(found[:40])
    return rows


def check_timeline(work, trace="t.buildprof"):
    """Asserts that Perfetto loads a trace cleanly, with each process as one slice at the journal's
    times."""
    work.perfetto("check", trace)
    slices = work.sql(
        "SELECT extract_arg(arg_set_id, 'debug.id') AS id, ts, ts + dur AS end_ns,"
        " extract_arg(arg_set_id, 'debug.pid') AS pid,"
        " extract_arg(arg_set_id, 'debug.exit_code') AS exit_code"
        " FROM slice WHERE category = 'buildprof.process' ORDER BY id",
        trace,
    )
    fields = ("id", "start_ns", "end_ns", "pid", "exit_code")
    assert [tuple(row.values()) for row in slices] == sorted(
        tuple(row[field] for field in fields) for row in work.rows("process", trace)
    )
