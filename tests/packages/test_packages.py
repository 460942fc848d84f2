"""Each package works for an ordinary user with no source around. Run by scripts/test-packages."""

import json
import os
import re
import shutil
from pathlib import Path

from harness import Case, main, needs_root

PACKAGES = Path(os.environ["BUILDPROF_PACKAGES"])
NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


class Packages(Case):
    def setUp(self):
        super().setUp()
        self.scratch.chmod(0o777)
        self.dir.chmod(0o777)
        (self.deb,) = PACKAGES.glob("*.deb")

    def unpack_tarball(self):
        (tarball,) = PACKAGES.glob("*.tar.gz")
        self.command("tar", "-xf", tarball, "-C", self.scratch)
        return self.scratch / tarball.name.removesuffix(".tar.gz")

    def check_prefix(self, prefix, zsh_folder="site-functions"):
        for pattern in (
            "man/man1/buildprof.1*",
            "man/man1/buildprof-record.1*",
            "bash-completion/completions/buildprof",
            f"zsh/{zsh_folder}/_buildprof",
            "fish/vendor_completions.d/buildprof.fish",
            "doc/buildprof/copyright",
        ):
            self.assertTrue(list((prefix / "share").glob(pattern)), pattern)

        self.write("a.c", "int main(void) { return 0; }\n")
        self.write("Makefile", "a: a.c\n\t/usr/bin/gcc -o a a.c\n")
        program = prefix / "bin/buildprof"
        self.command(program, "--strict", "--", "make", **AS_USER)
        report = self.command(program, "report", "output.buildprof", "--format", "json", **AS_USER)
        outputs = [path for job in json.loads(report.stdout)["jobs"] for path in job["outputs"]]
        self.assertIn(str(self.dir / "a"), outputs)

    def test_cmake_install(self):
        self.check_prefix(PACKAGES / "installed")

    def test_deb(self):
        self.command("dpkg-deb", "-x", self.deb, self.scratch / "deb")
        self.check_prefix(self.scratch / "deb/usr", "vendor-completions")

    def test_deb_depends_on_the_owner_of_each_library(self):
        self.command("dpkg-deb", "-x", self.deb, "deb")
        depends = self.command("dpkg-deb", "-f", self.deb, "Depends").stdout
        dynamic = self.command("readelf", "-d", "deb/usr/bin/buildprof").stdout
        libraries = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
        self.assertIn("libc.so.6", libraries)
        for library in libraries:
            owners = re.findall(r"(?m)^[^:]+", self.command("dpkg", "-S", f"*/{library}").stdout)
            self.assertTrue(set(owners) & set(re.split(r"[ ,\n]", depends)), library)
        self.command("apt-get", "install", "--simulate", "--no-install-recommends", self.deb)

    def test_tarball(self):
        self.check_prefix(self.unpack_tarball())

    def test_tarball_has_notices_and_the_means_to_relink(self):
        doc = self.unpack_tarball() / "share/doc/buildprof"
        notice = (doc / "NOTICE").read_text()
        for source in ("glibc", "glib2.0", "libseccomp", "libiberty", "libevent", "pcre2", "zlib"):
            self.assertIn(f"    {source}=", notice)
        for name in ("LGPL-2.1", "libc6-dev.copyright", "libjson-c-dev.copyright"):
            self.assertTrue((doc / "licenses" / name).stat().st_size, name)
        self.command("tar", "-xf", doc / "buildprof-source.tar.gz")
        self.command("cmake", "-B", "relink", "-DBUILDPROF_STATIC=ON", "-DBUILD_TESTING=OFF")

    def record_in_chroot(self, *wrapper):
        """The root holds only the binary, which is therefore also the build."""
        shutil.copy(self.unpack_tarball() / "bin/buildprof", self.dir)
        inside = [*wrapper, "chroot", f"--userspec={NOBODY}:{NOBODY}", self.dir, "/buildprof"]
        self.command(*inside, "--", "/buildprof", "report", "/absent", status=2)
        export = self.command(*inside, "export", "output.buildprof", "--format", "jsonl")
        rows = [json.loads(line) for line in export.stdout.splitlines()]
        self.assertEqual(rows[0]["exit_code"], 2)
        self.assertIn(["/buildprof", "report", "/absent"], [row.get("argv") for row in rows[1:]])
        return rows

    @needs_root
    def test_static_binary_in_an_empty_chroot(self):
        self.record_in_chroot()

    @needs_root
    def test_static_binary_in_a_chroot_with_only_proc(self):
        (self.dir / "proc").mkdir()
        rows = self.record_in_chroot("unshare", "--pid", "--fork", f"--mount-proc={self.dir}/proc")
        self.assertEqual(rows[0]["gaps"], [])
        self.assertIn(("miss", "/absent"), [(row.get("op"), row.get("path")) for row in rows])


if __name__ == "__main__":
    main()
