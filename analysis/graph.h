/* What each job had to wait for, recovered from the file flow and from the order its parent kept.
 */
#pragma once

#include "analysis/jobs.h"

struct need {
    uint32_t job;  /* the job that wrote the file */
    uint32_t path; /* one file that makes the edge, by the name it was read under */
};

struct graph_node {
    GArray *needs;     /* struct need: every direct file edge, unreduced, one a job */
    GArray *after;     /* uint32_t job ids: order that a parent imposed; a job slot is no order */
    GArray *needed_by; /* uint32_t job ids: the reverse of needs */
    int64_t ready_ns;  /* when the last of its needs and afters had ended */
};

typedef struct graph {
    const struct jobs *jobs;  /* borrowed */
    struct graph_node *nodes; /* indexed by job id; the edges form no cycle */
    GArray *critical_path;    /* uint32_t job ids, first to last */
    int64_t critical_path_ns; /* the build's length with unlimited cores, drivers' time apart */
} graph;

/** Returns the graph of @jobs, which must outlive it. */
struct graph *graph_build(const struct jobs *jobs);
void graph_free(struct graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph, graph_free)
