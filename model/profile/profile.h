/*
 * What one imported file said, as plain tables. Its shape (formats.h) says which of
 * them are filled.
 *
 * A field called a string is an id in profile.strings, or 0 for none. Rows refer to other rows by
 * index. The numbers of the enumerations are stored in files, so they never change; a new field
 * also needs a row in tracefmt/journal/profile_schema.c, or it is lost when the profile is saved.
 */
#pragma once

#include "base/string_table.h"
#include "model/profile/formats.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Every time and offset lies within this of zero (73 years), so that sums of two cannot overflow.
 */
#define PROFILE_MAX_NS (INT64_MAX / 4)
#define PROFILE_MAX_STACK_DEPTH 65536

/* Consecutive rows of another table. Together, the ranges into a table are no longer than it is. */
struct profile_range {
    uint32_t first, count;
};

/* LLVM's own flags: bit N here is bit 32+N of its version word. */
enum profile_flag {
    PROFILE_LOOP_ENTRIES = 1 << 23,
    PROFILE_IR = 1 << 24, /* else front-end */
    PROFILE_CONTEXT_SENSITIVE = 1 << 25,
    PROFILE_ENTRY_FIRST = 1 << 26,
    PROFILE_DEBUG_INFO = 1 << 27,
    PROFILE_BYTE_COVERAGE = 1 << 28,
    PROFILE_ENTRY_ONLY = 1 << 29,
    PROFILE_MEMORY = 1 << 30,
};
#define PROFILE_TEMPORAL (1U << 31)

/* One record of an instrumentation profile. Names and hashes may repeat. */
struct profile_function {
    uint64_t hash;               /* of its control flow */
    uint32_t name;               /* string: mangled, as in the file */
    struct profile_range counts; /* in profile.counts */
    struct profile_range sites;  /* in profile.sites, by kind and then in the order of the file */
    struct profile_range bitmap; /* in profile.bitmaps: MC/DC */
};

enum site_kind {
    SITE_CALL_TARGET = 0,
    SITE_MEMOP_SIZE = 1,
    SITE_VTABLE = 2,
    SITE_KIND_COUNT
};

/* A place in a function where values were counted. */
struct profile_site {
    uint32_t kind;               /* enum site_kind */
    struct profile_range values; /* in profile.values; may be empty */
};

struct profile_value {
    uint64_t value; /* a size; for targets and vtables the hash of the name, or 0 if unknown */
    uint64_t count;
    uint32_t name; /* string: the target or vtable, mangled; 0 if unknown, and for a size */
};

struct profile_thread {
    uint64_t tid;          /* as in the file; need not be a Linux thread id, nor unique */
    uint32_t pid;          /* 0 if unknown */
    uint32_t name;         /* string */
    uint32_t process_name; /* string */
};

enum weight_unit {
    WEIGHT_NS = 0,
    WEIGHT_CYCLES = 1,
    WEIGHT_EVENTS = 2,
    WEIGHT_UNIT_COUNT
};

/* In the order of the file, which need not be that of time. */
struct profile_sample {
    int64_t ts_ns;
    uint64_t weight; /* in profile.weight_unit */
    uint32_t thread; /* index in profile.threads */
    uint32_t stack;  /* index in profile.stacks; 0 is the empty stack */
};

enum span_kind {
    SPAN_RANGE = 0,    /* may cross others of its thread */
    SPAN_INSTANT = 1,  /* end_ns equals start_ns */
    SPAN_UNCLOSED = 2, /* a range whose end was never seen; end_ns is the last time known */
    SPAN_INCLUDE = 3,  /* a range of Clang's that nests only among its own kind */
    SPAN_KIND_COUNT
};

/* In any order, but of two with equal times the earlier is the outer. */
struct profile_span {
    int64_t start_ns, end_ns; /* start_ns <= end_ns */
    uint32_t thread;          /* index in profile.threads */
    uint32_t name;            /* string; for Ninja, the command's first output */
    /* String. Time trace: the file or function. Sparkles: the name of the end. Ninja: the further
     * outputs, separated by tabs. */
    uint32_t detail;
    uint32_t location; /* string: "file:line" */
    uint32_t kind;     /* enum span_kind */
    uint32_t category; /* string */
};

/* An arrow from one span to another that starts no earlier. Both are indexes in profile.spans. */
struct profile_flow {
    uint32_t from, to;
};

/* A value that a quantity had from some time on. In order of name, and then of time. */
struct profile_reading {
    int64_t ts_ns;
    double value;  /* finite */
    uint32_t name; /* string */
};

/* A time trace's own sum for one name, which includes spans too short to be listed. */
struct profile_total {
    int64_t duration_ns;
    uint64_t count;
    uint32_t name; /* string, without "Total " */
};

enum heap_op {
    HEAP_ALLOC = 0,
    HEAP_DEALLOC = 1,
    HEAP_GROW = 2,
    HEAP_SHRINK = 3,
    HEAP_OP_COUNT
};

struct profile_heap_op {
    uint32_t op;       /* enum heap_op */
    uint32_t size;     /* the old size, for a grow or shrink */
    uint32_t new_size; /* 0 but for a grow or shrink */
};

/* How a profile's times relate to the recording's. */
enum profile_placement {
    PLACED_NOWHERE = 0, /* the offset is 0, or the profile has no times */
    PLACED_BY_USER = 1,
    PLACED_BY_CLOCK = 2,   /* from the wall clocks of both */
    PLACED_BY_PROCESS = 3, /* from the times of the process that wrote it */
    PLACED_COUNT
};

typedef struct profile {
    uint32_t format;        /* enum profile_format */
    uint32_t source;        /* string: the file's name, as the user gave it */
    uint32_t variant;       /* string, for people: "raw version 10", "time-profile" */
    uint32_t flags;         /* enum profile_flag */
    uint32_t weight_unit;   /* enum weight_unit */
    int64_t origin_unix_ns; /* the wall clock at the file's time 0, or 0 if unknown */

    /* Set by merging. The tables keep the file's own times. */
    uint32_t process;   /* id of the recorded process that wrote the file, or 0 */
    uint32_t placement; /* enum profile_placement */
    int64_t offset_ns;  /* added to the file's times, gives the recording's */

    struct string_table *strings;
    GArray *notes;     /* uint32_t strings: what the user should know about this file */
    GArray *functions; /* struct profile_function */
    GArray *counts;    /* uint64_t */
    GArray *sites;     /* struct profile_site */
    GArray *values;    /* struct profile_value */
    GArray *bitmaps;   /* uint8_t */
    GArray *threads;   /* struct profile_thread */
    GArray *samples;   /* struct profile_sample */
    GArray *stacks;    /* struct profile_range, in frames, root first */
    GArray *frames;    /* uint32_t strings, never 0: names as in the file, untidied */
    GArray *spans;     /* struct profile_span */
    GArray *totals;    /* struct profile_total */
    GArray *heap;      /* struct profile_heap_op, in order */
    GArray *flows;     /* struct profile_flow */
    GArray *readings;  /* struct profile_reading */

    GHashTable *stack_index; /* private to profile_intern_stack() */
} profile;

/** Returns an empty profile, owned by the caller. */
struct profile *profile_new(enum profile_format format, const char *source);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile, profile_free)

static inline enum profile_shape profile_shape(const struct profile *profile)
{
    return format_rules[profile->format].shape;
}

/** Returns the string for @text, or 0 for NULL. */
uint32_t profile_intern(struct profile *profile, const char *text);
uint32_t profile_printf(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Returns the text of @string, or "" for 0. */
static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return string ? string_table_get(profile->strings, string) : "";
}

static inline const struct profile_thread *profile_thread_at(const struct profile *profile,
                                                             uint32_t index)
{
    return &g_array_index(profile->threads, struct profile_thread, index);
}

/** Adds a sentence for the user, unless it is there already. It need not name the file. */
void profile_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Returns the index of the stack of @frames (strings, root first), adding it on first sight. */
uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, uint32_t depth);

struct named_stack {
    const char *const *frames; /* root first, tidied for people; equal names are one pointer */
    uint32_t depth;
};

/** Returns all stacks by their index, for g_free(). */
struct named_stack *profile_name_stacks(const struct profile *profile);

/** Returns the counters of @function; there are function->counts.count of them. */
const uint64_t *profile_counts(const struct profile *profile,
                               const struct profile_function *function);

/** Returns how hot @function is: its largest counter, or 0 if it is only marked hot or warm. */
uint64_t profile_function_heat(const struct profile *profile,
                               const struct profile_function *function);

/** Whether @function is of the context-sensitive set, which is never added to the ordinary one. */
bool profile_function_in_context(const struct profile *profile,
                                 const struct profile_function *function);

/** Whether counter 0 of each function is the number of calls. */
bool profile_counts_calls(const struct profile *profile);

/** Orders two struct profile_span for a stable sort: by start, and the longer first. */
int profile_span_compare(const void *left, const void *right);

/** Returns a copy of the spans, by thread and then in that order. */
GArray *profile_spans_by_thread(const struct profile *profile);

/** Finds the first and last time of the samples, spans and readings, offset not added. False if
 * none. */
bool profile_extent(const struct profile *profile, int64_t *first_ns, int64_t *last_ns);

/** Checks every index, range, enumeration and time against the rules of this header. */
bool profile_validate(const struct profile *profile, GError **error);
