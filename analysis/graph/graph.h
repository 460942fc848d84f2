/*
 * What each job had to wait for. That is worked out from the files that went from job to job, and
 * from the order in which drivers ran their children. docs/internals/graph.md gives the rules.
 */
#pragma once

#include "analysis/files/file_history.h"
#include "analysis/graph/graph_node.h"
#include "analysis/graph/step_graph.h"

struct graph {
    const struct jobs *jobs;      /* borrowed */
    struct file_history *history; /* borrowed */
    bool *is_bookkeeping;         /* by path id: see files/bookkeeping.h */
    struct graph_node *nodes;     /* indexed by job id; the edges form no cycle */
    uint32_t *need_order;         /* all job ids, each after those of the jobs that it needs */
    struct driver_tree *tree;
    struct step_graph *steps; /* the same graph, with the drivers' own time as further steps */
    GArray *critical_path;    /* uint32_t job ids, first to last */
    int64_t critical_path_ns; /* the build's length with unlimited cores and instant drivers */
};

/** Returns the graph of @jobs. They and their @history must outlive it. */
struct graph *graph_build(const struct jobs *jobs, struct file_history *history);
void graph_free(struct graph *graph);

/** Frees the steps and the tree early, for an owner that goes on with the nodes alone. */
void graph_free_steps(struct graph *graph);
