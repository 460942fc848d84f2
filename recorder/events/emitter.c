#include "recorder/events/emitter.h"

#include "recorder/events/queue.h"

enum {
    FLUSH_BYTES = 128 << 10,
    FILE_BACKLOG_BYTES = 24 << 20, /* beyond this, file events are dropped */
    BACKLOG_BYTES = 48 << 20,      /* beyond this, the recording is cut */
    MAX_GAPS_OF_A_KIND = 200,
};

struct emitter {
    struct queue *queue; /* NULL once the pipe is closed */
    int64_t now_ns;
    size_t flush_at;
    bool closed, ignores_files;
    uint32_t process_count, path_count;
    uint64_t dropped;
    GHashTable *gaps; /* set of "KIND DETAIL" */
    unsigned gap_counts[GAP_UNKNOWN];
};

struct emitter *emitter_new(int fd)
{
    struct emitter *emitter = g_new0(struct emitter, 1);
    emitter->queue = queue_new(fd);
    emitter->flush_at = FLUSH_BYTES;
    emitter->gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return emitter;
}

void emitter_set_time(struct emitter *emitter, int64_t now_ns)
{
    emitter->now_ns = now_ns;
}

void emitter_ignore_files(struct emitter *emitter)
{
    emitter->ignores_files = true;
}

bool emitter_is_on(const struct emitter *emitter)
{
    return !emitter->closed;
}

bool emitter_takes_files(const struct emitter *emitter)
{
    return emitter_is_on(emitter) && !emitter->ignores_files &&
           queue_backlog(emitter->queue) < FILE_BACKLOG_BYTES;
}

static void send_event(struct emitter *emitter, const struct event *event)
{
    queue_send(emitter->queue, event);
    if (queue_backlog(emitter->queue) < emitter->flush_at)
        return;
    if (!queue_flush(emitter->queue, false))
        emitter->closed = true;
    emitter->flush_at = queue_backlog(emitter->queue) + FLUSH_BYTES;
}

static void send_gap(struct emitter *emitter, enum gap_kind kind, uint32_t process,
                     const char *detail)
{
    send_event(emitter,
               &(struct event){EVENT_GAP, emitter->now_ns,
                               .gap = {(char *)gap_rules[kind].name, (char *)detail, process}});
}

void emit(struct emitter *emitter, const struct event *event)
{
    if (!emitter_is_on(emitter))
        return;
    if (queue_backlog(emitter->queue) < BACKLOG_BYTES) {
        send_event(emitter, event);
        return;
    }
    send_gap(emitter, GAP_LOST, 0, "recording stopped here because its writer was stalled");
    emitter->closed = true;
}

void emit_secret(struct emitter *emitter, const char *variable)
{
    if (emitter_is_on(emitter))
        queue_send_secret(emitter->queue, variable);
}

void emit_sighting(struct emitter *emitter, const struct sighting *sighting)
{
    if (emitter_is_on(emitter))
        queue_send_sighting(emitter->queue, sighting);
}

uint32_t emit_spawn(struct emitter *emitter, int64_t ts_ns, struct process_spawn spawn)
{
    if (!emitter_is_on(emitter))
        return 0;
    spawn.process = ++emitter->process_count;
    emit(emitter, &(struct event){EVENT_SPAWN, ts_ns, .spawn = spawn});
    return spawn.process;
}

uint32_t emit_path(struct emitter *emitter, struct path_node *node)
{
    if (node && !node->id && emitter_is_on(emitter)) {
        node->id = ++emitter->path_count;
        emit(emitter, &(struct event){EVENT_PATH, emitter->now_ns, .path = {node->id, node->text}});
    }
    return node ? node->id : 0;
}

bool emit_file(struct emitter *emitter, int64_t ts_ns, struct file_event file,
               struct path_node *path, struct path_node *to)
{
    if (!emitter_takes_files(emitter)) {
        emitter->dropped += !emitter->ignores_files;
        return false;
    }
    file.path = emit_path(emitter, path);
    file.to = emit_path(emitter, to);
    emit(emitter, &(struct event){EVENT_FILE, ts_ns, .file = file});
    return true;
}

void emit_gap(struct emitter *emitter, enum gap_kind kind, uint32_t process, const char *format,
              ...)
{
    if (!emitter_is_on(emitter))
        return;
    unsigned count = emitter->gap_counts[kind];
    if (count > MAX_GAPS_OF_A_KIND)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    if (!g_hash_table_add(emitter->gaps, g_strdup_printf("%u %u %s", kind, process, detail)))
        return;
    emitter->gap_counts[kind]++;
    if (count == MAX_GAPS_OF_A_KIND)
        send_gap(emitter, kind, 0, "there are more gaps of this kind, which are not listed");
    else
        send_gap(emitter, kind, process, detail);
}

static void report_dropped(struct emitter *emitter)
{
    if (emitter->dropped)
        emit_gap(emitter, GAP_LOST, 0,
                 "%" G_GUINT64_FORMAT " file events were dropped because the writer fell behind",
                 emitter->dropped);
    emitter->dropped = 0;
}

void emit_end(struct emitter *emitter, int64_t ts_ns, const struct build_end *end)
{
    if (!emitter_is_on(emitter))
        return;
    report_dropped(emitter);
    send_event(emitter, &(struct event){EVENT_BUILD_END, ts_ns, .end = *end});
    emitter->closed = true;
    emitter_flush(emitter, false);
}

bool emitter_flush(struct emitter *emitter, bool wait)
{
    if (!emitter->queue)
        return false;
    if (queue_backlog(emitter->queue) < FILE_BACKLOG_BYTES / 2)
        report_dropped(emitter);
    bool heard = queue_flush(emitter->queue, wait);
    emitter->flush_at = queue_backlog(emitter->queue) + FLUSH_BYTES;
    if (heard && !(emitter->closed && queue_backlog(emitter->queue) == 0))
        return true;
    emitter->closed = true;
    g_clear_pointer(&emitter->queue, queue_free);
    g_clear_pointer(&emitter->gaps, g_hash_table_unref);
    return false;
}
