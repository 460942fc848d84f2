/*
 * GCC has no time trace, so one is made for it: from samples of its place in the input and of its
 * CPU time, and from the places where it entered and left each header.
 */
#pragma once

#include "recorder/tracer/compiler_traces/gcc_memory.h"

struct gcc_progress;

struct gcc_progress *gcc_progress_new(bool lexes_ahead);
void gcc_progress_free(struct gcc_progress *progress);

/** Takes a result of gcc_read_place(). Returns false once there is no use in more. */
bool gcc_progress_add(struct gcc_progress *progress, uint64_t place, int64_t cpu_ns);

/**
 * Returns a trace in the form of Clang's for a run that took @cpu_ns in @wall_ns, for the caller to
 * free. Its spans are in proportion to CPU time, and stretched evenly to fill the wall time.
 */
char *gcc_progress_trace(struct gcc_progress *progress, const GArray *file_changes, int64_t cpu_ns,
                         int64_t wall_ns);
