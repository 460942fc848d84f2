/*
 * Has the kernel report opens and deletions, so that they cause no stop. The kernel tells of every
 * process on a filesystem; events of any but the build's are dropped as they are read.
 *
 * An event has no time. Reading the queue whenever a process begins or ends puts each event in the
 * right program. The rare calls, such as renames and links, still stop: fanotify would not say what
 * a link points to, and the queue must be read while the directories have their old names.
 */
#include "recorder/tracer/backend.h"

#include "base/error.h"
#include "recorder/backends/fanotify_mounts.h"
#include "recorder/backends/fanotify_opens.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/privileges.h"
#include "recorder/tracer/calls/file_states.h"
#include "recorder/tracer/calls/syscalls.h"

#include <fcntl.h>
#include <unistd.h>

#ifndef FAN_REPORT_TARGET_FID
#define FAN_REPORT_TARGET_FID 0x1000
#endif

enum {
    EVENTS = FAN_OPEN | FAN_OPEN_EXEC | FAN_CLOSE | FAN_DELETE | FAN_ONDIR,
    BUFFER_SIZE = 1 << 16,
    MAX_EVENT_SIZE = 1024,
    FLOOD_BYTES_PER_MS = 2048, /* about 25 events */
};

struct fanotify_state {
    struct fanotify_mounts *mounts;
    struct fanotify_opens *opens;
    int64_t drained_ns;
    int64_t drained_stamp_ns; /* what the clock that stamps files said then */
    GString *batch, *path;
};

static int open_group(void)
{
    unsigned flags = FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE |
                     FAN_REPORT_DFID_NAME | FAN_REPORT_FID;
    /* From Linux 5.17, this keeps the deletions of two files of one name from being merged. */
    int fd = fanotify_init(flags | FAN_REPORT_TARGET_FID, O_RDONLY);
    return fd >= 0 ? fd : fanotify_init(flags, O_RDONLY);
}

static bool start(struct tracer *tracer, uint64_t *pass, GError **error)
{
    (void)pass;
    if (!account_has_capability(CAP_SYS_ADMIN) || !account_has_capability(CAP_DAC_READ_SEARCH))
        return error_set(error, "it needs root (CAP_SYS_ADMIN and CAP_DAC_READ_SEARCH); run 'sudo "
                                "buildprof --run-as $USER --backend fanotify -- ...'");
    if (!tracer->has_proc)
        return error_set(error, "it needs /proc");
    tracer->backend_fd = open_group();
    if (tracer->backend_fd < 0)
        return error_set_errno(error, "it needs Linux 5.9 and real root, not a container's");
    struct fanotify_mounts *mounts = fanotify_mounts_new(tracer, tracer->backend_fd, EVENTS, error);
    if (!mounts)
        return false;
    struct fanotify_state *state = g_new(struct fanotify_state, 1);
    *state = (struct fanotify_state){mounts,
                                     fanotify_opens_new(),
                                     0,
                                     clock_read_ns(CLOCK_REALTIME_COARSE),
                                     g_string_new(NULL),
                                     g_string_new(NULL)};
    tracer->backend_data = state;
    return true;
}

static struct path_node *find_node(struct tracer *tracer, const struct task *task, uint64_t mask,
                                   const struct fanotify_event_info_fid *info)
{
    struct fanotify_state *state = tracer->backend_data;
    bool moved;
    const char *directory = fanotify_mounts_resolve(state->mounts, info, &moved);
    if (moved)
        emit_gap(
            tracer->emitter, GAP_PATH, task->thread_group->id,
            "something outside the build renamed the directory that is now %s, so a file that %s "
            "used there may have had its old name; --backend ptrace is exact here",
            directory, task->thread_group->name);
    if (!directory)
        return NULL;
    const char *name = fanotify_name(info);
    g_string_assign(state->path, directory);
    if (strcmp(name, ".") != 0)
        g_string_append(directory[1] ? g_string_append_c(state->path, '/') : state->path, name);
    struct path_node *node = path_resolver_node(tracer->resolver, state->path->str);
    path_resolver_examine(tracer->resolver, &(struct path_origin){task->tid, task->tid, "/"}, node,
                          RESOLVE_EXISTS);
    /* The name may have been given to something else since. */
    if ((node->type == PATH_DIRECTORY) != ((mask & FAN_ONDIR) != 0))
        path_resolver_assume(node, mask & FAN_ONDIR ? PATH_DIRECTORY : PATH_FILE);
    return node;
}

/* The open is over by now, so a status tells what it found only if that has not changed since. */
static struct file_status status_when_opened(const struct fanotify_state *state,
                                             const struct path_node *node, uint64_t mask)
{
    struct file_status unknown = {STATUS_UNKNOWN};
    if (!node || node->type != PATH_FILE || (mask & (FAN_OPEN | FAN_OPEN_EXEC)) != FAN_OPEN)
        return unknown;
    struct file_status now = file_states_look(node);
    return now.ctime_ns < state->drained_stamp_ns ? now : unknown;
}

static void on_event(struct tracer *tracer, const struct task *task, uint64_t mask,
                     const char *records, const char *end, int64_t ts_ns)
{
    struct fanotify_state *state = tracer->backend_data;
    const struct fanotify_event_info_fid *entry = NULL, *file = NULL;
    for (const struct fanotify_event_info_fid *info; records < end; records += info->hdr.len) {
        info = (const void *)records;
        *(info->hdr.info_type == FAN_EVENT_INFO_TYPE_DFID_NAME ? &entry : &file) = info;
    }
    if (mask & FAN_ONDIR) /* its removal was a stop */
        mask &= ~(uint64_t)FAN_DELETE;
    struct path_node *node = entry ? find_node(tracer, task, mask, entry) : NULL;
    const struct thread_group *thread_group = task->thread_group;
    if (!node && mask & (FAN_OPEN | FAN_DELETE))
        emit_gap(tracer->emitter, GAP_PATH, thread_group->id,
                 "%s used a file whose directory fanotify could not name; the other back ends can",
                 thread_group->name);
    if (mask & (FAN_OPEN | FAN_CLOSE) && (file || entry))
        fanotify_opens_add(tracer, state->opens,
                           &(struct fanotify_access){mask, thread_group, node, file ? file : entry,
                                                     ts_ns, status_when_opened(state, node, mask)});
    if (node && mask & FAN_DELETE)
        file_events_emit(tracer,
                         &(struct file_call){thread_group->id, FILE_UNLINK, .entered_ns = ts_ns,
                                             .returned_ns = ts_ns, .path = node});
}

static void read_queue(int fd, GString *batch)
{
    g_string_truncate(batch, 0);
    for (ssize_t got = BUFFER_SIZE; got > BUFFER_SIZE - MAX_EVENT_SIZE;) {
        size_t held = batch->len;
        got = TEMP_FAILURE_RETRY(
            read(fd, g_string_set_size(batch, held + BUFFER_SIZE)->str + held, BUFFER_SIZE));
        g_string_truncate(batch, held + MAX(got, 0));
    }
}

/* Events under the id of @newborn are those of an earlier, foreign holder of that id. */
static void drain_except(struct tracer *tracer, pid_t newborn)
{
    struct fanotify_state *state = tracer->backend_data;
    if (tracer->backend_fd < 0)
        return;
    const GString *batch = state->batch;
    int64_t stamp_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    read_queue(tracer->backend_fd, state->batch);
    path_resolver_refresh(tracer->resolver);
    fanotify_mounts_refresh(state->mounts);
    /* The kernel searches the queue for each new event's twin, so a long one slows every open. */
    int64_t span_ms = (tracer->now_ns - state->drained_ns) / NS_PER_MS;
    if (span_ms > 0)
        tracer->flooded = batch->len / (size_t)span_ms > FLOOD_BYTES_PER_MS;
    /* Their order is known, and that they came since the last time; spread them over that span. */
    double ns_per_byte = (double)(tracer->now_ns - state->drained_ns) / (double)(batch->len + 1);
    struct fanotify_event_metadata event;
    for (size_t at = 0; at < batch->len; at += event.event_len) {
        const char *bytes = batch->str + at;
        memcpy(&event, bytes, sizeof event);
        const struct task *task = event.pid == newborn ? NULL : task_find(tracer, event.pid);
        if (event.mask & FAN_Q_OVERFLOW)
            emit_gap(tracer->emitter, GAP_LOST, 0,
                     "the kernel dropped file events; the other back ends lose none");
        else if (task)
            on_event(tracer, task, event.mask, bytes + sizeof event, bytes + event.event_len,
                     state->drained_ns + (int64_t)((double)(at + event.event_len) * ns_per_byte));
    }
    state->drained_ns = tracer->now_ns;
    state->drained_stamp_ns = stamp_ns;
}

static void drain_all(struct tracer *tracer)
{
    drain_except(tracer, 0);
}

static void drain(struct tracer *tracer, struct task *task)
{
    (void)task;
    drain_all(tracer);
}

static void cloned(struct tracer *tracer, struct task *parent, struct task *child)
{
    if (child->thread_group != parent->thread_group)
        drain_except(tracer, child->tid);
}

static void directory_renamed(struct tracer *tracer)
{
    fanotify_mounts_forget(((struct fanotify_state *)tracer->backend_data)->mounts);
}

static void mounted(struct tracer *tracer, struct task *task)
{
    emit_gap(tracer->emitter, GAP_FILESYSTEM, task->thread_group->id,
             "%s mounted a filesystem that fanotify does not watch; the other back ends see it",
             task->thread_group->name);
}

static void stop(struct tracer *tracer)
{
    fanotify_opens_flush(tracer, ((struct fanotify_state *)tracer->backend_data)->opens);
    close(tracer->backend_fd);
    tracer->backend_fd = -1;
    tracer->flooded = false;
}

const struct backend backend_fanotify = {
    .name = "fanotify",
    .call_groups = CALLS_CONTROL | CALLS_NAMES,
    .start = start,
    .stop = stop,
    .drain_all = drain_all,
    .cloned = cloned,
    .execed = drain,
    .died = drain,
    .changing = drain,
    .mounted = mounted,
    .pause_all = directory_renamed,
};
