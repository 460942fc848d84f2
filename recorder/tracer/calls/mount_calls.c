#include "recorder/tracer/calls/mount_calls.h"

#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/fs_context_calls.h"

#include <sys/mount.h>
#include <unistd.h>

static void changed(struct tracer *tracer, struct task *task, int64_t result)
{
    (void)result;
    tracer->renaming--;
    served_count_mounting(-1);
    mounts_changed();
    path_resolver_accept_changes(task->fs_context->foreign ? tracer->foreign_resolver
                                                           : tracer->resolver);
}

static void begin_change(struct tracer *tracer, struct task *task, return_handler on_return)
{
    tracer->renaming++;
    if (!task->fs_context->foreign || served_has_begun()) {
        backend_drain_all(tracer);
        backend_pause_all(tracer);
    }
    served_count_mounting(1);
    task->on_return = on_return;
}

static void read_word(const struct task *task, uint64_t address, char word[static PATH_MAX])
{
    if (!address || !tracee_read_string(task->tid, address, word, PATH_MAX))
        word[0] = '\0';
}

static void check_server(struct tracer *tracer, struct task *task, uint64_t type_address,
                         uint64_t source_address)
{
    char type[PATH_MAX], source[PATH_MAX];
    read_word(task, type_address, type);
    read_word(task, source_address, source);
    /* A process that hides its memory could be mounting anything. */
    if (!served_is_possible(type, source) && (*type || !type_address))
        return;
    backend_drain_all(tracer);
    backend_pause_all(tracer);
    served_begin();
    emit_gap(tracer->emitter, GAP_FILESYSTEM, task->thread_group->id,
             "%s mounted a filesystem (%s) that the build may serve itself, so the recorder does "
             "not look at it: links there are not followed, and its files are not tied to those "
             "behind them",
             task->thread_group->name, *type ? type : "of unknown type");
}

static void mounted(struct tracer *tracer, struct task *task, int64_t result)
{
    changed(tracer, task, result);
    if (result >= 0)
        backend_mounted(tracer, task);
}

void mount_calls_mount(struct tracer *tracer, struct task *task)
{
    const uint64_t *args = task->call.args;
    uint64_t flags = (args[3] & MS_MGC_MSK) == MS_MGC_VAL ? args[3] & ~MS_MGC_MSK : args[3];
    if (flags & (MS_BIND | MS_MOVE) && !(flags & MS_REMOUNT)) {
        begin_change(tracer, task, changed);
    } else if (!(flags & (MS_REMOUNT | MS_PRIVATE | MS_SLAVE | MS_SHARED | MS_UNBINDABLE))) {
        check_server(tracer, task, args[2], args[0]);
        begin_change(tracer, task, mounted);
    }
}

/* The next filesystem may get the same device number, and must not be taken for this one. */
static void unmounted(struct tracer *tracer, struct task *task, int64_t result)
{
    changed(tracer, task, result);
    task_mounts(tracer, task);
}

void mount_calls_unmount(struct tracer *tracer, struct task *task)
{
    begin_change(tracer, task, unmounted);
}

void mount_calls_move(struct tracer *tracer, struct task *task)
{
    begin_change(tracer, task, mounted);
}

static void pivoted(struct tracer *tracer, struct task *task, int64_t result)
{
    changed(tracer, task, result);
    if (result == 0 && proc_namespace(task->tid, "ns/mnt") == proc_namespace(getpid(), "ns/mnt"))
        emit_gap(tracer->emitter, GAP_PATH, task->thread_group->id,
                 "%s changed the recorder's own root, so later paths start at the new one",
                 task->thread_group->name);
}

void mount_calls_pivot_root(struct tracer *tracer, struct task *task)
{
    fs_context_calls_leave(tracer, task);
    begin_change(tracer, task, pivoted);
}

void mount_calls_fsopen(struct tracer *tracer, struct task *task)
{
    check_server(tracer, task, task->call.args[0], 0);
}
