/* What make and Ninja would run again, by their declared graphs. The recording must have some. */
#pragma once

#include "analysis/graph/graph.h"

/** Returns, by target, whether it runs in every build. The caller frees it. */
bool *staleness_find_always_run(const struct graph *graph);

/**
 * Corrects @is_rebuilt, which says by job what a change to the @count @paths reruns by the files
 * that were read. That stands only for jobs that no declared target decides on.
 */
void staleness_correct(const struct graph *graph, const uint32_t *paths, size_t count,
                       bool *is_rebuilt);
