"""The projects of the benchmark of `diff`, and the changes that are planted in them.

Every unit includes a common file and one of its own, which are both there in the base. A slowdown is
planted by adding lines to those: sums for the preprocessor, or constants for rustc to evaluate. So
no job gets another command, another set of inputs or another output.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ZLIB = ["adler32", "compress", "crc32", "deflate", "gzclose", "gzlib", "gzread", "gzwrite"]
ZLIB += ["infback", "inffast", "inflate", "inftrees", "trees", "uncompr", "zutil", "minigzip"]
GTEST = ["src/gtest-assertion-result", "src/gtest-filepath", "src/gtest-matchers", "src/gtest_main"]
GTEST += ["src/gtest-test-part", "samples/sample1_unittest", "samples/sample2_unittest"]
CRATES = ["base64", "byteorder", "bytes", "either", "fixedbitset", "itoa", "linked-hash-map", "ryu"]
CRATES += ["smallvec", "strsim", "scopeguard", "vec_map"]

SUMS = "#define SUM0 1\n" + "".join(
    f"#define SUM{n + 1} (SUM{n} + SUM{n} + SUM{n} + SUM{n})\n" for n in range(5)
)


class Project:
    """`units` maps the name of each job's own file to its source."""

    suffix, line, prelude = ".h", "#if SUM5 < 0\n#endif\n", SUMS
    few = 3
    trial_lines = 300  # in the common file, they add over half to the build

    def include(self, source, names):
        lines = "".join(f'#include "{name}"\n' for name in names)
        source.write_bytes(lines.encode() + source.read_bytes())

    def prepare(self, template):
        self.fetch(template)
        (template / f"common{self.suffix}").write_text(self.prelude)
        for unit, source in self.units(template).items():
            (template / f"own-{unit}{self.suffix}").write_text("")
            self.include(source, [f"common{self.suffix}", f"own-{unit}{self.suffix}"])

    def edit(self, tree, name, lines):
        """With no lines, it adds only a comment."""
        with (tree / f"{name}{self.suffix}").open("a") as file:
            file.write("/* An edit. */\n" + self.line * lines)


class Zlib(Project):
    title, command = "C", ["make", "-s", "-j2"]
    MAKEFILE = """\
CFLAGS = -O1 -g -w -DHAVE_UNISTD_H -I$(CURDIR)
all:
\t$(MAKE) minigzip
minigzip: {objects}
\t$(CC) -o $@ $^
%.o: %.c
\t$(CC) $(CFLAGS) -c $(CURDIR)/$< -o $@
"""

    def units(self, tree):
        return {unit: tree / f"{unit}.c" for unit in ZLIB}

    def fetch(self, tree):
        archives = sorted(Path("/usr/src/binutils").glob("binutils-*.tar.*"))
        if not archives:
            sys.exit("install binutils-source, which holds the zlib that this builds")
        tree.mkdir()
        options = ["--wildcards", "--no-wildcards-match-slash", "--strip-components=2"]
        subprocess.run(["tar", "xf", archives[-1], *options, "*/zlib/*.[ch]"], cwd=tree, check=True)
        objects = " ".join(f"{unit}.o" for unit in ZLIB)
        (tree / "Makefile").write_text(self.MAKEFILE.format(objects=objects))


class Googletest(Project):
    title, command, few = "C++", ["ninja", "--quiet", "-j2"], 2
    trial_lines = 2000

    def units(self, tree):
        return {Path(unit).name: tree / f"{unit}.cc" for unit in GTEST}

    def fetch(self, tree):
        for folder in "include", "src", "samples":
            shutil.copytree(Path("/usr/src/googletest/googletest") / folder, tree / folder)
        text = "rule cxx\n  command = g++ -w -I. -Iinclude -c $in -o $out\n"
        text += "rule ar\n  command = ar rc $out $in\n"
        text += "".join(f"build {unit}.o: cxx {unit}.cc\n" for unit in GTEST)
        text += f"build libsome.a: ar {' '.join(f'{unit}.o' for unit in GTEST)}\n"
        (tree / "build.ninja").write_text(text)


class Crates(Project):
    title, command = "Cargo", ["cargo", "build", "-q", "--offline", "-j2"]
    suffix, prelude = ".rs", ""
    line = "const _: u32 = { let mut i = 0; while i < 200 { i += 1; } i };\n"

    def units(self, tree):
        return {crate: tree / "crates" / crate / "src/lib.rs" for crate in CRATES}

    def include(self, source, names):
        with source.open("a") as file:
            file.writelines(f'include!("../../../{name}");\n' for name in names)

    def fetch(self, tree):
        manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        manifest += '[workspace]\nexclude = ["crates"]\n[profile.dev]\nincremental = false\n'
        manifest += "[dependencies]\n"
        for crate in CRATES:
            found = sorted(Path("/usr/share/cargo/registry").glob(f"{crate}-[0-9]*"))
            if not found:
                sys.exit(f"install librust-{crate.replace('_', '-')}-dev")
            shutil.copytree(found[-1], tree / "crates" / crate)
            manifest += f'{crate} = {{ path = "crates/{crate}" }}\n'
        (tree / "Cargo.toml").write_text(manifest)
        (tree / ".cargo").mkdir()
        (tree / ".cargo/config.toml").write_text('[build]\nrustflags = ["--cap-lints=allow"]\n')
        (tree / "src").mkdir()
        uses = "".join(f"use {crate.replace('-', '_')} as _;\n" for crate in CRATES)
        (tree / "src/main.rs").write_text(uses + "fn main() {}\n")


PROJECTS = {"c": Zlib(), "c++": Googletest(), "cargo": Crates()}


def rewrite_makefile(tree, pattern, replacement):
    text = (tree / "Makefile").read_text()
    (tree / "Makefile").write_text(re.sub(pattern, replacement, text, count=1))


def add_header(tree):
    """Unused inline functions: parsed, like most of a real header, but not compiled."""
    body = " ".join(f"x = x * {n} + (x >> {n % 7}) - y;" for n in range(3, 11))
    functions = (
        f"static inline int f{n}(int x, int y) {{ {body} return x; }}\n" for n in range(2400)
    )
    (tree / "heavy.h").write_text("".join(functions))
    PROJECTS["c"].include(tree / "gzlib.c", ["heavy.h"])


GENERATOR = """all: table.txt
table.txt:
\tawk 'BEGIN { for (i = 0; i < 2000000; i++) s += i % 7; print s }' > $@
all:"""
CHAIN = "".join(f"{later}.o: | {earlier}.o\n" for earlier, later in zip(ZLIB, ZLIB[1:]))

# Other changes to the C project: the gate, the words that must name the cause, and the change.
# One that returns a command is built with that.
OTHER_PLANTS = {
    "a heavy header in one file": ("cpu", "`gzlib.c` now reads `heavy.h`", add_header),
    "`-O1` to `-O2`": (
        "cpu",
        "`-O2` instead of `-O1`",
        lambda tree: rewrite_makefile(tree, "-O1", "-O2"),
    ),
    "an added generator": (
        "cpu",
        "table.txt` was added",
        lambda tree: rewrite_makefile(tree, "all:", GENERATOR),
    ),
    "a lower `-j`": ("wall", "`-j1` instead of `-j2`", lambda _: ["make", "-s", "-j1"]),
    "a lost jobserver": (
        "wall",
        "lost the jobserver",
        lambda tree: rewrite_makefile(tree, r"\$\(MAKE\)", "make"),
    ),
    "new order": (
        "wall",
        "now waits for",
        lambda tree: rewrite_makefile(tree, "%.o:", CHAIN + "%.o:"),
    ),
}
