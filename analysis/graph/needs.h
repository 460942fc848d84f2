/* The file edges of the graph: who read, ran or took over what another had written. */
#pragma once

#include "analysis/files/file_history.h"
#include "analysis/graph/graph_node.h"

/* A file went from one process to another, and at least one of them is in no job. */
struct driver_flow {
    uint32_t from, to;
};

/**
 * Fills in the needs and needed_by of @nodes, which are indexed by job id, and lists in @order each
 * job after all that it needs. Those arrays start empty, and may all be references to one. Returns
 * the struct driver_flow, for the caller to free.
 */
GArray *needs_find(struct graph_node *nodes, uint32_t *order, const struct jobs *jobs,
                   const struct file_history *history, const bool *is_bookkeeping);
