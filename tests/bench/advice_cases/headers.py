"""Findings about headers. Each fix is made from the text of the advice."""

import sys
from pathlib import Path

from common import SOURCE, timed

from advice_cases import Case

sys.path.append(str(SOURCE / "tests" / "e2e"))
from support.header_advice import follow

GOOGLETEST = Path("/usr/src/googletest")
OPTIONS = {
    GOOGLETEST: "-Dgtest_build_samples=ON -DBUILD_GMOCK=OFF",
    "leveldb": "-DLEVELDB_BUILD_TESTS=OFF -DLEVELDB_BUILD_BENCHMARKS=OFF",
    "yaml-cpp": "-DYAML_CPP_BUILD_TESTS=OFF -DYAML_CPP_BUILD_TOOLS=OFF",
    "libebml": "-DCMAKE_BUILD_TYPE=Release",
    "muparser": "-DENABLE_SAMPLES=OFF -DENABLE_OPENMP=OFF -DCMAKE_BUILD_TYPE=Debug",
    "double-conversion": "",
    "benchmark": "-DBENCHMARK_ENABLE_TESTING=OFF -DCMAKE_BUILD_TYPE=Debug",
}
CHANGES = {
    "precompile-headers": ("target_precompile_headers", "`target_precompile_headers`"),
    "unity-build": ("UNITY_BUILD ON", "`UNITY_BUILD`"),
    "needless-include": ("Remove '#include", "includes removed"),
}


def configure(project):
    return f"cmake -G Ninja -S . -B b {OPTIONS[project]}"


def with_cmake(kind, project):
    """CMake runs again as part of the fix, so that it is in neither of the timed builds."""

    def fix(folder, finding):
        follow(folder, finding)
        timed(["cmake", "b"], folder)

    return Case(kind, project, "ninja -C b -j2", *CHANGES[kind], configure(project), fix)


CASES = [
    *(with_cmake("precompile-headers", name) for name in (GOOGLETEST, "yaml-cpp")),
    Case(
        "precompile-headers",
        "re2",
        build="make -j2 obj/libre2.a CXXFLAGS=-O0",
        advice="PCH_USERS",
        change="rules for make",
        # Debian leaves the generated tables out of its archive.
        prepare=r"sed -i '/_groups\.o\|_casefold\.o/d' Makefile",
        fix=follow,
    ),
    *(with_cmake("unity-build", name) for name in ("leveldb", "yaml-cpp", "libebml")),
    with_cmake("needless-include", "leveldb"),
    # No price was fitted on these.
    with_cmake("precompile-headers", "muparser"),
    *(with_cmake("unity-build", name) for name in ("muparser", "double-conversion", "benchmark")),
]
