"""The runs of a .ninja_log are those that took place, in imaginary histories and in real ones."""

import json
import os
import random
import shutil

import pytest

EPOCH_MS = 1_700_000_000_000
SEEDS = range(int(os.environ.get("BUILDPROF_NINJA_SEEDS", "12")))
NINJAS = [path for path in (shutil.which("ninja"), os.environ.get("BUILDPROF_NINJA")) if path]


def imported_runs(importer, path):
    """Returns the sorted outputs of each run, and whether the import had any doubt."""
    runs, doubted = [], False
    while True:
        argv = ("import", "-o", "t.buildprof", f"--run={len(runs) + 1}", path)
        result = importer.buildprof(*argv, status=None)
        if result.returncode:
            return runs, doubted
        doubted |= "only file times tell" in result.stderr
        runs.append(sorted(row["name"] for row in importer.rows("span")))


def schedule(rng, lengths, slots):
    """Returns the end, start and name of each command. The one called "all" needs the rest."""
    free, commands = [rng.randrange(2)] * slots, []
    for name, length in lengths.items():
        free.sort()
        start = (free[-1] if name == "all" else free[0]) + rng.randrange(2)
        free[0] = start + length
        commands.append((free[0], start, name))
    return sorted(commands)


def file_time(rng, version, kind, origin, start, end):
    if version == 5:
        kept = -rng.randrange(10**8, 10**10)
        return {"plain": origin + end, "early": origin + start, "kept": kept, "phony": None}[kind]
    return origin + (end if kind == "early" else start)  # as for a restat rule


def history(rng, version):
    """Returns the lines of each run: a full build, and then some with little or nothing to do."""
    kinds = {f"o{i}": rng.choice(["plain", "plain", "early", "kept"]) for i in range(12)}
    kinds["all"] = "phony"
    origin, runs = 0, []
    for run in range(6):
        count = rng.choice([0, 0, 1, 2, 5]) if run else 12
        names = rng.sample(sorted(kinds.keys() - {"all"}), count)
        lengths = {name: rng.randrange(20, 900) for name in names} | {"all": rng.randrange(4, 9)}
        commands = schedule(rng, lengths, rng.choice([1, 2, 8]))
        runs.append(
            [
                (start, end, file_time(rng, version, kinds[name], origin, start, end), name)
                for end, start, name in commands
            ]
        )
        origin += commands[-1][0] + rng.choice([30, 500, 60_000])
    return runs


def log(version, lines, windows=False):
    def stamp(ms):
        ns = (EPOCH_MS + ms) * 10**6 + 100
        return ns // 100 - 9_782_968_000_000_000 if windows else ns

    return f"# ninja log v{version}\n" + "".join(
        f"{start}\t{end}\t{0 if ms is None else stamp(ms)}\t{name}\t{name.encode().hex()}\n"
        for start, end, ms, name in lines
    )


def names_of(runs):
    return [sorted(line[3] for line in run) for run in runs]


@pytest.mark.parametrize("version", [5, 7])
@pytest.mark.parametrize("seed", SEEDS)
def test_imaginary_histories(importer, seed, version):
    runs = history(random.Random(seed), version)
    content = log(version, [line for run in runs for line in run], windows=seed % 2)
    found, doubted = imported_runs(importer, importer.write("log", content))
    assert found == names_of(runs)
    assert version == 5 or not doubted


@pytest.mark.parametrize("version", [5, 7])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_compacted_run_stays_one(importer, seed, version):
    rng = random.Random(seed)
    kinds = {f"o{i}": "kept" if i % 5 == 0 else "plain" for i in range(30)} | {"all": "phony"}
    lines = [
        (start, end, file_time(rng, version, kinds[name], 0, start, end), name)
        for end, start, name in schedule(rng, {name: rng.randrange(20, 900) for name in kinds}, 4)
    ]
    rng.shuffle(lines)
    path = importer.write("log", log(version, lines, windows=seed % 2))
    assert imported_runs(importer, path) == (names_of([lines]), False)


def test_a_doubt_is_told(importer):
    path = importer.write("log", log(5, [(0, 50, 50, "a"), (0, 900, 5900, "b")]))
    assert imported_runs(importer, path) == ([["a"], ["b"]], True)


@pytest.mark.parametrize("ninja", NINJAS)
@pytest.mark.parametrize("slots", ["-j1", "-j8"])
def test_real_histories(importer, ninja, slots):
    rules = {
        "copy": "cp -p $in $out",
        "work": "sleep 0.15; cat $in >$out",
        "always": "true",
        "same": "sleep 0.05; test -e $out || touch $out\n  restat = 1",
    }
    builds = ["h1: copy old", "h2: copy old", "s: same in", "a: work in h1 s", "b: work b.in"]
    importer.write(
        "build.ninja",
        "".join(f"rule {r}\n  description = $out\n  command = {c}\n" for r, c in rules.items())
        + "".join(f"build {build}\n" for build in [*builds, "size: always a b h2"]),
    )
    os.utime(importer.write("old", ""), ns=(10**18 + 1, 10**18 + 1))
    runs = []
    for changed in (["in", "b.in"], [], ["b.in"], [], [], ["in"], []):
        importer.command("sleep", "0.03")
        for name in changed:
            importer.write(name, json.dumps(runs))
        printed = importer.command(ninja, slots).stdout.splitlines()
        runs.append(sorted(line.split()[1] for line in printed if line.startswith("[")))
    assert imported_runs(importer, ".ninja_log")[0] == runs
