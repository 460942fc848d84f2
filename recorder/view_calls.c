#include "recorder/view_calls.h"

#include "recorder/backend.h"
#include "recorder/calls.h"
#include "recorder/emit.h"
#include "recorder/file_calls.h"
#include "recorder/memory.h"
#include "recorder/release.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>

/* Without /proc, the call's argument is all there is to go by. */
static char *work_out_directory(struct tracer *tracer, struct task *task)
{
    char path[PATH_MAX];
    const struct path_node *node = NULL;
    if (task->call.spec->from.path &&
        memory_read_string(task->tid, task->call.args[0], path, sizeof path))
        node = file_calls_resolve(tracer, task, AT_FDCWD, path, RESOLVE_FOLLOW);
    return node ? g_strdup(node->text) : NULL;
}

static void chdir_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    struct view *view = task->view;
    view->moving--;
    if (result == 0 && !tracer->has_proc) {
        char *cwd = work_out_directory(tracer, task);
        g_free(view->cwd);
        view->cwd = cwd;
    }
}

void view_calls_chdir(struct tracer *tracer, struct task *task)
{
    backend_pause(tracer, task);
    task->view->moving++;
    task->view->known = false;
    task->on_return = chdir_returned;
}

static void mount_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    enum {
        NOTHING_NEW =
            MS_REMOUNT | MS_BIND | MS_MOVE | MS_PRIVATE | MS_SLAVE | MS_SHARED | MS_UNBINDABLE
    };
    if (result < 0)
        return;
    resolver_forget_all(tracer->resolver);
    unsigned flags = (unsigned)calls_flags(&task->call);
    if ((flags & MS_MGC_MSK) == MS_MGC_VAL)
        flags &= ~MS_MGC_MSK;
    if (!(flags & NOTHING_NEW))
        backend_mounted(tracer, task);
}

/* The tracer looks at files itself, and would wait for ever on a server that waits for the tracer.
 */
static bool starts_file_server(const struct task *task)
{
    char type[64];
    return strcmp(task->call.spec->name, "mount") == 0 &&
           memory_read_string(task->tid, task->call.args[2], type, sizeof type) &&
           g_str_has_prefix(type, "fuse") && strcmp(type, "fusectl") != 0;
}

void view_calls_mount(struct tracer *tracer, struct task *task)
{
    if (starts_file_server(task)) {
        backend_mounted(tracer, task);
        resolver_forget_all(tracer->resolver);
        release_caller(tracer, task, "serves a FUSE filesystem");
        return;
    }
    if (!task->view->foreign)
        backend_drain_all(tracer);
    task->on_return = mount_returned;
}

void view_calls_leave(struct tracer *tracer, struct task *task)
{
    backend_withdraw(tracer, task);
    task->view->foreign = true;
    task->view->known = false;
}

static void unshare_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result < 0)
        return;
    if (task->call.spec->flags) { /* setns needs a view of its own beforehand */
        struct view *shared = task->view;
        task->view = view_new(shared);
        view_release(shared);
    }
    if (calls_flags(&task->call) & CLONE_NEWNS)
        view_calls_leave(tracer, task);
}

void view_calls_unshare(struct tracer *tracer, struct task *task)
{
    if (!(calls_flags(&task->call) & (CLONE_FS | CLONE_NEWNS | CLONE_NEWUSER)))
        return;
    backend_withdraw(tracer, task);
    task->on_return = unshare_returned;
}

void view_calls_restrict(struct tracer *tracer, struct task *task)
{
    backend_withdraw(tracer, task);
}

static void listener_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result >= 0)
        emit_gap(tracer, "seccomp", task->tracee->id,
                 "%s set up a seccomp listener; calls that go to it are not recorded",
                 task->tracee->name);
}

void view_calls_filter(struct tracer *tracer, struct task *task)
{
    backend_withdraw(tracer, task);
    for (GList *link = task->tracee->tasks.head; link; link = link->next)
        ((struct task *)link->data)->own_filter = true;
    if (calls_flags(&task->call) & SECCOMP_FILTER_FLAG_NEW_LISTENER)
        task->on_return = listener_returned;
}
