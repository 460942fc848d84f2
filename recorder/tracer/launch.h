/* Starts the command under as much tracing as this machine allows. */
#pragma once

#include "recorder/tracer/task.h"

/**
 * Forks the command, traces and filters it, and returns a descriptor for launch_run(). On the way
 * the tracer leaves the caller's session and closes all descriptors but its own, among them the two
 * of
 * @pipes. Returns -1, with the reason in session.shortfall, if it falls short and the options
 * forbid that.
 */
int launch_prepare(struct tracer *tracer, const int pipes[2]);

/** Lets the command run, and closes @orders. */
void launch_run(struct tracer *tracer, int orders);

/**
 * Handles setpgid. A shell would have made the command the leader of the terminal's foreground
 * group, so that asking for a group of its own, as `timeout` does, changed nothing. It must not now
 * put the command in the background.
 */
void launch_keep_terminal(struct tracer *tracer, struct task *task);
