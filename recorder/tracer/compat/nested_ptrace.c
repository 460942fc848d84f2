#include "recorder/tracer/compat/nested_ptrace.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/compat/detach.h"

#include <elf.h>
#include <errno.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread that waits in vfork for the very process that wants it never halts. */
#define PATIENCE_NS (5 * NS_PER_S)

#define WANTED "was wanted by a debugger or tracer"

enum {
    MAX_REGISTER_SET = 1 << 16,
    OLD_GETREGS = 12
};

static long request(long what, pid_t tid, uint64_t address, void *data)
{
    return syscall(SYS_ptrace, what, tid, address, data) < 0 ? -errno : 0;
}

/* @named is an id in the pid namespace of @caller. */
static struct task *find_target(const struct tracer *tracer, const struct task *caller, pid_t named)
{
    ino_t namespace = proc_namespace(caller->tid, "ns/pid");
    if (!namespace || namespace == proc_namespace(getpid(), "ns/pid"))
        return task_find(tracer, named);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->tasks);
    for (gpointer entry; g_hash_table_iter_next(&iter, NULL, &entry);) {
        struct task *task = entry;
        if (proc_namespace(task->tid, "ns/pid") == namespace && proc_inner_tid(task->tid) == named)
            return task;
    }
    return NULL;
}

static bool is_own_helper(const struct task *caller, const struct task *target)
{
    return caller->born_untraced &&
           caller->thread_group->address_space == target->thread_group->address_space &&
           caller->call.args[0] == PTRACE_ATTACH;
}

static void attach(struct tracer *tracer, struct task *caller, struct task *target)
{
    if (target->thread_group == caller->thread_group || target->exiting || target->wanted_by ||
        target->frozen_by || request(PTRACE_INTERRUPT, target->tid, 0, NULL) < 0)
        return;
    target->wanted_by = caller->tid;
    target->wanted_ns = tracer->now_ns;
    tracer->wanted++;
    caller->held = true;
}

/* Returns the thread that waited for @target, if it still does. */
static struct task *stop_wanting(struct tracer *tracer, struct task *target)
{
    struct task *caller = task_find(tracer, target->wanted_by);
    target->wanted_by = 0;
    tracer->wanted--;
    return caller && caller->held ? caller : NULL;
}

static void give_up(struct tracer *tracer, struct task *target)
{
    struct task *caller = stop_wanting(tracer, target);
    if (caller)
        task_resume(tracer, caller, 0);
}

bool nested_ptrace_take(struct tracer *tracer, struct task *target)
{
    struct task *caller = stop_wanting(tracer, target);
    if (!caller)
        return false;
    if (is_own_helper(caller, target)) {
        target->frozen_by = caller->tid;
        arch_skip_call(caller->tid, 0);
    } else {
        enum detach_result result = detach_task(tracer, target, false, WANTED);
        /* Injected calls have moved it to another stop, where it cannot be left listening. */
        if (result == RELEASE_REFUSED) {
            request(PTRACE_INTERRUPT, target->tid, 0, NULL);
            task_resume(tracer, target, 0);
        }
    }
    task_resume(tracer, caller, 0);
    return true;
}

static void thaw(struct tracer *tracer, struct task *target)
{
    target->frozen_by = 0;
    task_resume(tracer, target, 0);
}

static long copy_registers(const struct task *caller, const struct task *target, uint64_t set,
                           uint64_t address, uint64_t *size)
{
    g_autofree void *buffer = g_malloc(MAX_REGISTER_SET);
    struct iovec local = {buffer, MIN(*size, MAX_REGISTER_SET)};
    long result = request(PTRACE_GETREGSET, target->tid, set, &local);
    *size = local.iov_len;
    return result < 0 || tracee_write(caller->tid, address, buffer, *size) ? result : -EFAULT;
}

static long get_register_set(const struct task *caller, const struct task *target)
{
    const uint64_t *args = caller->call.args;
    unsigned word = arch_word_size(caller->call.abi);
    uint64_t address = 0, size = 0;
    if (!tracee_read(caller->tid, args[3], &address, word) ||
        !tracee_read(caller->tid, args[3] + word, &size, word))
        return -EFAULT;
    long result = copy_registers(caller, target, args[2], address, &size);
    return result < 0 || tracee_write(caller->tid, args[3] + word, &size, word) ? result : -EFAULT;
}

static long act_for_helper(struct tracer *tracer, const struct task *caller, struct task *target)
{
    switch (caller->call.args[0]) {
    case PTRACE_GETREGSET:
        return get_register_set(caller, target);
    case OLD_GETREGS:
        return copy_registers(caller, target, NT_PRSTATUS, caller->call.args[3],
                              &(uint64_t){MAX_REGISTER_SET});
    case PTRACE_DETACH:
        thaw(tracer, target);
        return 0;
    case PTRACE_KILL:
        return request(PTRACE_KILL, target->tid, 0, NULL);
    default:
        return -EIO;
    }
}

void nested_ptrace_call(struct tracer *tracer, struct task *task)
{
    uint64_t what = task->call.args[0];
    bool attaches = what == PTRACE_ATTACH || what == PTRACE_SEIZE;
    if (what == PTRACE_TRACEME) {
        detach_caller(tracer, task, WANTED);
        return;
    }
    struct task *target = attaches || task->born_untraced
                              ? find_target(tracer, task, (pid_t)task->call.args[1])
                              : NULL;
    if (target && attaches)
        attach(tracer, task, target);
    else if (target && target->frozen_by == task->tid)
        arch_skip_call(task->tid, act_for_helper(tracer, task, target));
}

void nested_ptrace_wait(struct tracer *tracer, struct task *task)
{
    const uint64_t *args = task->call.args;
    const struct task *target =
        task->born_untraced ? find_target(tracer, task, (pid_t)args[0]) : NULL;
    if (!target || target->frozen_by != task->tid)
        return;
    int status = W_STOPCODE(SIGSTOP);
    bool stored = !args[1] || tracee_write(task->tid, args[1], &status, sizeof status);
    arch_skip_call(task->tid, stored ? (pid_t)args[0] : -EFAULT);
}

void nested_ptrace_forget(struct tracer *tracer, struct task *task)
{
    if (task->wanted_by)
        give_up(tracer, task);
    if (!task->born_untraced)
        return;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->tasks);
    for (gpointer other; g_hash_table_iter_next(&iter, NULL, &other);) {
        if (((struct task *)other)->frozen_by == task->tid)
            thaw(tracer, other);
    }
}

void nested_ptrace_expire(struct tracer *tracer)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->tasks);
    for (gpointer entry; tracer->wanted && g_hash_table_iter_next(&iter, NULL, &entry);) {
        struct task *task = entry;
        if (!task->wanted_by || tracer->now_ns - task->wanted_ns < PATIENCE_NS)
            continue;
        emit_gap(tracer->emitter, GAP_DEBUGGER, task->thread_group->id,
                 "a debugger or tracer in the build could not have a thread of %s, which did not "
                 "come to a halt; run that step outside buildprof",
                 task->thread_group->name);
        give_up(tracer, task);
    }
}
