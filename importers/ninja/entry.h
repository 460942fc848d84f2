/*
 * One line of a .ninja_log, and what it tells of its run's origin: the wall clock at time 0.
 *
 * A line's file time is as a rule from while its command ran, which gives a range for the origin.
 * From version 6 it is the command's start, or for a restat rule the output's time if that is
 * later. In version 5, and after `ninja -t restat`, it is the output's time, which may also be a
 * kept one, far older than the run.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct ninja_entry {
    int64_t start_ms, end_ms; /* from the start of its run */
    int64_t mtime_ms;         /* since the Unix epoch; 0 if unknown */
    bool whole_seconds;       /* is all the precision that mtime_ms has */
    uint64_t hash;            /* of the command */
    uint32_t output;          /* an id, not 0, that is the same for the same path */
    uint32_t run;             /* the result: from 1, in order of time */
};

struct ninja_log {
    struct ninja_entry *entries;
    guint count;
    bool stamps_start; /* version 6 and later */
    int64_t slack_ms;  /* by how much a file time may be off */
};

/** Whether two lines are outputs of the same command. */
static inline bool ninja_same_command(const struct ninja_entry *a, const struct ninja_entry *b)
{
    return a->start_ms == b->start_ms && a->end_ms == b->end_ms && a->hash == b->hash;
}

/* These two need a known file time. */
static inline int64_t ninja_earliest_origin(const struct ninja_entry *entry)
{
    return entry->mtime_ms - entry->end_ms;
}

static inline int64_t ninja_latest_origin(const struct ninja_entry *entry)
{
    return entry->mtime_ms - entry->start_ms;
}

/** Whether the file time of @entry is that of its end, in a run that began at @origin_ms. */
static inline bool ninja_written_at_end(const struct ninja_log *log,
                                        const struct ninja_entry *entry, int64_t origin_ms)
{
    return ABS(ninja_earliest_origin(entry) - origin_ms) <= log->slack_ms;
}
