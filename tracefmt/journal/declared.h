/* Encodes and decodes the journal's records of declared graphs. */
#pragma once

#include "model/declared_graph.h"
#include "model/recording.h"
#include "tracefmt/wire.h"

#include <journal.pb-c.h>

/** Appends one record of @graph to @out: for @target 0 its head, and else that target. */
void declared_write(struct wire *out, const struct declared_graph *graph, uint32_t target);

/* Starts as {0}. Each function below returns what is wrong with the records, or NULL. */
struct declared_reader {
    GPtrArray *whole;            /* struct declared_graph * */
    struct declared_graph *open; /* the one that still lacks targets, or NULL */
    uint32_t target_count;       /* that it is to have */
};

const char *declared_read_graph(struct declared_reader *reader, const Journal__DeclaredGraph *in);
const char *declared_read_target(struct declared_reader *reader, const Journal__DeclaredTarget *in);

/** Gives the whole graphs to @recording, and clears @reader. */
const char *declared_read_finish(struct declared_reader *reader, struct recording *recording);
