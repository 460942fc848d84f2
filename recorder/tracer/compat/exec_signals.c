#include "recorder/tracer/compat/exec_signals.h"

#include "recorder/sys/procfs.h"

#include <signal.h>
#include <sys/ptrace.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define STOPPING (BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU))
#define HARMLESS (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))
/* These can lose to an exec in an untraced process too. */
#define DUMPING                                                                             \
    (BIT(SIGQUIT) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) | BIT(SIGBUS) | BIT(SIGFPE) | \
     BIT(SIGSEGV) | BIT(SIGSYS) | BIT(SIGXCPU) | BIT(SIGXFSZ))

static uint64_t instruction_pointer(pid_t tid)
{
    struct arch_regs regs;
    return arch_get_regs(tid, &regs) ? *arch_instruction_pointer(&regs) : 0;
}

bool exec_signals_admit(struct task *task, int signal)
{
    struct thread_group *thread_group = task->thread_group;
    if (thread_group->stop_in_doubt && BIT(signal) & (STOPPING | BIT(SIGCONT))) {
        thread_group->stop_in_doubt = false;
        return signal == SIGCONT || instruction_pointer(task->tid) != thread_group->start_address;
    }
    /* The first process of a pid namespace survives what it does not catch. */
    if (thread_group->tasks.length > 1 && !(BIT(signal) & (STOPPING | HARMLESS | DUMPING)) &&
        proc_signal_is_default(task->tid, signal) && proc_inner_tid(thread_group->pid) != 1)
        thread_group->fatal_signal = signal;
    return true;
}

void exec_signals_on_exit(const struct task *task)
{
    struct thread_group *thread_group = task->thread_group;
    if (thread_group->exiting < thread_group->tasks.length)
        thread_group->stop_in_doubt |=
            (proc_status_field(task->tid, "ShdPnd:", 16) & STOPPING) != 0;
}

void exec_signals_on_exec(struct thread_group *thread_group)
{
    uint64_t blocked;
    if (thread_group->stop_in_doubt)
        thread_group->start_address = instruction_pointer(thread_group->pid);
    if (!thread_group->fatal_signal)
        return;
    /* The thread that is left may block what the other one took. */
    if (ptrace(PTRACE_GETSIGMASK, thread_group->pid, sizeof blocked, &blocked) == 0) {
        blocked &= ~BIT(thread_group->fatal_signal);
        ptrace(PTRACE_SETSIGMASK, thread_group->pid, sizeof blocked, &blocked);
    }
    kill(thread_group->pid, thread_group->fatal_signal);
    thread_group->fatal_signal = 0;
}
