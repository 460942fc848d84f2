/*
 * Tells reads from writes. fanotify says how a file was opened only when it is closed, which may be
 * much later and by another process; the access belongs to the opener all the same.
 */
#pragma once

#include "recorder/sys/file_status.h"
#include "recorder/tracer/task.h"

#include <sys/fanotify.h>

/** Call it while this process still has the descriptors that the command inherits. */
struct fanotify_opens *fanotify_opens_new(void);

struct fanotify_access {
    uint64_t mask; /* the kernel merges an open and its close into one event if both are waiting */
    const struct thread_group *thread_group;
    struct path_node *node; /* NULL if it has no name now */
    const struct fanotify_event_info_fid *file;
    int64_t ts_ns;
    struct file_status found; /* by an open, if that is known */
};

/** Emits the opens that @access settles, and keeps one that it does not. */
void fanotify_opens_add(struct tracer *tracer, struct fanotify_opens *opens,
                        const struct fanotify_access *access);

/** Emits the opens that were never closed, as writes if the file has changed since. */
void fanotify_opens_flush(struct tracer *tracer, struct fanotify_opens *opens);
