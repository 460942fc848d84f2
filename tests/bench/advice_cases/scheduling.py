"""Findings about slots, and about which job gets one."""

from advice_cases import Case

CASES = [
    Case(
        "low-parallelism",
        "bzip2",
        build="make bzip2 CFLAGS=-O1",
        advice="Run make with -j2",
        change="`-j2`",
        fixed_build="make -j2 bzip2 CFLAGS=-O1",
    ),
]
