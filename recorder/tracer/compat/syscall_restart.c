#include "recorder/tracer/compat/syscall_restart.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/calls/syscalls.h"

#include <errno.h>

/* A socket's timeout is in no argument. After this long, the EINTR is let through. */
#define UNKNOWN_TIMEOUT_NS (10 * NS_PER_S)

static const struct timed_call {
    const char *name;
    uint8_t milliseconds, timespec, timespec64; /* ARG() of the timeout, in one of its forms */
    int expired;                                /* the result when it runs out */
} timed_calls[] = {
    {"epoll_wait", .milliseconds = ARG(3)},
    {"epoll_pwait", .milliseconds = ARG(3)},
    {"epoll_pwait2", .timespec64 = ARG(3)},
    {"io_getevents", .timespec = ARG(4)},
    {"rt_sigtimedwait", .timespec = ARG(2), .expired = -EAGAIN},
    {"rt_sigtimedwait_time64", .timespec64 = ARG(2), .expired = -EAGAIN},
    {"semtimedop", .timespec = ARG(3), .expired = -EAGAIN},
    {"semop"},
};

static const struct timed_call *find_timed(const struct arch_call *call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(timed_calls); i++) {
        if (syscalls_is(call, timed_calls[i].name))
            return &timed_calls[i];
    }
    return NULL;
}

/* Returns -1 for a wait without end. */
static int64_t read_timeout_ns(pid_t tid, const struct arch_call *call,
                               const struct timed_call *timed)
{
    if (!timed)
        return UNKNOWN_TIMEOUT_NS;
    if (timed->milliseconds)
        return MAX((int)syscalls_arg(call->args, timed->milliseconds, 0) * NS_PER_MS, -1);
    uint64_t address = syscalls_arg(call->args, timed->timespec | timed->timespec64, 0);
    unsigned size = timed->timespec64 ? 8 : arch_word_size(call->abi);
    uint64_t seconds = 0, nanoseconds = 0;
    if (!address || !tracee_read(tid, address, &seconds, size) ||
        !tracee_read(tid, address + size, &nanoseconds, 4) || seconds > INT32_MAX)
        return -1;
    return (int64_t)seconds * NS_PER_S + (int64_t)nanoseconds;
}

void syscall_restart_if_interrupted(struct tracer *tracer, struct task *task)
{
    struct arch_call call;
    /* An interrupted close has closed the descriptor all the same. */
    if (!arch_interrupted_call(task->tid, &call) || syscalls_is(&call, "close"))
        return;
    const struct timed_call *timed = find_timed(&call);
    if (!task->restarting) {
        int64_t timeout_ns = read_timeout_ns(task->tid, &call, timed);
        task->restarted = call;
        task->deadline_ns = timeout_ns < 0 ? INT64_MAX : tracer->now_ns + timeout_ns;
    }
    if (tracer->now_ns > task->deadline_ns) {
        arch_finish_interrupted_call(task->tid, timed ? timed->expired : -EINTR);
        task->restarting = false;
    } else {
        arch_restart_interrupted_call(task->tid);
        task->restarting = task->deadline_ns != INT64_MAX;
    }
}

void syscall_restart_on_entry(const struct tracer *tracer, struct task *task, long number)
{
    const struct timed_call *timed = find_timed(&task->restarted);
    struct arch_call call;
    /* Any other call means that a handler ran, and the program has its EINTR. */
    task->restarting = number == task->restarted.number && arch_current_call(task->tid, &call) &&
                       memcmp(call.args, task->restarted.args, sizeof call.args) == 0;
    if (task->restarting && timed && timed->milliseconds) {
        int64_t left_ms = (task->deadline_ns - tracer->now_ns + NS_PER_MS - 1) / NS_PER_MS;
        arch_set_argument(task->tid, timed->milliseconds - 1U, (uint64_t)MAX(left_ms, 0));
    }
}

void syscall_restart_on_exit(struct task *task, int64_t result)
{
    const struct timed_call *timed = find_timed(&task->restarted);
    if (timed && timed->milliseconds)
        arch_restore_argument(task->tid, timed->milliseconds - 1U,
                              syscalls_arg(task->restarted.args, timed->milliseconds, 0));
    task->restarting = (int)result == -EINTR;
}
