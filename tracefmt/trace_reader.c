#include "tracefmt/trace_reader.h"

#include "base/arrays.h"
#include "base/background.h"
#include "base/error.h"
#include "model/gap_kinds.h"
#include "tracefmt/arena.h"
#include "tracefmt/container.h"
#include "tracefmt/identify.h"
#include "tracefmt/journal/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <journal.pb-c.h>
#include <unistd.h>

/* A recording is deflated already, so packing gains little. More than this would multiply the
 * memory that a small file can claim. */
const struct inflation trace_inflation = {1 << 20, 4};

#define WORTH_A_THREAD_BYTES (CHUNK_BYTES / 16)

enum fault {
    FAULT_NONE,
    FAULT_CUT,
    FAULT_DAMAGED,
    FAULT_CHECKSUM,
    FAULT_TAIL,
};

/* A chunk on its way in. */
struct chunk {
    struct wire_span stream;
    size_t packet_bytes;
    bool cut, is_sound, has_start;
    uint32_t number, section;
    struct wire inflated;
    struct wire_span records; /* all that follow its start */
    struct wire_span rest;    /* of those, what is not in the batch */
    struct record_batch batch;
};

struct reader {
    struct byte_stream *file; /* stands at the packet being read */
    uint32_t crc;             /* of what precedes that */
    struct journal_reader *records;
    struct chunk chunks[2]; /* one is unpacked while the other is read */
    struct chunk *pending;  /* the last whole one, if it is not yet read */
    uint32_t next_chunk;
    bool saw_end; /* the record of the build's end */

    /* What saving the recording again takes: the whole chunks as they lie in the file, with
     * whatever a later version put in them, and one more with what was saved of a cut chunk and the
     * note of the loss. */
    struct file_part head; /* its fd is -1 if the file cannot be read again */
    struct wire journal;
    struct chunk_writer epilogue;
};

static struct wire_span peek(struct reader *reader, size_t wanted)
{
    struct bytes next = stream_peek(reader->file, wanted);
    return (struct wire_span){next.data, next.size};
}

/* Moves on to @rest, which is the end of what peek() gave. */
static void skip_to(struct reader *reader, struct wire_span rest)
{
    const uint8_t *start = peek(reader, 0).data;
    reader->crc = container_crc32(reader->crc, start, rest.data - start);
    stream_skip(reader->file, rest.data - start);
}

static void take_chunk_start(struct chunk *chunk)
{
    g_auto(arena) memory = {0};
    struct wire_field field;
    const Journal__ChunkStart *start = NULL;
    if (wire_next(&chunk->records, &field) == WIRE_FIELD && field.number == FIELD_CHUNK_START)
        start = arena_unpack(&memory, &journal__chunk_start__descriptor, field.value);
    chunk->has_start = start != NULL;
    chunk->number = start ? start->number : 0;
    chunk->section = start ? start->section : 0;
}

static void unpack_chunk(void *data)
{
    struct chunk *chunk = data;
    chunk->is_sound = (chunk->cut ? chunk_inflate_cut : chunk_inflate)(
        &chunk->inflated, chunk->stream, chunk->packet_bytes);
    if (!chunk->is_sound)
        return;
    chunk->records = (struct wire_span){chunk->inflated.data, chunk->inflated.length};
    take_chunk_start(chunk);
    chunk->rest = chunk->records;
    record_batch_unpack(&chunk->batch, &chunk->rest);
}

/* Reads @batch and then @rest, in which it leaves what follows the last whole record. */
static void read_records(struct reader *reader, struct record_batch *batch, struct wire_span *rest)
{
    do {
        FOR_ROWS (const struct unpacked_record, record, batch->records)
            reader->saw_end |= record->number == FIELD_CHUNK_BUILD_END;
        journal_reader_add(reader->records, batch);
    } while (record_batch_unpack(batch, rest));
}

static void read_pending(struct reader *reader)
{
    struct chunk *chunk = g_steal_pointer(&reader->pending);
    if (!chunk)
        return;
    read_records(reader, &chunk->batch, &chunk->rest);
    if (chunk->rest.length)
        journal_reader_reject(reader->records, "a chunk ends in a malformed record");
}

/* Unpacks @chunk while the records of the one before are read. */
static void unpack_next(struct reader *reader, struct chunk *chunk)
{
    struct background unpacking = {0};
    if (reader->pending && reader->pending->records.length >= WORTH_A_THREAD_BYTES)
        background_start(&unpacking, unpack_chunk, chunk);
    else
        unpack_chunk(chunk);
    read_pending(reader);
    background_wait(&unpacking);
}

/* Keeps the packet that the file stands at, and that ends at @end. */
static void keep_chunk(struct reader *reader, const uint8_t *end)
{
    const uint8_t *start = peek(reader, 0).data;
    struct file_part *head = &reader->head;
    if (head->fd >= 0 && head->offset + head->length == stream_offset(reader->file)) {
        head->length += end - start;
        head->crc = container_crc32(head->crc, start, end - start);
    } else {
        wire_append(&reader->journal, start, end - start);
    }
    reader->epilogue.number++;
}

static enum fault read_chunk(struct reader *reader, struct wire_span stream,
                             struct wire_span packet, bool cut)
{
    struct chunk *chunk = &reader->chunks[reader->next_chunk % G_N_ELEMENTS(reader->chunks)];
    chunk->stream = stream;
    chunk->packet_bytes = packet.length;
    chunk->cut = cut;
    unpack_next(reader, chunk);
    if (!chunk->is_sound)
        return FAULT_DAMAGED;
    if (!chunk->has_start || chunk->number != reader->next_chunk++)
        return cut ? FAULT_CUT : FAULT_DAMAGED;
    reader->epilogue.section = chunk->section;

    if (cut) {
        read_records(reader, &chunk->batch, &chunk->rest);
        wire_append(chunk_writer_records(&reader->epilogue), chunk->records.data,
                    chunk->records.length - chunk->rest.length);
        return FAULT_CUT;
    }
    reader->pending = chunk;
    keep_chunk(reader, packet.data + packet.length);
    return FAULT_NONE;
}

/* Only a packet that is @cut by the end of the file may end inside a field. */
static enum fault read_packet(struct reader *reader, struct wire_span packet, bool cut)
{
    struct wire_span fields = packet;
    for (;;) {
        struct wire_field field;
        enum wire_result result = wire_next(&fields, &field);
        if (result == WIRE_BAD || (result == WIRE_CUT && !cut) ||
            field.number == FIELD_PACKET_END_CRC32)
            return cut && result != WIRE_BAD ? FAULT_CUT : FAULT_DAMAGED;
        if (field.number == FIELD_PACKET_CHUNK && field.value.length)
            return read_chunk(reader, field.value, packet, cut);
        if (result != WIRE_FIELD)
            return cut ? FAULT_CUT : FAULT_NONE;
    }
}

/* Whether the END_MARKER_BYTES at @bytes are an end marker; if @whole, with the right checksum. */
static bool is_end_marker(const struct reader *reader, const uint8_t *bytes, bool whole)
{
    g_auto(wire) expected = {0};
    container_end_marker(&expected, reader->crc);
    return memcmp(bytes, expected.data, END_MARKER_BYTES - (whole ? 0 : sizeof(uint32_t))) == 0;
}

/* Reads until the next packet is whole, or never can be. Sets @after to what follows it, or to all
 * that is left if it is cut. */
static enum wire_result peek_packet(struct reader *reader, struct wire_field *packet,
                                    struct wire_span *after)
{
    for (size_t wanted = 1;; wanted = after->length + 1) {
        *after = peek(reader, wanted);
        enum wire_result result = wire_next(after, packet);
        if (result != WIRE_END &&
            (packet->number != FIELD_FILE_PACKET || packet->type != WIRE_BYTES))
            return WIRE_BAD;
        if (result != WIRE_CUT || after->length < wanted)
            return result;
        if (after->length > PACKET_MAX_BYTES)
            return WIRE_BAD;
    }
}

static enum fault read_packets(struct reader *reader, bool streamed, progress_function *progress)
{
    for (;;) {
        struct wire_span next = peek(reader, END_MARKER_BYTES + 1), after;
        if (!streamed && next.length >= END_MARKER_BYTES &&
            is_end_marker(reader, next.data, false)) {
            if (!is_end_marker(reader, next.data, true))
                return FAULT_CHECKSUM;
            return next.length > END_MARKER_BYTES ? FAULT_TAIL : FAULT_NONE;
        }

        struct wire_field packet;
        enum wire_result result = peek_packet(reader, &packet, &after);
        if (result == WIRE_END)
            return streamed && reader->next_chunk ? FAULT_NONE : FAULT_CUT;
        /* A file that still has its end marker was not cut: the packet has a bad length. */
        if (result == WIRE_BAD ||
            (result == WIRE_CUT && !streamed && after.length >= END_MARKER_BYTES &&
             is_end_marker(reader, after.data + after.length - END_MARKER_BYTES, false)))
            return FAULT_DAMAGED;
        enum fault fault = read_packet(reader, packet.value, result == WIRE_CUT);
        if (fault)
            return fault;
        skip_to(reader, after);
        if (progress)
            progress(stream_offset(reader->file), stream_size(reader->file));
    }
}

static char *describe_fault(struct reader *reader, enum fault fault)
{
    uint64_t offset = stream_offset(reader->file);
    if (fault == FAULT_CUT)
        return g_strdup_printf("is cut short at byte %" PRIu64, offset + peek(reader, 0).length);
    if (fault == FAULT_DAMAGED)
        return g_strdup_printf("is damaged at or after byte %" PRIu64, offset);
    if (fault == FAULT_TAIL)
        return g_strdup_printf("has other bytes after its end, from byte %" PRIu64 " on",
                               offset + END_MARKER_BYTES);
    return g_strdup("is damaged (its checksum is wrong)");
}

/* The loss is written as a record and read back, so that it stays in any file saved from this. */
static void note_loss(struct reader *reader, enum fault fault, const char *description)
{
    const char *loss = "what came later is missing";
    if (fault == FAULT_TAIL)
        loss = "that part is left out, and what precedes it is whole";
    else if (reader->saw_end)
        loss = "the build's events are whole, but imported profiles may be missing and "
               "'buildprof export --format perfetto' must draw the timeline again";
    g_autofree char *detail = g_strdup_printf("the file %s; %s", description, loss);
    g_auto(wire) gap = {0};
    wire_text(&gap, FIELD_GAP_KIND, gap_rules[fault == FAULT_CUT ? GAP_CUT : GAP_DAMAGED].name);
    wire_text(&gap, FIELD_GAP_DETAIL, detail);
    struct wire *records = chunk_writer_records(&reader->epilogue);
    size_t before = records->length;
    wire_bytes(records, FIELD_CHUNK_LOSS, gap.data, gap.length);
    g_auto(record_batch) batch = {0};
    record_batch_unpack(&batch,
                        &(struct wire_span){records->data + before, records->length - before});
    journal_reader_add(reader->records, &batch);
}

static GBytes *keep_journal(struct reader *reader)
{
    chunk_writer_close(&reader->epilogue);
    wire_append(&reader->journal, reader->epilogue.packets.data, reader->epilogue.packets.length);
    return g_bytes_new_take(reader->journal.data, reader->journal.length);
}

/* @fd is the file under the stream, byte for byte, or else -1. */
static struct recording *read_file(struct byte_stream *file, int fd, progress_function *progress,
                                   GError **error)
{
    struct reader reader = {.file = file};
    struct trace_header header;
    struct wire_span rest = peek(&reader, IDENTIFY_BYTES);
    if (!trace_identify(&rest, &header, error)) {
        stream_check(file, error);
        return NULL;
    }
    skip_to(&reader, rest);
    reader.records = journal_reader_new();
    reader.head.fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    reader.head.offset = stream_offset(file);

    enum fault fault = read_packets(&reader, header.streamed, progress);
    read_pending(&reader);
    for (size_t i = 0; i < G_N_ELEMENTS(reader.chunks); i++) {
        wire_clear(&reader.chunks[i].inflated);
        record_batch_clear(&reader.chunks[i].batch);
    }
    if (fault == FAULT_CUT && !stream_is_drained(file))
        fault = FAULT_DAMAGED;
    g_autofree char *description = fault ? describe_fault(&reader, fault) : NULL;
    if (fault)
        note_loss(&reader, fault, description);

    g_autoptr(recording) result = journal_reader_finish(reader.records);
    result->format = header.format;
    if (reader.head.fd >= 0 && !reader.head.length)
        close(reader.head.fd);
    result->journal_head = reader.head;
    result->journal = keep_journal(&reader);
    result->journal_chunks = reader.epilogue.number;
    result->journal_profiles = result->profiles->len;
    chunk_writer_clear(&reader.epilogue);

    if (!stream_is_damaged(file) && !stream_check(file, error))
        return NULL;
    if (!result->complete && !result->has_build && !result->profiles->len) {
        error_set(error,
                  "the recording %s, and nothing before that can be read; copy or record it "
                  "again",
                  description ? description : "is damaged in its first event");
        return NULL;
    }
    return g_steal_pointer(&result);
}

struct recording *trace_read_stream(struct byte_stream *file, progress_function *progress,
                                    GError **error)
{
    return read_file(file, -1, progress, error);
}

struct recording *trace_read(int fd, progress_function *progress, GError **error)
{
    bool is_at_start = lseek(fd, 0, SEEK_CUR) == 0;
    g_autoptr(byte_stream) file = stream_new(fd, trace_inflation);
    return read_file(file, is_at_start && stream_size(file) ? fd : -1, progress, error);
}

struct recording *trace_parse(GBytes *bytes, progress_function *progress, GError **error)
{
    struct bytes memory = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    g_autoptr(byte_stream) file = stream_from_memory(memory, trace_inflation);
    return trace_read_stream(file, progress, error);
}
