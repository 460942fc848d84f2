/* The builds in a store. A build is one recording, or the shards of one CI run. */
#pragma once

#include "history/store/store.h"

struct history_build {
    char *id;          /* its recording's, or a digest of those of its shards */
    GPtrArray *shards; /* struct stored_recording * */
    /* The first shard's series, labels, machine and start; the longest wall time; the other
     * figures summed. */
    struct stored_recording sum;

    /* From series.h, for a build that succeeded. */
    bool is_whole; /* it ran about all of the project's jobs, and no cache did any */
    const struct stored_change *change; /* NULL if that has not been worked out */

    /* From placing.h. */
    uint32_t family;    /* the same for builds that have jobs in common */
    double time_factor; /* its machine's time for the same work, over the usual one's */
};

/** Returns the builds (struct history_build *) of @series (struct series_key), oldest first. */
GPtrArray *history_builds_list(struct store *store, const GArray *series, GError **error);

/** The same for one series. */
GPtrArray *history_builds_of(struct store *store, struct series_key series, GError **error);

/** Returns "4f2a9c1e07b3" for a build with a commit, and else its date. For g_free(). */
char *history_build_name(const struct history_build *build);

/** Adds the snapshot of @build to @set. */
const struct snapshot *history_build_load(struct store *store, struct snapshot_set *set,
                                          const struct history_build *build, GError **error);

/** The same for each of @builds. Returns an array of snapshots, for the caller to free. */
GPtrArray *history_builds_load(struct store *store, struct snapshot_set *set,
                               const GPtrArray *builds, GError **error);

bool series_key_equal(struct series_key a, struct series_key b);
