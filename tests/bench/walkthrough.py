#!/usr/bin/env python3
"""Runs the commands of docs/guide/slow-build.md, and prints the page with their output.

Needs Debian's binutils-source, two cores or more, and a quiet machine.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BUILD

PAGE = Path(__file__).resolve().parents[2] / "docs" / "guide" / "slow-build.md"
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)$", re.MULTILINE)


def transcript(command, folder, environment):
    options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "text": True}
    result = subprocess.run(["bash", "-c", command], capture_output=True, check=False, **options)
    if result.returncode:
        sys.exit(f"failed: {command}\n{result.stdout}{result.stderr}")
    output = re.sub(re.escape(folder) + r"|/tmp/\S*…", "/src", result.stdout)
    return f"$ {command}\n{output}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the page instead")
    parser.add_argument("--quick", action="store_true", help="compile without optimisation")
    arguments = parser.parse_args()
    environment = {"PATH": f"{BUILD}:{os.defpath}", "COLUMNS": "96", "LINES": "44"}
    if arguments.quick:
        environment["CFLAGS"] = "-O0"

    with tempfile.TemporaryDirectory(prefix="") as folder:

        def rerun(block):
            steps = (transcript(c, folder, environment) for c in COMMAND.findall(block[1]))
            return f"```console\n{''.join(steps)}```"

        page = BLOCK.sub(rerun, PAGE.read_text())
    if arguments.update:
        PAGE.write_text(page)
    else:
        print(page, end="")


if __name__ == "__main__":
    main()
