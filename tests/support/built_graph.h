/* The graph of a synthetic build, with its edges spelled out for comparison. */
#pragma once

#include "analysis/build.h"
#include "tests/support/synthetic.h"

typedef struct built_graph {
    struct recording *recording;
    struct build *build;
    const struct jobs *jobs;
    const struct graph *graph;
    GString *text; /* the last description */
} built_graph;

struct built_graph *built_graph_new(struct synthetic *build);
void built_graph_free(struct built_graph *built);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(built_graph, built_graph_free)

/* These spell each job as the name of its first program, and last until the next call. */

/** "b<a c<a,b": b needs a, and c needs both. */
const char *built_graph_needs(struct built_graph *built);
const char *built_graph_afters(struct built_graph *built);
/** "a b c" */
const char *built_graph_path(struct built_graph *built);

/**
 * Runs a job from @start_ms to @end_ms, which first reads the files of @inputs and then writes
 * those of @outputs (each a list with spaces between). Returns its process.
 */
uint32_t synthetic_job(struct synthetic *build, uint32_t parent, const char *command,
                       int64_t start_ms, int64_t end_ms, const char *inputs, const char *outputs);
