/* Turns stopped calls on files into events. This is the whole of the ptrace back end. */
#pragma once

#include "recorder/tracer/task.h"

void file_calls_open(struct tracer *tracer, struct task *task);

/** Handles open_tree, which opens a path as O_PATH does, or makes a mount of it. */
void file_calls_open_tree(struct tracer *tracer, struct task *task);

/** Handles the entry of a call that renames, links, removes or makes a file without opening it. */
void file_calls_change(struct tracer *tracer, struct task *task);

/** Returns what such a call of @task was about to change, or NULL, for the caller to free. */
struct path_change *file_calls_take_change(struct tracer *tracer, struct task *task);

/* An open that has returned. */
struct finished_open {
    int flags;
    int64_t result;
    int64_t entered_ns, returned_ns;
    bool in_root; /* openat2's RESOLVE_IN_ROOT */
};

/** Whether an open with this result is an event at all. */
bool file_calls_is_event(int64_t result);

/** Returns the flags with which to resolve the path of @open. */
unsigned file_calls_resolve_flags(const struct finished_open *open);

/** Emits @open of @node by @process. */
void file_calls_emit_open(struct tracer *tracer, uint32_t process, const struct finished_open *open,
                          struct path_node *node);

/** Emits @open by a thread that has been stopped ever since, whose path is at @address. */
void file_calls_record_open(struct tracer *tracer, struct task *task, int dirfd, uint64_t address,
                            const struct finished_open *open);
