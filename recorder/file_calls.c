#include "recorder/file_calls.h"

#include "recorder/backend.h"
#include "recorder/calls.h"
#include "recorder/compiler_traces.h"
#include "recorder/emit.h"
#include "recorder/memory.h"
#include "recorder/outside.h"
#include "recorder/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct path_node *file_calls_resolve(struct tracer *tracer, struct task *task, int dirfd,
                                     const char *path, unsigned flags)
{
    char directory[PATH_MAX];
    struct path_origin origin = task_origin(tracer, task);
    if (path[0] != '/' && dirfd != AT_FDCWD)
        origin.directory =
            proc_read_link(proc_fd_path(task->tid, dirfd).text, directory) ? directory : NULL;
    if (path[0] != '/' && !origin.directory)
        return NULL;
    return resolver_resolve(tracer->resolver, &origin, path,
                            flags | (tracer->sees_names ? 0 : RESOLVE_FRESH), NULL);
}

static struct path_node *resolve_at(struct tracer *tracer, struct task *task, int dirfd,
                                    uint64_t address, unsigned flags)
{
    char path[PATH_MAX];
    if (!memory_read_string(task->tid, address, path, sizeof path))
        return NULL;
    return file_calls_resolve(tracer, task, dirfd, path, flags);
}

static int dirfd_of(const struct call *call, struct path_arguments arguments)
{
    return (int)calls_arg(call->args, arguments.dirfd, (uint64_t)AT_FDCWD);
}

bool file_calls_is_event(int64_t result)
{
    return result >= 0 || result == -ENOENT || result == -ENOTDIR || result == -EACCES ||
           result == -ELOOP;
}

unsigned file_calls_resolve_flags(const struct finished_open *open)
{
    return (open->flags & O_NOFOLLOW ? 0 : RESOLVE_FOLLOW) |
           (open->result >= 0 ? RESOLVE_EXISTS : 0);
}

void file_calls_emit_open(struct tracer *tracer, uint32_t process, const struct finished_open *open,
                          struct path_node *node)
{
    int flags = open->flags & O_PATH ? open->flags & O_DIRECTORY : open->flags;
    struct file_event file = {.process = process};
    if (open->result < 0) {
        file.op = FILE_MISS;
        file.flags = open->result == -EACCES || open->result == -ELOOP ? FILE_DENIED : 0;
    } else if (flags & (O_ACCMODE | O_TRUNC)) {
        file.op = FILE_WRITE;
        file.flags = (flags & (O_TRUNC | O_EXCL) ? FILE_TRUNCATED : 0) |
                     (flags & O_APPEND ? FILE_APPENDED : 0) | (flags & O_RDWR ? FILE_ALSO_READ : 0);
    } else {
        file.op = FILE_READ;
        file.flags = flags & O_DIRECTORY ? FILE_DIRECTORY : 0;
    }
    if (open->result >= 0 && node->type == PATH_FIFO && !(open->flags & O_PATH))
        outside_fifo_opened(tracer, process, node->text, flags & O_ACCMODE);
    /* The open happened somewhere between the two times. Taking the later for a read and the
     * earlier for the rest keeps a read after the write it saw, and a miss before it. */
    emit_file(tracer, file.op == FILE_READ ? open->returned_ns : open->entered_ns, file, node,
              NULL);
}

void file_calls_record_open(struct tracer *tracer, struct task *task, int dirfd, uint64_t address,
                            const struct finished_open *open)
{
    if (!file_calls_is_event(open->result) || !emit_is_on(tracer))
        return;
    char path[PATH_MAX];
    struct path_node *node;
    if (open->result >= 0 &&
        proc_read_link(proc_fd_path(task->tid, (int)open->result).text, path)) {
        struct path_origin origin = task_origin(tracer, task);
        node = resolver_node(tracer->resolver, path);
        resolver_examine(tracer->resolver, &origin, node, RESOLVE_EXISTS);
    } else {
        node = resolve_at(tracer, task, dirfd, address, file_calls_resolve_flags(open));
    }
    if (node)
        file_calls_emit_open(tracer, task->tracee->id, open, node);
    else if (address || open->result >= 0)
        task_unreadable(tracer, task);
}

static void open_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    const struct call *call = &task->call;
    struct finished_open open = {calls_flags(call), result, call->entered_ns, tracer->now_ns};
    if (call->spec->how && file_calls_is_event(result) &&
        !memory_read(task->tid, calls_arg(call->args, call->spec->how, 0), &open.flags,
                     sizeof open.flags)) {
        task_unreadable(tracer, task);
        return;
    }
    file_calls_record_open(tracer, task, dirfd_of(call, call->spec->from),
                           calls_arg(call->args, call->spec->from.path, 0), &open);
}

void file_calls_open(struct tracer *tracer, struct task *task)
{
    bool taken = tracer->compiler_traces && compiler_traces_wants_open(task)
                     ? compiler_traces_take_open(tracer, task)
                     : backend_take_open(tracer, task);
    if (!taken && emit_is_on(tracer))
        task->on_return = open_returned;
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
    struct path_node *node = resolver_node(tracer->resolver, path);
    resolver_forget(node);
    node->type = type;
    return node;
}

struct path_change *file_calls_take_change(struct tracer *tracer, struct task *task)
{
    tracer->renaming -= task->change && task->change->moves_names;
    return g_steal_pointer(&task->change);
}

static void change_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    g_autofree struct path_change *change = file_calls_take_change(tracer, task);
    const struct call *call = &task->call;
    if (result < 0)
        return;
    if (!change) {
        task_unreadable(tracer, task);
        resolver_forget_all(tracer->resolver);
        return;
    }
    struct file_event file = {.process = task->tracee->id, .op = (uint8_t)call->spec->op};
    struct path_node *from = node_as_it_was(tracer, change->from, change->from_type);
    struct path_node *to = change->to ? node_as_it_was(tracer, change->to, change->to_type) : NULL;
    if (file.op == FILE_WRITE) { /* mknod has only now given it a type */
        struct path_origin origin = task_origin(tracer, task);
        resolver_examine(tracer->resolver, &origin, from, RESOLVE_FRESH);
    }
    emit_file(tracer, call->entered_ns, file, from, to);
    if (to && file.op == FILE_RENAME && calls_flags(call) & RENAME_EXCHANGE)
        emit_file(tracer, call->entered_ns, file, to, from);

    if (change->moves_names)
        resolver_forget_all(tracer->resolver);
    if (file.op == FILE_RENAME &&
        (change->from_type == PATH_DIRECTORY || change->to_type == PATH_DIRECTORY)) {
        view_forget_all(tracer);
        backend_pause_all(tracer);
    }
}

static struct path_node *resolve_argument(struct tracer *tracer, struct task *task,
                                          struct path_arguments arguments, unsigned flags)
{
    const struct call *call = &task->call;
    struct path_node *node = resolve_at(tracer, task, dirfd_of(call, arguments),
                                        calls_arg(call->args, arguments.path, 0), flags);
    struct path_origin origin = task_origin(tracer, task);
    if (node)
        resolver_examine(tracer->resolver, &origin, node, RESOLVE_FRESH);
    return node;
}

/* A link's target is relative to the folder of the link, not to the process. */
static struct path_node *resolve_target(struct tracer *tracer, struct task *task,
                                        const struct path_node *link)
{
    char target[PATH_MAX];
    if (!link || !memory_read_string(task->tid, task->call.args[0], target, sizeof target))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(link->text);
    struct path_origin origin = task_origin(tracer, task);
    origin.directory = folder;
    return resolver_resolve(tracer->resolver, &origin, target, 0, NULL);
}

static bool moves_names(enum file_op op, enum path_type type)
{
    return op == FILE_SYMLINK || type == PATH_LINK || (op == FILE_RENAME && type == PATH_DIRECTORY);
}

void file_calls_change(struct tracer *tracer, struct task *task)
{
    if (!emit_is_on(tracer))
        return;
    backend_changing(tracer, task);
    const struct call_spec *spec = task->call.spec;
    bool follows = spec->op != FILE_RENAME && calls_flags(&task->call) & AT_SYMLINK_FOLLOW;
    struct path_node *to = spec->to.path ? resolve_argument(tracer, task, spec->to, 0) : NULL;
    struct path_node *from =
        spec->op == FILE_SYMLINK
            ? resolve_target(tracer, task, to)
            : resolve_argument(tracer, task, spec->from, follows ? RESOLVE_FOLLOW : 0);
    task->on_return = change_returned;
    g_free(file_calls_take_change(tracer, task));
    if (!from || (spec->to.path && !to))
        return;

    size_t from_size = strlen(from->text) + 1, to_size = to ? strlen(to->text) + 1 : 0;
    struct path_change *change = g_malloc0(sizeof *change + from_size + to_size);
    memcpy(change->from, from->text, from_size);
    change->from_type = from->type;
    if (to) {
        change->to = memcpy(change->from + from_size, to->text, to_size);
        change->to_type = to->type;
    }
    change->moves_names =
        moves_names(spec->op, change->from_type) || moves_names(spec->op, change->to_type);
    task->change = change;
    /* Opens that are logged but not yet resolved need the names, and the types, as they were. */
    tracer->renaming += change->moves_names;
    if (change->moves_names)
        backend_pause_all(tracer);
    else if (change->from_type == PATH_FIFO)
        backend_drain_all(tracer);
}
