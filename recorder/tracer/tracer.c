#include "recorder/tracer/tracer.h"

#include "recorder/sys/clock.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/external_work.h"
#include "recorder/tracer/calls/uring_calls.h"
#include "recorder/tracer/compat/nested_ptrace.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/compiler_traces/gcc_runs.h"
#include "recorder/tracer/exec.h"
#include "recorder/tracer/launch.h"
#include "recorder/tracer/lifecycle.h"
#include "recorder/tracer/load/load.h"
#include "recorder/tracer/parent.h"
#include "recorder/tracer/stops.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NS (50 * NS_PER_MS)
#define FLOOD_TICK_NS (2 * NS_PER_MS)
#define SAMPLE_NS (100 * NS_PER_MS)

/* A round of sampling and draining may take this share of the tracer's time at most. */
enum {
    PAUSE_PER_COST = 50
};

static volatile sig_atomic_t hurried;

static void notify(const struct tracer *tracer, enum notice_kind kind, int value)
{
    struct notice notice = {kind, value};
    ssize_t written = write(tracer->notices, &notice, sizeof notice);
    (void)written; /* the caller may be gone; the build goes on */
}

void tracer_command_stopped(struct tracer *tracer, int signal)
{
    struct session *session = tracer->session;
    if (session->command_stopped == (signal != 0))
        return;
    session->command_stopped = signal != 0;
    if (signal && signal != SIGSTOP)
        notify(tracer, NOTICE_STOPPED, signal);
    else if (getppid() == session->caller)
        kill(session->caller, signal ? SIGSTOP : SIGCONT);
}

void tracer_command_ended(struct tracer *tracer, int status)
{
    tracer->command_ended = true;
    tracer->command_end_ns = tracer->now_ns;
    tracer->end.exit_code = session_exit_code(status);
    tracer_command_stopped(tracer, 0);
    parent_hand_over(tracer);
    notify(tracer, NOTICE_EXITED, status);
}

static void on_signal(int signal)
{
    hurried |= signal == TRACER_HURRY_SIGNAL;
}

/* The timer's only job is to interrupt the wait for the next stop. */
static void set_timer(int64_t interval_ns)
{
    struct timeval interval = {.tv_usec = interval_ns / 1000};
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

static void listen_to_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    sigaddset(&set, TRACER_HURRY_SIGNAL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(TRACER_HURRY_SIGNAL, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void read_clock(struct tracer *tracer)
{
    tracer->now_ns = clock_now_ns() - tracer->session->start_ns;
    emitter_set_time(tracer->emitter, tracer->now_ns);
}

static void finish_recording(struct tracer *tracer, bool leftovers)
{
    backend_drain_all(tracer);
    backend_stop(tracer);
    load_emit(tracer);
    uring_calls_check(tracer);
    lifecycle_abandon_all(tracer);
    external_work_report(tracer);
    tracer->end.recorder_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    emit_end(tracer->emitter, tracer->command_end_ns, &tracer->end);
    notify(tracer, NOTICE_FINISHED, leftovers);
}

struct schedule {
    bool finished, flushed; /* the recording is over; and all of it is written */
    bool samples_compilers;
    int64_t timer_ns; /* its present interval */
    int64_t drain_ns, tick_ns, sample_ns;
};

static void sample(struct tracer *tracer, struct schedule *due)
{
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    backend_drain_all(tracer);
    load_emit(tracer);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    due->sample_ns =
        tracer->now_ns + CLAMP(cost_ns * PAUSE_PER_COST, SAMPLE_NS, 4 * SAMPLE_NS) - TICK_NS / 2;
}

static void tick(struct tracer *tracer, struct schedule *due)
{
    due->tick_ns = tracer->now_ns + TICK_NS / 2;
    lifecycle_adopt_orphans(tracer);
    nested_ptrace_expire(tracer);
    uring_calls_check(tracer);
    if (emitter_is_on(tracer->emitter) && tracer->now_ns >= due->sample_ns)
        sample(tracer, due);
    due->flushed = !emitter_flush(tracer->emitter, false);
    if (tracer->command_ended && !due->finished &&
        (hurried ||
         tracer->now_ns - tracer->command_end_ns >= tracer->session->options->linger_ns)) {
        finish_recording(tracer, true);
        due->finished = true;
    }
}

static void adjust_timer(const struct tracer *tracer, struct schedule *due)
{
    /* With only a daemon left to serve, there is no need to wake so often. */
    int64_t interval_ns = due->finished && due->flushed ? NS_PER_S - NS_PER_MS
                          : tracer->flooded             ? FLOOD_TICK_NS
                                                        : TICK_NS;
    if (due->samples_compilers)
        interval_ns = MIN(interval_ns, GCC_TRACE_INTERVAL_NS);
    if (interval_ns != due->timer_ns)
        set_timer(interval_ns);
    due->timer_ns = interval_ns;
}

/* The nodes know the types of files that logged opens may still be about. */
static void trim(struct tracer *tracer)
{
    if (path_resolver_is_full(tracer->resolver))
        backend_drain_all(tracer);
    path_resolver_trim(tracer->resolver);
    path_resolver_trim(tracer->foreign_resolver);
}

static void serve(struct tracer *tracer)
{
    struct schedule due = {.sample_ns = SAMPLE_NS - TICK_NS / 2};
    listen_to_signals();
    for (;;) {
        adjust_timer(tracer, &due);
        struct wait_event event;
        enum wait_result result = waiter_next(tracer->waiter, g_hash_table_size(tracer->tasks),
                                              tracer->exiting > 0, &event);
        read_clock(tracer);
        if (result == WAIT_NO_CHILDREN)
            break;
        if (result == WAIT_EVENT)
            stops_handle(tracer, &event);
        if (tracer->session->command_died && !tracer->command_ended &&
            !task_find(tracer, tracer->session->command))
            tracer_command_ended(tracer, tracer->session->command_status);
        /* With nothing traced, leftover processes do not need us. */
        if (tracer->command_ended && !tracer->traced)
            break;
        if (tracer->flooded && tracer->now_ns >= due.drain_ns) {
            backend_drain_all(tracer);
            due.drain_ns = tracer->now_ns + FLOOD_TICK_NS / 2;
        }
        due.samples_compilers = gcc_runs_sample(tracer);
        if (tracer->now_ns >= due.tick_ns)
            tick(tracer, &due);
        trim(tracer);
    }
    if (!due.finished)
        finish_recording(tracer, false);
    emitter_flush(tracer->emitter, true);
}

_Noreturn void tracer_main(struct session *session, const struct backend *const *backends_to_try,
                           int notices, int events)
{
    prctl(PR_SET_NAME, "bp-tracer");
    /* Yama lets only an ancestor read a process's memory, so orphans must stay ours. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    static struct tracer tracer;
    tracer = (struct tracer){
        .session = session,
        .notices = notices,
        .backends_to_try = backends_to_try,
        .tasks = g_hash_table_new(NULL, NULL),
        .thread_groups = g_hash_table_new(NULL, NULL),
        .early = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .emitter = emitter_new(events),
        .resolver = path_resolver_new(),
        .foreign_resolver = path_resolver_new(),
        .programs = exec_cache_new(),
        .gcc_runs = gcc_runs_new(),
        .external_work = external_work_new(),
    };
    if (session->options->trace_spool)
        tracer.compiler_traces = compiler_traces_new(session->options->trace_spool);
    int orders = launch_prepare(&tracer, (int[]){notices, events});
    notify(&tracer, orders < 0 ? NOTICE_REFUSED : NOTICE_STARTED, 0);
    if (orders < 0 || read(notices, &(char){0}, 1) != 1)
        _exit(1);
    launch_run(&tracer, orders);
    fcntl(notices, F_SETFL, O_NONBLOCK); /* the caller may be stopped */
    serve(&tracer);
    _exit(0);
}
