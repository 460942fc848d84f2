/*
 * Hides the one effect of tracing on signals. The kernel drops an ignored signal at once, but
 * queues it for a traced thread, and that wakes calls like epoll_wait with EINTR. Such a call is
 * restarted unless a handler runs, and followed so that repeated signals cannot put off its timeout
 * for ever.
 */
#pragma once

#include "recorder/tracer/task.h"

/** At a signal's stop or an interruption of ours. */
void syscall_restart_if_interrupted(struct tracer *tracer, struct task *task);

/** At the entry and the exit of a call, while task.restarting is set. */
void syscall_restart_on_entry(const struct tracer *tracer, struct task *task, long number);
void syscall_restart_on_exit(struct task *task, int64_t result);
