/*
 * Turns finished calls on files into events, for every back end. It touches no task and no file,
 * since the process may be long gone. Calls on one file must come in the order in which they ran.
 */
#pragma once

#include "recorder/sys/file_status.h"
#include "recorder/sys/open_rules.h"
#include "recorder/tracer/tracer.h"

/** The op of any open. Its flags and result decide between a read, a write and a miss. */
#define FILE_OPEN FILE_READ

struct file_call {
    uint32_t process;
    enum file_op op; /* never FILE_MISS; FILE_WRITE is truncate or mknod */
    int flags;       /* O_* of an open, RENAME_* of a rename */
    bool executed;   /* the open is the kernel's, of a program or script that it runs */
    int64_t result;  /* negative errno on failure */
    int64_t entered_ns, returned_ns;
    struct path_node *path, *to; /* as in struct file_event */

    /* After an open for reading, the status of its descriptor; else that of the path just before
     * the call. Where it is unknown, the type of the node stands in for it. */
    struct file_status found;
    struct file_status replaced; /* that of a rename's new name, just before */
    struct file_status left;     /* that of the path just after a touch */
};

/** Returns the facts (enum fact) that a back end gives by stopping the calls in @call_groups. */
uint32_t file_events_facts(unsigned call_groups);

/** Emits what @call amounts to, which may be nothing. */
void file_events_emit(struct tracer *tracer, const struct file_call *call);
