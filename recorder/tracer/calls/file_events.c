#include "recorder/tracer/calls/file_events.h"

#include "recorder/tracer/calls/external_work.h"
#include "recorder/tracer/calls/file_states.h"
#include "recorder/tracer/calls/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

static uint8_t type_flags(enum path_type type)
{
    if (type == PATH_DIRECTORY)
        return FILE_DIRECTORY;
    return type == PATH_FIFO || type == PATH_DEVICE ? FILE_SPECIAL : 0;
}

static enum path_type type_before(const struct path_node *node, const struct file_status *status)
{
    return status->kind == STATUS_PRESENT ? path_type_of(status->mode) : node->type;
}

static enum path_type type_opened(const struct file_call *call)
{
    if (call->found.kind == STATUS_PRESENT)
        return path_type_of(call->found.mode);
    /* The name may have been given to something else between the open and the look at it. */
    bool cannot_be_directory = open_is_write(call->flags) && !(call->flags & O_DIRECTORY);
    if (call->found.kind == STATUS_ABSENT || call->executed ||
        (cannot_be_directory && call->path->type == PATH_DIRECTORY))
        return PATH_FILE;
    return call->path->type;
}

static void emit_miss(struct tracer *tracer, const struct file_call *call)
{
    struct file_event file = {call->process, .op = call->op == FILE_OPEN ? FILE_MISS : call->op};
    file.flags = call->result == -ENOENT || call->result == -ENOTDIR ? 0 : FILE_DENIED;
    if (call->op == FILE_OPEN)
        file.flags |= (call->flags & O_CREAT ? FILE_CREATED : 0) |
                      (call->flags & O_DIRECTORY ? FILE_DIRECTORY : 0);
    file_states_emit(tracer, call->entered_ns, file, call);
}

static void emit_open(struct tracer *tracer, const struct file_call *call)
{
    int flags = call->flags;
    enum path_type type = type_opened(call);
    struct file_event file = {call->process, .flags = type_flags(type)};
    if (open_is_write(flags)) {
        file.op = FILE_WRITE;
        file.flags |= (flags & (O_TRUNC | O_EXCL) ? FILE_TRUNCATED : 0) |
                      (flags & O_APPEND ? FILE_APPENDED : 0) |
                      (flags & O_RDWR ? FILE_ALSO_READ : 0) |
                      (call->found.kind == STATUS_ABSENT ? FILE_CREATED : 0);
    } else {
        file.op = FILE_READ;
        file.flags |=
            (flags & O_DIRECTORY ? FILE_DIRECTORY : 0) | (call->executed ? FILE_EXECUTED : 0);
    }
    /* In /proc it is a pipe, and the process had a descriptor of it already. */
    if (type == PATH_FIFO && !(flags & O_PATH) && !g_str_has_prefix(call->path->text, "/proc/"))
        external_work_fifo_opened(tracer, call->process, call->path->text, flags & O_ACCMODE);
    /* The open happened somewhere between the two times. Taking the later for a read and the
     * earlier for the rest keeps a read after the write it saw, and a miss before it. */
    file_states_emit(tracer, file.op == FILE_READ ? call->returned_ns : call->entered_ns, file,
                     call);
}

static void emit_change(struct tracer *tracer, const struct file_call *call)
{
    struct file_event file = {call->process, .op = (uint8_t)call->op};
    if (call->op == FILE_MKDIR)
        file.flags = FILE_DIRECTORY;
    else if (call->op != FILE_SYMLINK)
        file.flags = type_flags(type_before(call->path, &call->found));
    if (call->op == FILE_WRITE && call->found.kind == STATUS_ABSENT) /* mknod */
        file.flags |= FILE_CREATED;
    file_states_emit(tracer, call->entered_ns, file, call);
    if (call->op == FILE_RENAME && call->flags & RENAME_EXCHANGE) {
        file.flags = type_flags(type_before(call->to, &call->replaced));
        struct file_call back = *call;
        back.path = call->to;
        back.to = call->path;
        back.found = call->replaced;
        file_states_emit(tracer, call->entered_ns, file, &back);
    }
}

uint32_t file_events_facts(unsigned call_groups)
{
    return (call_groups & CALLS_NAMES ? FACT_FILE_STATES | FACT_MKDIR | FACT_TOUCH | FACT_EXEC_MISS
                                      : 0) |
           (call_groups & CALLS_OPENS ? FACT_CREATED : 0);
}

void file_events_emit(struct tracer *tracer, const struct file_call *call)
{
    if (!call_is_event(call->op, call->result))
        return;
    if (call->result < 0)
        emit_miss(tracer, call);
    else if (call->op == FILE_OPEN)
        emit_open(tracer, call);
    else
        emit_change(tracer, call);
}
