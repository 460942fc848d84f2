/* When a build used most memory, and which jobs held it. */
#pragma once

#include "analysis/jobs/jobs.h"

struct memory_peak {
    uint64_t bytes; /* 0 if the recording has no figures */
    int64_t ts_ns;
    GArray *jobs; /* uint32_t ids of those running then, largest first; the caller frees it */
};

struct memory_peak memory_peak_find(const struct jobs *jobs);

/** Sorts @ids, of @jobs, by their memory, largest first. */
void memory_peak_sort_jobs(const struct jobs *jobs, GArray *ids);

/** Returns the ids (uint32_t) of the jobs that held any memory, largest first. */
GArray *memory_largest_jobs(const struct jobs *jobs);
