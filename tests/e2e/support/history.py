"""What the tests of `history` share: a store, and series of imaginary builds to put in it."""

from support.synthetic import job, make, save

UNITS = "abcdefgh"


def project(factor=1, flags=None, noise=None, only=UNITS, **lengths):
    """Returns a make of jobs of 400 ms, unless `lengths` has another, times `factor`.

    `flags` has more arguments for some jobs, and `noise` is a random.Random that varies each by 2%.
    """
    jobs = []
    for unit in only:
        length = lengths.get(unit, 400) * factor * (noise.gauss(1, 0.02) if noise else 1)
        command = f"tool {(flags or {}).get(unit, '')} -o {unit}.out {unit}.in"
        jobs.append(job(f"{unit}.out", length, f"{unit}.in", command=command))
    inputs = (f"{unit}.out" for unit in UNITS)
    return make([*jobs, job("app", 100 * factor, *inputs)], slots=2)


class Store:
    """Runs buildprof on one store. Each recording is a day later, in a folder of its own."""

    def __init__(self, work, address):
        self.work, self.address = work, address
        self.days = 0
        self.contents = {}  # as save() takes them

    def record(self, root, day=None, cores=8, **labels):
        self.days += 1
        day = self.days if day is None else day
        labels = {"commit": f"c{day}", "branch": "main", **labels}
        texts = [f"{key}={value}" for key, value in labels.items() if value is not None]
        name = f"{self.days}.buildprof"
        return save(
            self.work,
            name,
            root,
            f"/ci/{self.days}/src",
            cores,
            texts,
            day=day,
            contents=self.contents,
        )

    def add(self, *arguments, **options):
        return self.work.buildprof("history", "add", "--store", self.address, *arguments, **options)

    def add_builds(self, roots, **labels):
        self.add(*(self.record(root, **labels) for root in roots))

    def history(self, *arguments, **options):
        return self.work.json("history", "--store", self.address, *arguments, **options)

    def show(self, *arguments, **options):
        return self.work.buildprof("history", "--store", self.address, *arguments, **options).stdout

    def diff(self, *arguments, **options):
        return self.work.json("diff", "--store", self.address, *arguments, **options)


def commits(items):
    return [item["labels"]["commit"] for item in items]
