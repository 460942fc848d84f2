/* Reads the lists of dependencies that compilers write, in make's syntax. */
#pragma once

#include "base/byte_stream.h"
#include "model/declared_graph.h"

/** Adds all prerequisites in @depfile to @target, as edges that rerun it and order nothing. */
void depfile_read(struct byte_stream *depfile, struct declared_graph *graph, uint32_t target);
