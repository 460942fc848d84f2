/* Finds the jobs at which a rebuild stops, because their outputs do not change. */
#pragma once

#include "analysis/graph/graph_node.h"
#include "analysis/jobs/jobs.h"

/** Sets passes_on in @nodes, whose needs are known. */
void reach_find(struct graph_node *nodes, const struct jobs *jobs);
