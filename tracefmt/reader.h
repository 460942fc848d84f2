/*
 * Reads a recording from its journal, never from its timeline.
 *
 * A file that is cut or damaged gives what precedes the fault, with `complete` false and a gap of
 * kind "cut" or "damaged". It is an error if nothing does, or if the file is of another kind or a
 * newer format. Memory and time are in proportion to the size of the file, whatever is in it.
 */
#pragma once

#include "model/recording.h"
#include "tracefmt/progress.h"

/** Reads from @fd, which stays the caller's and may be a pipe, undoing gzip. @progress may be NULL.
 */
struct recording *trace_read(int fd, progress_function *progress, GError **error);

/** Reads the recording in @bytes, to which it may keep a reference. */
struct recording *trace_parse(GBytes *bytes, progress_function *progress, GError **error);
