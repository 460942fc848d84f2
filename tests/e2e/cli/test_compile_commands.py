"""`export --format compile-commands`, against Bear, CMake and clangd."""

import json
import os
import shlex
import shutil

import pytest
from support import projects
from support.harness import needs


def create(work, project):
    project.create(work.dir)
    work.env.update(project.environment(work.dir))


def export(work):
    work.buildprof("export", "t.buildprof", "--format", "compile-commands", "-o", "ours.json")
    return load(work, "ours.json")


def load(work, name):
    return json.loads((work.dir / name).read_text())


def essence(work, entries):
    """Bear and CMake both leave out the flags for dependency lists, and Bear reorders."""
    found = {}
    for entry in entries:
        words = entry.get("arguments") or shlex.split(entry["command"])
        skipped = {i + k for i, w in enumerate(words) if w in ("-MT", "-MF") for k in (0, 1)}
        flags = [w for i, w in enumerate(words) if i and i not in skipped and w != "-MD"]
        found[entry["file"]] = entry["directory"], os.path.basename(words[0]), sorted(flags)
    assert len(found) == len(entries)
    return found


@pytest.mark.slow
@needs("bear", "make", "gcc", "clangd")
def test_agrees_with_bear_and_clangd_accepts_it(work):
    create(work, projects.CONFIGURE_MAKE)
    work.record(*projects.CONFIGURE_MAKE.command)
    ours = export(work)
    work.command("bear", "--output", "bear.json", "--", "make", "-B")
    assert len(ours) == 2
    assert essence(work, ours) == essence(work, load(work, "bear.json"))

    (work.dir / "ours.json").rename(work.dir / "compile_commands.json")
    work.write("main.c", "#ifndef HAVE_STDLIB_H\n#error the flags were not used\n#endif\n")
    assert "0 errors" in work.command("clangd", "--check=main.c").stderr


@pytest.mark.slow
@needs("cmake", "ninja", "gcc")
def test_agrees_with_cmake(work):
    create(work, projects.CMAKE_NINJA)
    work.env["CMAKE_EXPORT_COMPILE_COMMANDS"] = "ON"
    work.record(*projects.CMAKE_NINJA.command)
    theirs = load(work, "out/compile_commands.json")
    assert essence(work, export(work)) == essence(work, theirs)


@needs("gcc", "ccache")
def test_unusual_commands(work):
    for name in ("a.c", "b.c", "c.c", "d.txt", "gone.c", "bad\udcff.c"):
        work.write(name, "int x;\n")
    work.write("flags", "-DFROM_FILE")
    work.env["CCACHE_DIR"] = str(work.scratch / "ccache")
    script = """gcc -c a.c b.c; gcc -E a.c; ccache gcc -c c.c; ccache gcc -O2 -c c.c
                gcc @flags -x c -c d.txt -od.o; gcc -c gone.c; rm gone.c; gcc -c bad*.c"""
    work.record("sh", "-c", script)
    assert [" ".join(entry["arguments"]) for entry in export(work)] == [
        "gcc -c a.c",
        "gcc -c b.c",
        "gcc -O2 -c c.c",
        "gcc -DFROM_FILE -x c -c d.txt -od.o",
    ]


def commands(work, script, **options):
    """Records `script` among some sources, and returns the file and the command of each entry."""
    for name in ("a.c", "b.c", "OLD.CPP", "a.txt", "sdk/v2/boot.c"):
        work.write(name, "int x;\n" if name != "b.c" else "int main(void) { return 0; }\n")
    for name in ("pre.h", "start.sx", "plain.s", "sdk/v2/include/empty.h"):
        work.write(name, "\n")
    work.env["CCACHE_DIR"] = str(work.scratch / "ccache")
    work.record("sh", "-c", script, **options)
    return [
        f"{entry['file'].removeprefix(f'{work.dir}/')}: {' '.join(entry['arguments'][1:])}"
        for entry in export(work)
    ]


SCRIPTS = {
    "lto": (
        "$CC -flto -c a.c && $CC -flto=auto a.o b.c -o app; $CC -flto a.o -r -o all.o; true",
        ["a.c: -flto -c a.c", "b.c: -flto=auto a.o b.c -o app"],
    ),
    "values of options": (
        "$CC -x c --include pre.h -imacros pre.h -c a.txt --output a.o",
        ["a.txt: -x c --include pre.h -imacros pre.h -c a.txt --output a.o"],
    ),
    "rare suffixes": (
        "$CC -c OLD.CPP && $CC -c plain.s a.c && $CC pre.h",
        ["OLD.CPP: -c OLD.CPP", "plain.s: -c plain.s", "a.c: -c a.c", "pre.h: pre.h"],
    ),
    "no compile": (
        "$CC -E a.c; $CC -MM a.c; $CC -### -c a.c; $CC -x c -c - <a.c; $CC -x c -c /dev/null",
        [],
    ),
    "links": (
        """ln -s sdk/v2/include inc; ln -s a.c alias.c
           $CC -c inc/../boot.c; $CC -c alias.c; $CC -c sdk/../b.c""",
        ["sdk/v2/boot.c: -c inc/../boot.c", "alias.c: -c alias.c", "b.c: -c sdk/../b.c"],
    ),
    "wrapper": (
        """printf '#!/bin/sh\\nexec %s -DMPI "$@"\\n' "$CC" >mpicc; chmod +x mpicc; ./mpicc -c a.c""",
        ["a.c: -DMPI -c a.c"],
    ),
    "cache": (
        "ccache $CC -c OLD.CPP -o 1.o; ccache $CC -c OLD.CPP -o 2.o",
        ["OLD.CPP: -c OLD.CPP -o 1.o", "OLD.CPP: -c OLD.CPP -o 2.o"],
    ),
    "temporaries kept": ("$CC -save-temps -c a.c", ["a.c: -save-temps -c a.c"]),
}


@needs("gcc", "g++", "clang", "ccache")
@pytest.mark.parametrize("flags", [(), ("--no-file-events",)], ids=["files", "no files"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("kind", SCRIPTS)
def test_entries_are_what_was_compiled(work, kind, compiler, flags):
    script, expected = SCRIPTS[kind]
    if flags and kind == "links":
        expected = ["inc/../boot.c: -c inc/../boot.c", expected[1], "sdk/../b.c: -c sdk/../b.c"]
    work.env["CC"] = compiler
    assert commands(work, script, flags=flags) == expected


@needs("gcc", "clang")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_source_with_errors_has_an_entry_and_a_missing_one_has_none(work, compiler):
    work.write("wrong.c", "?\n")
    script = f"{compiler} -c wrong.c; {compiler} -c missing.c; {compiler} -c a.txt; true"
    assert commands(work, script) == ["wrong.c: -c wrong.c"]


@needs("clang")
def test_clang_in_another_working_directory(work):
    flags = f"-working-directory {work.dir}/sdk -c v2/boot.c"
    assert commands(work, f"clang {flags}") == [f"sdk/v2/boot.c: {flags}"]


@needs("gcc", "clang")
def test_compilers_of_any_name(work):
    for compiler, name in ("gcc", "one"), ("clang", "two"):
        shutil.copy(shutil.which(compiler), work.dir / name)
    work.write("cc", "#!/bin/sh\n", mode=0o755)
    folder = os.path.dirname(work.command("gcc", "-print-prog-name=cc1").stdout)
    script = f"./one -B{folder}/ -c a.c start.sx; ./two -c b.c; ./cc -c a.c; install -c a.c c.c"
    assert commands(work, script) == [
        f"a.c: -B{folder}/ -c a.c",
        f"start.sx: -B{folder}/ -c start.sx",
        "b.c: -c b.c",
    ]
    assert [entry["arguments"][0] for entry in export(work)] == ["./one", "./one", "./two"]

    wrapped = f"-B{folder}/ -wrapper env -c a.c"
    work.write("words", "-c b.c")
    assert commands(work, f"./one {wrapped}; ./one -B{folder}/ @words") == [f"a.c: {wrapped}"]
    told = work.buildprof("export", "t.buildprof", "--format", "compile-commands").stderr
    assert "response file that was not recorded" in told


@needs("gcc", "g++", "clang", "clang++")
@pytest.mark.parametrize("c, cxx", [("gcc", "g++"), ("clang", "clang++")])
def test_entries_replay_without_the_search_paths_of_the_environment(work, c, cxx):
    for folder, headers in {"flag": "a", "any": "ab", ".": "d", "c": "abc", "cxx": "abc"}.items():
        for header in headers:
            work.write(f"{folder}/{header}.h", f'char {header}[] = "{folder}";\n')
    for name in ("x.c", "y.c", "z.cc"):
        work.write(name, "".join(f"#include <{header}.h>\n" for header in "abcd"))
    script = f"""export CPATH=any: C_INCLUDE_PATH=c CPLUS_INCLUDE_PATH=cxx
                 {c} -Iflag -c x.c z.cc && {cxx} -Iflag -c y.c"""
    work.record("sh", "-c", script)
    objects = {path: path.read_bytes() for path in work.dir.glob("*.o")}
    assert len(objects) == 3
    for path in objects:
        path.unlink()
    for entry in export(work):
        work.command(*entry["arguments"])
    assert {path: path.read_bytes() for path in objects} == objects
