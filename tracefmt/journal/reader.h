/* Turns the records of the journal's chunks into a recording. */
#pragma once

#include "model/recording.h"
#include "tracefmt/wire.h"

struct record_reader;

struct record_reader *record_reader_new(void);

/** Takes in one field of a Chunk. One of an unknown kind is ignored; a bad one becomes a gap. */
void record_reader_add(struct record_reader *reader, const struct wire_field *record);

/** Notes a record that could not even be told from its neighbours. */
void record_reader_reject(struct record_reader *reader, const char *fault);

/** Frees @reader and returns the recording. */
struct recording *record_reader_finish(struct record_reader *reader);
