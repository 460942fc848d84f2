"""Writes recordings of imaginary builds, so that a test which is about times can be exact.

    jobs = [job("gen.h", 700), job("a.o", 100, "a.c", "gen.h"), job("b.o", 100, "b.c")]
    save(work, "t.buildprof", make(jobs, slots=2))

Times are in milliseconds. The file is encoded as tracefmt/journal/journal.proto describes it, with
none of the product's code.
"""

import dataclasses
import hashlib
import posixpath
import shlex
import zlib

from support.foreign_files import uleb128

MS = 10**6
MB = 10**6

# The `kind` of a file access: its flags << 5 | its operation.
READ, MISS, WRITE, EXECUTE = 0, 2, 1 << 5 | 1, 16 << 5
# The facts that were recorded.
FILE_STATES = 1
DESCRIPTORS, QUEUED, OTHER_WORK, THROTTLING, OOM_KILLS = (1 << bit for bit in range(5, 10))
ALL_FACTS = QUEUED | OTHER_WORK | THROTTLING | OOM_KILLS


@dataclasses.dataclass
class Process:
    """A process that opens its files as it starts. A bare program name is in /usr/bin."""

    command: str
    start: float
    end: float
    cpu: float = None  # by default one CPU all its life, or none if it has children
    reads: tuple = ()
    writes: tuple = ()
    misses: tuple = ()
    later: tuple = ()  # (time, kind, path): what it opens after its start, which moved() leaves
    children: tuple = ()
    env: dict = dataclasses.field(default_factory=dict)  # added to its parent's
    cwd: str = "."  # its paths are still from the folder of the build
    status: int = 0
    signal: int = 0  # that killed it
    oom_killed: bool = False
    queued: float = 0  # for a CPU
    memory: int = 10 * MB
    read_bytes: int = 10_000
    stdin: str = "/dev/null"
    stdout: str = "/dev/null"

    def moved(self, delay):
        children = [child.moved(delay) for child in self.children]
        return dataclasses.replace(
            self, start=self.start + delay, end=self.end + delay, children=children
        )

    def family(self):
        return [self, *(member for child in self.children for member in child.family())]


def job(target, length, *inputs, command=None, **facts):
    """Returns a process that makes `target` from `inputs`, for make() to start."""
    command = command or shlex.join(["tool", "-o", target, *inputs])
    return Process(command, 0, length, reads=inputs, writes=(target,), **facts)


def make(jobs, slots=1, command=None):
    """Returns a make that starts each job, in order, once it has a slot and its inputs are made."""

    def files(process, kind):
        return {path for member in process.family() for path in getattr(member, kind)}

    flags = f" -j{slots} --jobserver-auth=3,4" if slots > 1 else ""
    waiting, started, now = list(jobs), [], 0
    while waiting:
        running = [process for process in started if process.end > now]
        ready = [
            process
            for process in waiting
            if not any(
                files(process, "reads") & files(other, "writes")
                for other in running + waiting
                if other is not process
            )
        ]
        if ready and len(running) < slots:
            waiting.remove(ready[0])
            started.append(ready[0].moved(now))
            started[-1].env = {"MAKEFLAGS": flags, "MAKELEVEL": "1", **ready[0].env}
        else:
            now = min(process.end for process in running)
    return Process(
        command or (f"make -j{slots}" if slots > 1 else "make"),
        0,
        max(process.end for process in started),
        reads=("Makefile",),
        children=started,
        status=2 if any(process.status for process in started) else 0,
    )


def save(
    work,
    name,
    root,
    cwd="/src",
    cores=8,
    labels=(),
    gaps=(),
    file_events=True,
    day=0,
    facts=ALL_FACTS,
    other_work=0,
    throttled=0,
    quota=0,
    streams=True,
    ended=True,
    contents=None,
    pace=None,
):
    """Writes the recording of the process `root` in the folder of `work`, and returns `name`.

    `gaps` are kinds of gap, and `day` puts the recordings of a history in order. `other_work`
    is the CPU time used outside the build, and `quota` the CPUs of its cgroup. If there are
    `contents`, files have hashes: those that it names hold its texts, and the others their names.
    `pace` is how many times its usual time the recorder's fixed work took, or a function of the
    time that tells.
    """
    start = {
        1: vector(shlex.split(root.command)),
        2: cwd,
        3: "ptrace",
        4: vector(labels),
        6: "synthetic",
        8: "x86_64",
        9: "Imaginary CPU",
        10: cores,
        11: round(1000 * (quota or cores)),
        12: 16 << 30,
        13: (1_700_000_000 + 86_400 * day) * 10**9,
        14: file_events,
        16: (DESCRIPTORS if streams else 0) | (0 if contents is None else FILE_STATES) | facts,
        17: round(1000 * quota),
    }
    records = message({1: message({1: 0}), 2: message(start)})
    records += b"".join(process_records(root, cwd, file_events, streams, contents))
    for now in range(0, int(root.end), 30) if pace else ():
        part_ns = round(30_000 * (pace(now) if callable(pace) else pace))
        sample = {1: nanoseconds(now), 2: 1, 3: part_ns, 4: part_ns, 5: part_ns}
        records += message({20: message(sample)})
    for kind in gaps:
        records += message({9: message({2: kind, 3: "made up"})})
    if other_work or throttled:
        load = {1: nanoseconds(root.end), 4: nanoseconds(other_work), 5: nanoseconds(throttled)}
        records += message({8: message(load)})
    status = 128 + root.signal if root.signal else root.status
    if ended:
        records += message({10: message({1: nanoseconds(root.end), 2: status})})
    header = message({1: "buildprof", 2: 1, 3: ended})
    # Stored rather than deflated, since a reader limits how much a chunk may inflate.
    packets = ({7777: header}, {7779: zlib.compress(records, 0)})
    work.write(name, b"".join(message({1: message(packet)}) for packet in packets))
    return name


def state_records(path_id, text):
    """The file holds `text`, both as it is found and as it is left."""
    digest = (
        bytes([7 << 3 | 1]) + hashlib.sha256(text.encode(errors="surrogateescape")).digest()[:8]
    )
    for role in 0, 1:
        yield message({16: message({1: path_id, 2: role, 3: 2, 4: len(text), 6: 1}) + digest})


def process_records(root, cwd, file_events, streams, contents):
    processes = sorted(root.family(), key=lambda process: process.start)
    numbers = {id(process): number for number, process in enumerate(processes, 1)}
    parents = {id(child): numbers[id(p)] for p in processes for child in p.children}
    envs, paths = {0: {}}, {}

    for number, process in enumerate(processes, 1):
        argv = shlex.split(process.command)
        exe = argv[0] if "/" in argv[0] else f"/usr/bin/{argv[0]}"
        accesses = [(process.start, EXECUTE, exe)]
        for kind, names in (MISS, process.misses), (READ, process.reads), (WRITE, process.writes):
            accesses += [(process.start, kind, name) for name in names]
        accesses += process.later
        ids = {}
        for name in (process.cwd, *(name for _, _, name in accesses)):
            path = posixpath.normpath(posixpath.join(cwd, name))
            if path not in paths:
                paths[path] = len(paths) + 1
                yield message({6: message({1: paths[path], 2: path})})
                if contents is not None and name != ".":
                    yield from state_records(paths[path], contents.get(name, name))
            ids[name] = paths[path]

        parent, start_ns = parents.get(id(process), 0), nanoseconds(process.start)
        envs[number] = {**envs[parent], **process.env}
        env = vector(f"{name}={value}" for name, value in envs[number].items())
        spawn = {
            1: start_ns,
            2: number,
            3: parent,
            4: 1000 + number,
            5: 1000 + parent,
            6: ids[process.cwd],
        }
        run = {1: start_ns, 2: number, 3: vector(argv), 5: env, 6: ids[exe], 8: ids[process.cwd]}
        run |= {11: process.stdin, 12: process.stdout} if streams else {}
        yield message({3: message(spawn), 4: message(run)})

        for time, kind, name in accesses if file_events else ():
            # A batch of one access. Its deltas are zigzag-encoded, which doubles them.
            columns = (2 * number, 1, kind, 2 * ids[name], 2 * (nanoseconds(time) // 1000))
            yield message({7: message(dict(enumerate(map(uleb128, columns), 1)))})

        busy = 0 if process.children else process.end - process.start - process.queued
        cpu_ns = nanoseconds(busy if process.cpu is None else process.cpu)
        usage = {
            5: cpu_ns,
            7: process.memory,
            8: process.read_bytes,
            10: nanoseconds(process.queued),
        }
        end = {1: nanoseconds(process.end), 2: number, 3: 1, 4: process.status, **usage}
        if process.signal:
            end |= {3: 2, 4: process.signal, 13: process.oom_killed}
        yield message({5: message(end)})


def nanoseconds(milliseconds):
    return round(milliseconds * MS)


def vector(texts):
    return "".join(f"{text}\0" for text in texts)


def message(fields):
    """Encodes a protocol buffer, given its integers, texts and bytes by field number."""
    encoded = b""
    for number, value in fields.items():
        if isinstance(value, int):
            encoded += uleb128(number << 3) + uleb128(value)
        else:
            value = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
            encoded += uleb128(number << 3 | 2) + uleb128(len(value)) + value
    return encoded
