/* Finds the same job in each of several recordings. */
#pragma once

#include "analysis/compare/snapshot.h"

typedef struct matching {
    uint32_t snapshot_count;
    uint32_t row_count;
    GPtrArray *cells; /* row by row */
} matching;

/** Returns a table with a column for each of @snapshots, in which each of their jobs is once. */
struct matching *matching_build(const struct snapshot *const *snapshots, uint32_t count);
void matching_free(struct matching *matching);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(matching, matching_free)

/** Returns one job's run in each snapshot, with NULL where it did not run. */
static inline const struct snapshot_job **matching_row(const struct matching *matching,
                                                       uint32_t row)
{
    return (const struct snapshot_job **)matching->cells->pdata +
           (size_t)row * matching->snapshot_count;
}
