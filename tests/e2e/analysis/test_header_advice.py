"""The advice about headers is applied as printed, and the real tools then build with less parsing."""

import shutil

import pytest
from support.harness import needs
from support.header_advice import follow

pytestmark = needs("g++", "make")

UNITS = [f"u{i}.cc" for i in range(7)]
CMAKE = f"""cmake_minimum_required(VERSION 3.18)
project(p CXX)
add_executable(app {" ".join(UNITS)})
"""
MESON = f"project('p', 'cpp')\nexecutable('app', {str(UNITS)[1:-1]})\n"
MAKE = f"""b/app: {" ".join(UNITS).replace(".cc", ".o")}
\tmkdir -p b; $(CXX) $^ -o $@
CXXFLAGS = -DPRICE='"$$1"'
"""
SYSTEMS = {
    "cmake": ("CMakeLists.txt", CMAKE, "cmake -G Ninja -B b", "ninja -C b -j1"),
    "meson": ("meson.build", MESON, "meson setup -Ddebug=false b", "ninja -C b -j1"),
    "make": ("Makefile", MAKE, "true", "make"),
}


def findings(work, command):
    work.record("sh", "-ec", command)
    report = work.json("report", "t.buildprof")
    return {row["kind"]: row for row in report["findings"]}


def readers(work, name):
    """Counts the compilers that opened a header."""
    reads = [row for row in work.rows("file") if row["op"] == "read"]
    return len({row["process"] for row in reads if row["path"].endswith(f"/{name}")})


def write_units(work):
    for i, name in enumerate(UNITS):
        body = "int main() { return 0; }" if i == 0 else f"int f{i}(std::ostream &);"
        work.write(name, f"#include <sstream>\n{body}\n")


@pytest.mark.slow
@pytest.mark.parametrize("system", [pytest.param(name, marks=needs(name)) for name in SYSTEMS])
def test_to_precompile_or_to_unite(work, system):
    name, rules, configure, build = SYSTEMS[system]
    write_units(work)
    work.write(name, rules)
    work.env["CXX"] = "g++"  # or Meson would take ccache
    work.command("sh", "-ec", configure)
    shutil.copytree(work.dir, work.scratch / "clean")
    found = findings(work, build)
    assert readers(work, "basic_string.h") == len(UNITS)
    for kind, compiles in ("precompile-headers", 1), ("unity-build", 2):
        assert len(found[kind]["jobs"]) == len(UNITS)
        shutil.rmtree(work.dir)
        shutil.copytree(work.scratch / "clean", work.dir)
        follow(work.dir, found[kind])
        assert not findings(work, build).keys() & {"precompile-headers", "unity-build"}
        assert readers(work, "basic_string.h") == compiles
        work.command("b/app")


@pytest.mark.slow
@needs("cmake", "ninja")
def test_sources_that_would_break_are_left_out(work):
    write_units(work)
    for name in "u1.cc", "u2.cc":
        work.write(name, "#include <sstream>\nnamespace { int helper() { return 1; } }\n")
    work.write("u3.cc", "#define _GLIBCXX_ASSERTIONS\n#include <sstream>\n")
    work.write("CMakeLists.txt", CMAKE)
    work.command("cmake", "-G", "Ninja", "-B", "b")
    found = findings(work, "ninja -C b -j1")
    for kind, skipped in ("precompile-headers", ["u3.cc"]), ("unity-build", ["u2.cc", "u3.cc"]):
        assert [name for name in UNITS if name in found[kind]["advice"]] == skipped
        assert str(work.dir) not in found[kind]["advice"]
    follow(work.dir, found["unity-build"])
    work.command("ninja", "-C", "b")


def cut(work, header, **sources):
    work.write("inc/common.h", f"#pragma once\n{header}\nint shared();\n")
    for name, code in {"a": "", "b": "", **sources}.items():
        work.write(f"{name}.cc", f'#include "inc/common.h"\n{code}\nint {name} = shared();\n')
    work.write("Makefile", "all: $(patsubst %.cc,%.o,$(wildcard *.cc))\n")
    return findings(work, "make -B").get("needless-include")


def test_an_include_moves_to_the_source_that_needs_it(work):
    work.write("inc/heavy.h", "#include <sstream>\nstruct heavy { std::stringstream text; };\n")
    header = '#include "heavy.h"\n#include <iosfwd>\nvoid print(int left, int right);'
    finding = cut(work, header, c="heavy one;")
    assert finding["advice"] == (
        "Remove '#include \"heavy.h\"' from inc/common.h, and add '#include \"inc/heavy.h\"' to c.cc."
    )
    follow(work.dir, finding)
    assert "needless-include" not in findings(work, "make -B")
    assert readers(work, "basic_string.h") == 1


@pytest.mark.parametrize(
    "header",
    [
        "#include <iosfwd>\n#include <sstream>\nextern struct log { std::stringstream text; } it;",
        "#include <sstream>\nusing namespace std;\ninline string name() { return {}; }",
        "#include <sstream>\n#define TEXT std::stringstream()",
        '#include "operators.h"',
    ],
    ids=["declared-ahead", "by-way-of-it", "in-a-macro", "no-name"],
)
def test_an_include_that_is_needed_stays(work, header):
    work.write("inc/operators.h", "#include <sstream>\nint operator+(std::stringstream &, int);\n")
    assert cut(work, header) is None


@pytest.mark.slow
@needs("cmake", "ninja")
def test_cmake_starts_its_last_batch_first(work):
    """The price of a unity build relies on this."""
    write_units(work)
    work.write("CMakeLists.txt", CMAKE)
    work.command(
        "cmake",
        "-G",
        "Ninja",
        "-B",
        "b",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=4",
    )
    commands = work.command("ninja", "-C", "b", "-t", "commands").stdout
    assert commands.index("unity_1_") < commands.index("unity_0_")
