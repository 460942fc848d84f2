"""On real builds, each back end sees what strace does, and so what the others do."""

import oracle
import projects
from harness import Case, main, needs, needs_root

# The default back end is compared with strace on every project in test_real_builds.py.
PROJECTS = ("cmake_ninja", "configure_make", "recursive_make", "cargo")


def seen_by_fanotify(op, path):
    return op != "miss" and not path.startswith("/sys/")


class Agreement(Case):
    def compare(self, name, backend, counts=None):
        rows = oracle.record_and_compare(self, projects.ALL[name], ["--backend", backend], counts)
        self.assertEqual(rows[0]["backend"], backend)


def add_tests(name):
    tools = needs("strace", *projects.ALL[name].tools)
    setattr(Agreement, f"test_ptrace_{name}", tools(lambda self: self.compare(name, "ptrace")))
    fanotify = tools(lambda self: self.compare(name, "fanotify", seen_by_fanotify))
    setattr(Agreement, f"test_fanotify_{name}", needs_root(fanotify))


for project in PROJECTS:
    add_tests(project)

if __name__ == "__main__":
    main()
