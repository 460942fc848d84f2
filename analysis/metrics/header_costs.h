/* Which of a project's headers would cost most to change. */
#pragma once

#include "analysis/graph/graph.h"

struct header_cost {
    uint32_t path;
    uint32_t readers;   /* jobs that read it, of those that graph/rebuild.h considers */
    uint32_t rebuilt;   /* those, and all jobs that need them in turn */
    int64_t rebuild_ns; /* the lengths of the rebuilt jobs, summed */
};

/**
 * Returns struct header_cost, costliest first: up to @limit groups of those that tie. The system's
 * headers, and those that the build deleted, are left out.
 */
GArray *header_costs_find(const struct graph *graph, guint limit);

/** Returns how many of @headers, from @first on, rebuild as much as that one. */
guint header_costs_count_tied(const GArray *headers, guint first);
