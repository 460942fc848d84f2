/*
 * What is known of each format of imported profile. Code that ranks, draws, folds or places a
 * profile goes by these rules and never by the format, so a new format needs only a row.
 */
#pragma once

#include <stdint.h>

enum profile_format {
#define FORMAT(id, ...) PROFILE_##id,
#include "model/profile/formats.def"
#undef FORMAT
    PROFILE_FORMAT_COUNT
};

/* Which tables of a profile are filled, and what their rows mean. */
enum profile_shape {
    SHAPE_COUNTERS, /* functions */
    SHAPE_SAMPLES,  /* threads and samples */
    SHAPE_SPANS,    /* threads and spans, which nest */
    SHAPE_PHASES,   /* the same, of one compile, with totals; a span's detail is what it works on */
    SHAPE_COMMANDS, /* spans that run beside one another, as the jobs of a build do */
    SHAPE_HEAP,     /* heap */
    SHAPE_COUNT
};

/* How a profile's times relate to the process that wrote it, if the wall clock does not say. */
enum profile_clock {
    TIMES_UNRELATED,         /* it has no times, or is written long after them */
    TIMES_START_WITH_WRITER, /* time 0 is the start of the process */
    TIMES_END_AT_WRITE,      /* the last time is when the file was opened for writing */
    TIMES_START_AT_WRITE,    /* the first time is */
};

struct format_rules {
    const char *name; /* as users know it */
    enum profile_shape shape;
    enum profile_clock clock;
    uint64_t unit_ns; /* what a weight of 1 means in folded stacks; 1 for counts */
};

extern const struct format_rules format_rules[PROFILE_FORMAT_COUNT];
