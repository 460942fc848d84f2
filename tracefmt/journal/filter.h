/*
 * Passes the texts of encoded records through a text filter. It finds them by journal.proto, so a
 * new field is filtered without a word here.
 */
#pragma once

#include "model/text_filter.h"
#include "tracefmt/wire.h"

/* Starts with only its filter set. */
struct journal_filter {
    struct text_filter *texts;
    uint32_t next;         /* counts the records */
    GHashTable *originals; /* by that count, each record that was changed; never stored */
    struct wire input, text;
    GPtrArray *words;
};

void journal_filter_clear(struct journal_filter *filter);

/** Filters the records that @records has from the byte @start on. */
void journal_filter_records(struct journal_filter *filter, struct wire *records, size_t start);

/**
 * Appends to @out the streamed @file, which holds all the records that @filter has seen or the
 * first of them, with each filtered afresh from its original.
 */
void journal_filter_file(struct journal_filter *filter, struct wire_span file, struct wire *out);
