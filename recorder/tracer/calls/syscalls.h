/* The one table of the system calls that stop a thread. It builds the filter and decodes the stop.
 */
#pragma once

#include "recorder/tracer/task.h"

#define ARG(n) ((n) + 1) /* leaves 0 to mean "this call has no such argument" */

enum call_group {
    CALLS_CONTROL = 1 << 0, /* needed by every back end, to keep the build working and name gaps */
    CALLS_OPENS = 1 << 1,   /* the frequent calls on files, and changes of directory */
    CALLS_NAMES = 1 << 2,   /* the rare ones, which change what a path means */
    CALLS_POLICY = 1 << 3,  /* a process restricts itself in a way that code of ours could offend */
    CALLS_TRACES = 1 << 4,  /* the opens that may create a compiler's trace, even with a pass */
    CALLS_IDS = 1 << 5,     /* a process takes another user's or group's id */
};

struct path_arguments {
    uint8_t dirfd, path;
};

/* The filter stops the call only if (argument & mask) == value or, with no mask, argument != value.
 */
struct call_condition {
    uint8_t argument;
    uint64_t mask, value;
};

struct call_spec {
    const char *name; /* libseccomp resolves it per ABI; not every ABI has every call */
    enum call_group group;
    void (*on_entry)(struct tracer *tracer, struct task *task);
    struct path_arguments from, to;
    uint8_t flags;
    uint8_t how;     /* points to a structure that starts with 64 bits of flags */
    uint16_t number; /* of a call that is newer than libseccomp; it is the same in every ABI */
    int implied_flags;
    enum file_op op;
    struct call_condition only_if;
};

/** Returns the call that the filter stopped with @tag, or NULL if that is not one of our tags. */
const struct call_spec *syscalls_by_tag(uint32_t tag);

/**
 * Builds the filter for @groups, in every ABI; the caller frees filter->filter. Unless @pass is 0,
 * a call that the stub takes does not stop if its sixth argument equals it.
 */
bool syscalls_build_filter(unsigned groups, uint64_t pass, struct sock_fprog *filter,
                           GError **error);

/** Whether @call is the one named @name in its ABI. */
bool syscalls_is(const struct arch_call *call, const char *name);

static inline uint64_t syscalls_arg(const uint64_t args[6], uint8_t slot, uint64_t fallback)
{
    return slot ? args[slot - 1] : fallback;
}

static inline int syscalls_flags(const struct call *call)
{
    return (int)syscalls_arg(call->args, call->spec->flags, 0) | call->spec->implied_flags;
}
