#include "recorder/tracer/calls/file_calls.h"

#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/external_work.h"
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

bool file_calls_is_event(int64_t result)
{
    return result >= 0 || result == -ENOENT || result == -ENOTDIR || result == -EACCES ||
           result == -ELOOP;
}

unsigned file_calls_resolve_flags(const struct finished_open *open)
{
    return (open->flags & O_NOFOLLOW ? 0 : RESOLVE_FOLLOW) |
           (open->result >= 0 ? RESOLVE_EXISTS : 0) | (open->in_root ? RESOLVE_INSIDE : 0);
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
    /* The name may have been given to something else between the open and the look at it. */
    bool cannot_be_directory = file.op == FILE_WRITE && !(flags & O_DIRECTORY);
    if (open->result >= 0 && node->type != PATH_FILE &&
        (open->entered_ns < node->file_until_ns ||
         (cannot_be_directory && node->type == PATH_DIRECTORY)))
        path_resolver_assume(node, PATH_FILE);
    if (open->result >= 0 && node->type == PATH_FIFO && !(open->flags & O_PATH))
        external_work_fifo_opened(tracer, process, node->text, flags & O_ACCMODE);
    /* The open happened somewhere between the two times. Taking the later for a read and the
     * earlier for the rest keeps a read after the write it saw, and a miss before it. */
    emit_file(tracer->emitter, file.op == FILE_READ ? open->returned_ns : open->entered_ns, file,
              node, NULL);
}

void file_calls_record_open(struct tracer *tracer, struct task *task, int dirfd, uint64_t address,
                            const struct finished_open *open)
{
    if (!file_calls_is_event(open->result) || !emitter_is_on(tracer->emitter))
        return;
    struct path_node *node =
        open->result < 0
            ? NULL
            : task_paths_of_link(tracer, task, proc_fd_path(task->tid, (int)open->result).text);
    if (!node)
        node = resolve_at(tracer, task, dirfd, address, file_calls_resolve_flags(open));
    if (node)
        file_calls_emit_open(tracer, task->thread_group->id, open, node);
    else if (address || open->result >= 0)
        task_unreadable(tracer, task);
}

static void open_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    const struct call *call = &task->call;
    struct finished_open open = {syscalls_flags(call), result, call->entered_ns, tracer->now_ns};
    if (call->spec->how && file_calls_is_event(result)) {
        struct open_how how;
        if (!tracee_read(task->tid, syscalls_arg(call->args, call->spec->how, 0), &how,
                         sizeof how)) {
            task_unreadable(tracer, task);
            return;
        }
        open.flags = (int)how.flags;
        open.in_root = how.resolve & RESOLVE_IN_ROOT;
    }
    file_calls_record_open(tracer, task, dirfd_of(call, call->spec->from),
                           syscalls_arg(call->args, call->spec->from.path, 0), &open);
}

void file_calls_open(struct tracer *tracer, struct task *task)
{
    bool taken = tracer->compiler_traces && compiler_traces_wants_open(task)
                     ? compiler_traces_take_open(tracer, task)
                     : backend_take_open(tracer, task);
    if (!taken && emitter_is_on(tracer->emitter))
        task->on_return = open_returned;
}

static void open_tree_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    const struct call *call = &task->call;
    int flags = O_PATH | (call->args[2] & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
    struct finished_open open = {flags, result, call->entered_ns, tracer->now_ns};
    /* The descriptor of a new mount has no path, so the argument is what names it. */
    struct path_node *node = file_calls_is_event(result)
                                 ? resolve_at(tracer, task, (int)call->args[0], call->args[1],
                                              file_calls_resolve_flags(&open))
                                 : NULL;
    if (node)
        file_calls_emit_open(tracer, task->thread_group->id, &open, node);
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

/* Until @until_ns, a logged open of a name that this call takes away is of the file that had it. */
static void keep_file_types(struct tracer *tracer, const struct task *task,
                            const struct path_change *change, int64_t until_ns)
{
    enum file_op op = task->call.spec->op;
    if ((op == FILE_RENAME || op == FILE_UNLINK) && change->from_type == PATH_FILE)
        path_resolver_node(tracer->resolver, change->from)->file_until_ns = until_ns;
    if (op == FILE_RENAME && change->to_type == PATH_FILE)
        path_resolver_node(tracer->resolver, change->to)->file_until_ns = until_ns;
}

struct path_change *file_calls_take_change(struct tracer *tracer, struct task *task)
{
    if (task->change) {
        tracer->renaming -= task->change->moves_names;
        keep_file_types(tracer, task, task->change, tracer->now_ns);
    }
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
        task_unreadable(tracer, task);
        return;
    }
    struct file_event file = {.process = task->thread_group->id, .op = (uint8_t)call->spec->op};
    struct path_node *from = node_as_it_was(tracer, change->from, change->from_type);
    struct path_node *to = change->to ? node_as_it_was(tracer, change->to, change->to_type) : NULL;
    if (file.op == FILE_WRITE && change->from_type == PATH_ABSENT) /* mknod gave it a type */
        resolve_argument(tracer, task, call->spec->from, 0);
    emit_file(tracer->emitter, call->entered_ns, file, from, to);
    if (to && file.op == FILE_RENAME && syscalls_flags(call) & RENAME_EXCHANGE)
        emit_file(tracer->emitter, call->entered_ns, file, to, from);
    if (change->moves_names)
        names_moved(tracer, task);
}

static bool moves_names(enum file_op op, enum path_type type)
{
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
    bool follows = spec->op != FILE_RENAME && syscalls_flags(&task->call) & AT_SYMLINK_FOLLOW;
    struct path_node *to = spec->to.path ? resolve_argument(tracer, task, spec->to, 0) : NULL;
    enum path_type to_type = to ? to->type : PATH_ABSENT;
    struct path_node *from =
        spec->op == FILE_SYMLINK
            ? resolve_target(tracer, task)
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
        change->to_type = to_type;
    }
    change->moves_names =
        moves_names(spec->op, change->from_type) || moves_names(spec->op, change->to_type);
    task->change = change;
    /* Opens that are logged but not yet resolved need the names, and the types, as they were. */
    tracer->renaming += change->moves_names;
    if (change->moves_names)
        backend_pause_all(tracer);
    else if (is_unusual(change->from_type) || is_unusual(change->to_type))
        backend_drain_all(tracer);
    keep_file_types(tracer, task, change, INT64_MAX);
}
