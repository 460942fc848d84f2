/*
 * Tells apart the runs of Ninja in a .ninja_log. The log has no separators, and times that restart
 * with each run; now and then Ninja also rewrites it in no order at all.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One line of the log. */
struct ninja_entry {
    int64_t start_ms, end_ms; /* from the start of its run */
    int64_t mtime_ms;         /* since the Unix epoch; 0 if unknown */
    bool whole_seconds;       /* is all the precision that mtime_ms has */
    uint64_t hash;            /* of the command */
    uint32_t output;          /* an id, not 0, that is the same for the same path */
    uint32_t run;             /* the result: from 1, in order of time */
};

struct ninja_runs {
    uint32_t count;
    uint32_t rewritten; /* so many of the first runs were pieced together from a rewritten log */
};

/** Sets the run of each of @entries, and orders them by it and then by their end. */
struct ninja_runs ninja_runs_find(GArray *entries, int log_version);

/** Whether two lines are outputs of the same command. */
bool ninja_same_command(const struct ninja_entry *a, const struct ninja_entry *b);
