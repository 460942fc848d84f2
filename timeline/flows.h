/* The edges of the dependency graph, as arrows between the slices of jobs. */
#pragma once

#include "analysis/graph/graph.h"
#include "model/timeline_sink.h"

typedef struct flows flows;

/** Returns the flows of @graph, which must outlive them. */
struct flows *flows_new(const struct graph *graph);
void flows_free(struct flows *flows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(flows, flows_free)

/** Sets the flows of the beginning and the end of the slice of @job, until the next call. */
void flows_of_job(struct flows *flows, uint32_t job, struct timeline_slice *beginning,
                  struct timeline_slice *ending);
