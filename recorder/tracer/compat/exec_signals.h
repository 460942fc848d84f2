/*
 * Deals with a signal whose thread is killed by another thread's exec. Untraced, the kernel acts on
 * a signal as a thread takes it. Traced, the thread waits for us in between; killed then, it either
 * loses the signal or queues it again.
 *
 * A lost signal that would have ended the process is sent again. A stop signal that was queued
 * again is dropped: that wipes out any SIGCONT sent since, and the process would stop for ever.
 */
#pragma once

#include "recorder/tracer/task.h"

/** At the stop for @signal. Returns false if it is to be dropped. */
bool exec_signals_admit(struct task *task, int signal);

/** At a thread's exit stop. */
void exec_signals_on_exit(const struct task *task);

/** At the exec stop, once the thread's registers are those that it will start with. */
void exec_signals_on_exec(struct thread_group *thread_group);
