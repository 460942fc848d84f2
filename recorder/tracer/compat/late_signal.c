#include "recorder/tracer/compat/late_signal.h"

#include "recorder/tracer/compat/inject_syscall.h"

#include <sys/ptrace.h>
#include <unistd.h>

enum {
    FIRST_QUEUED_SIGNAL = 32 /* SIGRTMIN leaves out those that the C library uses */
};

bool late_signal_hold(struct tracer *tracer, struct task *task, int signal)
{
    siginfo_t info;
    if (task->late_signal || ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0 ||
        tgkill(task->thread_group->pid, task->tid, 0) < 0)
        return false;
    task->held = !inject_syscall_enter_own(tracer, task);
    task->late_signal = g_memdup2(&info, sizeof info);
    tgkill(task->thread_group->pid, task->tid, signal);
    return true;
}

/* Any that were queued before our own move up one place, and so keep their order. */
void late_signal_on_stop(struct task *task, int signal)
{
    siginfo_t next;
    if (!task->late_signal || task->late_signal->si_signo != signal ||
        ptrace(PTRACE_GETSIGINFO, task->tid, 0, &next) < 0)
        return;
    ptrace(PTRACE_SETSIGINFO, task->tid, 0, task->late_signal);
    *task->late_signal = next;
    if (signal < FIRST_QUEUED_SIGNAL || (next.si_code == SI_TKILL && next.si_pid == getpid()))
        g_clear_pointer(&task->late_signal, g_free);
}
