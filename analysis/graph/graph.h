/*
 * What each job had to wait for, recovered from the file flow and from the order its parent kept.
 * docs/internals/graph.md gives the rules.
 */
#pragma once

#include "analysis/files/file_history.h"
#include "analysis/jobs/jobs.h"

struct need {
    uint32_t job;  /* the job that wrote the file, or gave it its name */
    uint32_t path; /* one file that makes the edge, by the name it was read under */
    /* From when the reader could start: the writer's end, or earlier if the two may overlap. */
    int64_t release_ns;
};

struct graph_node {
    GArray *needs; /* struct need: every direct file edge, unreduced, one a job, ascending */
    /* uint32_t job ids, ascending: order that a parent imposed; a job slot is no order. Where a
     * great many jobs precede a great many, only those that decide the timing are listed. */
    GArray *after;
    GArray *needed_by; /* uint32_t job ids, ascending: the reverse of needs */
    int64_t ready_ns;  /* when its needs and afters were met and its driver was up; <= its start */
    uint32_t last_awaited; /* the job, direct or not, that was the last of those to end; or 0 */
    int64_t slack_ns;      /* how much longer it could take before the critical path grew */
};

typedef struct graph {
    const struct jobs *jobs;      /* borrowed */
    struct file_history *history; /* the versions that the needs come from */
    struct step_graph
        *step_graph;          /* the same graph with the drivers' own steps: see step_graph.h */
    struct graph_node *nodes; /* indexed by job id; the edges form no cycle */
    GArray *critical_path;    /* uint32_t job ids, first to last */
    int64_t critical_path_ns; /* the build's length with unlimited cores, drivers' time apart */
} graph;

/** Returns the graph of @jobs, which must outlive it. */
struct graph *graph_build(const struct jobs *jobs);
void graph_free(struct graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph, graph_free)
