"""The Action: where its binary comes from."""

import hashlib
import os
import shutil

import pytest
from support.action import Runner
from support.harness import BUILDPROF, SOURCE, needs

pytestmark = needs("curl")

# Stands in for the minute that a real build takes; scripts/test-packages makes a static one.
CMAKE = f"""#!/bin/sh
echo "$*" >>cmake.log
[ "$1" != --build ] || install -D {BUILDPROF} "$2/buildprof"
"""


class Installer(Runner):
    def __init__(self):
        super().__init__()
        self.version = self.buildprof("--version").stdout.split()[1]
        del self.env["BUILDPROF"]
        self.env["GITHUB_SERVER_URL"] = self.address
        self.env["PATH"] = f"{self.write('bin/cmake', CMAKE, 0o755).parent}:{self.env['PATH']}"
        self.binary = self.scratch / "buildprof-action/buildprof"

    def use(self, ref):
        """Checks the Action out where a runner would."""
        folder = self.scratch / "_actions/some/fork" / ref
        for name in self.command("bash", "-c", LIST_SOURCE, cwd=SOURCE).stdout.split():
            copy = shutil.copytree if (SOURCE / name).is_dir() else shutil.copy
            folder.mkdir(parents=True, exist_ok=True)
            copy(SOURCE / name, folder / name)
        (folder / "scripts/setup").write_text("#!/bin/sh\n")
        self.env["GITHUB_ACTION_PATH"] = str(folder)
        return folder

    def publish(self):
        name = f"buildprof-{self.version}-linux-{os.uname().machine}"
        self.write(f"{name}/bin/buildprof", f'#!/bin/sh\nexec {BUILDPROF} "$@"\n', 0o755)
        self.command("tar", "-czf", "release", name)
        archive = (self.dir / "release").read_bytes()
        sums = f"{'0' * 64}  other.deb\n{hashlib.sha256(archive).hexdigest()}  {name}.tar.gz\n"
        folder = f"/some/fork/releases/download/v{self.version}"
        self.github.assets = {
            f"{folder}/{name}.tar.gz": archive,
            f"{folder}/SHA256SUMS": sums.encode(),
        }

    @property
    def has_built(self):
        return (self.dir / "cmake.log").exists()


LIST_SOURCE = 'source scripts/common.sh; echo "${product_source[@]}"'


@pytest.fixture
def runner():
    with Installer() as workspace:
        workspace.publish()
        yield workspace


def test_a_releases_tag_gets_its_binary(runner):
    runner.use(f"v{runner.version}")
    assert runner.run_action("true") == [0, 0, 0]
    assert runner.binary.read_text().startswith("#!/bin/sh")
    assert not runner.has_built and "key" not in runner.outputs()


@pytest.mark.parametrize("fault", ["changed", "no-sums", "no-binary"])
def test_a_binary_that_cannot_be_checked_is_not_used(runner, fault):
    runner.use(f"v{runner.version}")
    archive, sums = runner.github.assets
    if fault == "changed":
        runner.github.assets[archive] += b"\0"
    else:
        del runner.github.assets[sums if fault == "no-sums" else archive]
    assert runner.run_action("true") == [0, 0, 0, 0]
    assert "so buildprof is built instead" in runner.log
    assert runner.binary.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("ref", ["main", "0123456789abcdef0123456789abcdef01234567"])
def test_any_other_commit_is_built_once(runner, ref):
    folder = runner.use(ref)
    assert runner.run_action("true") == [0, 0, 0, 0]
    first = runner.outputs()
    assert runner.has_built and first["built"] == "true"

    # The next runner has nothing until the cache gives it the binary.
    (runner.dir / "cmake.log").unlink()
    runner.binary.rename(runner.dir / "cached")
    runner.command(folder / "scripts/action", "download")
    assert runner.outputs()["key"] == first["key"]
    (runner.dir / "cached").rename(runner.binary)
    runner.command(folder / "scripts/action", "install")
    assert not runner.has_built

    runner.binary.unlink()
    (folder / "base/hash.c").write_text("")
    runner.command(folder / "scripts/action", "download")
    assert runner.outputs()["key"] != first["key"]
