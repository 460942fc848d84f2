#include "recorder/tracer/calls/fs_context_calls.h"

#include "recorder/sys/mounts.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/task_paths.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>

#ifndef UNSHARE_EMPTY_MNTNS
#define UNSHARE_EMPTY_MNTNS 0x00100000
#endif

/* Without /proc, the call's argument is all there is to go by. */
static char *work_out_directory(struct tracer *tracer, struct task *task)
{
    char path[PATH_MAX];
    const struct path_node *node = NULL;
    if (task->call.spec->from.path &&
        tracee_read_string(task->tid, task->call.args[0], path, sizeof path))
        node = task_paths_resolve(tracer, task, AT_FDCWD, path, RESOLVE_FOLLOW);
    return node ? g_strdup(node->text) : NULL;
}

static void chdir_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    struct fs_context *fs_context = task->fs_context;
    fs_context->moving--;
    tracer->renaming--;
    if (result == 0 && !tracer->has_proc) {
        char *cwd = work_out_directory(tracer, task);
        g_free(fs_context->cwd);
        fs_context->cwd = cwd;
    }
}

void fs_context_calls_chdir(struct tracer *tracer, struct task *task)
{
    task->fs_context->known = false;
    if (task->fs_context->users == 1 && tracer->has_proc)
        return;
    /* A call of another thread may fall on either side of this one. */
    task->fs_context->moving++;
    tracer->renaming++;
    backend_pause_all(tracer);
    task->on_return = chdir_returned;
}

void fs_context_calls_leave(struct tracer *tracer, struct task *task)
{
    backend_withdraw(tracer, task);
    task_mounts(tracer, task); /* those outside its new root will no longer show */
    task->fs_context->foreign = true;
    task->fs_context->known = false;
}

static void setns_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result < 0)
        return;
    task->fs_context->foreign = true;
    task->fs_context->known = false;
    backend_withdraw(tracer, task);
}

void fs_context_calls_setns(struct tracer *tracer, struct task *task)
{
    task->own_namespace = true;
    backend_withdraw(tracer, task);
    task->on_return = setns_returned;
}

static void unshare_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result < 0)
        return;
    struct fs_context *shared = task->fs_context;
    task->fs_context = fs_context_new(shared);
    fs_context_release(shared);
    if (!(syscalls_flags(&task->call) & (CLONE_NEWNS | UNSHARE_EMPTY_MNTNS)))
        return;
    mounts_inherit(task->tid, task->former_mounts);
    setns_returned(tracer, task, result);
}

void fs_context_calls_unshare(struct tracer *tracer, struct task *task)
{
    int flags = syscalls_flags(&task->call);
    bool leaves_context = flags & (CLONE_FS | CLONE_NEWNS | CLONE_NEWUSER | UNSHARE_EMPTY_MNTNS);
    task->own_namespace |= (flags & ID_NAMESPACES) != 0;
    if (leaves_context || task->own_namespace)
        backend_withdraw(tracer, task);
    if (!leaves_context)
        return;
    task->former_mounts = task_mounts(tracer, task);
    task->on_return = unshare_returned;
}

void fs_context_calls_restrict(struct tracer *tracer, struct task *task)
{
    backend_withdraw(tracer, task);
}

static void listener_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result >= 0)
        emit_gap(tracer->emitter, GAP_SECCOMP, task->thread_group->id,
                 "%s set up a seccomp listener; calls that go to it are not recorded",
                 task->thread_group->name);
}

void fs_context_calls_filter(struct tracer *tracer, struct task *task)
{
    backend_withdraw(tracer, task);
    for (GList *link = task->thread_group->tasks.head; link; link = link->next)
        ((struct task *)link->data)->own_filter = true;
    if (syscalls_flags(&task->call) & SECCOMP_FILTER_FLAG_NEW_LISTENER)
        task->on_return = listener_returned;
}
