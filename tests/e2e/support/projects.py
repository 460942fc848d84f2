"""Small projects for real build tools. Each builds from nothing with one command."""

import dataclasses
from pathlib import Path

import pytest

from support.harness import needs


@dataclasses.dataclass(frozen=True)
class Project:
    tools: tuple  # the programs it needs on PATH
    command: tuple
    files: dict  # text by relative path; one that starts with #! is executable
    jobs: tuple  # names that must each be exactly one job
    drivers: tuple  # programs that must be on a track of build tools
    variables: dict = dataclasses.field(default_factory=dict)  # {dir} is the project's folder

    def create(self, folder):
        for name, text in self.files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def environment(self, folder):
        """Returns the variables that keep caches inside the folder, so that builds repeat."""
        own = {name: value.format(dir=folder) for name, value in self.variables.items()}
        return {"CCACHE_DISABLE": "1", "CC": "gcc", "PYTHONDONTWRITEBYTECODE": "1", **own}


C_SOURCES = {
    "parser.h": "int parse(const char *text);\n",
    "parser.c": '#include "parser.h"\n#include <stdlib.h>\n'
    "int parse(const char *text) { return atoi(text); }\n",
    "main.c": '#include "parser.h"\n#include "version.h"\n'
    "int main(void) { return parse(VERSION); }\n",
    "version.h.in": '#define VERSION "0"\n',
}

CMAKE_NINJA = Project(
    tools=("cmake", "ninja", "gcc"),
    command=("sh", "-c", "cmake -S . -B out -G Ninja && cmake --build out -j 4"),
    files={
        **C_SOURCES,
        "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.18)
project(app C)
add_custom_command(OUTPUT version.h
                   COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/version.h.in version.h)
add_library(parser STATIC parser.c)
add_executable(app main.c version.h)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
target_link_libraries(app parser)
""",
    },
    jobs=("parser.c", "main.c", "version.h", "archive libparser.a", "link app"),
    drivers=("cmake", "ninja"),
)

CONFIGURE_MAKE = Project(
    tools=("make", "gcc"),
    command=("sh", "-c", "./configure && make -j2"),
    files={
        **C_SOURCES,
        "configure": """\
#!/bin/sh
exec 5>config.log
for header in stdlib.h absent.h; do
    echo "#include <$header>" >conftest.c
    name=`echo $header | tr a-z. A-Z_`
    if (eval "$CC -c conftest.c") 2>&5; then defines="$defines -DHAVE_$name"; fi
    rm -f conftest.c conftest.o
done
sed "s/@DEFINES@/$defines/" Makefile.in >Makefile
""",
        "Makefile.in": """\
CPPFLAGS = @DEFINES@
app: main.o libparser.a
\t$(CC) -o $@ $^
libparser.a: parser.o
\trm -f $@; ar rc $@ $^ && ranlib $@
main.o: version.h
version.h: version.h.in
\tsed s/0/1/ $< >$@.tmp && mv $@.tmp $@
""",
    },
    jobs=("parser.c", "main.c", "version.h", "archive libparser.a", "link app"),
    drivers=("configure", "make"),
)


def recursive_make(folders=("core", "net", "ui"), sources=6):
    files = {
        "main.c": "int main(void) { return 0; }\n",
        "Makefile": f"""\
FOLDERS = {" ".join(folders)}
app: main.o $(FOLDERS)
\t$(CC) -o $@ main.o $(foreach f,$(FOLDERS),$f/lib$f.a)
$(FOLDERS):
\tcd $@ && $(MAKE)
.PHONY: $(FOLDERS)
""",
    }
    jobs = ["main.c", "link app"]
    for folder in folders:
        names = [f"{folder}_{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"[:sources]]
        objects = " ".join(f"{name}.o" for name in names)
        files[f"{folder}/Makefile"] = f"lib{folder}.a: {objects}\n\tar rcs $@ $^\n"
        for name in names:
            files[f"{folder}/{name}.c"] = (
                f'#include <stdio.h>\nint {name}(void) {{ return puts("{name}"); }}\n'
            )
        jobs += [f"{name}.c" for name in names] + [f"archive lib{folder}.a"]
    return Project(("make", "gcc"), ("make", "-j16"), files, tuple(jobs), ("make",))


RECURSIVE_MAKE = recursive_make()

CARGO = Project(
    tools=("cargo", "rustc"),
    command=("cargo", "build", "--offline", "-j2"),
    files={
        "Cargo.toml": '[workspace]\nmembers = ["app", "parser"]\n',
        "parser/Cargo.toml": '[package]\nname = "parser"\nversion = "0.1.0"\n',
        "parser/build.rs": """\
fn main() {
    let folder = std::env::var("OUT_DIR").unwrap();
    std::fs::write(folder + "/table.rs", "pub const SIZE: i32 = 0;").unwrap();
}
""",
        "parser/src/lib.rs": 'include!(concat!(env!("OUT_DIR"), "/table.rs"));\n',
        "app/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n'
        '[dependencies]\nparser = { path = "../parser" }\n',
        "app/src/main.rs": "extern crate parser;\nfn main() { std::process::exit(parser::SIZE) }\n",
    },
    jobs=("parser (compile build script)", "parser (run build script)", "parser", "app"),
    drivers=("cargo",),
    variables={
        "CARGO_INCREMENTAL": "0",
        "CARGO_TARGET_DIR": "{dir}/target",
        "CARGO_HOME": "{dir}/.cache/cargo",
    },
)

# Only packages that import nothing: from Go 1.20 on, linking a program with an empty cache first
# compiles the whole runtime.
GO = Project(
    tools=("go",),
    command=("go", "build", "./..."),
    files={
        ".cache/config/go/telemetry/mode": "off\n",
        "go.mod": "module example.test/app\n\ngo 1.16\n",
        "lexer/lexer.go": "package lexer\n\nfunc Next() int { return 1 }\n",
        "parser/parser.go": 'package parser\n\nimport "example.test/app/lexer"\n\n'
        "func Parse() int { return lexer.Next() }\n",
    },
    jobs=("example.test/app/lexer", "example.test/app/parser"),
    drivers=("go",),
    variables={
        "GOCACHE": "{dir}/.cache/go",
        "GOPATH": "{dir}/.cache/path",
        "XDG_CONFIG_HOME": "{dir}/.cache/config",
        "GOFLAGS": "-p=1",
        "GOPROXY": "off",
    },
)

MESON = Project(
    tools=("meson", "ninja", "gcc"),
    command=("sh", "-c", "meson setup out && meson compile -C out"),
    files={
        **C_SOURCES,
        "meson.build": """\
project('app', 'c')
version = custom_target('version', input: 'version.h.in', output: 'version.h',
                        command: ['sed', 's/0/1/', '@INPUT@'], capture: true)
parser = static_library('parser', 'parser.c')
executable('app', 'main.c', version, link_with: parser)
""",
    },
    jobs=("parser.c", "main.c", "version.h", "archive libparser.a", "link app"),
    drivers=("meson", "ninja"),
)

ALL = {
    "cmake_ninja": CMAKE_NINJA,
    "configure_make": CONFIGURE_MAKE,
    "recursive_make": RECURSIVE_MAKE,
    "cargo": CARGO,
    "go": GO,
    "meson": MESON,
}


def each(*names):
    """Returns a mark that runs a test with each of those projects (default: all) as `project`."""
    cases = [
        pytest.param(ALL[name], id=name, marks=needs(*ALL[name].tools)) for name in names or ALL
    ]
    return pytest.mark.parametrize("project", cases)
