/*
 * Lets a thread go, so that another tracer can have it. Our filter cannot be removed, and without
 * us its calls would fail. So the thread gets a second filter that outranks the first and asks a
 * listener instead, and a thread of the tracer answers "go on" for as long as anyone uses it.
 */
#pragma once

#include "recorder/tracer/task.h"

enum detach_result {
    RELEASE_DONE,    /* the task is freed */
    RELEASE_REFUSED, /* it is still stopped and ours, and a gap says why */
    RELEASE_DYING,
};

/**
 * @at_entry is whether @task is at the entry of a call, which it then makes afresh if it goes on.
 * @reason completes "a process of make ...", for the gap.
 */
enum detach_result detach_task(struct tracer *tracer, struct task *task, bool at_entry,
                               const char *reason);

/** Releases a thread at the entry of its call, unless that has been refused before. */
void detach_caller(struct tracer *tracer, struct task *task, const char *reason);
