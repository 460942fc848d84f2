/*
 * How file accesses are seen. Processes are always followed by ptrace; a back end names the calls
 * that stop, and may hear of the moments below. Every hook is optional.
 */
#pragma once

#include "recorder/tracer/initial_stack.h"
#include "recorder/tracer/task.h"

struct backend {
    const char *name;
    unsigned call_groups; /* enum call_group */

    /** Runs before the command is forked. May set @pass, for syscalls_build_filter(). */
    bool (*start)(struct tracer *tracer, uint64_t *pass, GError **error);
    /** The recording is over, though leftover processes may run on. */
    void (*stop)(struct tracer *tracer);

    /** A thread is stopped at the entry of a call. Returns true if it has been dealt with. */
    bool (*take_call)(struct tracer *tracer, struct task *task);
    /** A stop has been dealt with, and the thread may be running again. */
    void (*resumed)(struct tracer *tracer, struct task *task);
    /** Emits all accesses that have happened and are not yet reported. */
    void (*drain_all)(struct tracer *tracer);

    void (*cloned)(struct tracer *tracer, struct task *parent, struct task *child);
    /** The thread is about to call exec, which may yet fail. */
    void (*execing)(struct tracer *tracer, struct task *task);
    /** It has succeeded; the thread group still has its old id and address space. */
    void (*execed)(struct tracer *tracer, struct task *task);
    /** The new program, whose file has the id @exe_id, is about to start. */
    void (*loaded)(struct tracer *tracer, struct task *task, const struct initial_stack *stack,
                   const char *exe_id);
    void (*exiting)(struct tracer *tracer, struct task *task);
    /** The last thread of a process is gone. */
    void (*died)(struct tracer *tracer, struct task *task);
    void (*forget_task)(struct tracer *tracer, struct task *task);
    void (*forget_address_space)(struct tracer *tracer, struct address_space *address_space);

    /** The thread is about to rename, link or remove something. */
    void (*changing)(struct tracer *tracer, struct task *task);
    /** It has mounted a filesystem. */
    void (*mounted)(struct tracer *tracer, struct task *task);
    /** Paths are about to lead elsewhere. That lasts for as long as tracer->renaming is not 0. */
    void (*pause_all)(struct tracer *tracer);
    /** No code of ours may run in this thread's address space again. */
    void (*withdraw)(struct tracer *tracer, struct task *task);
    /**
     * The thread's registers are about to be seen, by a handler of @signal or (for 0) by a
     * debugger. Returns false if the signal must be dropped: our code caused it, or it comes again.
     */
    bool (*step_out)(struct tracer *tracer, struct task *task, int signal);
};

#define BACKEND_CALL(tracer, hook, ...) \
    ((tracer)->backend->hook ? (tracer)->backend->hook(__VA_ARGS__) : (void)0)

#define backend_stop(t) BACKEND_CALL(t, stop, t)
#define backend_resumed(t, task) BACKEND_CALL(t, resumed, t, task)
#define backend_drain_all(t) BACKEND_CALL(t, drain_all, t)
#define backend_cloned(t, parent, child) BACKEND_CALL(t, cloned, t, parent, child)
#define backend_execing(t, task) BACKEND_CALL(t, execing, t, task)
#define backend_execed(t, task) BACKEND_CALL(t, execed, t, task)
#define backend_loaded(t, task, stack, exe_id) BACKEND_CALL(t, loaded, t, task, stack, exe_id)
#define backend_forget_task(t, task) BACKEND_CALL(t, forget_task, t, task)
#define backend_exiting(t, task) BACKEND_CALL(t, exiting, t, task)
#define backend_died(t, task) BACKEND_CALL(t, died, t, task)
#define backend_forget_address_space(t, address_space) \
    BACKEND_CALL(t, forget_address_space, t, address_space)
#define backend_changing(t, task) BACKEND_CALL(t, changing, t, task)
#define backend_mounted(t, task) BACKEND_CALL(t, mounted, t, task)
#define backend_pause_all(t) BACKEND_CALL(t, pause_all, t)
#define backend_withdraw(t, task) BACKEND_CALL(t, withdraw, t, task)

static inline bool backend_take_call(struct tracer *tracer, struct task *task)
{
    return tracer->backend->take_call && tracer->backend->take_call(tracer, task);
}

static inline bool backend_step_out(struct tracer *tracer, struct task *task, int signal)
{
    return !tracer->backend->step_out || tracer->backend->step_out(tracer, task, signal);
}
