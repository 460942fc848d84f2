/*
 * Raises a gap when a process asks io_uring to open, rename, link or remove a file, since such a
 * request causes no stop of its own. A ring that does other work, as libuv's does, raises none.
 */
#pragma once

#include "recorder/tracer/task.h"

void uring_calls_setup(struct tracer *tracer, struct task *task);
void uring_calls_enter(struct tracer *tracer, struct task *task);
void uring_calls_register(struct tracer *tracer, struct task *task);

/** Looks at the rings that the kernel polls. Call it often, and before the recording ends. */
void uring_calls_check(struct tracer *tracer);
