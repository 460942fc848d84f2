/* Makes a stopped thread run system calls for the tracer, and then go on as if it had not. */
#pragma once

#include "recorder/tracer/task.h"

struct remote {
    struct tracer *tracer;
    struct task *task;
    struct arch_regs regs; /* to go back to */
    uint64_t signal_mask;
    uint64_t instruction; /* the address of a system call instruction */
    bool dying;
    bool job_stopped; /* SIGSTOP came meanwhile, and must be sent again */
};

/** @at_entry is whether @task is at the entry of a call, which it then makes afresh at the end. */
bool remote_begin(struct remote *remote, struct tracer *tracer, struct task *task, bool at_entry);

/** Returns the call's result, or minus the errno. Missing arguments are 0. */
#define remote_call(remote, number, ...) \
    remote_run(remote, &(struct arch_call){0, number, {__VA_ARGS__}})
long remote_run(struct remote *remote, const struct arch_call *call);

/** Returns whether the thread is still in a stop. If not, the waiter has its next event. */
bool remote_end(struct remote *remote);
