/* How the cost of a series, or of some of its jobs, went: its steps, and the creep between them. */
#pragma once

#include "history/placing.h"

struct history_step {
    const struct history_build *before, *build;
    enum metric_kind metric; /* CPU time; or wall time, if only that stepped */
    double change;           /* a share: 0.05 is 5% more */
    char **causes;           /* borrowed */
};

struct creeping_job {
    char *name;
    double before_ns, change_ns;
};

/* The stretch without a step over which the cost moved furthest. */
struct creep {
    const struct history_build *from, *to; /* NULL if none moved by much */
    double change;
    GArray *jobs; /* struct creeping_job, the largest change first */
    char **causes;
};

typedef struct history_trend {
    struct placing *placing; /* of some jobs, it has no wall times */
    bool is_of_whole_builds; /* if not, there are none, and shares are of the dearest build */
    struct interval growth, wall_growth; /* from the first placed build to the last */
    double stepped;                      /* the part of that growth that the steps made */
    GArray *steps;                       /* struct history_step, oldest first */
    struct creep creep;
    GPtrArray *causes; /* char **: those of steps that no stored change has */
} history_trend;

/**
 * Follows the builds of @series. With @jobs (struct job_key) and @sums, from store_sum_jobs(), it
 * follows only those jobs.
 */
struct history_trend *history_trend_new(struct series *series, const GArray *jobs, GHashTable *sums,
                                        GError **error);
void history_trend_free(struct history_trend *trend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history_trend, history_trend_free)
