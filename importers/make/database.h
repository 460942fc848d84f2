/* Reads what GNU make 4 prints with --print-data-base, --just-print and --trace, in English. */
#pragma once

#include "base/byte_stream.h"
#include "model/declared_graph.h"

/**
 * Fills the empty @graph from @output, but for the paths of its targets, and appends to @commands
 * the struct declared_command that make printed. Fails if the output has no whole database.
 */
bool make_database_read(struct byte_stream *output, struct declared_graph *graph, GArray *commands,
                        GError **error);
