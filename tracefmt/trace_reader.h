/*
 * Reads a recording from its journal, never from its timeline.
 *
 * A file that is cut or damaged gives what precedes the fault, with `complete` false and a gap of
 * kind "cut" or "damaged". It is an error if nothing does, or if the file is of another kind or a
 * newer format. Reading stops at the fault, and the timeline is never held in memory.
 */
#pragma once

#include "base/byte_stream.h"
#include "model/recording.h"
#include "tracefmt/progress.h"

/**
 * Reads from @fd, which stays the caller's and may be a pipe, undoing gzip. @progress may be NULL.
 * The journal of a plain file is left there, and the recording keeps the file open to save it.
 */
struct recording *trace_read(int fd, progress_function *progress, GError **error);

/** As trace_read(), from a stream that was made with trace_inflation. Holds the journal. */
struct recording *trace_read_stream(struct byte_stream *file, progress_function *progress,
                                    GError **error);
extern const struct inflation trace_inflation;

/** Reads the recording in @bytes. */
struct recording *trace_parse(GBytes *bytes, progress_function *progress, GError **error);
