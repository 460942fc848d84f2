/* Places builds by what some of their jobs cost. */
#pragma once

#include "history/placing.h"

/** Returns the sum over the shards of @build in @sums, a table from store_sum_jobs(). */
struct job_sum job_trend_sum(const struct history_build *build, GHashTable *sums);

/**
 * Replaces the builds of @placing by those that ran all the jobs, placed by the jobs' cost.
 * @wanted is a table from summary_job_table_new(). Adds to @causes, for each placed build, what
 * made the jobs change (char **), or NULL.
 */
bool job_trend_place(const struct series *series, struct placing *placing, GHashTable *wanted,
                     GHashTable *sums, GPtrArray *causes, GError **error);

/** Whether @job is one of @wanted. All are, if that is NULL. */
bool job_trend_wants(GHashTable *wanted, const struct comparison *comparison,
                     const struct job_change *job);

/** Returns the sentences for the groups of @comparison that have a wanted job. For g_strfreev(). */
char **job_trend_describe(const struct series *series, GHashTable *wanted,
                          const struct comparison *comparison);
