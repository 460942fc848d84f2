#include "recorder/backends/inline_log.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/calls/file_calls.h"
#include "recorder/tracer/task_paths.h"

#include <fcntl.h>

G_STATIC_ASSERT(sizeof(struct fast_entry) == FAST_ENTRY_PATH);
G_STATIC_ASSERT(offsetof(struct fast_header, ready) == FAST_READY);

struct moment {
    uint64_t ticks;
    int64_t ns;
};

struct inline_log {
    struct moment first, latest;
    double ns_per_tick;
    int64_t unix_offset_ns; /* from our clock to that of file times */
    size_t fetched;         /* bytes of entries that are still to be emitted */
    char entries[FAST_DATA_SIZE];
};

/* Tries again if it was preempted between the two clocks. */
static struct moment read_moment(void)
{
    enum {
        CLOSE_ENOUGH_TICKS = 5000,
        ATTEMPTS = 8
    };
    struct moment moment = {0};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t before = arch_fast_open->ticks();
        moment.ns = clock_now_ns();
        moment.ticks = arch_fast_open->ticks();
        if (moment.ticks - before < CLOSE_ENOUGH_TICKS)
            break;
    }
    return moment;
}

struct inline_log *inline_log_new(void)
{
    struct inline_log *log = g_new0(struct inline_log, 1);
    log->first = read_moment();
    return log;
}

static void calibrate(struct inline_log *log)
{
    log->latest = read_moment();
    int64_t unix_ns = clock_read_ns(CLOCK_REALTIME);
    log->unix_offset_ns = unix_ns - clock_now_ns();
    log->ns_per_tick = (double)(log->latest.ns - log->first.ns) /
                       (double)MAX(log->latest.ticks - log->first.ticks, 1);
}

/* Counts back from now, since entries are young and so any error in the rate stays small. */
static int64_t time_of(const struct tracer *tracer, const struct inline_log *log, uint64_t ticks)
{
    int64_t now_ns = log->latest.ns - tracer->session->start_ns;
    double age_ns = (double)(int64_t)(log->latest.ticks - ticks) * log->ns_per_tick;
    return now_ns - (int64_t)CLAMP(age_ns, 0, (double)now_ns);
}

/* Returns why a path that was opened at @entered_ns may have led elsewhere then, or NULL. */
static const char *explain(const struct tracer *tracer, const struct inline_log *log,
                           const struct path_doubts *doubts, int64_t entered_ns)
{
    if (doubts->by_descriptor)
        return "through a link to one of its descriptors";
    if (doubts->by_other_mounts)
        return "through the mounts of another process";
    int64_t unix_ns = log->unix_offset_ns + tracer->session->start_ns + entered_ns;
    if (doubts->vanished || doubts->relinked_ns > unix_ns)
        return "just as something outside the build changed a link or directory on the way";
    return NULL;
}

/* One reading of a log. */
struct batch {
    struct task *task;
    struct path_origin origin;
    bool moved; /* the working directory was renamed, at some time since the last reading */
};

static void emit_entry(struct tracer *tracer, const struct inline_log *log,
                       const struct fast_path *fast, const struct batch *batch, const char *bytes)
{
    struct fast_entry entry;
    memcpy(&entry, bytes, sizeof entry);
    struct file_call open = {fast->owner->id,
                             FILE_OPEN,
                             entry.flags,
                             .result = entry.result,
                             .entered_ns = time_of(tracer, log, entry.entered_ticks),
                             .returned_ns = time_of(tracer, log, entry.returned_ticks)};
    const char *path = bytes + FAST_ENTRY_PATH;
    struct path_doubts doubts;
    struct path_node *node = path_resolver_resolve(tracer->resolver, &batch->origin, path,
                                                   file_calls_resolve_flags(&open), &doubts);
    doubts.vanished |= batch->moved && path[0] != '/';
    const char *doubt = explain(tracer, log, &doubts, open.entered_ns);
    if (doubt)
        emit_gap(tracer->emitter, GAP_PATH, fast->owner->id,
                 "%s opened %s %s, so it may have been another file than the one recorded; "
                 "--backend ptrace is exact here",
                 fast->owner->name, path, doubt);
    open.path = task_paths_name(tracer, batch->task, node);
    file_events_emit(tracer, &open);
}

static bool follow_directory(struct fast_path *fast, const struct task *task)
{
    char cwd[PATH_MAX];
    if (task->thread_group != fast->owner ||
        !proc_read_link(proc_path(task->tid, "cwd").text, cwd) || strcmp(cwd, fast->cwd) == 0)
        return false;
    g_free(fast->cwd);
    fast->cwd = g_strdup(cwd);
    return true;
}

static bool emit_entries(struct tracer *tracer, struct inline_log *log, struct fast_path *fast,
                         struct task *task, size_t size)
{
    bool moved = follow_directory(fast, task);
    const struct batch batch = {task, {fast->owner->pid, task->tid, fast->cwd}, moved};
    path_resolver_refresh(tracer->resolver);
    calibrate(log);
    for (size_t at = 0; at < size;) {
        const char *path = log->entries + at + FAST_ENTRY_PATH;
        size_t room = size - at > FAST_ENTRY_PATH ? size - at - FAST_ENTRY_PATH : 0;
        const char *end = memchr(path, '\0', MIN(room, FAST_MAX_PATH));
        if (!end)
            return false;
        emit_entry(tracer, log, fast, &batch, log->entries + at);
        at = (size_t)(end - log->entries + 8) / 8 * 8;
    }
    return true;
}

bool inline_log_set(const struct fast_path *fast, pid_t tid, unsigned field, uint32_t value)
{
    return tracee_write(tid, fast->region.address + FAST_CODE_SIZE + field, &value, sizeof value);
}

static void distrust(struct tracer *tracer, struct fast_path *fast, struct task *task)
{
    emit_gap(tracer->emitter, GAP_LOST, fast->owner->id,
             "%s overwrote the log of its opens; --backend ptrace keeps none", fast->owner->name);
    task->thread_group->address_space->untouchable = true;
    fast->enabled = fast->live = false;
    inline_log_set(fast, task->tid, FAST_ENABLED, 0);
}

bool inline_log_fetch(struct tracer *tracer, struct inline_log *log, struct fast_path *fast,
                      struct task *task, struct fast_header *header)
{
    uint64_t data = fast->region.address + FAST_CODE_SIZE;
    if (!tracee_read(task->tid, data, header, sizeof *header))
        return false;
    fast->ready |= header->ready != 0;
    if (fast->enabled &&
        (header->head < fast->consumed || header->head > FAST_DATA_SIZE - FAST_ENTRIES)) {
        distrust(tracer, fast, task);
    } else if (fast->enabled && header->head > fast->consumed) {
        size_t size = header->head - fast->consumed;
        if (!tracee_read(task->tid, data + FAST_ENTRIES + fast->consumed, log->entries, size))
            return false;
        log->fetched = size;
        fast->consumed = header->head;
        /* No thread writes to a full log, so this cannot race. */
        if (header->head > FAST_FULL && inline_log_set(fast, task->tid, FAST_HEAD, 0))
            fast->consumed = 0;
    }
    fast->live &= fast->enabled || header->lock;
    return true;
}

void inline_log_emit(struct tracer *tracer, struct inline_log *log, struct task *task)
{
    struct fast_path *fast = task->thread_group->address_space->fast;
    size_t size = log->fetched;
    log->fetched = 0;
    if (size && emitter_is_on(tracer->emitter) && !emit_entries(tracer, log, fast, task, size))
        distrust(tracer, fast, task);
}

bool inline_log_drain(struct tracer *tracer, struct inline_log *log, struct fast_path *fast,
                      struct task *task, struct fast_header *header)
{
    bool readable = inline_log_fetch(tracer, log, fast, task, header);
    inline_log_emit(tracer, log, task);
    return readable;
}

/* Returns whether there was an entry that came after the log was last read. */
static bool take_back_entry(const struct fast_path *fast, pid_t tid)
{
    struct fast_header header;
    return tracee_read(tid, fast->region.address + FAST_CODE_SIZE, &header, sizeof header) &&
           header.head != fast->consumed && inline_log_set(fast, tid, FAST_HEAD, fast->consumed);
}

void inline_log_recover(struct tracer *tracer, struct inline_log *log, struct task *task,
                        const struct fast_unlogged *unlogged)
{
    struct fast_path *fast = task->thread_group->address_space->fast;
    if (unlogged->committed && (fast->enabled || !take_back_entry(fast, task->tid)))
        return;
    const struct fast_entry *entry = &unlogged->entry;
    calibrate(log);
    struct file_call open = {.op = FILE_OPEN,
                             .flags = entry->flags,
                             .result = entry->result,
                             .entered_ns = time_of(tracer, log, entry->entered_ticks),
                             .returned_ns = tracer->now_ns};
    file_calls_record_open(tracer, task, AT_FDCWD, unlogged->path_address, &open);
}
