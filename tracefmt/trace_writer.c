#include "tracefmt/trace_writer.h"

#include "base/background.h"
#include "base/error.h"
#include "tracefmt/container.h"
#include "tracefmt/journal/profile_writer.h"
#include "tracefmt/perfetto/writer.h"

#include <unistd.h>

struct trace_writer {
    FILE *stream;
    const struct recording *recording;
    struct background copying; /* the head of the journal */
    GError *failure;           /* of that */
    progress_function *progress;
    uint64_t written;
    uint32_t crc;
    struct timeline_sink *timeline;
};

static void store(void *context, const void *bytes, size_t length)
{
    struct trace_writer *writer = context;
    if (!length)
        return;
    fwrite(bytes, 1, length, writer->stream);
    writer->crc = container_crc32(writer->crc, bytes, length);
    writer->written += length;
}

static void report(void *context)
{
    const struct trace_writer *writer = context;
    if (writer->progress)
        writer->progress(writer->written, 0);
}

static void emit(void *writer, const void *bytes, size_t length)
{
    store(writer, bytes, length);
    report(writer);
}

static bool copy_part(const struct file_part *part, packet_function *take, void *context,
                      GError **error)
{
    g_autofree uint8_t *block = g_malloc(MIN(part->length, CHUNK_BYTES));
    uint32_t crc = 0;
    uint64_t done = 0;
    for (ssize_t got = 1; done < part->length && got; done += got) {
        got = pread(part->fd, block, MIN(part->length - done, CHUNK_BYTES),
                    (off_t)(part->offset + done));
        if (got < 0)
            return error_set_errno(error, "cannot read the recording again");
        crc = container_crc32(crc, block, got);
        take(context, block, got);
    }
    return (done == part->length && crc == part->crc) ||
           error_set(error, "the recording changed while it was being read; try again");
}

static void append(void *wire, const void *bytes, size_t length)
{
    wire_append(wire, bytes, length);
}

bool trace_hold_journal(struct recording *recording, GError **error)
{
    struct file_part *head = &recording->journal_head;
    if (!head->length)
        return true;
    g_auto(wire) all = {0};
    size_t rest_length;
    const void *rest = g_bytes_get_data(recording->journal, &rest_length);
    wire_reserve(&all, head->length + rest_length);
    if (!copy_part(head, append, &all, error))
        return false;
    wire_append(&all, rest, rest_length);
    g_bytes_unref(recording->journal);
    recording->journal = g_bytes_new_take(g_steal_pointer(&all.data), all.length);
    close(head->fd);
    *head = (struct file_part){0};
    return true;
}

static void write_new_profiles(struct trace_writer *writer, const struct recording *recording)
{
    g_auto(chunk_writer) chunks = {.number = recording->journal_chunks, SECTION_PROFILES};
    for (guint i = recording->journal_profiles; i < recording->profiles->len; i++) {
        profile_write(&chunks, recording->profiles->pdata[i]);
        emit(writer, chunks.packets.data, chunks.packets.length);
        chunks.packets.length = 0;
    }
    chunk_writer_close(&chunks);
    emit(writer, chunks.packets.data, chunks.packets.length);
}

static void copy_head(void *data)
{
    struct trace_writer *writer = data;
    copy_part(&writer->recording->journal_head, store, writer, &writer->failure);
}

struct trace_writer *trace_writer_new(FILE *stream, const struct recording *recording,
                                      progress_function *progress)
{
    g_assert(recording->journal || !recording->has_build);
    struct trace_writer *writer = g_new(struct trace_writer, 1);
    *writer = (struct trace_writer){stream, recording, .progress = progress};

    g_auto(wire) header = {0};
    container_header(&header, false);
    store(writer, header.data, header.length);
    if (recording->journal_head.length > CHUNK_BYTES)
        background_start(&writer->copying, copy_head, writer);
    else
        copy_head(writer);
    return writer;
}

struct timeline_sink *trace_writer_timeline(struct trace_writer *writer,
                                            const struct string_table *paths, GError **error)
{
    const struct recording *recording = writer->recording;
    background_wait(&writer->copying);
    if (writer->failure) {
        g_propagate_error(error, g_steal_pointer(&writer->failure));
        return NULL;
    }
    if (recording->journal)
        emit(writer, g_bytes_get_data(recording->journal, NULL),
             g_bytes_get_size(recording->journal));
    write_new_profiles(writer, recording);
    writer->timeline =
        perfetto_writer_new(recording, paths, (struct packet_output){store, report, writer});
    return writer->timeline;
}

void trace_writer_finish(struct trace_writer *writer)
{
    if (writer->timeline) {
        perfetto_writer_finish(writer->timeline);
        g_auto(wire) end = {0};
        container_end_marker(&end, writer->crc);
        emit(writer, end.data, end.length);
    }
    g_free(writer);
}
