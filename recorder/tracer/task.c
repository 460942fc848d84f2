#include "recorder/tracer/task.h"

#include "recorder/sys/machine.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/waiter.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/file_calls.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/compiler_traces/gcc_runs.h"
#include "recorder/tracer/exec.h"

#include <sys/ptrace.h>

struct task *task_find(const struct tracer *tracer, pid_t tid)
{
    return g_hash_table_lookup(tracer->tasks, GINT_TO_POINTER(tid));
}

static void enter_space(struct thread_group *thread_group, struct address_space *address_space)
{
    thread_group->address_space = address_space ? address_space : g_new0(struct address_space, 1);
    thread_group->address_space->thread_groups++;
}

static void leave_space(struct tracer *tracer, struct thread_group *thread_group)
{
    if (--thread_group->address_space->thread_groups)
        return;
    backend_forget_address_space(tracer, thread_group->address_space);
    g_free(thread_group->address_space);
}

struct thread_group *thread_group_add(struct tracer *tracer, pid_t pid,
                                      struct address_space *address_space)
{
    struct thread_group *thread_group = g_new0(struct thread_group, 1);
    thread_group->pid = pid;
    enter_space(thread_group, address_space);
    g_hash_table_add(tracer->thread_groups, thread_group);
    return thread_group;
}

void thread_group_renew_address_space(struct tracer *tracer, struct thread_group *thread_group)
{
    leave_space(tracer, thread_group);
    enter_space(thread_group, NULL);
}

struct task *task_add(struct tracer *tracer, pid_t tid, struct thread_group *thread_group,
                      struct fs_context *fs_context)
{
    struct task *task = g_new0(struct task, 1);
    task->tid = tid;
    task->thread_group = thread_group;
    task->fs_context = fs_context;
    task->link.data = task;
    g_queue_push_tail_link(&thread_group->tasks, &task->link);
    g_hash_table_insert(tracer->tasks, GINT_TO_POINTER(tid), task);
    thread_board_post(&tracer->session->threads, tid);
    return task;
}

void task_remove(struct tracer *tracer, struct task *task)
{
    struct thread_group *thread_group = task->thread_group;
    backend_forget_task(tracer, task);
    g_hash_table_remove(tracer->tasks, GINT_TO_POINTER(task->tid));
    thread_board_remove(&tracer->session->threads, task->tid);
    g_queue_unlink(&thread_group->tasks, &task->link);
    thread_group->exiting -= task->exiting;
    tracer->exiting -= task->exiting;
    fs_context_release(task->fs_context);
    exec_request_free(task->exec);
    g_free(task->late_signal);
    g_free(file_calls_take_change(tracer, task));
    g_free(task);
    if (thread_group->tasks.length)
        return;
    leave_space(tracer, thread_group);
    g_hash_table_remove(tracer->thread_groups, thread_group);
    compiler_run_free(thread_group->compiler);
    gcc_run_free(thread_group->gcc);
    g_free(thread_group->jobserver.name);
    g_free(thread_group->name);
    g_free(thread_group);
}

void task_resume(struct tracer *tracer, struct task *task, int signal)
{
    task->held = false;
    if (task->wanted_by) /* any other stop uses up an earlier request */
        ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
    ptrace(task->on_return || task->restarting ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, 0,
           signal);
    waiter_expect(tracer->waiter, task->tid);
}

void task_unreadable(struct tracer *tracer, struct task *task)
{
    siginfo_t stop;
    bool dying = ptrace(PTRACE_GETSIGINFO, task->tid, 0, &stop) < 0 ||
                 stop.si_code >> 8 == PTRACE_EVENT_EXIT;
    if (dying || task->thread_group->unreadable)
        return;
    task->thread_group->unreadable = true;
    emit_gap(tracer->emitter, GAP_UNREADABLE, task->thread_group->id,
             "some paths or arguments of %s could not be read; it hides its memory, runs as "
             "another user, or works in a directory that has no usable name",
             task->thread_group->name);
}

struct fs_context *fs_context_new(const struct fs_context *other)
{
    struct fs_context *fs_context = g_new0(struct fs_context, 1);
    fs_context->users = 1;
    fs_context->read_ns = -1;
    fs_context->cwd = other ? g_strdup(other->cwd) : machine_current_directory();
    fs_context->foreign = other && other->foreign;
    fs_context->known = other && other->known && !other->moving;
    return fs_context;
}

struct fs_context *fs_context_share(struct fs_context *fs_context)
{
    fs_context->users++;
    return fs_context;
}

void fs_context_release(struct fs_context *fs_context)
{
    if (--fs_context->users)
        return;
    g_free(fs_context->cwd);
    g_free(fs_context->root);
    g_free(fs_context);
}

static bool read_link_into(pid_t tid, const char *name, char **text)
{
    char path[PATH_MAX];
    if (!proc_read_link(proc_path(tid, name).text, path))
        return false;
    if (g_strcmp0(*text, path) != 0) {
        g_free(*text);
        *text = g_strdup(path);
    }
    return true;
}

static void read_links(const struct tracer *tracer, const struct task *task)
{
    struct fs_context *fs_context = task->fs_context;
    fs_context->read_ns = tracer->now_ns;
    if (read_link_into(task->tid, "cwd", &fs_context->cwd))
        fs_context->known = tracer->backend->call_groups & CALLS_OPENS && !fs_context->moving;
    else if (!fs_context->known && tracer->has_proc)
        g_clear_pointer(&fs_context->cwd, g_free);
    if (fs_context->foreign)
        read_link_into(task->tid, "root", &fs_context->root);
}

/* Anyone can rename a directory, so the links are read afresh at each stop. */
struct path_origin task_origin(const struct tracer *tracer, const struct task *task)
{
    struct fs_context *fs_context = task->fs_context;
    if (fs_context->read_ns != tracer->now_ns || fs_context->foreign)
        read_links(tracer, task);
    const char *root = fs_context->root ? fs_context->root : "/";
    return (struct path_origin){task->thread_group->pid, task->tid, fs_context->cwd,
                                fs_context->foreign ? root : NULL};
}

struct mount_table *task_mounts(const struct tracer *tracer, const struct task *task)
{
    return mounts_of(task->tid, task_origin(tracer, task).root);
}
