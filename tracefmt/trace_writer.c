#include "tracefmt/trace_writer.h"

#include "tracefmt/container.h"
#include "tracefmt/journal/profile_writer.h"
#include "tracefmt/perfetto/writer.h"

struct trace_writer {
    FILE *stream;
    progress_function *progress;
    uint64_t written;
    uint32_t crc;
    struct timeline_sink *timeline;
};

static void emit(void *context, const void *bytes, size_t length)
{
    struct trace_writer *writer = context;
    if (!length)
        return;
    fwrite(bytes, 1, length, writer->stream);
    writer->crc = container_crc32(writer->crc, bytes, length);
    writer->written += length;
    if (writer->progress)
        writer->progress(writer->written, 0);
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

struct trace_writer *trace_writer_new(FILE *stream, const struct recording *recording,
                                      const struct string_table *paths, progress_function *progress)
{
    g_assert(recording->journal || !recording->has_build);
    struct trace_writer *writer = g_new0(struct trace_writer, 1);
    writer->stream = stream;
    writer->progress = progress;

    g_auto(wire) header = {0};
    container_header(&header, false);
    emit(writer, header.data, header.length);
    if (recording->journal)
        emit(writer, g_bytes_get_data(recording->journal, NULL),
             g_bytes_get_size(recording->journal));
    write_new_profiles(writer, recording);
    writer->timeline = perfetto_writer_new(recording, paths, emit, writer);
    return writer;
}

struct timeline_sink *trace_writer_timeline(struct trace_writer *writer)
{
    return writer->timeline;
}

void trace_writer_finish(struct trace_writer *writer)
{
    perfetto_writer_finish(writer->timeline);
    g_auto(wire) end = {0};
    container_end_marker(&end, writer->crc);
    emit(writer, end.data, end.length);
    g_free(writer);
}
