/* Finds the first jobs whose outputs differ between two builds, though nothing that went in does.
 */
#pragma once

#include "analysis/snapshot/snapshot.h"

/* Why it is not known whether a job is reproducible. */
enum doubt {
    DOUBT_NOTHING,
    DOUBT_OUTPUT_UNHASHED,
    DOUBT_INPUT_UNHASHED,
    DOUBT_INPUT_UNSEEN, /* a script fed it, or the recording has a gap */
    DOUBT_DRIVER,       /* make or the like wrote the file, from what cannot be told */
};

struct irreproducible_job {
    uint32_t job; /* its id in the new build; 0 for the drivers */
    const struct snapshot_job *run;
    GArray *outputs; /* uint32_t string ids of those that differ, or else may; at least one */
    bool has_moved;  /* it ran in another folder, or on files in one, which outputs often name */
    enum doubt doubt;
    uint32_t input; /* the string id of one that has no hash, for DOUBT_INPUT_UNHASHED */
};

typedef struct reproducibility {
    const struct snapshot
        *unrecorded;         /* one that has no hashes, so that nothing is known; or NULL */
    GArray *sure, *doubtful; /* struct irreproducible_job, in order of start */
    uint32_t heirs;          /* jobs whose outputs differ only because those of these do */
} reproducibility;

/** @set must outlive the result. */
struct reproducibility *reproducibility_find(const struct snapshot_set *set,
                                             const struct snapshot *base,
                                             const struct snapshot *new);
void reproducibility_free(struct reproducibility *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reproducibility, reproducibility_free)
