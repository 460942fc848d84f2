/* Makes snapshots out of the jobs of others in the same set, which owns the results too. */
#pragma once

#include "analysis/snapshot/snapshot.h"

/**
 * Returns @count shards as one build, as if they had started together: times of jobs add up, and
 * the build is as long as its longest shard. It is named for the first.
 */
const struct snapshot *snapshot_set_join(struct snapshot_set *set,
                                         const struct snapshot *const *shards, uint32_t count);

struct gathered_run {
    const struct snapshot *from;
    const struct snapshot_job *job;
    double scale; /* for its times */
};

/**
 * Returns a snapshot called @file of just @runs (struct gathered_run), so that they can be compared
 * job by job. It has no length, critical path or peak of memory. Its drivers are those of @whole,
 * and its machine that of @machine.
 */
struct snapshot *snapshot_set_gather(struct snapshot_set *set, const GArray *runs,
                                     const struct snapshot *whole, const struct snapshot *machine,
                                     const char *file);
