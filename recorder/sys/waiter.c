#include "recorder/sys/waiter.h"

#include "recorder/sys/clock.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    CROWD = 128,      /* threads; below this, the kernel's walk is cheaper than avoiding it */
    SWEEP_EVERY = 64, /* events; bounds how long a thread late in the walk can be passed over */
    EXPECTED_COUNT = 8,
    PAUSE_PER_SWEEP = 25, /* keeps the sweeps of a crowd to a few percent of the time */
};

#define MAX_PAUSE_NS (20 * NS_PER_MS)

struct waiter {
    int options;
    GQueue ready; /* struct wait_event: taken from the kernel and not yet handed out */
    unsigned since_sweep;
    bool crowded;
    bool may_have_missed; /* SIGCHLD does not queue, so one signal may stand for several events */
    int64_t sweep_ns;
    pid_t expected[EXPECTED_COUNT];
    unsigned expected_next;
};

/* Sending SIGCHLD for every stop is wasted work unless someone is listening. */
static void set_crowded(struct waiter *waiter, bool crowded)
{
    struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = crowded ? 0 : SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, NULL);
    waiter->crowded = crowded;
    waiter->may_have_missed = true;
}

struct waiter *waiter_new(int options)
{
    struct waiter *waiter = g_new0(struct waiter, 1);
    waiter->options = options | __WALL;
    set_crowded(waiter, false);
    return waiter;
}

static pid_t take(const struct waiter *waiter, pid_t tid, int options, bool want_usage,
                  struct wait_event *event)
{
    event->has_usage = want_usage;
    event->tid =
        wait4(tid, &event->status, waiter->options | options, want_usage ? &event->usage : NULL);
    return event->tid;
}

static void stop_expecting(struct waiter *waiter, pid_t tid)
{
    for (size_t i = 0; i < EXPECTED_COUNT; i++) {
        if (waiter->expected[i] == tid)
            waiter->expected[i] = 0;
    }
}

static bool take_if_ready(struct waiter *waiter, pid_t tid)
{
    struct wait_event event;
    pid_t taken = take(waiter, tid, WNOHANG, true, &event);
    if (taken)
        stop_expecting(waiter, taken > 0 ? taken : tid);
    if (taken <= 0)
        return false;
    g_queue_push_tail(&waiter->ready, g_memdup2(&event, sizeof event));
    return true;
}

static void sweep(struct waiter *waiter)
{
    while (take_if_ready(waiter, -1))
        ;
    waiter->since_sweep = 0;
}

/* SIGCHLD names one thread, and waiting for a named thread takes constant time. Events that shared
 * its signal are nearly always those of threads resumed lately; a timed sweep finds the rest. */
static void listen_to_crowd(struct waiter *waiter)
{
    int64_t left_ns = waiter->sweep_ns - clock_now_ns();
    if (waiter->may_have_missed && left_ns <= 0) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        sweep(waiter);
        int64_t walk_ns =
            (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) / (waiter->ready.length + 1);
        waiter->may_have_missed = false;
        waiter->sweep_ns = clock_now_ns() + MIN(walk_ns * PAUSE_PER_SWEEP, MAX_PAUSE_NS);
        return;
    }
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    siginfo_t info;
    struct timespec timeout = clock_timespec(waiter->may_have_missed ? left_ns : NS_PER_S);
    if (sigtimedwait(&child, &info, &timeout) < 0)
        return;
    waiter->may_have_missed = true;
    take_if_ready(waiter, info.si_pid);
    for (size_t i = 0; i < EXPECTED_COUNT; i++) {
        pid_t tid = waiter->expected[i];
        if (tid && tid != info.si_pid)
            take_if_ready(waiter, tid);
    }
}

enum wait_result waiter_next(struct waiter *waiter, size_t population, bool want_usage,
                             struct wait_event *event)
{
    if (g_queue_is_empty(&waiter->ready)) {
        if (waiter->crowded != (population > CROWD))
            set_crowded(waiter, population > CROWD);
        if (waiter->crowded)
            listen_to_crowd(waiter);
        else if (++waiter->since_sweep >= SWEEP_EVERY)
            sweep(waiter);
        else if (take(waiter, -1, 0, want_usage, event) > 0)
            return WAIT_EVENT;
        else if (errno == ECHILD)
            return WAIT_NO_CHILDREN;
    }
    g_autofree struct wait_event *first = g_queue_pop_head(&waiter->ready);
    if (!first)
        return WAIT_NOTHING_YET;
    *event = *first;
    return WAIT_EVENT;
}

void waiter_expect(struct waiter *waiter, pid_t tid)
{
    if (!waiter->crowded)
        return;
    for (size_t i = 0; i < EXPECTED_COUNT; i++) {
        if (waiter->expected[i] == tid)
            return;
    }
    waiter->expected[waiter->expected_next++ % EXPECTED_COUNT] = tid;
}

void waiter_expect_newborn(struct waiter *waiter, pid_t tid)
{
    if (waiter->crowded && !take_if_ready(waiter, tid))
        waiter_expect(waiter, tid);
}

void waiter_put_back(struct waiter *waiter, const struct wait_event *event)
{
    g_queue_push_head(&waiter->ready, g_memdup2(event, sizeof *event));
}

bool waiter_can_hear(const struct waiter *waiter, pid_t tid)
{
    siginfo_t info;
    if (waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
        return true;
    for (const GList *link = waiter->ready.head; link; link = link->next) {
        if (((const struct wait_event *)link->data)->tid == tid)
            return true;
    }
    return false;
}
