/* Finds the same job in each of several recordings. */
#pragma once

#include "analysis/snapshot/snapshot.h"

/** Returns a table with a column for each of @snapshots, in which each of their jobs is once. */
GArray *matching_build(const struct snapshot *const *snapshots, uint32_t count);

/** Returns one job's run in each snapshot, with NULL where it did not run. */
static inline const struct snapshot_job **matching_row(GArray *table, uint32_t row)
{
    return (void *)(table->data + (size_t)row * g_array_get_element_size(table));
}

/** Returns, for each job of @new, its run in @base or NULL. The caller frees the array. */
const struct snapshot_job **matching_partners(const struct snapshot *base,
                                              const struct snapshot *new);
