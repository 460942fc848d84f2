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

/** Ends a run that took @cpu_ns. Returns the part up to the end of its last header, 0 if unknown.
 */
int64_t gcc_progress_finish(struct gcc_progress *progress, const GArray *file_changes,
                            int64_t cpu_ns);

/**
 * Then returns a trace in the form of Clang's, for the caller to free. Its spans are in proportion
 * to CPU time, and stretched evenly to fill @wall_ns.
 */
char *gcc_progress_trace(const struct gcc_progress *progress, const GArray *file_changes,
                         int64_t cpu_ns, int64_t wall_ns);
