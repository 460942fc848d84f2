/* Makes a stopped thread run system calls for the tracer, and then go on as if it had not. */
#pragma once

#include "recorder/tracer/task.h"

struct saved_thread {
    struct tracer *tracer;
    struct task *task;
    struct arch_regs regs; /* to go back to */
    uint64_t signal_mask;
    uint64_t instruction; /* the address of a system call instruction */
    bool dying;
    bool trapped; /* job control stopped or continued its process meanwhile */
    int signal;   /* to deliver at the next step */
};

/** @at_entry is whether @task is at the entry of a call, which it then makes afresh at the end. */
bool inject_syscall_begin(struct saved_thread *saved_thread, struct tracer *tracer,
                          struct task *task, bool at_entry);

/** Returns the call's result, or minus the errno. Missing arguments are 0. */
#define inject_syscall(saved_thread, number, ...) \
    inject_syscall_run(saved_thread, &(struct arch_call){0, number, {__VA_ARGS__}})
long inject_syscall_run(struct saved_thread *saved_thread, const struct arch_call *call);

/** Returns whether the thread is still in a stop. If not, the waiter has its next event. */
bool inject_syscall_end(struct saved_thread *saved_thread);

/**
 * Runs a thread that is about to make a call of its own up to that call's entry, with no signal in
 * between. Returns as inject_syscall_end() does.
 */
bool inject_syscall_enter_own(struct tracer *tracer, struct task *task);
