/* Makes a base for an incremental or cached build, out of the last run of each of its jobs. */
#pragma once

#include "history/series.h"

enum {
    LAST_RUNS_BUILDS = 1000, /* how far back a run is looked for */
    LAST_RUNS_SOURCES = 32,  /* how many builds are read for them */
};

struct last_runs {
    /* The same jobs on both sides. NULL if so few have a run that the builds are unlike. */
    const struct snapshot *base, *new;
    const struct history_build *latest; /* of those that the runs come from; or NULL */
    uint32_t unjudged;                  /* jobs that have no run, and are on neither side */
    int64_t unjudged_ns;
};

/**
 * Finds the runs for @new, of @set, among the first @count builds of @series. A cache hit is only
 * paired with a hit. Jobs that the project never ran before stay, as added ones, if @is_whole or if
 * they cost the share @least_added of a whole build.
 */
bool last_runs_find(const struct series *series, guint count, struct snapshot_set *set,
                    const struct snapshot *new, bool is_whole, double least_added,
                    struct last_runs *found, GError **error);

/** Whether the sides of @comparison ran the same jobs in the same way, and so need none of this. */
bool last_runs_are_needless(const struct comparison *comparison, bool are_whole);

/** The same, if none of the jobs of @new has a run. Sets *@found only if all are surely new. */
void last_runs_without_any(const struct series *series, guint count, struct snapshot_set *set,
                           const struct snapshot *new, double least_added, struct last_runs *found);

/** Returns the last whole build among those that are searched, or NULL. */
const struct history_build *last_runs_whole(const struct series *series, guint count);
