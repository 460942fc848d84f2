/*
 * Waits for the next stop or death among the tracer's threads, at a cost that does not grow with
 * their number and without starving any. The kernel's own wait-for-any walks all of them, and
 * always from the same end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

struct wait_event {
    pid_t tid;
    int status; /* as from waitpid */
    bool has_usage;
    struct rusage usage;
};

enum wait_result {
    WAIT_EVENT,
    WAIT_NOTHING_YET, /* a signal such as the tracer's timer came first */
    WAIT_NO_CHILDREN,
};

struct waiter;

/** @options are added to those of waitpid. SIGCHLD must be blocked. */
struct waiter *waiter_new(int options);

/** @population is the number of threads being traced. Getting usage makes each wait dearer. */
enum wait_result waiter_next(struct waiter *waiter, size_t population, bool want_usage,
                             struct wait_event *event);

/** Notes that @tid is likely to be heard from soon. */
void waiter_expect(struct waiter *waiter, pid_t tid);

/** The same for a new thread, whose first stop may have shared a signal with its parent's. */
void waiter_expect_newborn(struct waiter *waiter, pid_t tid);

/** Makes @event the next one, for a caller that took it from the kernel and cannot handle it. */
void waiter_put_back(struct waiter *waiter, const struct wait_event *event);

/** Whether an event of @tid can still come. */
bool waiter_can_hear(const struct waiter *waiter, pid_t tid);
