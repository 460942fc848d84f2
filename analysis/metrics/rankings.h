/* What cost most, by some grouping: of a build's jobs, and of each kind of imported profile. */
#pragma once

#include "analysis/jobs/jobs.h"
#include "base/tally.h"

enum ranking_unit {
    UNIT_NS,
    UNIT_BYTES,
    UNIT_COUNT,
};

struct ranking_kind {
    const char *key; /* for programs */
    const char *title, *caption;
    enum ranking_unit unit;
    const char *name_title, *amount_title, *count_title; /* of the parts of a row */
    bool has_cpu;
};

struct ranking {
    const struct ranking_kind *kind;
    struct tally *tally; /* ranked, and never empty */
};

/** Returns an empty array of struct ranking, which frees what is added to it. */
GArray *rankings_new(void);

/** Ranks @tally and adds it, or frees it if it is empty. */
void rankings_add(GArray *rankings, const struct ranking_kind *kind, struct tally *tally);

/** Adds the time by tool and by directory. */
void rankings_add_jobs(GArray *rankings, const struct jobs *jobs);

/** Adds what the profiles of @recording say; files of one format are summed. */
void rankings_add_profiles(GArray *rankings, const struct recording *recording);
