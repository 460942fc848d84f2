"""The cases of the advice benchmark. Each module here has a list of them, named CASES."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from pathlib import Path


@dataclasses.dataclass
class Case:
    """A build that gets a finding, and the change that its advice asks for.

    Commands are for `sh`, and run in a copy of the project that is at the same path every time.
    `$KEPT` is a folder that lasts from one run to the next.
    """

    kind: str
    # A Debian source package, several of them (each then gets a subfolder), or a folder.
    project: str | tuple[str, ...] | Path
    build: str
    # A pattern that the printed advice must match, so that the fix cannot drift away from it.
    advice: str
    # The change in a few words, for the table.
    change: str
    # Run once and not timed: configures, or plants the fault.
    prepare: str = ""
    # Changes the prepared project. A function gets the folder and the finding, as in JSON.
    fix: str | Callable[[Path, dict], None] = ""
    # The command after the change, if that is another.
    fixed_build: str = ""
    # What had to be done to the project for it to have the fault.
    planted: str = ""
    # Other work on the machine, which runs until the build ends, and which the change removes.
    beside: tuple[str, ...] = ()
    record_flags: tuple[str, ...] = ()

    @property
    def title(self):
        if isinstance(self.project, Path):
            return self.project.name
        return self.project if isinstance(self.project, str) else " + ".join(self.project)
