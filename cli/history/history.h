/* The answer of `buildprof history`, and what its document and its JSON share. */
#pragma once

#include "history/trend.h"
#include "render/document.h"

enum ranking {
    RANKING_COSTLIEST,
    RANKING_FAILING,
    RANKING_VARYING,
    RANKING_MISSING, /* a compiler cache */
    RANKING_COUNT
};

struct cache_total {
    const char *name;
    int64_t builds, hits, misses;
    int64_t latest_hits, latest_misses; /* in the last ten builds that used it */
};

struct history {
    const char *store;
    const char *pattern;     /* of --job, or NULL */
    const GArray *listed;    /* struct stored_series: all that the options let through */
    const GPtrArray *builds; /* struct history_build * of those, oldest first */
    GHashTable *sums;        /* for job_trend_sum(), with a pattern */

    /* These are NULL if there are no builds. */
    const struct series *series; /* the one that the trend follows */
    const struct history_trend *trend;
    /* Over all branches of that series' project and CI job. */
    GPtrArray *rankings[RANKING_COUNT]; /* struct job_total *, in order */
    GArray *caches;                     /* struct cache_total */
    guint job_count;
};

void history_write_document(const struct history *history, FILE *out, enum render_format format);
void history_write_json(const struct history *history, FILE *out);

/** Returns what @build measured; with a pattern, only in the jobs that match. */
struct job_sum history_measured(const struct history *history, const struct history_build *build);

/** Returns the standard deviation of the CPU time of the full runs of @job, or 0 if they are few.
 */
double history_spread_ns(const struct job_total *job);

/** Returns what limits the trend, as sentences for the caller to free. */
GPtrArray *history_warnings(const struct history *history);

/** Fills in the rankings from @totals (struct job_total), and the caches from the builds. */
void history_rank(struct history *history, const GArray *totals);

/** Runs `history add`, and returns the status. */
int history_add(const char *address, char **files, char **labels);
