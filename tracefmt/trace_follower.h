/* Reads the events about processes from a partial file as it grows. Each byte is read once. */
#pragma once

#include "tracefmt/journal/reader.h"

typedef struct trace_follower trace_follower;

/** Starts on @fd, which stays the caller's. Fails unless that holds the start of a partial file. */
struct trace_follower *trace_follower_new(int fd, GError **error);
void trace_follower_free(struct trace_follower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_follower, trace_follower_free)

/** Returns the path that the recording is to be saved as, or NULL if the file does not say. */
const char *trace_follower_output(const struct trace_follower *follower);

enum follow_result {
    FOLLOW_READ,    /* a chunk was passed on */
    FOLLOW_NOTHING, /* there is no whole and sound one yet */
    /* The recorder has rewritten what was read, to hide a secret. The next call starts over. */
    FOLLOW_REVISED,
};

enum follow_result trace_follower_next(struct trace_follower *follower, event_function *take,
                                       void *data);
