"""Findings about work that a build can do without."""

import sys

from advice_cases import Case

# A script that takes any number of files, and a makefile that gives it one at a time.
CHECKSUMS = rf"""cat >sum.py <<'END'
import hashlib, sys
for name in sys.argv[1:]:
    open(name + ".sum", "w").write(hashlib.sha256(open(name, "rb").read()).hexdigest())
END
cat >sum.mk <<'END'
FILES := $(wildcard src/*.[ch])
each: $(FILES:=.sum)
%.sum: % ; {sys.executable} sum.py $<
HALF := $(wordlist 1,80,$(FILES))
first: ; {sys.executable} sum.py $(HALF)
second: ; {sys.executable} sum.py $(filter-out $(HALF),$(FILES))
END
"""

# A header that every source includes, and that a phony prerequisite has written on every run.
VERSION = r"""cat >>Makefile <<'END'
version.h: FORCE ; echo '#define VERSION 1' >$@
FORCE:
$(OBJS): version.h
END
echo '#include "version.h"' >>bzlib_private.h
make -j2 bzip2 CFLAGS=-O1
"""

FOLDERS = "$(for n in $(seq 300); do printf ' -Iunused/%s' $n; done)"

CASES = [
    Case(
        "unread-output",
        "redis",
        build="make -j2 MALLOC=libc OPTIMIZATION=-O0",
        advice="Take the include of src/Makefile.dep out of src/Makefile",
        change="no include of `Makefile.dep`",
        fix="sed -i '/^-include Makefile.dep/d' src/Makefile",
    ),
    Case(
        "libtool-twice",
        "libyaml",
        prepare="./bootstrap; ./configure CFLAGS=-O1",
        build="make -j2",
        advice="--disable-static",
        change="`--disable-static`",
        fix="./configure CFLAGS=-O1 --disable-static",
    ),
    Case(
        "serial-script",
        "byacc",
        build="./configure CFLAGS=-O0; make -j2",
        advice="--cache-file",
        change="`--cache-file`, kept",
        fix="./configure CFLAGS=-O0 --cache-file=$KEPT/answers; make distclean",
        fixed_build="./configure CFLAGS=-O0 --cache-file=$KEPT/answers; make -j2",
    ),
    Case(
        "serial-script",
        "jansson",
        build="cmake -B b -DJANSSON_BUILD_DOCS=OFF; cmake --build b -j2",
        advice="Keep the configured folder",
        change="CMake's folder kept, without its objects",
        fix="cmake -B b -DJANSSON_BUILD_DOCS=OFF",
        fixed_build="cmake --build b -j2",
    ),
    Case(
        "needless-rebuild",
        "bzip2",
        planted="a header that every build writes again, and one edit",
        prepare=VERSION + "touch bzip2.c",
        build="make -j2 bzip2 CFLAGS=-O1",
        advice="cmp",
        change="written only if it differs",
        fix="sed -i '/^version.h:/s/>$@/>$@.new; cmp -s $@.new $@ || mv $@.new $@/' Makefile",
    ),
    Case(
        "repeated-checks",
        "dash",
        planted="configured in two folders",
        prepare="autoreconf -i; mkdir a b",
        build="(cd a; ../configure); (cd b; ../configure --enable-glob)",
        advice="the same --cache-file",
        change="one `--cache-file`, not kept",
        fixed_build="c=--cache-file=$PWD/answers; (cd a; ../configure $c);"
        " (cd b; ../configure --enable-glob $c)",
    ),
    Case(
        "many-starts",
        "redis",
        planted="a Python script for each source",
        prepare=CHECKSUMS,
        build="make -j2 -f sum.mk each",
        advice="Have sum.py take many inputs in one run",
        change="two runs",
        fixed_build="make -j2 -f sum.mk first second",
    ),
    Case(
        "cold-cache",
        "bzip2",
        planted="ccache with a new folder each time",
        build="CCACHE_DIR=$PWD/cache make -j2 bzip2 CC='ccache gcc' CFLAGS=-O1",
        advice="Keep cache between builds",
        change="the folder kept",
        fix="CCACHE_DIR=$PWD/cache make -j2 bzip2 CC='ccache gcc' CFLAGS=-O1; make clean",
    ),
    Case(
        "repeated-command",
        "bzip2",
        planted="a `$(shell ...)` in a recursive variable",
        prepare=f"sed -i 's|^CFLAGS=.*|CFLAGS = $(shell {sys.executable} -m sysconfig >/dev/null)|'"
        " Makefile",
        build="make -j2 bzip2",
        advice="with :=",
        change="`:=`",
        fix="sed -i 's/^CFLAGS = /CFLAGS := /' Makefile",
    ),
    Case(
        "duplicate-compile",
        "bzip2",
        planted="a second library with objects of its own",
        prepare="printf 'copy.a: $(OBJS:.o=.2.o) ; ar rc $@ $^\\n"
        "%%.2.o: %%.c ; $(CC) $(CFLAGS) -c $< -o $@\\n' >>Makefile",
        build="make -j2 bzip2 copy.a CFLAGS=-O1",
        advice="share the object",
        change="the same objects in both",
        fix="sed -i 's/(OBJS:.o=.2.o)/(OBJS)/' Makefile",
    ),
    Case(
        "failed-lookups",
        "bzip2",
        planted="300 unused include folders",
        prepare="for n in $(seq 300); do mkdir -p unused/$n; done",
        build=f'make -j2 bzip2 CFLAGS="-O0 {FOLDERS}"',
        advice="Drop the include directories",
        change="without them",
        fixed_build="make -j2 bzip2 CFLAGS=-O0",
    ),
]
