/*
 * The tracer's part in file states. It gives each version of a path an id of its own, and tells
 * the writer what the calls found. It reads a file only when that is about to be overwritten.
 */
#pragma once

#include "recorder/tracer/calls/file_events.h"

/** Returns the status of the file that @node names now. Its type must be up to date. */
struct file_status file_states_look(const struct path_node *node);

/** Returns the status of the file behind @link, one of the links in /proc of thread @tid. */
struct file_status file_states_look_behind(pid_t tid, const char *link);

/**
 * Say that a stopped thread is about to write @node, which has @status, or to take its name away.
 * If the file is from before the build, they see to it that it can still be hashed.
 */
void file_states_before_write(struct tracer *tracer, const struct path_node *node,
                              const struct file_status *status);
void file_states_before_removal(struct tracer *tracer, const struct path_node *node,
                                const struct file_status *status);

/** Emits @file, which is what @call amounts to, with its states. */
void file_states_emit(struct tracer *tracer, int64_t ts_ns, struct file_event file,
                      const struct file_call *call);
