"""`export --format compile-commands`, against Bear, CMake and clangd."""

import json
import os
import shlex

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
