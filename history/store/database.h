/* What a database has to do to be a store. sqlite.c and clickhouse.c each do all of it. */
#pragma once

#include "history/store/rows.h"

#include <stdbool.h>

/*
 * Each question comes with rows that say what is wanted, most of which start with a series: its
 * project, CI job and branch. The answer has the rows for all of them, in any order. It may have
 * several partial sums for one key.
 */
enum question {
    /* () -> (series, count of recordings, latest start) */
    ASK_SERIES,
    /* (series) -> the rows that were given to add_recording() */
    ASK_RECORDINGS,
    /* (series, start, id) -> (summary) */
    ASK_SUMMARY,
    /* (series) -> the rows that were given to add_changes() */
    ASK_CHANGES,
    /* (series) -> (name, output, the figures of struct job_total) */
    ASK_JOB_TOTALS,
    /* (series, name, output) -> (recording's id, jobs, those that ran in full, CPU, wall) */
    ASK_JOB_RUNS,
    /* (series, name, output, is a cache hit, from start, before start) -> (recording's id), the
     * latest that succeeded and has such a run. The times are the same in every row. */
    ASK_LAST_RUNS,
    QUESTION_COUNT
};

/* The types of rows. A series is "sss". */
#define RECORDING_TYPES \
    "sss"               \
    "sisssiiiiiiisii"
#define CHANGE_TYPES \
    "sss"            \
    "sssidddddddds"
#define JOB_TYPES "ssiiiii"

struct database {
    /** Adds the answer to @answer. @wanted is NULL for a question that takes no rows. */
    bool (*ask)(struct database *self, enum question question, const struct rows *wanted,
                struct rows *answer, GError **error);
    /** Adds all or nothing, and nothing if the id is there. @recording has one row. */
    bool (*add_recording)(struct database *self, const struct rows *recording,
                          const struct rows *jobs, GBytes *summary, bool *is_new, GError **error);
    bool (*add_changes)(struct database *self, const struct rows *changes, GError **error);
    void (*close)(struct database *self);
};

/* Where a recording's row has its id and start. */
enum {
    RECORDING_ID = 3,
    RECORDING_START = 4,
};

/* Only if @will_add do these make the tables; without them, the answers are empty. */
struct database *sqlite_open(const char *path, bool will_add, GError **error);
struct database *clickhouse_open(const char *url, bool will_add, GError **error);
