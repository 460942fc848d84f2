/* Finds out what stopped calls do to files. This is the whole of the ptrace back end. */
#pragma once

#include "recorder/tracer/calls/file_events.h"
#include "recorder/tracer/task.h"

void file_calls_open(struct tracer *tracer, struct task *task);

/** Handles open_tree, which opens a path as O_PATH does, or makes a mount of it. */
void file_calls_open_tree(struct tracer *tracer, struct task *task);

/** Handles the entry of a call that renames, links, removes or makes a file without opening it. */
void file_calls_change(struct tracer *tracer, struct task *task);

/** Returns what such a call of @task was about to change, or NULL, for the caller to free. */
struct path_change *file_calls_take_change(struct tracer *tracer, struct task *task);

/** Returns the flags with which to resolve the paths of @call. */
unsigned file_calls_resolve_flags(const struct file_call *call);

/**
 * Emits @open by a thread that has been stopped ever since, whose path is at @address. It fills in
 * the process and the path, and `found` for a read that lacks it.
 */
void file_calls_record_open(struct tracer *tracer, struct task *task, int dirfd, uint64_t address,
                            const struct file_call *open);
