"""What the tests of `diff` and of its gates share: small imaginary builds to compare."""

import shlex

from support.synthetic import Process, job

UNITS = "abcdef"
FAILING = Process("false", 0, 1, status=1)


def six_jobs(factor=1, flags=(), **lengths):
    """Returns jobs of 40 ms, unless `lengths` has another figure for one, times `factor`."""
    return [
        job(
            f"{unit}.out",
            lengths.get(unit, 40) * factor,
            f"{unit}.in",
            command=shlex.join(["tool", *flags, "-o", f"{unit}.out", f"{unit}.in"]),
        )
        for unit in UNITS
    ]


def compiles(cache):
    """Returns four compiles, for which ccache has a "hit" or a "miss", or is "unused"."""
    jobs = []
    for unit in "abcd":
        command = f"gcc -c {unit}.c -o {unit}.o"
        compiler = Process(f"cc1 {unit}.c", 0, 200, reads=(f"{unit}.c",), read_bytes=10**6)
        driver = job(f"{unit}.o", 200, command=command, children=[compiler])
        if cache == "unused":
            jobs.append(driver)
        else:
            children, length = ([driver], 205) if cache == "miss" else ([], 5)
            facts = {"command": f"ccache {command}", "children": children, "cpu": 5}
            jobs.append(job(f"{unit}.o", length, f"{unit}.c", **facts))
    return jobs


def diff(work, *arguments, status=0):
    return work.json("diff", *arguments, status=status)
