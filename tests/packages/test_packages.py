"""Each package works for an ordinary user with no source around. Run by scripts/test-packages."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.harness import IS_ROOT, NOBODY, SOURCE, Workspace, needs

PACKAGES = Path(os.environ["BUILDPROF_PACKAGES"])
MACHINE = os.uname().machine
MACHINES = {"x86_64": "X86-64", "aarch64": "AArch64"}  # as readelf names them
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}


@pytest.fixture
def work():
    """An empty folder that any user may write in."""
    with Workspace() as workspace:
        workspace.scratch.chmod(0o777)
        workspace.dir.chmod(0o777)
        yield workspace


@pytest.fixture
def deb():
    (path,) = PACKAGES.glob("*.deb")
    return path


def unpack_tarball(work, machine=MACHINE):
    (tarball,) = PACKAGES.glob(f"*-{machine}.tar.gz")
    work.command("tar", "-xf", tarball, "-C", work.scratch)
    return work.scratch / tarball.name.removesuffix(".tar.gz")


def check_prefix(work, prefix, zsh_folder="site-functions"):
    for pattern in (
        "man/man1/buildprof.1*",
        "man/man1/buildprof-record.1*",
        "bash-completion/completions/buildprof",
        f"zsh/{zsh_folder}/_buildprof",
        "fish/vendor_completions.d/buildprof.fish",
        "doc/buildprof/copyright",
    ):
        assert list((prefix / "share").glob(pattern)), pattern

    work.write("a.c", "int main(void) { return 0; }\n")
    work.write("Makefile", "a: a.c\n\t/usr/bin/gcc -o a a.c\n")
    program = prefix / "bin/buildprof"
    work.command(program, "--strict", "--", "make", **AS_USER)
    report = work.command(program, "report", "output.buildprof", "--format", "json", **AS_USER)
    outputs = [path for job in json.loads(report.stdout)["jobs"] for path in job["outputs"]]
    assert str(work.dir / "a") in outputs


def test_cmake_install(work):
    check_prefix(work, PACKAGES / "installed")


def test_deb(work, deb):
    work.command("dpkg-deb", "-x", deb, work.scratch / "deb")
    check_prefix(work, work.scratch / "deb/usr", "vendor-completions")


def test_deb_depends_on_the_owner_of_each_library(work, deb):
    work.command("dpkg-deb", "-x", deb, "deb")
    depends = work.command("dpkg-deb", "-f", deb, "Depends").stdout
    dynamic = work.command("readelf", "-d", "deb/usr/bin/buildprof").stdout
    libraries = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert "libc.so.6" in libraries
    for library in libraries:
        owners = re.findall(r"(?m)^[^:]+", work.command("dpkg", "-S", f"*/{library}").stdout)
        assert set(owners) & set(re.split(r"[ ,\n]", depends)), library
    work.command("apt-get", "install", "--simulate", "--no-install-recommends", deb)


def test_tarball(work):
    check_prefix(work, unpack_tarball(work))


def test_every_file_has_its_checksum(work):
    checked = work.command("sha256sum", "-c", "SHA256SUMS", cwd=PACKAGES).stdout
    assert sorted(re.findall(r"(.*): OK", checked)) == sorted(
        path.name for path in PACKAGES.glob("buildprof*")
    )


@pytest.mark.parametrize("machine", MACHINES)
def test_the_rpm_has_what_the_tarball_has(work, machine):
    prefix = unpack_tarball(work, machine)
    program = work.command("readelf", "-hd", prefix / "bin/buildprof").stdout
    assert MACHINES[machine] in program and "NEEDED" not in program
    (rpm,) = PACKAGES.glob(f"*.{machine}.rpm")
    work.command("sh", "-c", 'rpm2archive - <"$0" | tar -xz', rpm)
    work.command("cmp", "usr/bin/buildprof", prefix / "bin/buildprof")
    work.command("diff", "-r", "usr/share/doc", prefix / "share/doc")


def in_root(work, root, *argv):
    script = 'source scripts/roots.sh; in_root "$@"'
    return work.command("bash", "-c", script, "bash", root, *argv, cwd=SOURCE)


@pytest.fixture
def root(work):
    """A copy of a clean Debian that has make, with the packages in /packages."""
    root = work.scratch / "root"
    work.command("cp", "-a", PACKAGES / "root", root)
    (root / "packages").mkdir()
    work.command("cp", *PACKAGES.glob("buildprof*"), root / "packages")
    return root


def record_in_root(work, root, program):
    (root / "tmp/Makefile").write_text("b: a\n\tsort a >b\na:\n\tseq 3 >a\n")
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    user += ["env", "-C", "/tmp", "HOME=/tmp", program]
    in_root(work, root, *user, "--strict", "--", "make")
    report = in_root(work, root, *user, "report", "output.buildprof", "--format", "json")
    assert [job["outputs"] for job in json.loads(report.stdout)["jobs"]] == [["/tmp/a"], ["/tmp/b"]]
    assert re.search("fast path +engages", in_root(work, root, *user, "doctor").stdout)


@pytest.mark.root
def test_deb_in_a_clean_root(work, root, deb):
    install = ["apt-get", "install", "-y", "--no-install-recommends"]
    in_root(work, root, *install, f"/packages/{deb.name}")
    record_in_root(work, root, "buildprof")


@pytest.mark.root
def test_rpm_in_a_clean_root(work, root):
    work.command("rpm", "--root", root, "--install", *PACKAGES.glob(f"*.{MACHINE}.rpm"))
    record_in_root(work, root, "buildprof")


@pytest.mark.root
def test_tarball_in_a_clean_root(work, root):
    (tarball,) = PACKAGES.glob(f"*-{MACHINE}.tar.gz")
    work.command("tar", "-xf", tarball, "--strip-components=1", "-C", root / "usr/local")
    record_in_root(work, root, "buildprof")


@pytest.mark.root
@needs("micromamba")
def test_conda_package_in_a_clean_root(work, root):
    shutil.copy(shutil.which("micromamba"), root / "usr/local/bin")
    (package,) = PACKAGES.glob(f"*_{MACHINE}.conda")
    create = ["micromamba", "create", "--offline", "-y", "-p", "/opt/env"]
    in_root(work, root, *create, f"/packages/{package.name}")
    record_in_root(work, root, "/opt/env/bin/buildprof")


@pytest.mark.parametrize("machine", MACHINES)
def test_tarball_has_notices_and_the_means_to_relink(work, machine):
    doc = unpack_tarball(work, machine) / "share/doc/buildprof"
    notice = (doc / "NOTICE").read_text()
    for source in ("glibc", "glib2.0", "libseccomp", "libiberty", "libevent", "pcre2", "zlib"):
        assert f"    {source}=" in notice
    for name in ("LGPL-2.1", "libc6-dev.copyright", "libjson-c-dev.copyright"):
        assert (doc / "licenses" / name).stat().st_size, name
    work.command("tar", "-xf", doc / "buildprof-source.tar.gz")
    work.command("cmake", "-B", "relink", "-DBUILDPROF_STATIC=ON", "-DBUILD_TESTING=OFF")


def record_in_chroot(work, *wrapper):
    """The root holds only the binary, which is therefore also the build."""
    shutil.copy(unpack_tarball(work) / "bin/buildprof", work.dir)
    inside = [*wrapper, "chroot", f"--userspec={NOBODY}:{NOBODY}", work.dir, "/buildprof"]
    work.command(*inside, "--", "/buildprof", "report", "/absent", status=2)
    export = work.command(*inside, "export", "output.buildprof", "--format", "jsonl")
    rows = [json.loads(line) for line in export.stdout.splitlines()]
    assert rows[0]["exit_code"] == 2
    assert ["/buildprof", "report", "/absent"] in [row.get("argv") for row in rows[1:]]
    return rows


@pytest.mark.root
def test_static_binary_in_an_empty_chroot(work):
    record_in_chroot(work)


@pytest.mark.root
def test_static_binary_in_a_chroot_with_only_proc(work):
    (work.dir / "proc").mkdir()
    rows = record_in_chroot(work, "unshare", "--pid", "--fork", f"--mount-proc={work.dir}/proc")
    assert rows[0]["gaps"] == []
    assert ("miss", "/absent") in [(row.get("op"), row.get("path")) for row in rows]
