/*
 * The command's parent: a process between the tracer and the command, which never reaps it.
 *
 * CPU time reaches `time` and the like only through a chain of waits. The tracer may have to stay
 * with a daemon long after the caller has returned, so the command's zombie is passed round it, to
 * the caller, which must be a subreaper. The tracer is still an ancestor, as Yama demands.
 */
#pragma once

#include "recorder/tracer/tracer.h"

/** As fork(), but the new process, the command, is the child of a new tracer->parent. */
pid_t parent_fork_command(struct tracer *tracer);

/** Ends the parent, if it is still there, so that the tracer inherits the command. */
void parent_dismiss(struct tracer *tracer);

/** Ends the parent so that the caller inherits the command, which has died. */
void parent_hand_over(struct tracer *tracer);
