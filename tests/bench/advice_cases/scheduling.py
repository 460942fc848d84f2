"""Findings about slots, about which job gets one, and about a job that has them to itself."""

from advice_cases import Case

BZIP2 = "make -j2 bzip2 CFLAGS=-O1"

CASES = [
    Case(
        "low-parallelism",
        "bzip2",
        build="make bzip2 CFLAGS=-O1",
        advice="Run make with -j2",
        change="`-j2`",
        fixed_build=BZIP2,
    ),
    Case(
        "lost-jobserver",
        "bzip2",
        planted="a makefile above that calls `make`",
        prepare="printf 'all:\\n\\tmake bzip2 CFLAGS=-O1\\n' >top.mk",
        build="make -j2 -f top.mk",
        advice=r"Call it as \$\(MAKE\)",
        change="`$(MAKE)`",
        fix="sed -i 's/make bzip2/$(MAKE) bzip2/' top.mk",
    ),
    Case(
        "oversubscribed",
        "bzip2",
        planted="`-j16`",
        build="make -j16 bzip2 CFLAGS=-O1",
        advice="Run make with -j3",
        change="`-j3`",
        fixed_build="make -j3 bzip2 CFLAGS=-O1",
    ),
    Case(
        "busy-machine",
        "bzip2",
        planted="a busy loop beside it",
        build=BZIP2,
        beside=("sh", "-c", "while :; do :; done"),
        advice="Build on a quieter machine",
        change="no other work",
    ),
    Case(
        "late-start",
        "lmdb",
        planted="its one large source listed last",
        prepare="echo 'objects: midl.o mdb_stat.o mdb_copy.o mdb_dump.o mdb_load.o mtest.o mtest2.o"
        " mtest3.o mtest4.o mtest5.o mdb.o' >>libraries/liblmdb/Makefile",
        build="make -j2 -C libraries/liblmdb objects OPT=-O1",
        advice="List it first",
        change="`mdb.o` first",
        fix=r"sed -i 's/^objects: \(.*\) mdb.o$/objects: mdb.o \1/' libraries/liblmdb/Makefile",
    ),
    Case(
        "bottleneck",
        "lz4",
        build="make -j2 -C lib liblz4.a CFLAGS=-Og",
        advice="Compile its 5 sources as separate jobs",
        change="an object for each source",
        fix="sed -i -e 's/^liblz4.a: $(SRCFILES)/liblz4.a: $(SRCFILES:.c=.o)/'"
        r" -e '/^\t$(COMPILE.c) $^$/d' lib/Makefile",
    ),
]
