#include "recorder/tracer/lifecycle.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compat/exec_signals.h"
#include "recorder/tracer/compat/nested_ptrace.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/compiler_traces/gcc_runs.h"
#include "recorder/tracer/exec.h"
#include "recorder/tracer/load/load.h"
#include "recorder/tracer/task_paths.h"
#include "recorder/tracer/usage.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#ifndef CLONE_EMPTY_MNTNS
#define CLONE_EMPTY_MNTNS (1ULL << 37)
#endif

/* A live parent reports its child within microseconds of being scheduled. */
#define ORPHAN_NS (2 * NS_PER_S)

#define FORK_WORK_NS (25 * NS_PER_MS)

struct early_event {
    struct wait_event event;
    int64_t seen_ns;
};

static void emit_birth(struct tracer *tracer, struct task *task, uint32_t parent, int64_t ts_ns)
{
    struct thread_group *thread_group = task->thread_group;
    uint32_t cwd = emitter_is_on(tracer->emitter)
                       ? emit_path(tracer->emitter, task_paths_directory(tracer, task))
                       : 0;
    thread_group->born_ns = ts_ns;
    thread_group->id =
        emit_spawn(tracer->emitter, ts_ns,
                   (struct process_spawn){0, parent, thread_group->pid, thread_group->ppid, cwd});
}

static void emit_end_of(struct tracer *tracer, struct thread_group *thread_group,
                        enum process_end end, int status)
{
    emit(tracer->emitter,
         &(struct event){EVENT_EXIT, tracer->now_ns,
                         .exit = {thread_group->id, end, status, usage_settle(tracer, thread_group),
                                  thread_group->jobserver.name, thread_group->jobserver.is_own,
                                  .oom_killed = end == PROCESS_KILLED && status == SIGKILL &&
                                                load_claim_oom_kill(tracer),
                                  .headers_cpu_ns = thread_group->headers_cpu_ns}});
}

struct task *lifecycle_add_command(struct tracer *tracer, pid_t pid)
{
    struct thread_group *thread_group = thread_group_add(tracer, pid, NULL);
    thread_group->ppid = tracer->parent;
    thread_group->name = g_path_get_basename(tracer->session->options->argv[0]);
    struct task *task = task_add(tracer, pid, thread_group, fs_context_new(NULL));
    emit_birth(tracer, task, 0, 0);
    return task;
}

/* The flag is taken out for the length of the call, so that the child is traced like any other. */
static void set_untraced_flag(struct task *task, bool set)
{
    const struct call *call = &task->call;
    uint64_t flags = call->args[0];
    if (!call->spec->how && set)
        arch_restore_argument(task->tid, 0, flags);
    else if (!call->spec->how)
        arch_set_argument(task->tid, 0, flags & ~(uint64_t)CLONE_UNTRACED);
    else if (tracee_read(task->tid, call->args[0], &flags, sizeof flags)) {
        flags = set ? flags | CLONE_UNTRACED : flags & ~(uint64_t)CLONE_UNTRACED;
        tracee_force(task->tid, &(struct tracee_patch){call->args[0], &flags, sizeof flags}, 1);
    }
}

static void untraced_clone_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    (void)tracer, (void)result;
    set_untraced_flag(task, true);
}

void lifecycle_clone_entry(struct tracer *tracer, struct task *task)
{
    (void)tracer;
    uint64_t flags = task->call.args[0];
    if (task->call.spec->how && !tracee_read(task->tid, flags, &flags, sizeof flags))
        return;
    if (flags & CLONE_UNTRACED) {
        set_untraced_flag(task, false);
        task->on_return = untraced_clone_returned;
    }
}

void lifecycle_on_trap(struct task *task)
{
    /* The child has a copy of the changed register or, with memory of its own, of the structure. */
    if (task->born_untraced && task->call.spec &&
        task->call.spec->on_entry == lifecycle_clone_entry) {
        if (!task->call.spec->how || task->thread_group->address_space->thread_groups == 1)
            set_untraced_flag(task, true);
        task->call.spec = NULL;
    }
}

static uint64_t guess_clone_flags(pid_t child, int event)
{
    pid_t group = (pid_t)proc_status_field(child, "Tgid:", 10);
    if (group && group != child)
        return CLONE_THREAD | CLONE_VM | CLONE_FS;
    return event == PTRACE_EVENT_VFORK ? CLONE_VM : 0;
}

static uint64_t read_clone_flags(const struct task *parent, pid_t child, int event)
{
    struct arch_call call;
    uint64_t flags;
    if (arch_current_call(parent->tid, &call)) {
        if (syscalls_is(&call, "clone"))
            return call.args[0];
        if (!syscalls_is(&call, "clone3"))
            return event == PTRACE_EVENT_VFORK ? CLONE_VM : 0;
        if (tracee_read(parent->tid, call.args[0], &flags, sizeof flags))
            return flags;
    }
    return guess_clone_flags(child, event);
}

static struct task *add_child(struct tracer *tracer, struct task *parent, pid_t tid, uint64_t flags,
                              int64_t born_ns)
{
    struct thread_group *elder = parent->thread_group, *thread_group = elder;
    if (!(flags & CLONE_THREAD)) {
        thread_group =
            thread_group_add(tracer, tid, flags & CLONE_VM ? elder->address_space : NULL);
        thread_group->ppid = flags & CLONE_PARENT ? elder->ppid : elder->pid;
        thread_group->name = g_strdup(elder->name);
        thread_group->resident.family = elder->resident.family;
        thread_group->resident.is_borrowed = flags & CLONE_VM;
        elder->has_children = true;
    }
    struct fs_context *fs_context = flags & CLONE_FS ? fs_context_share(parent->fs_context)
                                                     : fs_context_new(parent->fs_context);
    if (flags & (CLONE_NEWNS | CLONE_EMPTY_MNTNS)) {
        mounts_inherit(tid, task_mounts(tracer, parent));
        fs_context->foreign = true;
        fs_context->known = false;
    }
    struct task *child = task_add(tracer, tid, thread_group, fs_context);
    child->own_filter = parent->own_filter;
    child->own_namespace = parent->own_namespace || flags & ID_NAMESPACES;
    elder->has_threads |= thread_group == elder;
    if (thread_group != elder)
        emit_birth(tracer, child, elder->id, born_ns);
    backend_cloned(tracer, parent, child);
    return child;
}

static void replay(struct tracer *tracer, const struct early_event *early)
{
    waiter_put_back(tracer->waiter, &early->event);
    g_hash_table_remove(tracer->early, GINT_TO_POINTER(early->event.tid));
}

static void claim_child(struct tracer *tracer, struct task *parent, pid_t tid, int event)
{
    const struct early_event *early = g_hash_table_lookup(tracer->early, GINT_TO_POINTER(tid));
    bool audible =
        (early && WIFSTOPPED(early->event.status)) || waiter_can_hear(tracer->waiter, tid);
    /* A death under this id was that of an earlier holder. */
    if (early && audible && !WIFSTOPPED(early->event.status))
        early = NULL;
    /* A parent that is killed in this stop moves on to its exit stop, whose message is no id. */
    if (tid <= 0 || task_find(tracer, tid) || !(early || audible))
        return;

    struct task *child = add_child(tracer, parent, tid, read_clone_flags(parent, tid, event),
                                   early ? early->seen_ns : tracer->now_ns);
    if (parent->on_return == untraced_clone_returned) {
        child->born_untraced = true;
        child->call = parent->call;
    }
    if (early)
        replay(tracer, early);
    else
        waiter_expect_newborn(tracer->waiter, tid);
}

void lifecycle_on_clone(struct tracer *tracer, struct task *parent, int event)
{
    unsigned long tid;
    if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) == 0)
        claim_child(tracer, parent, (pid_t)tid, event);
}

void lifecycle_on_early_stop(struct tracer *tracer, const struct wait_event *event)
{
    struct early_event early = {*event, tracer->now_ns};
    g_hash_table_insert(tracer->early, GINT_TO_POINTER(event->tid),
                        g_memdup2(&early, sizeof early));
}

static void adopt(struct tracer *tracer, pid_t tid)
{
    pid_t group = (pid_t)proc_status_field(tid, "Tgid:", 10);
    pid_t ppid = (pid_t)proc_status_field(tid, "PPid:", 10);
    bool is_thread = group && group != tid;
    struct task *parent = task_find(tracer, is_thread ? group : ppid);
    struct task *task;
    if (parent) {
        task = add_child(tracer, parent, tid, guess_clone_flags(tid, 0), tracer->now_ns);
    } else {
        task = task_add(tracer, tid, thread_group_add(tracer, tid, NULL), fs_context_new(NULL));
        task->thread_group->ppid = ppid;
        task->thread_group->name = g_strdup("an orphan");
        emit_birth(tracer, task, 1, tracer->now_ns);
        emit_gap(tracer->emitter, GAP_LOST, task->thread_group->id,
                 "the parent of process %d was killed as it forked, so which it was is unknown",
                 tid);
    }
    /* What it shares with others is unknown, so nothing about it may be assumed. */
    task->own_filter = task->fs_context->foreign = true;
    task->fs_context->known = false;
    backend_withdraw(tracer, task);
}

void lifecycle_adopt_orphans(struct tracer *tracer)
{
    g_autoptr(GList) waiting = g_hash_table_get_values(tracer->early);
    for (const GList *link = waiting; link; link = link->next) {
        const struct early_event *early = link->data;
        if (tracer->now_ns - early->seen_ns < ORPHAN_NS)
            continue;
        if (WIFSTOPPED(early->event.status)) {
            adopt(tracer, early->event.tid);
            replay(tracer, early);
        } else {
            g_hash_table_remove(tracer->early, GINT_TO_POINTER(early->event.tid));
        }
    }
}

/* The kernel reports no death for a leader that another thread's exec has replaced. */
static struct task *succeed_leader(struct tracer *tracer, struct task *leader)
{
    unsigned long former;
    if (ptrace(PTRACE_GETEVENTMSG, leader->tid, 0, &former) < 0)
        return leader;
    struct task *task = task_find(tracer, (pid_t)former);
    if (!task || task == leader || task->thread_group != leader->thread_group)
        return leader;
    pid_t tid = leader->tid;
    nested_ptrace_forget(tracer, leader);
    task_remove(tracer, leader);
    g_hash_table_remove(tracer->tasks, GINT_TO_POINTER(task->tid));
    thread_board_remove(&tracer->session->threads, task->tid);
    thread_board_post(&tracer->session->threads, tid);
    task->tid = tid;
    g_hash_table_insert(tracer->tasks, GINT_TO_POINTER(tid), task);
    return task;
}

/* A fork and the program that it runs are one process, unless the fork did real work first, as a
 * shell does to expand a here-document. The first process has only done ours. */
static bool has_worked(const struct tracer *tracer, const struct thread_group *thread_group)
{
    return tracer->now_ns - thread_group->born_ns >= FORK_WORK_NS && thread_group->id > 1 &&
           usage_user_ns(thread_group) >= FORK_WORK_NS;
}

void lifecycle_on_exec(struct tracer *tracer, struct task *task)
{
    if (task->thread_group->tasks.length > 1)
        task = succeed_leader(tracer, task);
    struct thread_group *thread_group = task->thread_group;
    task->on_return = NULL;
    task->restarting = task->born_untraced = false;
    backend_execed(tracer, task);
    thread_group_renew_address_space(tracer, thread_group);
    if (thread_group->execed || has_worked(tracer, thread_group)) {
        usage_read_running(thread_group);
        emit_end_of(tracer, thread_group, PROCESS_REPLACED, 0);
        emit_birth(tracer, task, thread_group->id, tracer->now_ns);
        thread_group->resident.told_bytes = 0;
    }
    thread_group->resident = (struct resident){.family = thread_group->id,
                                               .told_bytes = thread_group->resident.told_bytes};
    thread_group->execed = true;
    thread_group->unreadable = thread_group->uring_reported = false;
    thread_group->known.max_rss_bytes = 0;
    g_clear_pointer(&thread_group->gcc, gcc_run_free);
    if (tracer->compiler_traces)
        compiler_traces_on_exec(tracer, task);
    exec_on_success(tracer, task);
    exec_signals_on_exec(thread_group);
}

/* A thread that is killed inside fork does not report its child, but its registers still name it.
 */
static void claim_unreported_child(struct tracer *tracer, struct task *task)
{
    long result;
    struct arch_call call;
    if (!arch_last_result(task->tid, &result) || result <= 0 || result > INT_MAX ||
        task_find(tracer, (pid_t)result) || !arch_current_call(task->tid, &call))
        return;
    if (syscalls_is(&call, "clone") || syscalls_is(&call, "clone3") || syscalls_is(&call, "fork"))
        claim_child(tracer, task, (pid_t)result, PTRACE_EVENT_FORK);
    else if (syscalls_is(&call, "vfork"))
        claim_child(tracer, task, (pid_t)result, PTRACE_EVENT_VFORK);
}

/* A killed thread does not stop at the exit of its last call, which may have done its work all the
 * same. One that never ran has an error for its result, or still its first argument. */
static void finish_last_call(struct tracer *tracer, struct task *task)
{
    return_handler handler = task->on_return;
    task->on_return = NULL;
    long result;
    if (handler && arch_last_result(task->tid, &result))
        handler(tracer, task, (uint64_t)result == task->call.args[0] ? -ENOSYS : (int)result);
}

void lifecycle_on_exit(struct tracer *tracer, struct task *task)
{
    claim_unreported_child(tracer, task);
    if (task->exiting)
        return;
    task->exiting = true;
    task->thread_group->exiting++;
    tracer->exiting++;
    exec_signals_on_exit(task);
    finish_last_call(tracer, task);
    backend_exiting(tracer, task);
    g_autofree char *gcc_trace = gcc_runs_on_exit(tracer, task->thread_group);
    if (tracer->compiler_traces)
        compiler_traces_on_exit(tracer, task, gcc_trace);
    if (emitter_is_on(tracer->emitter))
        usage_read_exiting(task);
}

/* A leader's death is reported last. A thread that is still listed then had taken over the leader's
 * id in exec, and was killed before it could say so. */
static void forget_other_threads(struct tracer *tracer, const struct task *leader)
{
    for (GList *link = leader->thread_group->tasks.head, *next; link; link = next) {
        next = link->next;
        if (link->data == leader)
            continue;
        nested_ptrace_forget(tracer, link->data);
        task_remove(tracer, link->data);
    }
}

void lifecycle_on_death(struct tracer *tracer, const struct wait_event *event)
{
    struct task *task = task_find(tracer, event->tid);
    if (!task) {
        lifecycle_on_early_stop(tracer, event);
        return;
    }
    struct thread_group *thread_group = task->thread_group;
    nested_ptrace_forget(tracer, task);
    if (task->tid == thread_group->pid)
        forget_other_threads(tracer, task);
    if (thread_group->tasks.length == 1) {
        backend_died(tracer, task);
        if (event->has_usage && task->tid == thread_group->pid)
            usage_read_dead(task, &event->usage);
        if (WIFEXITED(event->status))
            emit_end_of(tracer, thread_group, PROCESS_EXITED, WEXITSTATUS(event->status));
        else
            emit_end_of(tracer, thread_group, PROCESS_KILLED, WTERMSIG(event->status));
    }
    task_remove(tracer, task);
}

void lifecycle_on_detach(struct tracer *tracer, struct task *task, enum process_end end, int status)
{
    if (task->thread_group->tasks.length == 1) {
        usage_read_running(task->thread_group);
        usage_read_peak(task);
        emit_end_of(tracer, task->thread_group, end, status);
    }
    task_remove(tracer, task);
}

void lifecycle_abandon_all(struct tracer *tracer)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->thread_groups);
    for (gpointer entry; g_hash_table_iter_next(&iter, &entry, NULL);) {
        struct thread_group *thread_group = entry;
        usage_read_running(thread_group);
        usage_read_peak(thread_group->tasks.head->data);
        emit_end_of(tracer, thread_group, PROCESS_RUNNING, 0);
    }
}
