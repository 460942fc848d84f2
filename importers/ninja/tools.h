/*
 * Reads what Ninja's -t tools print. No one of them tells the whole graph, so each function adds
 * what its tool knows. A line that is not understood is skipped.
 */
#pragma once

#include "base/byte_stream.h"
#include "model/declared_graph.h"

/** `-t targets all`: appends the name of every output to @names, which owns its strings. */
void ninja_read_targets(struct byte_stream *output, GPtrArray *names);

/**
 * `-t graph`: adds the targets, with @flags, and the edges of those that had no rule yet. Of an
 * edge with one input and one output, it does not show whether it only orders. The name of such an
 * output is appended to @unsure, and belongs to @graph.
 */
void ninja_read_graph(struct byte_stream *output, struct declared_graph *graph, uint32_t flags,
                      GPtrArray *unsure);

/** `-t query`: settles that. */
void ninja_read_query(struct byte_stream *output, struct declared_graph *graph);

/** `-t deps`: adds the edges of the deps log. */
void ninja_read_deps(struct byte_stream *output, struct declared_graph *graph);

/** `-t commands -s NAME...`: appends a struct declared_command for each of the @count @names. */
void ninja_read_commands(struct byte_stream *output, struct declared_graph *graph,
                         char *const *names, guint count, GArray *commands);
