/* The builds of one CI job on one branch that succeeded, which is what a trend or a gate follows.
 */
#pragma once

#include "history/builds.h"

/* To count as whole, a build that is not clean runs this share of the jobs that others ran. */
#define WHOLE_SHARE 0.9

/* How the caller puts a comparison into words. Each returns a text to free; the second may not. */
struct wording {
    char *(*group)(const struct cause_group *group);
    char *(*schedule)(const struct comparison *comparison);
};

typedef struct series {
    struct store *store;
    struct series_key key;
    struct wording wording;
    GPtrArray *builds;  /* struct history_build *, oldest first; borrowed */
    GPtrArray *changes; /* struct stored_change *: those that were not in the store */
} series;

/** Picks the builds of @key from @all, which must outlive the result, and fetches their changes. */
struct series *series_new(struct store *store, struct series_key key, const GPtrArray *all,
                          struct wording wording, GError **error);
void series_free(struct series *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(series, series_free)

static inline struct history_build *series_at(const struct series *series, guint index)
{
    return series->builds->pdata[index];
}

static inline bool series_has_far_fewer_jobs(const struct history_build *build,
                                             const struct history_build *other)
{
    return (double)build->sum.job_count < WHOLE_SHARE * (double)other->sum.job_count;
}

/**
 * Whether a build that follows @before is too small to be whole, however clean it looks. One that
 * ran only jobs that are new, or that always run, shows no reuse.
 */
bool series_is_a_remnant(int64_t jobs, const char *command, double whole_jobs,
                         const struct history_build *before);

/**
 * Returns the series of @all (struct stored_series) that stands for a project, or NULL if @all is
 * empty: one of @project if there is any; on @default_branch, which may be "", or else on one with
 * such a name, if there is any; and the longest.
 */
const struct stored_series *series_choose_main(const GArray *all, const char *project,
                                               const char *default_branch);
