"""A real project for each build tool, from Debian's packages, made ready to build offline.

Each function fills the folder of a Trial, and returns the arguments that say what to build. The
projects' own build files are used, with Debian's patches where the function asks for those.
"""

import os
import shutil

from debian_sources import shell, unpack, unpack_binaries, unpack_patched

JOBS = f"-j{len(os.sched_getaffinity(0))}"


def cargo(trial, sources):
    unpack_patched("rust-ripgrep", trial.folder, sources)
    shell(
        "rm -f Cargo.lock; sed -i /simd-accel/d Cargo.toml", trial.folder
    )  # Debian's grep lacks it
    trial.write(
        {
            ".cargo/config.toml": 'source.crates-io.replace-with = "debian"\n'
            'source.debian.directory = "/usr/share/cargo/registry"\n'
        }
    )
    trial.env["CARGO_HOME"] = str(trial.scratch / "cargo")
    return []


def go(trial, _sources):
    trial.folder.mkdir()
    trial.env |= {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}
    return ["golang.org/x/tools/cmd/godoc"]


def scons(trial, sources):
    unpack_patched("gpsd", trial.folder, sources)
    left_out = ["manbuild", "qt", "xgps", "bluez", "usb", "dbus_export", "ncurses"]
    return [JOBS, *(f"{part}=no" for part in left_out)]


REDIS = ["client", "bloom", "graph", "json", "search", "time-series"]


def npm(trial, sources):
    unpack_patched("node-redis", trial.folder, sources)
    # Debian's nodejs has Node's type definitions. It is not installed, as another may be.
    libraries = ["nodejs=18*", "node-generic-pool", "node-yallist", "ts-node"]
    unpack_binaries(libraries, trial.scratch / "debian", sources)
    modules = trial.folder / "node_modules"
    shutil.copytree(trial.scratch / "debian/usr/share/nodejs", modules, symlinks=True)
    shutil.copytree(trial.folder / "cluster-key-slot", modules / "cluster-key-slot")
    (modules / "@redis").mkdir()
    for name in REDIS:
        (modules / "@redis" / name).symlink_to(f"../../packages/{name}")
    return [f"packages/{name}" for name in REDIS]


tsc = npm


def maven(trial, sources):
    unpack_patched("libslf4j-java", trial.folder, sources)
    shell(
        "/usr/share/maven-debian-helper/copy-repo.sh $PWD/debian;"
        "mh_patchpoms -plibslf4j-java --debian-build --keep-pom-version"
        " --maven-repo=$PWD/debian/maven-repo",
        trial.folder,
    )
    return [f"-Dmaven.repo.local={trial.folder}/debian/maven-repo", "-DskipTests", "package"]


def gradle(trial, sources):
    unpack("procyon", trial.folder, sources)
    trial.write(
        {
            "debian.gradle": "allprojects {\n"
            "  repositories { maven { url 'file:///usr/share/maven-repo' } }\n"
            "  configurations.all { resolutionStrategy.force 'com.beust:jcommander:debian' }\n"
            "}\n"
        }
    )
    return ["-I", "debian.gradle", "--parallel", "jar"]


def bazel(trial, sources):
    unpack_patched("abseil", trial.folder, sources)
    debian = trial.scratch / "debian"
    unpack_binaries(
        ["bazel-skylib", "bazel-platforms", "bazel-rules-cc", "bazel-rules-java"], debian, sources
    )
    rules = {
        "bazel_skylib": "tools/skylib",
        "platforms": "tools/platforms",
        "rules_cc": "rules/cc",
        "rules_java": "rules/java",
    }
    return [
        *(f"--override_repository={n}={debian}/usr/share/bazel/{p}" for n, p in rules.items()),
        "//absl/random/internal:gaussian_distribution_gentables",
    ]
