/* Chooses the stored builds that a new one is compared with. */
#pragma once

#include "history/series.h"

struct baseline_request {
    char **labels;              /* of the new build */
    const char *branch;         /* or NULL, for the one that the new build is meant for */
    const char *default_branch; /* or "" */
    char **ancestors;           /* commits, nearest first, at which the base should be; or NULL */
    bool needs_ancestor; /* if none of those is stored, fail; and take no build of an older one */
    const GPtrArray *recordings; /* the snapshots of all the new side's files */
    const GPtrArray *builds;     /* the same with shards joined, oldest first */
    guint shard_count;           /* of the last */
    bool is_clean;
    struct wording wording;
};

typedef struct baseline {
    GPtrArray *base, *new; /* snapshots, oldest first. There is no base if none is stored. */
    GPtrArray *warnings;   /* char * */
} baseline;

/** Adds the chosen builds to @set, whose first snapshot must be of the new build. */
struct baseline *baseline_find(struct store *store, struct snapshot_set *set,
                               const struct baseline_request *request, GError **error);
void baseline_free(struct baseline *baseline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(baseline, baseline_free)
