/* Which jobs run again when a file changes. */
#pragma once

#include "analysis/graph/graph.h"

/**
 * Returns, by job id, which jobs run again once the @count @paths have changed: those that read
 * one, and all that need those. The caller frees it. It can serve as scenario.only.
 */
bool *rebuild_find_jobs(const struct graph *graph, const uint32_t *paths, size_t count);
