/* Follows threads and processes from birth through exec to death, and emits those events. */
#pragma once

#include "recorder/sys/waiter.h"
#include "recorder/tracer/task.h"

/** Adds the command, which has not yet called exec. */
struct task *lifecycle_add_command(struct tracer *tracer, pid_t pid);

/** Handles the entry of a clone that may ask not to be traced, which would leave it unable to open.
 */
void lifecycle_clone_entry(struct tracer *tracer, struct task *task);

/** @event is the ptrace event that reported the new thread. */
void lifecycle_on_clone(struct tracer *tracer, struct task *parent, int event);

/** Handles a trap, which may be a new thread's first stop. */
void lifecycle_on_trap(struct task *task);

/** Keeps the stop of an unknown thread until its parent reports it. */
void lifecycle_on_early_stop(struct tracer *tracer, const struct wait_event *event);

/** Takes on the threads whose parents were killed before they could report them. */
void lifecycle_adopt_orphans(struct tracer *tracer);

/** May free @task: a thread that calls exec takes over the id of its group's leader. */
void lifecycle_on_exec(struct tracer *tracer, struct task *task);

void lifecycle_on_exit(struct tracer *tracer, struct task *task);
void lifecycle_on_death(struct tracer *tracer, const struct wait_event *event);

/** Frees @task, which is no longer ours. If it was the last thread, its process ends as given. */
void lifecycle_on_detach(struct tracer *tracer, struct task *task, enum process_end end,
                         int status);

/** Emits what the processes that are still running have used so far. */
void lifecycle_abandon_all(struct tracer *tracer);
