#include "recorder/tracer/compat/inject_syscall.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/sys/waiter.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t search_mapping(pid_t tid, const struct proc_mapping *mapping)
{
    if (strncmp(mapping->rights, "r-x", 3) != 0)
        return 0;
    char code[4096];
    for (uint64_t at = mapping->start; at < mapping->end && tracee_read(tid, at, code, sizeof code);
         at += sizeof code) {
        for (size_t i = 0; i < sizeof code; i += arch_call_instruction_size) {
            if (memcmp(code + i, arch_call_instruction, arch_call_instruction_size) == 0)
                return at + i;
        }
    }
    return 0;
}

/* The last mappings are the small ones that are sure to have one: the vDSO and the loader. */
static uint64_t find_instruction(pid_t tid)
{
    g_autoptr(GArray) mappings = proc_mappings(tid);
    uint64_t address = 0;
    for (unsigned i = mappings ? mappings->len : 0; i > 0 && !address; i--)
        address = search_mapping(tid, &g_array_index(mappings, struct proc_mapping, i - 1));
    return address;
}

static bool block_signals(struct saved_thread *saved_thread)
{
    pid_t tid = saved_thread->task->tid;
    uint64_t all = UINT64_MAX;
    return ptrace(PTRACE_GETSIGMASK, tid, sizeof all, &saved_thread->signal_mask) == 0 &&
           ptrace(PTRACE_SETSIGMASK, tid, sizeof all, &all) == 0;
}

static void restore_signals(struct saved_thread *saved_thread)
{
    pid_t tid = saved_thread->task->tid;
    ptrace(PTRACE_SETSIGMASK, tid, sizeof saved_thread->signal_mask, &saved_thread->signal_mask);
    if (saved_thread->trapped) /* the new trap tells whether its process is still stopped */
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
}

bool inject_syscall_begin(struct saved_thread *saved_thread, struct tracer *tracer,
                          struct task *task, bool at_entry)
{
    *saved_thread = (struct saved_thread){tracer, task};
    struct arch_regs *regs = &saved_thread->regs;
    if (!arch_get_regs(task->tid, regs) || regs->abi != seccomp_arch_native())
        return false;
    if (at_entry)
        arch_rewind_call(regs);
    saved_thread->instruction =
        at_entry ? *arch_instruction_pointer(regs) : find_instruction(task->tid);
    return saved_thread->instruction && block_signals(saved_thread);
}

/* A leader that was killed just before it was resumed is not heard of until its threads are reaped.
 * The tracer's timer interrupts the wait. */
static bool wait_for(struct wait_event *event)
{
    while (waitpid(event->tid, &event->status, __WALL) < 0) {
        char status[256];
        if (errno != EINTR || !proc_read(event->tid, "status", status, sizeof status) ||
            strstr(status, "\nState:\tZ"))
            return false;
    }
    return true;
}

/* Returns false if the thread is dying, which the main loop must hear of. */
static bool step(struct saved_thread *saved_thread, struct __ptrace_syscall_info *info)
{
    struct wait_event event = {.tid = saved_thread->task->tid};
    if (ptrace(PTRACE_SYSCALL, event.tid, 0, saved_thread->signal) < 0 || !wait_for(&event))
        return false;
    int stop = event.status >> 16;
    if (!WIFSTOPPED(event.status) || stop == PTRACE_EVENT_EXIT || stop == PTRACE_EVENT_EXEC) {
        waiter_put_back(saved_thread->tracer->waiter, &event);
        return false;
    }
    /* Held back, a SIGSTOP could overtake its SIGCONT. The thread runs on in spite of it. */
    saved_thread->signal = event.status >> 8 == SIGSTOP ? SIGSTOP : 0;
    saved_thread->trapped |= stop == PTRACE_EVENT_STOP;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, event.tid, sizeof *info, info) <= 0)
        return false;
    /* With all else blocked, any other signal is a filter of the program's own saying no. */
    if (!stop && !saved_thread->signal && info->op == PTRACE_SYSCALL_INFO_NONE) {
        info->op = PTRACE_SYSCALL_INFO_EXIT;
        info->exit.rval = -EPERM;
    }
    return true;
}

long inject_syscall_run(struct saved_thread *saved_thread, const struct arch_call *call)
{
    saved_thread->dying |= !arch_begin_call(saved_thread->task->tid, &saved_thread->regs,
                                            saved_thread->instruction, call);
    bool entered = false;
    for (struct __ptrace_syscall_info info; !saved_thread->dying;) {
        saved_thread->dying = !step(saved_thread, &info);
        if (!saved_thread->dying && entered && info.op == PTRACE_SYSCALL_INFO_EXIT)
            return (long)info.exit.rval;
        entered |= !saved_thread->dying && info.op == PTRACE_SYSCALL_INFO_ENTRY;
    }
    return -ESRCH;
}

bool inject_syscall_end(struct saved_thread *saved_thread)
{
    if (saved_thread->dying)
        return false;
    arch_set_regs(saved_thread->task->tid, &saved_thread->regs);
    restore_signals(saved_thread);
    return true;
}

bool inject_syscall_enter_own(struct tracer *tracer, struct task *task)
{
    struct saved_thread saved_thread = {tracer, task};
    if (!block_signals(&saved_thread))
        return false;
    for (struct __ptrace_syscall_info info = {0}; info.op != PTRACE_SYSCALL_INFO_ENTRY;) {
        if (!step(&saved_thread, &info))
            return false;
    }
    restore_signals(&saved_thread);
    return true;
}
