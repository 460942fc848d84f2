#include "recorder/tracer/launch.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/diagnose.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/privileges.h"
#include "recorder/sys/procfs.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/file_events.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/lifecycle.h"
#include "recorder/tracer/load/load.h"
#include "recorder/tracer/parent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Without its tracer the build could open no file, so it had better die with it. */
    TRACE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                    PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL,
};

/* What the tracer tells the forked command. */
enum order {
    ORDER_SET_UP = 1, /* install the filter, try it, and stop */
    ORDER_RUN,
};

static bool give_order(int orders, enum order order)
{
    return write(orders, &(char){(char)order}, 1) == 1;
}

static bool load_filter(const struct sock_fprog *filter)
{
    /* Without the flag, some kernels switch on a Spectre mitigation that slows compilers. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, filter) ==
           0;
}

static void install_filter(const struct tracer *tracer)
{
    /* no_new_privs breaks setuid programs, so it is set only when the kernel insists. */
    if (!load_filter(&tracer->filter) &&
        !(errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          load_filter(&tracer->filter))) {
        tracer->session->filter_error = errno;
        return;
    }
    /* A listener further out outranks the filter without a word, so see whether it fires. */
    syscall(SYS_execve, NULL, NULL, NULL);
    if (tracer->backend->call_groups & CALLS_OPENS)
        syscall(SYS_openat, AT_FDCWD, NULL, 0, 0, 0, 0);
}

/* execvp also says EACCES when it was only a folder of PATH that it could not enter. */
static bool is_on_path(const char *name)
{
    const char *folders = getenv("PATH");
    if (!folders || strchr(name, '/'))
        return true;
    for (const char *end = folders; *end; folders = end + 1) {
        end = strchrnul(folders, ':');
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", (int)(end - folders), folders,
                 end > folders ? "/" : "", name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static _Noreturn void be_command(const struct tracer *tracer, int orders)
{
    struct session *session = tracer->session;
    const struct account *account = session->options->run_as;
    char order = 0;
    if (read(orders, &order, 1) != 1)
        _exit(125);
    if (order == ORDER_SET_UP && tracer->filter.len)
        install_filter(tracer);
    if (account && !account_become(account)) {
        session->account_error = errno;
        _exit(125);
    }
    if (order == ORDER_SET_UP)
        kill(getpid(), SIGSTOP);
    if (account)
        environ = account->environment;
    sigaction(SIGCHLD, &session->child_action, NULL);
    sigprocmask(SIG_SETMASK, &session->signal_mask, NULL);
    execvp(session->options->argv[0], session->options->argv);
    session->exec_error = errno;
    if (errno == EACCES && !is_on_path(session->options->argv[0]))
        session->exec_error = ENOENT;
    _exit(session->exec_error == ENOENT ? 127 : 126);
}

static void note_shortfall(struct tracer *tracer, const char *what, const char *why)
{
    char *text = tracer->session->shortfall;
    size_t used = strlen(text);
    snprintf(text + used, sizeof tracer->session->shortfall - used, "%s%s: %s", used ? "; " : "",
             what, why);
}

static void fall_short(struct tracer *tracer, enum gap_kind kind, const char *what, const char *why)
{
    note_shortfall(tracer, what, why);
    emit_gap(tracer->emitter, kind, 0, "%s", what);
}

static const struct backend backend_processes = {"ptrace", CALLS_CONTROL}; /* sees no files */

static bool choose_backend(struct tracer *tracer, uint64_t *pass)
{
    const struct recorder_options *options = tracer->session->options;
    tracer->backend = &backend_processes;
    if (!options->file_events)
        return true;
    for (const struct backend *const *each = tracer->backends_to_try; *each; each++) {
        g_autoptr(GError) error = NULL;
        tracer->backend = *each;
        if (!(*each)->start || (*each)->start(tracer, pass, &error))
            return true;
        if (!each[1]) {
            g_autofree char *what = g_strdup_printf("the %s back end cannot start", (*each)->name);
            note_shortfall(tracer, what, error->message);
        }
    }
    return false;
}

/* Serves the command until it has stopped itself, and returns how often the filter fired; or -1 if
 * it died. */
static int await_set_up(pid_t pid)
{
    for (int fired = 0, status; waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status);) {
        if (status >> 8 == SIGSTOP)
            return fired;
        fired += status >> 16 == PTRACE_EVENT_SECCOMP;
        ptrace(PTRACE_CONT, pid, 0, 0);
    }
    return -1;
}

static void give_up_files(struct tracer *tracer)
{
    backend_stop(tracer);
    tracer->backend = &backend_processes;
}

static void assess_filter(struct tracer *tracer, int fired, const GError *build_error)
{
    bool stops_opens = tracer->backend->call_groups & CALLS_OPENS;
    bool wants_files = tracer->backend != &backend_processes;
    tracer->filtered = fired == 1 + stops_opens;
    if (tracer->filtered)
        return;
    g_autofree char *why = build_error ? g_strdup(build_error->message)
                                       : diagnose_seccomp(tracer->session->filter_error);
    fall_short(tracer, GAP_SECCOMP,
               wants_files ? "file accesses are not recorded, because seccomp is unavailable"
                           : "scripts' arguments may be inexact, because seccomp is unavailable",
               why);
    give_up_files(tracer);
}

/* Limits meant for one compiler would add up in the tracer, whose death is the build's. */
static void lift_limits(void)
{
    static const int resources[] = {RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA, RLIMIT_NOFILE,
                                    RLIMIT_NPROC};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
        if (setrlimit(resources[i], &limit) < 0 && getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

static void leave_caller(struct tracer *tracer, const int pipes[2], int orders)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    tracer->caller_leads_terminal = tcgetpgrp(terminal) == tracer->session->caller;
    int keep[] = {pipes[0],
                  pipes[1],
                  orders,
                  tracer->backend_fd,
                  tracer->session->held_files[1],
                  tracer->compiler_traces ? tracer->session->options->trace_spool : -1};
    setsid();
    session_close_descriptors(keep, G_N_ELEMENTS(keep));
    lift_limits();
}

static uint32_t process_facts(const struct tracer *tracer)
{
    if (!tracer->traced || !tracer->has_proc)
        return 0;
    /* A kernel that has the file but does not count says this. */
    char times[96];
    bool counts =
        proc_read(getpid(), "schedstat", times, sizeof times) && !g_str_has_prefix(times, "0 0 0");
    return FACT_DESCRIPTORS | (counts ? FACT_QUEUED : 0);
}

int launch_prepare(struct tracer *tracer, const int pipes[2])
{
    struct session *session = tracer->session;
    const struct recorder_options *options = session->options;
    tracer->has_proc = proc_verify();
    mounts_start();
    tracer->backend_fd = -1;
    uint64_t pass = 0;
    if (!choose_backend(tracer, &pass))
        return -1;
    g_autoptr(GError) filter_error = NULL;
    unsigned groups = tracer->backend->call_groups | (tracer->compiler_traces ? CALLS_TRACES : 0);
    /* Without this right, the tracer cannot reach the stub in a process that has changed its ids.
     */
    if (pass && !account_has_capability(CAP_SYS_PTRACE) &&
        (account_has_capability(CAP_SETUID) || account_has_capability(CAP_SETGID)))
        groups |= CALLS_IDS;
    if (!syscalls_build_filter(groups, pass, &tracer->filter, &filter_error))
        tracer->filter.len = 0;

    int orders[2];
    pid_t pid = pipe2(orders, O_CLOEXEC) == 0 ? parent_fork_command(tracer) : -1;
    if (pid < 0) {
        note_shortfall(tracer, "cannot start the command", g_strerror(errno));
        return -1;
    }
    if (pid == 0) {
        close(orders[1]);
        be_command(tracer, orders[0]);
    }
    leave_caller(tracer, pipes, orders[1]);

    errno = ENOSYS; /* PTRACE_GET_SYSCALL_INFO came with 5.3 */
    tracer->traced =
        diagnose_kernel_at_least(5, 3) && ptrace(PTRACE_SEIZE, pid, 0, TRACE_OPTIONS) == 0;
    if (tracer->traced) {
        int fired = give_order(orders[1], ORDER_SET_UP) ? await_set_up(pid) : -1;
        if (fired < 0) {
            note_shortfall(tracer, "cannot start the command",
                           session->account_error ? g_strerror(session->account_error)
                                                  : "it was killed");
            return -1;
        }
        assess_filter(tracer, fired, filter_error);
    } else {
        g_autofree char *why = diagnose_ptrace(errno);
        fall_short(tracer, GAP_PTRACE, "nothing is recorded, because ptrace is unavailable", why);
        give_up_files(tracer);
        parent_dismiss(tracer); /* only a parent hears of an untraced command's stops */
    }
    bool crippled = *session->shortfall;
    if (tracer->traced && !tracer->has_proc)
        fall_short(tracer, GAP_PROC, "memory, I/O and some paths are not recorded",
                   "mount /proc for this pid namespace");

    if ((crippled && options->backend) || (*session->shortfall && options->strict)) {
        kill(pid, SIGKILL);
        return -1;
    }
    session->command = pid;
    session->backend = tracer->traced ? tracer->backend->name : "none";
    session->file_events = tracer->backend != &backend_processes;
    if (!session->file_events)
        emitter_ignore_files(tracer->emitter);
    path_resolver_accept_changes(tracer->resolver);
    if (session->file_events)
        path_resolver_await_tick(tracer->resolver);
    session->facts = process_facts(tracer) | file_events_facts(tracer->backend->call_groups) |
                     load_start(tracer);
    session->start_ns = clock_now_ns();
    session->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    return orders[1];
}

void launch_run(struct tracer *tracer, int orders)
{
    tracer->waiter = waiter_new(tracer->traced ? 0 : WUNTRACED | WCONTINUED);
    if (tracer->traced)
        task_resume(tracer, lifecycle_add_command(tracer, tracer->session->command), 0);
    else
        give_order(orders, ORDER_RUN);
    close(orders);
    int moved = chdir("/"); /* so as not to keep a mount busy */
    (void)moved;
}

void launch_keep_terminal(struct tracer *tracer, struct task *task)
{
    const struct session *session = tracer->session;
    if (tracer->caller_leads_terminal && task->thread_group->pid == session->command &&
        !tracer->command_ended && (pid_t)task->call.args[0] == 0 &&
        getpgid(session->command) == session->caller)
        arch_skip_call(task->tid, 0);
}
