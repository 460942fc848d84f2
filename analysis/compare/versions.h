/* Says which of the files that a job read or made differ between two of its runs. */
#pragma once

#include "analysis/snapshot/snapshot.h"

/* Each is an array of struct version, of the new run where that has the file. */
struct file_changes {
    GArray *changed; /* the content surely differs */
    GArray *unknown; /* it may differ: a hash is missing */
    GArray *added, *removed;
};

/* Two snapshots, ready to compare the files of their jobs. */
typedef struct version_pair version_pair;

/** All three must outlive the result. */
struct version_pair *version_pair_new(const struct snapshot_set *set, const struct snapshot *base,
                                      const struct snapshot *new);
void version_pair_free(struct version_pair *pair);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(version_pair, version_pair_free)

/**
 * Compares what two runs read and ran. A file that only the new one read is also `changed` if other
 * jobs of the base show that it is. The result lasts until the next call of this function.
 */
const struct file_changes *version_pair_inputs(struct version_pair *pair,
                                               const struct snapshot_job *base,
                                               const struct snapshot_job *new);

/** The same for what they made. */
const struct file_changes *version_pair_products(struct version_pair *pair,
                                                 const struct snapshot_job *base,
                                                 const struct snapshot_job *new);

/** Returns the files from before the build that differ among those that both sides' drivers read.
 */
const struct file_changes *version_pair_driver_inputs(struct version_pair *pair);
