#include "recorder/events/emitter.h"

#include "recorder/events/queue.h"

enum {
    FLUSH_BYTES = 128 << 10,
    FILE_BACKLOG_BYTES = 24 << 20, /* beyond this, file events are dropped */
    BACKLOG_BYTES = 48 << 20,      /* beyond this, the recording is cut */
    MAX_GAPS_OF_A_KIND = 200,
};

struct emitter {
    struct queue *queue;
    size_t flush_at;
    bool closed;
    uint32_t process_count, path_count;
    uint64_t dropped;
    GHashTable *gaps;      /* set of "KIND DETAIL" */
    GHashTable *gap_kinds; /* kind -> count */
};

struct emitter *emitter_new(int fd)
{
    struct emitter *emitter = g_new0(struct emitter, 1);
    emitter->queue = queue_new(fd);
    emitter->flush_at = FLUSH_BYTES;
    emitter->gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    emitter->gap_kinds = g_hash_table_new(g_str_hash, g_str_equal);
    return emitter;
}

bool emit_is_on(const struct tracer *tracer)
{
    return tracer->emitter && !tracer->emitter->closed;
}

static void send_event(struct tracer *tracer, const struct event *event)
{
    struct emitter *emitter = tracer->emitter;
    queue_send(emitter->queue, event);
    if (queue_backlog(emitter->queue) < emitter->flush_at)
        return;
    if (!queue_flush(emitter->queue, false))
        emitter->closed = true;
    emitter->flush_at = queue_backlog(emitter->queue) + FLUSH_BYTES;
}

static void send_gap(struct tracer *tracer, const char *kind, uint32_t process, const char *detail)
{
    send_event(tracer, &(struct event){EVENT_GAP, tracer->now_ns,
                                       .gap = {(char *)kind, (char *)detail, process}});
}

void emit(struct tracer *tracer, const struct event *event)
{
    if (!emit_is_on(tracer))
        return;
    if (queue_backlog(tracer->emitter->queue) < BACKLOG_BYTES) {
        send_event(tracer, event);
        return;
    }
    send_gap(tracer, "lost", 0, "recording stopped here because its writer was stalled");
    tracer->emitter->closed = true;
}

void emit_secret(struct tracer *tracer, const char *variable)
{
    if (emit_is_on(tracer))
        queue_send_secret(tracer->emitter->queue, variable);
}

uint32_t emit_spawn(struct tracer *tracer, int64_t ts_ns, struct process_spawn spawn)
{
    if (!emit_is_on(tracer))
        return 0;
    spawn.process = ++tracer->emitter->process_count;
    emit(tracer, &(struct event){EVENT_SPAWN, ts_ns, .spawn = spawn});
    return spawn.process;
}

uint32_t emit_path(struct tracer *tracer, struct path_node *node)
{
    if (node && !node->id && emit_is_on(tracer)) {
        node->id = ++tracer->emitter->path_count;
        emit(tracer, &(struct event){EVENT_PATH, tracer->now_ns, .path = {node->id, node->text}});
    }
    return node ? node->id : 0;
}

void emit_file(struct tracer *tracer, int64_t ts_ns, struct file_event file, struct path_node *path,
               struct path_node *to)
{
    if (!emit_is_on(tracer) || !tracer->session->file_events)
        return;
    if (queue_backlog(tracer->emitter->queue) >= FILE_BACKLOG_BYTES) {
        tracer->emitter->dropped++;
        return;
    }
    if (file.op != FILE_MISS && file.op != FILE_SYMLINK) {
        file.flags |= path->type == PATH_DIRECTORY ? FILE_DIRECTORY : 0;
        file.flags |= path->type == PATH_FIFO || path->type == PATH_DEVICE ? FILE_SPECIAL : 0;
    }
    file.path = emit_path(tracer, path);
    file.to = emit_path(tracer, to);
    emit(tracer, &(struct event){EVENT_FILE, ts_ns, .file = file});
}

void emit_gap(struct tracer *tracer, const char *kind, uint32_t process, const char *format, ...)
{
    if (!emit_is_on(tracer))
        return;
    struct emitter *emitter = tracer->emitter;
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(emitter->gap_kinds, kind));
    if (count > MAX_GAPS_OF_A_KIND)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    if (!g_hash_table_add(emitter->gaps, g_strdup_printf("%s %u %s", kind, process, detail)))
        return;
    g_hash_table_insert(emitter->gap_kinds, (char *)kind, GUINT_TO_POINTER(count + 1));
    if (count == MAX_GAPS_OF_A_KIND)
        send_gap(tracer, kind, 0, "there are more gaps of this kind, which are not listed");
    else
        send_gap(tracer, kind, process, detail);
}

static void report_dropped(struct tracer *tracer)
{
    struct emitter *emitter = tracer->emitter;
    if (emitter->dropped)
        emit_gap(tracer, "lost", 0,
                 "%" G_GUINT64_FORMAT " file events were dropped because the writer fell behind",
                 emitter->dropped);
    emitter->dropped = 0;
}

void emit_end(struct tracer *tracer)
{
    if (!emit_is_on(tracer))
        return;
    report_dropped(tracer);
    send_event(tracer,
               &(struct event){EVENT_BUILD_END, tracer->command_end_ns, .end = tracer->end});
    tracer->emitter->closed = true;
    emit_flush(tracer, false);
}

void emit_flush(struct tracer *tracer, bool wait)
{
    struct emitter *emitter = tracer->emitter;
    if (!emitter)
        return;
    if (queue_backlog(emitter->queue) < FILE_BACKLOG_BYTES / 2)
        report_dropped(tracer);
    bool heard = queue_flush(emitter->queue, wait);
    emitter->flush_at = queue_backlog(emitter->queue) + FLUSH_BYTES;
    if (heard && !(emitter->closed && queue_backlog(emitter->queue) == 0))
        return;
    queue_free(emitter->queue);
    g_hash_table_unref(emitter->gaps);
    g_hash_table_unref(emitter->gap_kinds);
    g_clear_pointer(&tracer->emitter, g_free);
}
