#include "recorder/tracer/task.h"

#include "recorder/events/emitter.h"
#include "recorder/sys/machine.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/waiter.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/file_calls.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/exec.h"

#include <sys/ptrace.h>

struct task *task_find(const struct tracer *tracer, pid_t tid)
{
    return g_hash_table_lookup(tracer->tasks, GINT_TO_POINTER(tid));
}

static void enter_space(struct tracee *tracee, struct space *space)
{
    tracee->space = space ? space : g_new0(struct space, 1);
    tracee->space->tracees++;
}

static void leave_space(struct tracer *tracer, struct tracee *tracee)
{
    if (--tracee->space->tracees)
        return;
    backend_forget_space(tracer, tracee->space);
    g_free(tracee->space);
}

struct tracee *tracee_add(struct tracer *tracer, pid_t pid, struct space *space)
{
    struct tracee *tracee = g_new0(struct tracee, 1);
    tracee->pid = pid;
    enter_space(tracee, space);
    g_hash_table_add(tracer->tracees, tracee);
    return tracee;
}

void tracee_renew_space(struct tracer *tracer, struct tracee *tracee)
{
    leave_space(tracer, tracee);
    enter_space(tracee, NULL);
}

struct task *task_add(struct tracer *tracer, pid_t tid, struct tracee *tracee, struct view *view)
{
    struct task *task = g_new0(struct task, 1);
    task->tid = tid;
    task->tracee = tracee;
    task->view = view;
    task->link.data = task;
    g_queue_push_tail_link(&tracee->tasks, &task->link);
    g_hash_table_insert(tracer->tasks, GINT_TO_POINTER(tid), task);
    return task;
}

void task_remove(struct tracer *tracer, struct task *task)
{
    struct tracee *tracee = task->tracee;
    g_hash_table_remove(tracer->tasks, GINT_TO_POINTER(task->tid));
    g_queue_unlink(&tracee->tasks, &task->link);
    tracee->exiting -= task->exiting;
    tracer->exiting -= task->exiting;
    view_release(task->view);
    exec_request_free(task->exec);
    g_free(file_calls_take_change(tracer, task));
    g_free(task->diverted_regs);
    g_free(task);
    if (tracee->tasks.length)
        return;
    leave_space(tracer, tracee);
    g_hash_table_remove(tracer->tracees, tracee);
    compiler_run_free(tracee->compiler);
    g_free(tracee->name);
    g_free(tracee);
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
    if (dying || task->tracee->unreadable)
        return;
    task->tracee->unreadable = true;
    emit_gap(tracer, "unreadable", task->tracee->id,
             "some paths or arguments of %s could not be read; it hides its memory, runs as "
             "another user, or works in a directory that has no usable name",
             task->tracee->name);
}

struct view *view_new(const struct view *other)
{
    struct view *view = g_new0(struct view, 1);
    view->users = 1;
    view->cwd = other ? g_strdup(other->cwd) : machine_current_directory();
    view->foreign = other && other->foreign;
    view->known = other && other->known && !other->moving;
    return view;
}

struct view *view_share(struct view *view)
{
    view->users++;
    return view;
}

void view_release(struct view *view)
{
    if (--view->users)
        return;
    g_free(view->cwd);
    g_free(view->root);
    g_free(view);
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

/* Anyone can rename a directory, so the links are read each time. */
struct path_origin task_origin(const struct tracer *tracer, const struct task *task)
{
    struct view *view = task->view;
    if (read_link_into(task->tid, "cwd", &view->cwd))
        view->known = tracer->backend->call_groups & CALLS_OPENS && !view->moving;
    else if (!view->known && tracer->has_proc)
        g_clear_pointer(&view->cwd, g_free);
    if (view->foreign)
        read_link_into(task->tid, "root", &view->root);
    const char *root = view->root ? view->root : "/";
    return (struct path_origin){task->tracee->pid, task->tid, view->cwd,
                                view->foreign ? root : NULL};
}

struct mount_table *task_mounts(const struct tracer *tracer, const struct task *task)
{
    return mounts_of(task->tid, task_origin(tracer, task).root);
}
