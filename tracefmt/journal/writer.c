#include "tracefmt/journal/writer.h"

#include "base/error.h"
#include "tracefmt/container.h"
#include "tracefmt/journal/declared.h"
#include "tracefmt/journal/file_batch.h"
#include "tracefmt/journal/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct journal_writer {
    int fd;
    int failure; /* the errno of the write that failed, or 0 */
    struct chunk_writer chunks;
    /* These go last in their chunk, after the paths and processes that they name. */
    struct file_batch *files, *more_files;
    struct journal_filter filter;
    size_t filtered;  /* how much of chunks.records has been through it */
    uint64_t version; /* of the text filter that all the file is known to agree with */
};

static void put_vector(struct wire *out, uint32_t field, char **words)
{
    if (!words)
        return;
    size_t mark = wire_begin(out, field);
    for (; *words; words++)
        wire_append(out, *words, strlen(*words) + 1);
    wire_end(out, mark);
}

static void put_build_start(struct wire *out, const struct event *event)
{
    const struct build_start *start = &event->start;
    put_vector(out, FIELD_BUILD_START_ARGV, start->argv);
    wire_text(out, FIELD_BUILD_START_CWD, start->cwd);
    wire_text(out, FIELD_BUILD_START_BACKEND, start->backend);
    put_vector(out, FIELD_BUILD_START_LABELS, start->labels);
    wire_text(out, FIELD_BUILD_START_VERSION, start->version);
    wire_text(out, FIELD_BUILD_START_HOSTNAME, start->hostname);
    wire_text(out, FIELD_BUILD_START_KERNEL, start->kernel);
    wire_text(out, FIELD_BUILD_START_MACHINE, start->machine);
    wire_text(out, FIELD_BUILD_START_CPU_MODEL, start->cpu_model);
    wire_nonzero(out, FIELD_BUILD_START_CPU_COUNT, start->cpu_count);
    wire_nonzero(out, FIELD_BUILD_START_CPU_MILLICORES, start->cpu_millicores);
    wire_nonzero(out, FIELD_BUILD_START_MEMORY_BYTES, start->memory_bytes);
    wire_nonzero(out, FIELD_BUILD_START_START_UNIX_NS, start->start_unix_ns);
    wire_nonzero(out, FIELD_BUILD_START_FILE_EVENTS, start->file_events);
    wire_nonzero(out, FIELD_BUILD_START_REDACTED, start->redacted);
    wire_nonzero(out, FIELD_BUILD_START_FACTS, start->facts);
    wire_nonzero(out, FIELD_BUILD_START_CGROUP_MILLICORES, start->cgroup_millicores);
    wire_nonzero(out, FIELD_BUILD_START_CGROUP_MEMORY_BYTES, start->cgroup_memory_bytes);
}

static void put_spawn(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_SPAWN_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_SPAWN_PROCESS, event->spawn.process);
    wire_nonzero(out, FIELD_SPAWN_PARENT, event->spawn.parent);
    wire_nonzero(out, FIELD_SPAWN_PID, event->spawn.pid);
    wire_nonzero(out, FIELD_SPAWN_PPID, event->spawn.ppid);
    wire_nonzero(out, FIELD_SPAWN_CWD, event->spawn.cwd);
}

static void put_exec(struct wire *out, const struct event *event)
{
    const struct process_exec *exec = &event->exec;
    wire_nonzero(out, FIELD_EXEC_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_EXEC_PROCESS, exec->process);
    put_vector(out, FIELD_EXEC_ARGV, exec->argv);
    put_vector(out, FIELD_EXEC_ARGV_EXPANDED, exec->argv_expanded);
    put_vector(out, FIELD_EXEC_ENV, exec->env);
    wire_nonzero(out, FIELD_EXEC_EXE, exec->exe);
    wire_nonzero(out, FIELD_EXEC_SCRIPT, exec->script);
    wire_nonzero(out, FIELD_EXEC_CWD, exec->cwd);
    wire_text(out, FIELD_EXEC_EXE_ID, exec->exe_id);
    wire_nonzero(out, FIELD_EXEC_REDACTED, exec->redacted);
    for (uint32_t fd = 0; fd < G_N_ELEMENTS(exec->stdio); fd++)
        wire_text(out, FIELD_EXEC_STANDARD_INPUT + fd, exec->stdio[fd]);
}

static void put_exit(struct wire *out, const struct event *event)
{
    const struct usage *usage = &event->exit.usage;
    wire_nonzero(out, FIELD_EXIT_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_EXIT_PROCESS, event->exit.process);
    wire_nonzero(out, FIELD_EXIT_END, event->exit.end);
    wire_nonzero(out, FIELD_EXIT_STATUS, event->exit.status);
    wire_nonzero(out, FIELD_EXIT_USER_NS, usage->user_ns);
    wire_nonzero(out, FIELD_EXIT_SYS_NS, usage->sys_ns);
    wire_nonzero(out, FIELD_EXIT_MAX_RSS_BYTES, usage->max_rss_bytes);
    wire_nonzero(out, FIELD_EXIT_READ_BYTES, usage->read_bytes);
    wire_nonzero(out, FIELD_EXIT_WRITE_BYTES, usage->write_bytes);
    wire_nonzero(out, FIELD_EXIT_QUEUED_NS, usage->queued_ns);
    wire_text(out, FIELD_EXIT_JOBSERVER, event->exit.jobserver);
    wire_nonzero(out, FIELD_EXIT_OWNS_JOBSERVER, event->exit.owns_jobserver);
    wire_nonzero(out, FIELD_EXIT_OOM_KILLED, event->exit.oom_killed);
    wire_nonzero(out, FIELD_EXIT_HEADERS_CPU_NS, event->exit.headers_cpu_ns);
}

static void put_path(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_PATH_ID, event->path.id);
    wire_text(out, FIELD_PATH_TEXT, event->path.text);
    wire_nonzero(out, FIELD_PATH_REDACTED, event->path.redacted);
}

static void put_file_state(struct wire *out, const struct event *event)
{
    const struct file_state *state = &event->file_state.state;
    wire_nonzero(out, FIELD_FILE_STATE_PATH, event->file_state.path);
    wire_nonzero(out, FIELD_FILE_STATE_ROLE, event->file_state.role);
    wire_nonzero(out, FIELD_FILE_STATE_PRESENCE, state->presence);
    wire_nonzero(out, FIELD_FILE_STATE_SIZE, state->size);
    wire_nonzero(out, FIELD_FILE_STATE_MTIME_UNIX_NS, state->mtime_unix_ns);
    wire_nonzero(out, FIELD_FILE_STATE_HASH_STATUS, state->hash_status);
    if (state->hash_status != HASH_KNOWN)
        return;
    wire_tag(out, FIELD_FILE_STATE_HASH, WIRE_FIXED64);
    wire_append(out, &(uint64_t){GUINT64_TO_LE(state->hash)}, sizeof state->hash);
}

static void put_numbers(struct wire *out, uint32_t field, struct outline_numbers numbers)
{
    if (!numbers.count)
        return;
    size_t mark = wire_begin(out, field);
    for (uint32_t i = 0; i < numbers.count; i++)
        wire_append_varint(out, numbers.values[i]);
    wire_end(out, mark);
}

static void put_outline(struct wire *out, const struct event *event)
{
    const struct source_outline *outline = &event->outline;
    uint32_t columns = sizeof *outline->includes / sizeof(uint32_t);
    wire_nonzero(out, FIELD_OUTLINE_PATH, outline->path);
    wire_nonzero(out, FIELD_OUTLINE_TOKENS, outline->tokens);
    put_vector(out, FIELD_OUTLINE_SPELLINGS, outline->spellings);
    put_numbers(out, FIELD_OUTLINE_INCLUDES,
                (struct outline_numbers){(const uint32_t *)outline->includes,
                                         outline->include_count * columns});
    wire_nonzero(out, FIELD_OUTLINE_PLAIN_INCLUDES, outline->plain_includes);
    wire_nonzero(out, FIELD_OUTLINE_HAS_NAMES, outline->has_names);
    put_numbers(out, FIELD_OUTLINE_USES, outline->uses);
    put_numbers(out, FIELD_OUTLINE_CLASHES, outline->clashes);
}

static void put_load(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_LOAD_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_LOAD_CPU_NS, event->load.cpu_ns);
    wire_nonzero(out, FIELD_LOAD_RSS_BYTES, event->load.rss_bytes);
    wire_nonzero(out, FIELD_LOAD_OTHER_CPU_NS, event->load.contention.other_cpu_ns);
    wire_nonzero(out, FIELD_LOAD_THROTTLED_NS, event->load.contention.throttled_ns);
}

static void put_resident(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_RESIDENT_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_RESIDENT_PROCESS, event->resident.process);
    wire_nonzero(out, FIELD_RESIDENT_BYTES, event->resident.bytes);
}

static void put_pace(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_PACE_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_PACE_VERSION, event->pace.version);
    for (enum pace_part part = 0; part < PACE_PART_COUNT; part++)
        wire_nonzero(out, FIELD_PACE_COLD_NS + part, event->pace.part_ns[part]);
}

static void put_gap(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_GAP_TS_NS, event->ts_ns);
    wire_text(out, FIELD_GAP_KIND, event->gap.kind);
    wire_text(out, FIELD_GAP_DETAIL, event->gap.detail);
    wire_nonzero(out, FIELD_GAP_PROCESS, event->gap.process);
}

static void put_build_end(struct wire *out, const struct event *event)
{
    wire_nonzero(out, FIELD_BUILD_END_TS_NS, event->ts_ns);
    wire_nonzero(out, FIELD_BUILD_END_EXIT_CODE, event->end.exit_code);
    wire_nonzero(out, FIELD_BUILD_END_INTERRUPT_SIGNAL, event->end.interrupt_signal);
    wire_nonzero(out, FIELD_BUILD_END_INTERRUPT_NS, event->end.interrupt_ns);
    wire_nonzero(out, FIELD_BUILD_END_RECORDER_CPU_NS, event->end.recorder_cpu_ns);
    wire_nonzero(out, FIELD_BUILD_END_STOPPED_NS, event->end.stopped_ns);
    wire_nonzero(out, FIELD_BUILD_END_STOPS, event->end.stops);
    wire_nonzero(out, FIELD_BUILD_END_SLOW_OPENS, event->end.slow_opens);
    wire_nonzero(out, FIELD_BUILD_END_OOM_KILLS, event->end.oom_kills);
    wire_nonzero(out, FIELD_BUILD_END_UNOPENED_EDIT_UNIX_NS, event->end.unopened_edit_unix_ns);
}

static const struct {
    uint32_t field;
    void (*put)(struct wire *out, const struct event *event);
} encodings[] = {
    [EVENT_BUILD_START] = {FIELD_CHUNK_BUILD_START, put_build_start},
    [EVENT_SPAWN] = {FIELD_CHUNK_SPAWN, put_spawn},
    [EVENT_EXEC] = {FIELD_CHUNK_EXEC, put_exec},
    [EVENT_EXIT] = {FIELD_CHUNK_EXIT, put_exit},
    [EVENT_PATH] = {FIELD_CHUNK_PATH, put_path},
    [EVENT_FILE_STATE] = {FIELD_CHUNK_FILE_STATE, put_file_state},
    [EVENT_OUTLINE] = {FIELD_CHUNK_OUTLINE, put_outline},
    [EVENT_LOAD] = {FIELD_CHUNK_LOAD, put_load},
    [EVENT_RESIDENT] = {FIELD_CHUNK_RESIDENT, put_resident},
    [EVENT_PACE] = {FIELD_CHUNK_PACE, put_pace},
    [EVENT_GAP] = {FIELD_CHUNK_GAP, put_gap},
    [EVENT_BUILD_END] = {FIELD_CHUNK_BUILD_END, put_build_end},
};

static void write_packets(struct journal_writer *writer)
{
    struct wire *packets = &writer->chunks.packets;
    for (size_t done = 0; done < packets->length && !writer->failure;) {
        ssize_t written = write(writer->fd, packets->data + done, packets->length - done);
        if (written > 0)
            done += written;
        else if (written == 0 || errno != EINTR)
            writer->failure = written ? errno : ENOSPC;
    }
    packets->length = 0;
}

static void put_files(struct journal_writer *writer)
{
    if (!file_batch_is_empty(writer->files))
        file_batch_write(writer->files, chunk_writer_records(&writer->chunks), FIELD_CHUNK_FILES);
    if (!file_batch_is_empty(writer->more_files))
        file_batch_write(writer->more_files, chunk_writer_records(&writer->chunks),
                         FIELD_CHUNK_MORE_FILES);
}

static void filter_records(struct journal_writer *writer)
{
    journal_filter_records(&writer->filter, &writer->chunks.records, writer->filtered);
    writer->filtered = writer->chunks.records.length;
}

static void write_chunk(struct journal_writer *writer)
{
    put_files(writer);
    filter_records(writer);
    writer->filtered = 0;
    chunk_writer_close(&writer->chunks);
    write_packets(writer);
}

static void end_record(struct journal_writer *writer)
{
    filter_records(writer); /* at once, while the files that it names are likely to be there */
    if (chunk_writer_is_full(&writer->chunks))
        write_chunk(writer);
}

struct journal_writer *journal_writer_new(int fd, struct text_filter *filter)
{
    struct journal_writer *writer = g_new0(struct journal_writer, 1);
    writer->fd = fd;
    writer->filter.texts = filter;
    writer->version = filter ? filter->version : 0;
    writer->files = file_batch_new();
    writer->more_files = file_batch_new();
    container_header(&writer->chunks.packets, true);
    return writer;
}

void journal_writer_name_output(struct journal_writer *writer, const char *path)
{
    writer->chunks.packets.length = 0;
    container_partial_header(&writer->chunks.packets, path);
}

void journal_writer_free(struct journal_writer *writer)
{
    if (!writer)
        return;
    chunk_writer_clear(&writer->chunks);
    journal_filter_clear(&writer->filter);
    file_batch_free(writer->files);
    file_batch_free(writer->more_files);
    g_free(writer);
}

void journal_writer_add(struct journal_writer *writer, const struct event *event)
{
    if (writer->failure)
        return;
    if (event->kind == EVENT_FILE) {
        struct file_batch *batch = event->file.op < FILE_MKDIR ? writer->files : writer->more_files;
        if (file_batch_add(batch, event->ts_ns, &event->file))
            write_chunk(writer);
        return;
    }
    if (event->kind == EVENT_BUILD_END)
        put_files(writer);

    struct wire *out = chunk_writer_records(&writer->chunks);
    size_t record = wire_begin(out, encodings[event->kind].field);
    encodings[event->kind].put(out, event);
    wire_end(out, record);
    end_record(writer);
}

void journal_writer_add_declared(struct journal_writer *writer, const struct declared_graph *graph)
{
    for (uint32_t record = 0; record < graph->targets->len && !writer->failure; record++) {
        declared_write(chunk_writer_records(&writer->chunks), graph, record);
        end_record(writer);
    }
}

bool journal_writer_flush(struct journal_writer *writer, GError **error)
{
    write_chunk(writer);
    errno = writer->failure;
    return !writer->failure || error_set_errno(error, "cannot write the recording");
}

/* Room comes first, so that a full disk leaves the file as it was. */
static bool replace_file(struct journal_writer *writer, const struct wire *content)
{
    off_t size = (off_t)content->length;
    if (posix_fallocate(writer->fd, 0, size) != 0)
        return false;
    for (off_t done = 0, written; done < size; done += written) {
        written = pwrite(writer->fd, content->data + done, size - done, done);
        if (written <= 0)
            return false;
    }
    return ftruncate(writer->fd, size) == 0 && lseek(writer->fd, size, SEEK_SET) == size;
}

bool journal_writer_revise(struct journal_writer *writer, GBytes **unstored)
{
    write_chunk(writer);
    const struct text_filter *texts = writer->filter.texts;
    if (!texts || texts->version == writer->version)
        return false;
    g_auto(wire) stored = {0};
    for (ssize_t got = 1; got > 0; stored.length += MAX(got, 0))
        got = pread(writer->fd, wire_reserve(&stored, CHUNK_BYTES), CHUNK_BYTES,
                    (off_t)stored.length);
    struct wire_span file = {stored.data, stored.length};
    g_auto(wire) revised = {0};
    uint64_t version;
    do {
        version = texts->version;
        revised.length = 0;
        journal_filter_file(&writer->filter, file, &revised);
    } while (version != texts->version);

    bool changed = revised.length != file.length ||
                   (file.length && memcmp(revised.data, file.data, file.length) != 0);
    if (!changed || replace_file(writer, &revised))
        writer->version = version;
    else if (unstored)
        *unstored = g_bytes_new_take(g_steal_pointer(&revised.data), revised.length);
    return changed;
}
