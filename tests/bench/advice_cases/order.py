"""The causes of needless order."""

import re

from advice_cases import Case

LOOP = r"""cat >Makefile <<'END'
all:
	for d in lmdb/libraries/liblmdb tinyxml2; do $(MAKE) -C $$d; done
END
echo '.DEFAULT_GOAL = liblmdb.a' >>lmdb/libraries/liblmdb/Makefile
echo '.DEFAULT_GOAL = staticlib' >>tinyxml2/Makefile
"""


def replace_loop(folder, finding):
    """Writes the three quoted parts of the advice into the makefile."""
    prerequisites, phony, rule = re.findall(r"'([^']*)'", finding["advice"])
    (folder / "Makefile").write_text(f"all: {prerequisites}\n{phony}\n{rule}\n")


CASES = [
    Case(
        "needless-order",
        ("lmdb", "tinyxml2"),
        planted="a `for` loop over both",
        prepare=LOOP,
        build="make -j2 OPT=-O1 CXXFLAGS=-O1",
        advice="replace the loop",
        change="a target for each folder",
        fix=replace_loop,
    ),
    Case(
        "needless-order",
        "bzip2",
        planted="`.NOTPARALLEL`",
        prepare="echo .NOTPARALLEL: >>Makefile",
        build="make -j2 bzip2 CFLAGS=-O1",
        advice="Take .NOTPARALLEL out of Makefile",
        change="no `.NOTPARALLEL`",
        fix="sed -i /NOTPARALLEL/d Makefile",
    ),
    Case(
        "needless-order",
        "tinyxml2",
        planted="an unused prerequisite",
        prepare="printf '\\nxmltest.o: tinyxml2.o\\n' >>Makefile",
        build="make -j2 xmltest.o tinyxml2.o CXXFLAGS=-Og",
        advice="take tinyxml2.o out of the prerequisites of xmltest.o",
        change="without it",
        fix="sed -i '/^xmltest.o: tinyxml2.o/d' Makefile",
    ),
    Case(
        "needless-order",
        "lz4",
        build="make -j2 lz4 CFLAGS=-O0",
        advice="build the jobs of 'make -C programs lz4' that do not need it",
        change="a target for the program's own objects",
        fix="printf 'lz4: objects\\nobjects: ; $(MAKE) -C programs bench.o datagen.o"
        " lz4cli.o lz4io.o\\n' >>Makefile",
    ),
    Case(
        "needless-order",
        "cjson",
        planted="a pool of one",
        prepare="cmake -G Ninja -B b -DENABLE_CJSON_UTILS=ON -DCMAKE_JOB_POOLS=one=1"
        " -DCMAKE_JOB_POOL_COMPILE=one",
        build="ninja -j2 -C b cjson_utils parse_hex4 parse_number print_value",
        advice="raise the pool's size in JOB_POOLS",
        change="a pool of two",
        fix="cmake -B b -DCMAKE_JOB_POOLS=one=2",
    ),
    Case(
        "needless-order",
        "tinyxml2",
        prepare="cmake -G 'Unix Makefiles' -B b -DCMAKE_CXX_FLAGS=-O1",
        build="cmake --build b -j2",
        advice="Generate for Ninja",
        change="`cmake -G Ninja`",
        fix="rm -r b; cmake -G Ninja -B b -DCMAKE_CXX_FLAGS=-O1",
    ),
]
