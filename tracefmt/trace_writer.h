/* Writes a finished recording: its journal, its profiles, a timeline and the end marker. */
#pragma once

#include "model/recording.h"
#include "model/timeline_sink.h"
#include "tracefmt/progress.h"

#include <stdio.h>

struct trace_writer;

/**
 * Writes all that precedes the timeline. @recording must have been read from a file, or have no
 * build. Write errors show on @stream, which stays the caller's. @progress may be NULL.
 * @paths are those that the timeline will name by id.
 */
struct trace_writer *trace_writer_new(FILE *stream, const struct recording *recording,
                                      const struct string_table *paths,
                                      progress_function *progress);

/** Returns the sink to draw the timeline into. */
struct timeline_sink *trace_writer_timeline(struct trace_writer *writer);

/** Ends the file and frees @writer. */
void trace_writer_finish(struct trace_writer *writer);
