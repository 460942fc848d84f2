#include "recorder/tracer/compat/inject_syscall.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/sys/waiter.h"

#include <errno.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t search_mapping(pid_t tid, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    if (strncmp(rest, " r-x", 4) != 0)
        return 0;
    char code[4096];
    for (uint64_t at = start; at < end && tracee_read(tid, at, code, sizeof code);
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
    g_autofree char *maps = NULL;
    if (!g_file_get_contents(proc_path(tid, "maps").text, &maps, NULL, NULL))
        return 0;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(maps), "\n", -1);
    uint64_t address = 0;
    for (unsigned i = g_strv_length(lines); i > 0 && !address; i--)
        address = search_mapping(tid, lines[i - 1]);
    return address;
}

bool inject_syscall_begin(struct saved_thread *saved_thread, struct tracer *tracer,
                          struct task *task, bool at_entry)
{
    *saved_thread = (struct saved_thread){tracer, task, .instruction = find_instruction(task->tid)};
    if (!saved_thread->instruction || !arch_get_regs(task->tid, &saved_thread->regs) ||
        saved_thread->regs.abi != seccomp_arch_native())
        return false;
    if (at_entry)
        arch_rewind_call(&saved_thread->regs);
    uint64_t all = UINT64_MAX;
    return ptrace(PTRACE_GETSIGMASK, task->tid, sizeof all, &saved_thread->signal_mask) == 0 &&
           ptrace(PTRACE_SETSIGMASK, task->tid, sizeof all, &all) == 0;
}

/* Returns false if the thread is dying, which the main loop must hear of. */
static bool step(struct saved_thread *saved_thread, struct __ptrace_syscall_info *info)
{
    struct wait_event event = {.tid = saved_thread->task->tid};
    if (ptrace(PTRACE_SYSCALL, event.tid, 0, 0) < 0 ||
        TEMP_FAILURE_RETRY(waitpid(event.tid, &event.status, __WALL)) < 0)
        return false;
    int stop = event.status >> 16;
    if (!WIFSTOPPED(event.status) || stop == PTRACE_EVENT_EXIT || stop == PTRACE_EVENT_EXEC) {
        waiter_put_back(saved_thread->tracer->waiter, &event);
        return false;
    }
    saved_thread->job_stopped |= event.status >> 8 == SIGSTOP;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, event.tid, sizeof *info, info) <= 0)
        return false;
    /* With all else blocked, any other signal is a filter of the program's own saying no. */
    if (!stop && event.status >> 8 != SIGSTOP && info->op == PTRACE_SYSCALL_INFO_NONE) {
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
    pid_t tid = saved_thread->task->tid;
    if (saved_thread->dying)
        return false;
    arch_set_regs(tid, &saved_thread->regs);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof saved_thread->signal_mask, &saved_thread->signal_mask);
    if (saved_thread->job_stopped)
        syscall(SYS_tgkill, saved_thread->task->thread_group->pid, tid, SIGSTOP);
    return true;
}
