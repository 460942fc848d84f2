/*
 * The build as steps and edges, which is what the critical path and the replay work on. A job is
 * one step. A driver is two: its time before its first child and after its last. Order runs through
 * those and through joins, which take no time, so n jobs before m others cost n + m edges.
 */
#pragma once

#include "analysis/graph/driver_tree.h"

/* A step that starts this soon after it could has not queued. */
#define PROMPT_NS 5000000

enum step_kind {
    STEP_JOB,
    STEP_BEGIN,
    STEP_END,
    STEP_JOIN,
};

struct step {
    enum step_kind kind;
    uint32_t node;            /* in the driver tree */
    int64_t start_ns, end_ns; /* as recorded */
    int64_t lead_ns;          /* how long its driver took to start it, once it could */
    bool takes_slot;          /* false for a join, and for what a script ran beside another step */
};

struct step_edge {
    uint32_t from, to;       /* steps; from is the lower */
    int64_t overlap_ns : 63; /* how long before the end of the one the other may start */
    bool is_file : 1;        /* a need; otherwise order */
};

/* The edges at each step: those of step s are edges[start[s]] up to edges[start[s + 1]]. */
struct edge_index {
    struct step_edge *edges;
    uint32_t *start;
};

typedef struct step_graph {
    const struct driver_tree *tree; /* borrowed */
    struct step *all; /* in order of recorded start; the last is the end of the build */
    uint32_t count;
    uint32_t *of_job;
    uint32_t *done; /* by declared target: the step with which it is finished, or 0; may be NULL */
    struct edge_index in, out;
} step_graph;

void step_graph_free(struct step_graph *steps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(step_graph, step_graph_free)

/** Gives @steps, which has none yet, a copy of @edges (struct step_edge). */
void step_graph_set_edges(struct step_graph *steps, const GArray *edges);

/** Loops @edge over the edges that @index has at @step. */
#define FOR_EDGES(edge, index, step)                                         \
    for (const struct step_edge *edge = (index).edges + (index).start[step]; \
         edge < (index).edges + (index).start[(step) + 1]; edge++)

static inline uint32_t step_graph_edge_count(const struct step_graph *steps)
{
    return steps->in.start[steps->count];
}

/** Returns the job that @step is, or 0. */
static inline uint32_t step_graph_job(const struct step_graph *steps, uint32_t step)
{
    return steps->all[step].kind == STEP_JOB ? steps->tree->nodes[steps->all[step].node].job : 0;
}

/** Returns the edge into @step that was the last to be met in the recording, or NULL. */
const struct step_edge *step_graph_last_edge(const struct step_graph *steps, uint32_t step);

/** Returns when @edge was met in the recording. */
static inline int64_t step_graph_release_ns(const struct step_graph *steps,
                                            const struct step_edge *edge)
{
    return steps->all[edge->from].end_ns - edge->overlap_ns;
}
