#include "recorder/tracer/calls/file_calls.h"

#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/file_states.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/task_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>

static struct path_node *resolve_at(struct tracer *tracer, struct task *task, int dirfd,
                                    uint64_t address, unsigned flags)
{
    char path[PATH_MAX];
    if (!tracee_read_string(task->tid, address, path, sizeof path))
        return NULL;
    return task_paths_resolve(tracer, task, dirfd, path, flags);
}

static int dirfd_of(const struct call *call, struct path_arguments arguments)
{
    return (int)syscalls_arg(call->args, arguments.dirfd, (uint64_t)AT_FDCWD);
}

unsigned file_calls_resolve_flags(const struct file_call *call)
{
    bool follows =
        call->op == FILE_EXEC_MISS || (call->op == FILE_OPEN && !(call->flags & O_NOFOLLOW));
    return (follows ? RESOLVE_FOLLOW : 0) | (call->result >= 0 ? RESOLVE_EXISTS : 0);
}

static void record_open(struct tracer *tracer, struct task *task, int dirfd, uint64_t address,
                        struct file_call open, unsigned resolve_flags)
{
    if (!call_is_event(FILE_OPEN, open.result) || !emitter_is_on(tracer->emitter))
        return;
    open.process = task->thread_group->id;
    open.path = NULL;
    if (open.result >= 0) {
        struct proc_path link = proc_fd_path(task->tid, (int)open.result);
        open.path = task_paths_of_link(tracer, task, link.text);
        if (open.path && !open.found.kind && !open_is_write(open.flags))
            open.found = file_states_look_behind(task->tid, link.text);
    }
    if (!open.path)
        open.path = resolve_at(tracer, task, dirfd, address,
                               resolve_flags | file_calls_resolve_flags(&open));
    if (open.path)
        file_events_emit(tracer, &open);
    else if (address || open.result >= 0)
        task_unreadable(tracer, task);
}

void file_calls_record_open(struct tracer *tracer, struct task *task, int dirfd, uint64_t address,
                            const struct file_call *open)
{
    record_open(tracer, task, dirfd, address, *open, 0);
}

static struct file_call finished(const struct tracer *tracer, const struct task *task,
                                 enum file_op op, int flags, int64_t result)
{
    return (struct file_call){task->thread_group->id,
                              op,
                              flags,
                              .result = result,
                              .entered_ns = task->call.entered_ns,
                              .returned_ns = tracer->now_ns,
                              .found = task->call.found,
                              .replaced = task->call.replaced};
}

static void open_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    const struct call *call = &task->call;
    struct file_call open = finished(tracer, task, FILE_OPEN, syscalls_flags(call), result);
    struct open_how how = {0};
    if (call->spec->how && call_is_event(FILE_OPEN, result)) {
        if (!tracee_read(task->tid, syscalls_arg(call->args, call->spec->how, 0), &how,
                         sizeof how)) {
            task_unreadable(tracer, task);
            return;
        }
        open.flags = (int)how.flags;
    }
    record_open(tracer, task, dirfd_of(call, call->spec->from),
                syscalls_arg(call->args, call->spec->from.path, 0), open,
                how.resolve & RESOLVE_IN_ROOT ? RESOLVE_INSIDE : 0);
}

static void look_before_open(struct tracer *tracer, struct task *task)
{
    struct call *call = &task->call;
    struct open_how how = {.flags = (unsigned)syscalls_flags(call)};
    if (call->spec->how)
        tracee_read(task->tid, syscalls_arg(call->args, call->spec->how, 0), &how, sizeof how);
    if (!open_is_write((int)how.flags) || (how.flags & O_TMPFILE) == O_TMPFILE)
        return;
    backend_changing(tracer, task);
    struct path_node *node = resolve_at(tracer, task, dirfd_of(call, call->spec->from),
                                        syscalls_arg(call->args, call->spec->from.path, 0),
                                        (how.flags & (O_NOFOLLOW | O_EXCL) ? 0 : RESOLVE_FOLLOW) |
                                            (how.resolve & RESOLVE_IN_ROOT ? RESOLVE_INSIDE : 0));
    if (!node)
        return;
    call->found = file_states_look(node);
    if (call->found.kind == STATUS_ABSENT && !(how.flags & O_CREAT))
        call->found.kind = STATUS_UNKNOWN; /* it fails, unless the file has come since */
    file_states_before_write(tracer, node, &call->found);
}

void file_calls_open(struct tracer *tracer, struct task *task)
{
    tracer->end.slow_opens++;
    bool taken = tracer->compiler_traces && compiler_traces_wants_open(task) &&
                 compiler_traces_take_open(tracer, task);
    if (taken || !emitter_is_on(tracer->emitter))
        return;
    look_before_open(tracer, task);
    task->on_return = open_returned;
}

static void open_tree_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    const struct call *call = &task->call;
    int flags = O_PATH | (call->args[2] & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
    struct file_call open = finished(tracer, task, FILE_OPEN, flags, result);
    /* The descriptor of a new mount has no path, so the argument is what names it. */
    if (call_is_event(FILE_OPEN, result))
        open.path = resolve_at(tracer, task, (int)call->args[0], call->args[1],
                               file_calls_resolve_flags(&open));
    if (open.path)
        file_events_emit(tracer, &open);
}

void file_calls_open_tree(struct tracer *tracer, struct task *task)
{
    if (emitter_is_on(tracer->emitter))
        task->on_return = open_tree_returned;
}

/* What a call is about to change, resolved while the old names still hold. */
struct path_change {
    enum path_type from_type, to_type;
    bool moves_names; /* other paths may lead elsewhere afterwards */
    const char *to;   /* NULL, or in the same allocation */
    char from[];
};

static struct path_node *node_as_it_was(struct tracer *tracer, const char *path,
                                        enum path_type type)
{
    struct path_node *node = path_resolver_node(tracer->resolver, path);
    path_resolver_assume(node, type);
    return node;
}

static struct path_node *resolve_argument(struct tracer *tracer, struct task *task,
                                          struct path_arguments arguments, unsigned flags)
{
    const struct call *call = &task->call;
    return resolve_at(tracer, task, dirfd_of(call, arguments),
                      syscalls_arg(call->args, arguments.path, 0), flags);
}

static struct path_node *resolve_target(struct tracer *tracer, struct task *task)
{
    const struct call *call = &task->call;
    char target[PATH_MAX], path[PATH_MAX];
    if (!tracee_read_string(task->tid, call->args[0], target, sizeof target) ||
        !tracee_read_string(task->tid, syscalls_arg(call->args, call->spec->to.path, 0), path,
                            sizeof path))
        return NULL;
    return task_paths_target(tracer, task, dirfd_of(call, call->spec->to), path, target);
}

static bool touches_descriptor(const struct task *task)
{
    const struct call *call = &task->call;
    return call->spec->op == FILE_TOUCH && !syscalls_arg(call->args, call->spec->from.path, 0);
}

static struct path_node *resolve_subject(struct tracer *tracer, struct task *task)
{
    const struct call_spec *spec = task->call.spec;
    if (spec->op == FILE_SYMLINK)
        return resolve_target(tracer, task);
    if (touches_descriptor(task))
        return task_paths_of_link(tracer, task,
                                  proc_fd_path(task->tid, dirfd_of(&task->call, spec->from)).text);
    int flags = syscalls_flags(&task->call);
    bool follows = spec->op == FILE_TOUCH ? !(flags & AT_SYMLINK_NOFOLLOW)
                                          : spec->op != FILE_RENAME && flags & AT_SYMLINK_FOLLOW;
    return resolve_argument(tracer, task, spec->from, follows ? RESOLVE_FOLLOW : 0);
}

static void look_before_change(struct tracer *tracer, struct call *call,
                               const struct path_node *from, const struct path_node *to)
{
    enum file_op op = call->spec->op;
    if (op == FILE_SYMLINK || op == FILE_MKDIR)
        return;
    call->found = file_states_look(from);
    if (op == FILE_RENAME) {
        call->replaced = file_states_look(to);
        file_states_before_removal(tracer, to, &call->replaced);
    } else if (op == FILE_UNLINK) {
        file_states_before_removal(tracer, from, &call->found);
    } else if (op == FILE_WRITE) {
        file_states_before_write(tracer, from, &call->found);
    }
}

struct path_change *file_calls_take_change(struct tracer *tracer, struct task *task)
{
    if (task->change)
        tracer->renaming -= task->change->moves_names;
    return g_steal_pointer(&task->change);
}

static void names_moved(struct tracer *tracer, struct task *task)
{
    path_resolver_accept_changes(tracer->resolver);
    path_resolver_accept_changes(tracer->foreign_resolver);
    /* Setting a new link's owner or times must not make it seem to be someone else's. */
    if (task->call.spec->op == FILE_SYMLINK) {
        resolve_argument(tracer, task, task->call.spec->to, 0);
    } else if (task->call.spec->op == FILE_RENAME) {
        mounts_renamed();
        backend_pause_all(tracer);
    }
}

static void change_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    g_autofree struct path_change *change = file_calls_take_change(tracer, task);
    const struct call *call = &task->call;
    if (result < 0)
        return;
    if (!change) {
        if (!touches_descriptor(task)) /* a pipe has no name */
            task_unreadable(tracer, task);
        return;
    }
    struct file_call done = finished(tracer, task, call->spec->op, syscalls_flags(call), result);
    done.path = node_as_it_was(tracer, change->from, change->from_type);
    done.to = change->to ? node_as_it_was(tracer, change->to, change->to_type) : NULL;
    if (done.op == FILE_WRITE && change->from_type == PATH_ABSENT) /* mknod gave it a type */
        resolve_argument(tracer, task, call->spec->from, 0);
    if (done.op == FILE_TOUCH && done.found.kind == STATUS_PRESENT)
        done.left = file_states_look(done.path);
    file_events_emit(tracer, &done);
    if (change->moves_names)
        names_moved(tracer, task);
}

static bool moves_names(enum file_op op, enum path_type type)
{
    if (op == FILE_TOUCH || op == FILE_MKDIR)
        return false;
    return op == FILE_SYMLINK || type == PATH_LINK || (op == FILE_RENAME && type == PATH_DIRECTORY);
}

static bool is_unusual(enum path_type type)
{
    return type != PATH_FILE && type != PATH_ABSENT;
}

void file_calls_change(struct tracer *tracer, struct task *task)
{
    if (!emitter_is_on(tracer->emitter))
        return;
    backend_changing(tracer, task);
    const struct call_spec *spec = task->call.spec;
    struct path_node *to = spec->to.path ? resolve_argument(tracer, task, spec->to, 0) : NULL;
    enum path_type to_type = to ? to->type : PATH_ABSENT;
    struct path_node *from = resolve_subject(tracer, task);
    task->on_return = change_returned;
    g_free(file_calls_take_change(tracer, task));
    if (!from || (spec->to.path && !to))
        return;
    look_before_change(tracer, &task->call, from, to);

    size_t from_size = strlen(from->text) + 1, to_size = to ? strlen(to->text) + 1 : 0;
    struct path_change *change = g_malloc0(sizeof *change + from_size + to_size);
    memcpy(change->from, from->text, from_size);
    change->from_type = from->type;
    if (to) {
        change->to = memcpy(change->from + from_size, to->text, to_size);
        change->to_type = to_type;
    }
    change->moves_names =
        moves_names(spec->op, change->from_type) || moves_names(spec->op, change->to_type);
    task->change = change;
    if (spec->op == FILE_UNLINK && from->type == PATH_DIRECTORY) /* a stub may yet empty it */
        path_resolver_expect_removal(from);
    /* Opens that are logged but not yet resolved need the names, and the types, as they were. */
    tracer->renaming += change->moves_names;
    if (change->moves_names)
        backend_pause_all(tracer);
    else if (spec->op != FILE_MKDIR &&
             (is_unusual(change->from_type) || is_unusual(change->to_type)))
        backend_drain_all(tracer);
}
