/* Turns the records of the journal's chunks into a recording. */
#pragma once

#include "model/recording.h"
#include "tracefmt/journal/record_batch.h"

struct journal_reader;

struct journal_reader *journal_reader_new(void);

/** Takes in the records of @batch. A bad one becomes a gap. */
void journal_reader_add(struct journal_reader *reader, const struct record_batch *batch);

/** Notes a record that could not even be told from its neighbours. */
void journal_reader_reject(struct journal_reader *reader, const char *fault);

/** Frees @reader and returns the recording. */
struct recording *journal_reader_finish(struct journal_reader *reader);
