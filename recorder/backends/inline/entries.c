#include "recorder/backends/inline/entries.h"

#include "recorder/arch/fast_path.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/open_rules.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/calls/file_calls.h"
#include "recorder/tracer/exec.h"
#include "recorder/tracer/task_paths.h"

struct moment {
    uint64_t ticks;
    int64_t ns;
};

struct fetched {
    uint64_t ticks; /* when it returned */
    uint32_t offset;
    uint32_t process;
    pid_t pid;
};

struct entries {
    struct tracer *tracer;
    GByteArray *bytes;
    GArray *fetched; /* struct fetched, not yet emitted */
    GString *path;   /* scratch space */

    struct moment first, latest;
    double ns_per_tick;
    int64_t unix_offset_ns; /* from the recording's clock to that of file times */
};

/* Tries again if it was preempted between the two clocks. */
static struct moment read_moment(void)
{
    enum {
        CLOSE_ENOUGH_NS = 2000,
        ATTEMPTS = 8
    };
    struct moment moment = {0};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t before_ns = clock_now_ns();
        moment.ticks = arch_fast_path.ticks();
        moment.ns = clock_now_ns();
        if (moment.ns - before_ns < CLOSE_ENOUGH_NS)
            break;
    }
    return moment;
}

struct entries *entries_new(struct tracer *tracer)
{
    struct entries entries = {tracer, g_byte_array_new(),
                              g_array_new(FALSE, FALSE, sizeof(struct fetched)), g_string_new(NULL),
                              read_moment()};
    return g_memdup2(&entries, sizeof entries);
}

static void calibrate(struct entries *entries)
{
    entries->latest = read_moment();
    int64_t unix_ns = clock_read_ns(CLOCK_REALTIME);
    entries->unix_offset_ns = unix_ns - clock_now_ns() + entries->tracer->session->start_ns;
    entries->ns_per_tick = (double)(entries->latest.ns - entries->first.ns) /
                           (double)MAX(entries->latest.ticks - entries->first.ticks, 1);
}

/* Counts back from now, since entries are young and so any error in the rate stays small. */
static int64_t time_of(const struct entries *entries, uint64_t ticks)
{
    int64_t now_ns = entries->latest.ns - entries->tracer->session->start_ns;
    double age_ns = (double)(int64_t)(entries->latest.ticks - ticks) * entries->ns_per_tick;
    return now_ns - (int64_t)CLAMP(age_ns, 0, (double)now_ns);
}

static const char *first_text(const struct log_entry *entry)
{
    return (const char *)(entry + 1) + (entry->op == FILE_RENAME ? sizeof(struct file_status) : 0);
}

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

/* Whether a whole entry lies in the @room bytes at @entry, which no process can change any more. */
static bool is_whole(const struct log_entry *entry, size_t room)
{
    static const uint8_t text_counts[FILE_OP_COUNT] = {[FILE_READ] = 2,
                                                       [FILE_UNLINK] = 2,
                                                       [FILE_MKDIR] = 2,
                                                       [FILE_EXEC_MISS] = 3,
                                                       [FILE_RENAME] = 4};
    if (room < sizeof *entry || entry->size > room || entry->size % 8 ||
        entry->op >= FILE_OP_COUNT || !text_counts[entry->op])
        return false;
    const char *text = first_text(entry), *end = (const char *)entry + entry->size;
    for (unsigned i = 0; i < text_counts[entry->op]; i++, text++) {
        if (text >= end || !(text = memchr(text, '\0', (size_t)(end - text))))
            return false;
    }
    return true;
}

static const struct log_entry *entry_at(const struct entries *entries, size_t offset)
{
    return (const struct log_entry *)(entries->bytes->data + offset);
}

void entries_fetch(struct entries *entries, struct log *log, bool reopen)
{
    GByteArray *bytes = entries->bytes;
    unsigned at = bytes->len;
    bool sound = log_take(log, reopen, bytes);
    uint64_t now_ticks = arch_fast_path.ticks();
    for (const struct task *task = NULL; at < bytes->len; at += entry_at(entries, at)->size) {
        const struct log_entry *entry = entry_at(entries, at);
        if (!is_whole(entry, bytes->len - at))
            break;
        if (!task || task->tid != entry->tid)
            task = task_find(entries->tracer, entry->tid);
        if (!task) /* it was released before its stub could be told, and a gap says so */
            continue;
        struct fetched fetched = {MIN(entry->returned_ticks, now_ticks), at, task->thread_group->id,
                                  task->thread_group->pid};
        g_array_append_val(entries->fetched, fetched);
    }
    if (sound && at == bytes->len)
        return;
    g_byte_array_set_size(bytes, at);
    log_retire(log);
    emit_gap(entries->tracer->emitter, GAP_LOST, 0,
             "a process overwrote the log of its calls on files; --backend ptrace keeps none");
}

/* Joins the directory and the path at @text, and returns the text after them. */
static const char *join(GString *path, const char *text)
{
    g_string_assign(path, text);
    if (path->len) {
        g_string_truncate(path, proc_name_length(text));
        g_string_append_c(path, '/');
    }
    text = next_text(text);
    g_string_append(path, text);
    return next_text(text);
}

/* Returns why a path may have led elsewhere at the time of @call than it does now, or NULL. */
static const char *find_doubt(const struct entries *entries, const struct file_call *call,
                              const struct path_doubts *doubts, const struct path_node *node)
{
    if (doubts->by_descriptor || (doubts->by_process && node->type == PATH_ABSENT &&
                                  call->result >= 0 && !proc_holds(call->found.dev)))
        return "through a link in /proc";
    if (doubts->by_other_mounts)
        return "through the mounts of another process";
    if (doubts->vanished || doubts->relinked_ns > entries->unix_offset_ns + call->entered_ns)
        return "just as something outside the build changed a link or directory on the way";
    return NULL;
}

static struct path_node *resolve(struct entries *entries, const struct path_origin *origin,
                                 const struct file_call *call)
{
    struct tracer *tracer = entries->tracer;
    const char *path = entries->path->str;
    struct path_doubts doubts;
    struct path_node *node = path_resolver_resolve(tracer->resolver, origin, path,
                                                   file_calls_resolve_flags(call), &doubts);
    const char *doubt = find_doubt(entries, call, &doubts, node);
    if (doubt)
        emit_gap(tracer->emitter, GAP_PATH, call->process,
                 "a program used %s %s, so it may have been another file than the one recorded; "
                 "--backend ptrace is exact here",
                 path, doubt);
    return node;
}

static struct file_call call_of(const struct entries *entries, const struct log_entry *entry,
                                uint32_t process)
{
    return (struct file_call){process,
                              entry->op,
                              entry->op == FILE_EXEC_MISS ? 0 : entry->flags,
                              .result = entry->result,
                              .entered_ns = time_of(entries, entry->entered_ticks),
                              .returned_ns = time_of(entries, entry->returned_ticks),
                              .found = entry->found};
}

static void emit_fetched(struct entries *entries, const struct fetched *fetched)
{
    const struct log_entry *entry = entry_at(entries, fetched->offset);
    const struct path_origin origin = {fetched->pid, entry->tid, "/"};
    struct file_call call = call_of(entries, entry, fetched->process);
    const char *rest = join(entries->path, first_text(entry));
    call.path = resolve(entries, &origin, &call);
    if (call.op == FILE_RENAME) {
        call.replaced = *(const struct file_status *)(entry + 1);
        join(entries->path, rest);
        call.to = resolve(entries, &origin, &call);
    }
    file_events_emit(entries->tracer, &call);
}

static int compare_fetched(gconstpointer left, gconstpointer right)
{
    const struct fetched *a = left, *b = right;
    return (a->ticks > b->ticks) - (a->ticks < b->ticks);
}

/* Drops the first @count entries, and the room that they took. */
static void drop(struct entries *entries, unsigned count)
{
    g_array_remove_range(entries->fetched, 0, count);
    unsigned unused = entries->bytes->len;
    for (unsigned i = 0; i < entries->fetched->len; i++)
        unused = MIN(unused, g_array_index(entries->fetched, struct fetched, i).offset);
    for (unsigned i = 0; i < entries->fetched->len; i++)
        g_array_index(entries->fetched, struct fetched, i).offset -= unused;
    g_byte_array_remove_range(entries->bytes, 0, unused);
}

void entries_emit(struct entries *entries, uint64_t cutoff_ticks)
{
    if (!entries->bytes->len)
        return;
    g_array_sort(entries->fetched, compare_fetched);
    path_resolver_refresh(entries->tracer->resolver);
    calibrate(entries);
    unsigned count = 0;
    for (; count < entries->fetched->len; count++) {
        const struct fetched *fetched = &g_array_index(entries->fetched, struct fetched, count);
        if (fetched->ticks > cutoff_ticks)
            break;
        if (emitter_is_on(entries->tracer->emitter))
            emit_fetched(entries, fetched);
    }
    drop(entries, count);
}

struct exec_request *entries_read_exec(const struct lane *lane)
{
    uint32_t head = LANE_HEAD(lane->state);
    if (head > LANE_FULL)
        return NULL;
    uint16_t size;
    memcpy(&size, lane->entries + head, sizeof size);
    size = MIN(size, LANE_ROOM - head);
    g_autofree struct log_entry *entry = g_memdup2(lane->entries + head, size);
    /* An earlier holder's exec is still there, if it succeeded. */
    if (!is_whole(entry, size) || entry->op != FILE_EXEC_MISS ||
        entry->tid != LANE_HOLDER(lane->state))
        return NULL;
    g_autoptr(GString) path = g_string_new(NULL);
    const char *first_argument = join(path, first_text(entry));
    return exec_request_new(path->str, (unsigned)entry->flags, first_argument);
}

static struct path_node *resolve_now(struct entries *entries, struct task *task,
                                     const struct stub_path *path, const struct file_call *call)
{
    char text[PATH_MAX];
    if (!tracee_read_string(task->tid, (uintptr_t)path->text, text, sizeof text))
        return NULL;
    return task_paths_resolve(entries->tracer, task, path->dirfd, text,
                              file_calls_resolve_flags(call));
}

void entries_recover(struct entries *entries, struct task *task, const struct stub_frame *frame)
{
    if (frame->entry.op >= FILE_OP_COUNT || !call_is_event(frame->entry.op, frame->result))
        return;
    calibrate(entries);
    struct file_call call = call_of(entries, &frame->entry, task->thread_group->id);
    call.result = frame->result;
    call.returned_ns = entries->tracer->now_ns;
    call.replaced = frame->replaced;
    const struct stub_path *paths = frame->paths;
    if (call.op == FILE_OPEN) {
        if (!open_is_write(call.flags)) /* the stub may have been halfway through filling it in */
            call.found = (struct file_status){STATUS_UNKNOWN};
        file_calls_record_open(entries->tracer, task, paths->dirfd, (uintptr_t)paths->text, &call);
        return;
    }
    call.path = resolve_now(entries, task, &paths[0], &call);
    if (call.op == FILE_RENAME)
        call.to = resolve_now(entries, task, &paths[1], &call);
    if (call.path && (call.to || call.op != FILE_RENAME))
        file_events_emit(entries->tracer, &call);
    else
        task_unreadable(entries->tracer, task);
}
