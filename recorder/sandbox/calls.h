/* The system calls that the sandbox stops, and what it makes of each. */
#pragma once

#include "recorder/sandbox/request.h"

#include <glib.h>
#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sandbox {
    const struct sandbox_request *request;
    struct sandbox_result *result;
    const char *scratch; /* the folder that may be written, as a real path */
    pid_t root;
};

struct sandbox_call;

/* What is left to do when a thread's call returns. */
struct sandbox_return {
    const struct sandbox_call *call;
    uint64_t args[6];
};

/** Makes the filter for @request. The caller frees its program. */
bool sandbox_calls_build_filter(const struct sandbox_request *request, struct sock_fprog *filter,
                                GError **error);

/** Serves a stop of that filter. Returns whether sandbox_calls_leave() must follow, with @pending.
 */
bool sandbox_calls_enter(struct sandbox *sandbox, pid_t tid, struct sandbox_return *pending);
void sandbox_calls_leave(struct sandbox *sandbox, pid_t tid, const struct sandbox_return *pending);
