/*
 * Makes ptrace work inside the build, although a thread can have only one tracer.
 *
 * A debugger gets the thread for good (detach.h). A helper that only stops its own process to read
 * the registers, as LeakSanitizer's does, has its requests carried out by us instead: that loses
 * nothing, and works even where releasing cannot.
 */
#pragma once

#include "recorder/tracer/task.h"

void nested_ptrace_call(struct tracer *tracer, struct task *task);
void nested_ptrace_wait(struct tracer *tracer, struct task *task);

/** A wanted thread has come to a halt. Returns true if it is no longer the caller's to resume. */
bool nested_ptrace_take(struct tracer *tracer, struct task *target);

/** Lets go of whatever waits on @task, which is dead. */
void nested_ptrace_forget(struct tracer *tracer, struct task *task);

/** Lets the kernel refuse the requests whose thread has not come to a halt in time. */
void nested_ptrace_expire(struct tracer *tracer);
