"""CMake, Meson and automake get advice in their own terms, which mends the build as it is printed."""

import re
import shutil

import pytest
from support.checking import check, problems, write_all
from support.harness import needs

pytestmark = [pytest.mark.slow, needs("gcc", "make", "ninja")]

SOURCES = {
    # It uses nothing of the header, which it may find empty while that is being made.
    "main.c": '#include "gen.h"\nint main(void) { return 0; }\n',
    "in": "#define N 0\n",
    "extra": "\n",
    "app.map": "{ local: *; };\n",
}

CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(p C)
add_custom_command(OUTPUT gen.h COMMAND cat ${CMAKE_SOURCE_DIR}/in ${CMAKE_SOURCE_DIR}/extra >gen.h
                   DEPENDS in)
add_custom_target(a_gen ALL DEPENDS gen.h)
add_executable(app main.c)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
target_link_options(app PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/app.map)
"""


def fixes(answer):
    return {problem["path"].rsplit("/", 1)[1]: problem["fix"] for problem in answer["problems"]}


def quoted(fix):
    return re.search(r"'(.*)'", fix)[1]


@needs("cmake")
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(work, generator):
    def build(text):
        shutil.rmtree(work.dir / "out", ignore_errors=True)
        write_all(work, {**SOURCES, "CMakeLists.txt": text})
        work.command("cmake", "-B", "out", "-G", generator)
        if generator == "Ninja":  # so that the build gets to its end in any order
            work.write("out/gen.h", SOURCES["in"])
        return check(work, "ninja" if generator == "Ninja" else "make", cwd=work.dir / "out")

    answer = build(CMAKE)
    # From CMake 3.27 on, the linker tells what it read.
    is_told = any("app.map" in path.read_text() for path in work.dir.rglob("link.d"))
    is_told |= (
        generator == "Ninja"
        and "app.map" in work.command("ninja", "-C", "out", "-t", "deps").stdout
    )
    assert problems(work, answer) == [
        *["missing-input app.map: out/app"] * (not is_told),
        "missing-input extra: out/gen.h",
        "missing-order out/gen.h: out/CMakeFiles/app.dir/main.c.o",
    ]
    fix = {"app.map": "''"} | fixes(answer)
    assert fix["gen.h"] == "In CMakeLists.txt, add 'add_dependencies(app a_gen)'."
    text = CMAKE.replace("DEPENDS in", f"DEPENDS in {quoted(fix['extra'])}")
    answer = build(f"{text}{quoted(fix['gen.h'])}\n{quoted(fix['app.map'])}\n")
    assert (answer["problems"], answer["unchecked"]) == ([], [])


@needs("cmake")
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_with_a_subdirectory(work, generator):
    top = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_subdirectory(sub)\n"
    files = {
        "extra": "\n",
        "blob": "\n",
        "sub/lib.c": f'__asm__(".incbin \\"{work.dir}/blob\\"");\n',
        "sub/CMakeLists.txt": "add_library(lib lib.c)\n"
        "add_custom_command(TARGET lib POST_BUILD COMMAND cp ${CMAKE_SOURCE_DIR}/extra copy)\n",
    }

    def build(text):
        write_all(work, {**files, "CMakeLists.txt": text})
        work.command("cmake", "-B", "out", "-G", generator)
        return fixes(check(work, "cmake", "--build", "out"))

    fix = build(top)
    assert "add_custom_command(OUTPUT ...) with 'DEPENDS ${CMAKE_SOURCE_DIR}/extra'" in fix["extra"]
    assert list(build(f"{top}{quoted(fix['blob'])}\n")) == ["extra"]


MESON = """\
project('p', 'c')
gen = custom_target(output: 'gen.h', input: 'in', capture: true, build_by_default: true,
                    command: ['cat', '@INPUT@', meson.current_source_dir() / 'extra'], {})
executable('app', 'main.c', {})
"""


@needs("meson")
def test_meson(work):
    def build(*additions):
        shutil.rmtree(work.dir / "out", ignore_errors=True)
        write_all(work, {**SOURCES, "meson.build": MESON.format(*additions)})
        work.command("meson", "setup", "out", env={**work.env, "CC": "gcc"})
        work.write("out/gen.h", SOURCES["in"])
        return check(work, "ninja", "-C", "out", "-j1", "gen.h", "app")

    assert fixes(build("", "")) == {
        "gen.h": "In meson.build, add the target that makes gen.h to the sources of app.",
        "extra": "In meson.build, add files('extra') to 'depend_files:' of gen.h.",
    }
    answer = build("depend_files: files('extra')", "gen")
    assert (answer["problems"], answer["unchecked"]) == ([], [])


@needs("meson")
@pytest.mark.parametrize("folder", [".", "sub"])
def test_meson_is_told_the_whole_path(work, folder):
    def build(addition):
        shutil.rmtree(work.dir / "out", ignore_errors=True)
        target = (
            "custom_target(output: 'o', capture: true, build_by_default: true,\n"
            f"  command: ['cat', meson.project_source_root() / 'data/it\\'s'], {addition})\n"
        )
        top = "project('p')\n" + (target if folder == "." else "subdir('sub')\n")
        write_all(work, {"data/it's": "\n", "meson.build": top, "sub/meson.build": target})
        work.command("meson", "setup", "out")
        return fixes(check(work, "ninja", "-C", "out"))

    files = re.search(r"files\(.*\)", build("")["it's"])[0]
    assert build(f"depend_files: {files}") == {}


AUTOMAKE = """\
bin_PROGRAMS = app
app_SOURCES = main.c
app_LDFLAGS = -Wl,--version-script=$(srcdir)/app.map
gen.h: in
\tcp $(srcdir)/in $@
"""


@needs("autoreconf", "automake")
def test_automake(work):
    configure = "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    write_all(work, {**SOURCES, "Makefile.am": AUTOMAKE, "configure.ac": configure})
    work.command("autoreconf", "-i")
    fix = fixes(check(work, "sh", "-c", "./configure && make gen.h all"))
    assert fix == {
        "gen.h": "In Makefile.am, add gen.h to BUILT_SOURCES.",
        "app.map": "In Makefile.am, add app.map to EXTRA_app_DEPENDENCIES.",
    }
    work.write(
        "Makefile.am", f"{AUTOMAKE}BUILT_SOURCES = gen.h\nEXTRA_app_DEPENDENCIES = app.map\n"
    )
    work.command("sh", "-c", "sleep 0.01; touch Makefile.am; rm gen.h main.o app")
    assert check(work, "make", "-j2")["problems"] == []
