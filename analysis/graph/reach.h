/* Finds the jobs at which a rebuild stops, because their outputs do not change. */
#pragma once

#include "analysis/files/file_history.h"
#include "analysis/graph/graph_node.h"

/** Sets passes_on in @nodes, whose needs are known. */
void reach_find(struct graph_node *nodes, const struct jobs *jobs,
                const struct file_history *history);
