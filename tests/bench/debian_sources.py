"""Gets real projects for the benchmarks, from Debian's source packages."""

import shutil
import subprocess
import sys
from pathlib import Path

from common import timed


def shell(command, folder):
    result = subprocess.run(["sh", "-ec", command], cwd=folder, capture_output=True, check=False)
    if result.returncode:
        sys.exit(f"failed: {command}\n{(result.stdout + result.stderr).decode()[-2000:]}")


def download(package, sources):
    """Returns the upstream archive of a Debian source package, from the machine's own mirror."""

    def archives():
        return sorted(sources.glob(f"{package}_*.orig.tar.*z*"))

    if not archives():
        (sources / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        apt = (
            f"apt-get -qq -o Dir::Etc::sourcelist={sources}/sources.list -o Dir::Etc::sourceparts=-"
            f" -o Dir::State::lists={sources}/lists -o Dir::Cache={sources}/cache"
        )
        if not (sources / "sources.list").exists():
            shell(
                "apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main'"
                f" 'Identifier: Packages' | sort -u >sources.list; {apt} update",
                sources,
            )
        shell(f"{apt} source --download-only {package}", sources)
    return archives()[0]


def unpack(project, folder, sources):
    if isinstance(project, Path):
        shutil.copytree(project, folder, symlinks=True)
    elif isinstance(project, tuple):
        for package in project:
            unpack(package, folder / package, sources)
    else:
        folder.mkdir(parents=True)
        timed(["tar", "xf", download(project, sources), "--strip-components=1"], folder)


def unpack_patched(package, folder, sources):
    """Unpacks all parts of a source package, and applies Debian's patches."""
    download(package, sources)
    description = min(sources.glob(f"{package}_*.dsc"))
    shell(f"dpkg-source --no-check --no-copy -x '{description}' '{folder}'", sources)


def unpack_binaries(packages, folder, sources):
    """Unpacks binary packages, each a name or NAME=VERSION, without installing them."""
    for package in packages:
        pattern = f"{package.partition('=')[0]}_*.deb"
        if not any(sources.glob(pattern)):
            shell(f"apt-get -qq download '{package}'", sources)
        shell(f"dpkg -x '{min(sources.glob(pattern))}' '{folder}'", sources)
