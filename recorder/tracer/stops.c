#include "recorder/tracer/stops.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compat/exec_signals.h"
#include "recorder/tracer/compat/late_signal.h"
#include "recorder/tracer/compat/nested_ptrace.h"
#include "recorder/tracer/compat/syscall_restart.h"
#include "recorder/tracer/lifecycle.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static bool is_command(const struct tracer *tracer, pid_t pid)
{
    return pid == tracer->session->command && !tracer->command_ended;
}

static void on_filtered_call(struct tracer *tracer, struct task *task)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof info, &info) <= 0 ||
        info.op != PTRACE_SYSCALL_INFO_SECCOMP)
        return;
    struct call *call = &task->call;
    *call = (struct call){
        .spec = syscalls_by_tag(info.seccomp.ret_data),
        .abi = arch_abi(info.arch, info.seccomp.nr),
        .number = info.seccomp.nr,
        .address = info.instruction_pointer,
        .entered_ns = tracer->now_ns,
    };
    uint64_t mask = arch_word_size(call->abi) == 4 ? UINT32_MAX : UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(call->args); i++)
        call->args[i] = info.seccomp.args[i] & mask;
    if (!call->spec) /* the program's own filter asks for a tracer, and would not have found one */
        arch_skip_call(task->tid, -ENOSYS);
    else if (!backend_take_call(tracer, task))
        call->spec->on_entry(tracer, task);
}

static void on_call_boundary(struct tracer *tracer, struct task *task)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof info, &info) <= 0)
        return;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY && task->restarting)
        syscall_restart_on_entry(tracer, task, (long)info.entry.nr);
    if (info.op != PTRACE_SYSCALL_INFO_EXIT)
        return;
    int64_t result = info.exit.rval;
    if (task->restarting)
        syscall_restart_on_exit(task, result);
    return_handler handler = task->on_return;
    task->on_return = NULL;
    if (handler)
        handler(tracer, task, arch_word_size(task->call.abi) == 4 ? (int32_t)result : result);
}

/* While it is traced, the first process of a pid namespace is spared a fault that it does not
 * catch, and so faults for ever. */
static bool cannot_die_traced(const struct task *task, int signal)
{
    siginfo_t info;
    return (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE) &&
           ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) == 0 && info.si_code > 0 &&
           proc_inner_tid(task->thread_group->pid) == 1 &&
           !proc_has_signal(task->tid, "SigCgt:", signal);
}

/* Returns the signal to deliver. */
static int on_signal(struct tracer *tracer, struct task *task, int signal)
{
    late_signal_on_stop(task, signal);
    if (!backend_step_out(tracer, task, signal) || !exec_signals_admit(task, signal))
        return 0;
    if (cannot_die_traced(task, signal)) {
        backend_exiting(tracer, task);
        if (ptrace(PTRACE_DETACH, task->tid, 0, 0) == 0)
            lifecycle_on_detach(tracer, task, PROCESS_KILLED, signal);
        return 0;
    }
    syscall_restart_if_interrupted(tracer, task);
    if (is_command(tracer, task->thread_group->pid))
        session_note_signal(tracer->session, signal);
    return signal;
}

/* A new thread's first stop, a stop by job control or its end, or an interruption of ours. Returns
 * whether the thread is still ours to resume. */
static bool on_trap(struct tracer *tracer, struct task *task, int signal)
{
    bool job_stopped = signal != SIGTRAP;
    lifecycle_on_trap(task);
    if (is_command(tracer, task->thread_group->pid))
        tracer_command_stopped(tracer, job_stopped ? signal : 0);
    if (task->wanted_by) {
        backend_step_out(tracer, task, 0);
        syscall_restart_if_interrupted(tracer, task);
        if (nested_ptrace_take(tracer, task))
            return false;
    }
    if (job_stopped)
        ptrace(PTRACE_LISTEN, task->tid, 0, 0);
    return !job_stopped;
}

static void on_stop(struct tracer *tracer, struct task *task, int status)
{
    pid_t tid = task->tid;
    int signal = 0;
    task->held = false;
    switch (status >> 16) {
    case PTRACE_EVENT_SECCOMP:
        on_filtered_call(tracer, task);
        break;
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE:
        lifecycle_on_clone(tracer, task, status >> 16);
        break;
    case PTRACE_EVENT_EXEC:
        lifecycle_on_exec(tracer, task);
        break;
    case PTRACE_EVENT_EXIT:
        lifecycle_on_exit(tracer, task);
        break;
    case PTRACE_EVENT_STOP:
        if (!on_trap(tracer, task, WSTOPSIG(status)))
            return;
        break;
    default:
        if (WSTOPSIG(status) == (SIGTRAP | 0x80))
            on_call_boundary(tracer, task);
        else
            signal = on_signal(tracer, task, WSTOPSIG(status));
    }
    task = task_find(tracer, tid); /* exec may have replaced it, and a release removed it */
    if (task && !task->held)
        task_resume(tracer, task, signal);
}

void stops_handle(struct tracer *tracer, const struct wait_event *event)
{
    int status = event->status;
    struct task *task = tracer->traced ? task_find(tracer, event->tid) : NULL;
    if (event->tid == tracer->parent) { /* it was killed, and the command is now our child */
        tracer->parent = 0;
    } else if (WIFEXITED(status) || WIFSIGNALED(status)) {
        lifecycle_on_death(tracer, event);
        if (is_command(tracer, event->tid))
            tracer_command_ended(tracer, status);
    } else if (task) {
        int64_t seen_ns = tracer->now_ns;
        on_stop(tracer, task, status);
        tracer->end.stops++;
        tracer->end.stopped_ns += clock_now_ns() - tracer->session->start_ns - seen_ns;
        task = task_find(tracer, event->tid);
        if (task)
            backend_resumed(tracer, task);
    } else if (tracer->traced) {
        lifecycle_on_early_stop(tracer, event);
    } else if (is_command(tracer, event->tid)) {
        tracer_command_stopped(tracer, WIFSTOPPED(status) ? WSTOPSIG(status) : 0);
    }
}
