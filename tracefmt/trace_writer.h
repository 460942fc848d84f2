/* Writes a finished recording: its journal, its profiles, a timeline and the end marker. */
#pragma once

#include "model/recording.h"
#include "model/timeline_sink.h"
#include "tracefmt/progress.h"

#include <stdio.h>

struct trace_writer;

/** Brings the journal of @recording into memory, so that its file may be written over. */
bool trace_hold_journal(struct recording *recording, GError **error);

/**
 * Starts to write the journal, in the background, so that the caller can analyse it meanwhile.
 * @recording must have been read from a file, or have no build. Write errors show on @stream, which
 * stays the caller's. @progress may be NULL.
 */
struct trace_writer *trace_writer_new(FILE *stream, const struct recording *recording,
                                      progress_function *progress);

/**
 * Returns the sink to draw the timeline into, which names @paths by id. Must be called once. Fails
 * if the journal was left in a file, and that has changed since.
 */
struct timeline_sink *trace_writer_timeline(struct trace_writer *writer,
                                            const struct string_table *paths, GError **error);

/** Ends the file, unless that failed, and frees @writer. */
void trace_writer_finish(struct trace_writer *writer);
