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
    for (uint64_t at = start; at < end && memory_read(tid, at, code, sizeof code);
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

bool remote_begin(struct remote *remote, struct tracer *tracer, struct task *task, bool at_entry)
{
    *remote = (struct remote){tracer, task, .instruction = find_instruction(task->tid)};
    if (!remote->instruction || !arch_get_regs(task->tid, &remote->regs) ||
        remote->regs.abi != seccomp_arch_native())
        return false;
    if (at_entry)
        arch_rewind_call(&remote->regs);
    uint64_t all = UINT64_MAX;
    return ptrace(PTRACE_GETSIGMASK, task->tid, sizeof all, &remote->signal_mask) == 0 &&
           ptrace(PTRACE_SETSIGMASK, task->tid, sizeof all, &all) == 0;
}

/* Returns false if the thread is dying, which the main loop must hear of. */
static bool step(struct remote *remote, struct __ptrace_syscall_info *info)
{
    struct wait_event event = {.tid = remote->task->tid};
    if (ptrace(PTRACE_SYSCALL, event.tid, 0, 0) < 0 ||
        TEMP_FAILURE_RETRY(waitpid(event.tid, &event.status, __WALL)) < 0)
        return false;
    int stop = event.status >> 16;
    if (!WIFSTOPPED(event.status) || stop == PTRACE_EVENT_EXIT || stop == PTRACE_EVENT_EXEC) {
        waiter_put_back(remote->tracer->waiter, &event);
        return false;
    }
    remote->job_stopped |= event.status >> 8 == SIGSTOP;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, event.tid, sizeof *info, info) <= 0)
        return false;
    /* With all else blocked, any other signal is a filter of the program's own saying no. */
    if (!stop && event.status >> 8 != SIGSTOP && info->op == PTRACE_SYSCALL_INFO_NONE) {
        info->op = PTRACE_SYSCALL_INFO_EXIT;
        info->exit.rval = -EPERM;
    }
    return true;
}

long remote_run(struct remote *remote, const struct arch_call *call)
{
    remote->dying |= !arch_begin_call(remote->task->tid, &remote->regs, remote->instruction, call);
    bool entered = false;
    for (struct __ptrace_syscall_info info; !remote->dying;) {
        remote->dying = !step(remote, &info);
        if (!remote->dying && entered && info.op == PTRACE_SYSCALL_INFO_EXIT)
            return (long)info.exit.rval;
        entered |= !remote->dying && info.op == PTRACE_SYSCALL_INFO_ENTRY;
    }
    return -ESRCH;
}

bool remote_end(struct remote *remote)
{
    pid_t tid = remote->task->tid;
    if (remote->dying)
        return false;
    arch_set_regs(tid, &remote->regs);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof remote->signal_mask, &remote->signal_mask);
    if (remote->job_stopped)
        syscall(SYS_tgkill, remote->task->tracee->pid, tid, SIGSTOP);
    return true;
}
