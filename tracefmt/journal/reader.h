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

typedef void event_function(void *data, const struct event *event);

/** Whether this field of Chunk is an event of the build, and no access, state or outline. */
bool journal_is_about_processes(uint32_t field);

/** Passes on those records of @batch, without building a recording or checking event.h's rules. */
void journal_read_processes(const struct record_batch *batch, event_function *take, void *data);
