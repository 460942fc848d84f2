/* The kinds of thing that a recording can say it missed. gap_kinds.def lists them. */
#pragma once

/* What an answer may need to have seen all of. */
enum aspect {
    ASPECT_WORK,   /* every job, with its time */
    ASPECT_FILES,  /* what each job read and wrote, and so what it needs */
    ASPECT_MISSES, /* look-ups that failed */
    ASPECT_MEMORY,
    ASPECT_COUNT
};

enum {
    HIDES_FILES = 1 << ASPECT_FILES | 1 << ASPECT_MISSES,
    HIDES_ALL = (1 << ASPECT_COUNT) - 1,
};

enum gap_kind {
#define GAP(id, ...) GAP_##id,
#include "model/gap_kinds.def"
#undef GAP
    GAP_UNKNOWN /* to this version; it may hide anything */
};

struct gap_rule {
    const char *name;
    unsigned hides; /* a bit for each enum aspect */
    const char *remedy;
};

extern const struct gap_rule gap_rules[GAP_UNKNOWN + 1];

enum gap_kind gap_kind_named(const char *name);
