#include "tracefmt/reader.h"

#include "model/error.h"
#include "tracefmt/arena.h"
#include "tracefmt/container.h"
#include "tracefmt/identify.h"
#include "tracefmt/records.h"

#include <fcntl.h>
#include <journal.pb-c.h>
#include <unistd.h>
#include <zlib.h>

#define READ_BYTES (1 << 20)

/* A recording is deflated already, so gzip gains little. More than this would multiply the memory
 * that a small file can claim. */
#define GZIP_MAX_RATIO 4

enum fault {
    FAULT_NONE,
    FAULT_CUT,
    FAULT_DAMAGED,
};

struct reader {
    struct wire_span file;
    struct wire_span rest; /* from the packet being read on */
    struct record_reader *records;
    struct arena arena;
    struct wire inflated;
    uint32_t next_chunk;
    bool saw_end; /* the record of the build's end */

    /* What saving the recording again takes: the whole chunks as they lie in the file, with
     * whatever a later version put in them, and one more with what was saved of a cut chunk and the
     * note of the loss. */
    struct wire_span journal;
    struct chunk_writer epilogue;
};

static size_t offset_of(const struct reader *reader, struct wire_span part)
{
    return part.data - reader->file.data;
}

static const Journal__ChunkStart *take_chunk_start(struct reader *reader, struct wire_span *records)
{
    struct wire_field field;
    if (wire_next(records, &field) != WIRE_FIELD || field.number != RECORD_CHUNK_START)
        return NULL;
    return arena_unpack(&reader->arena, &journal__chunk_start__descriptor, field.value);
}

/* Leaves in @records what follows the last whole one. */
static void read_records(struct reader *reader, struct wire_span *records)
{
    struct wire_field record;
    while (wire_next(records, &record) == WIRE_FIELD) {
        reader->saw_end |= record.number == RECORD_BUILD_END;
        record_reader_add(reader->records, &record);
    }
}

static enum fault read_chunk(struct reader *reader, struct wire_span stream,
                             struct wire_span packet, bool cut)
{
    if (!(cut ? chunk_inflate_cut : chunk_inflate)(&reader->inflated, stream, packet.length))
        return FAULT_DAMAGED;
    struct wire_span records = {reader->inflated.data, reader->inflated.length};
    const Journal__ChunkStart *start = take_chunk_start(reader, &records);
    if (!start || start->number != reader->next_chunk++)
        return cut ? FAULT_CUT : FAULT_DAMAGED;
    reader->epilogue.section = start->section;

    const uint8_t *first = records.data;
    read_records(reader, &records);
    if (cut) {
        wire_append(chunk_writer_records(&reader->epilogue), first, records.data - first);
        return FAULT_CUT;
    }
    if (records.length)
        record_reader_reject(reader->records, "a chunk ends in a malformed record");
    reader->journal.length = packet.data + packet.length - reader->journal.data;
    reader->epilogue.number++;
    return FAULT_NONE;
}

/* Only a packet that is @cut by the end of the file may end inside a field. */
static enum fault read_packet(struct reader *reader, struct wire_span packet, bool cut)
{
    struct wire_span fields = packet;
    for (;;) {
        struct wire_field field;
        enum wire_result result = wire_next(&fields, &field);
        if (result == WIRE_BAD || (result == WIRE_CUT && !cut) || field.number == PACKET_END_CRC32)
            return cut && result != WIRE_BAD ? FAULT_CUT : FAULT_DAMAGED;
        if (field.number == PACKET_CHUNK && field.value.length)
            return read_chunk(reader, field.value, packet, cut);
        if (result != WIRE_FIELD)
            return cut ? FAULT_CUT : FAULT_NONE;
    }
}

/* A file that still has its end marker was not cut: a packet that overruns it has a bad length. */
static enum fault read_packets(struct reader *reader, bool has_end, progress_function *progress)
{
    while (reader->rest.length) {
        struct wire_span after = reader->rest;
        struct wire_field packet;
        enum wire_result result = wire_next(&after, &packet);
        if (result == WIRE_BAD || (result == WIRE_CUT && has_end) || packet.number != FILE_PACKET ||
            packet.type != WIRE_BYTES)
            return FAULT_DAMAGED;
        enum fault fault = read_packet(reader, packet.value, result == WIRE_CUT);
        if (fault)
            return fault;
        reader->rest = after;
        if (progress)
            progress(offset_of(reader, after), reader->file.length);
    }
    return FAULT_NONE;
}

/* Takes the end marker off the back of the file. Returns whether there was one. */
static bool take_end_marker(struct reader *reader, bool *intact)
{
    if (reader->rest.length < END_MARKER_BYTES)
        return false;
    size_t length = reader->file.length - END_MARKER_BYTES;
    const uint8_t *found = reader->file.data + length;
    g_auto(wire) expected = {0};
    container_end_marker(&expected, container_crc32(0, reader->file.data, length));
    if (memcmp(found, expected.data, END_MARKER_BYTES - sizeof(uint32_t)) != 0)
        return false;
    *intact = memcmp(found, expected.data, END_MARKER_BYTES) == 0;
    reader->rest.length -= END_MARKER_BYTES;
    return true;
}

static char *describe_fault(const struct reader *reader, enum fault fault)
{
    if (fault == FAULT_CUT)
        return g_strdup_printf("is cut short at byte %zu", reader->file.length);
    if (reader->rest.length)
        return g_strdup_printf("is damaged at or after byte %zu", offset_of(reader, reader->rest));
    return g_strdup("is damaged (its checksum is wrong)");
}

/* The loss is written as a record and read back, so that it stays in any file saved from this. */
static void note_loss(struct reader *reader, enum fault fault, const char *description)
{
    g_autofree char *detail = g_strdup_printf(
        "the file %s; %s", description,
        reader->saw_end ? "the build's events are whole, but imported profiles may be missing and "
                          "'buildprof export --format perfetto' must draw the timeline again"
                        : "what came later is missing");
    g_auto(wire) gap = {0};
    wire_text(&gap, 2, fault == FAULT_CUT ? "cut" : "damaged");
    wire_text(&gap, 3, detail);
    wire_bytes(chunk_writer_records(&reader->epilogue), RECORD_LOSS, gap.data, gap.length);
    record_reader_add(reader->records,
                      &(struct wire_field){RECORD_LOSS, WIRE_BYTES, {gap.data, gap.length}});
}

static GBytes *keep_journal(struct reader *reader, GBytes *file)
{
    struct wire_span journal = reader->journal;
    chunk_writer_close(&reader->epilogue);
    if (!reader->epilogue.packets.length)
        return g_bytes_new_from_bytes(file, offset_of(reader, journal), journal.length);
    struct wire joined = {0};
    wire_append(&joined, journal.data, journal.length);
    wire_append(&joined, reader->epilogue.packets.data, reader->epilogue.packets.length);
    return g_bytes_new_take(joined.data, joined.length);
}

struct recording *trace_parse(GBytes *bytes, progress_function *progress, GError **error)
{
    struct reader reader = {.file = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)}};
    struct trace_header header;
    reader.rest = reader.file;
    if (!trace_identify(&reader.rest, &header, error))
        return NULL;
    reader.journal.data = reader.rest.data;
    reader.records = record_reader_new();

    bool intact = header.streamed;
    bool has_end = !header.streamed && take_end_marker(&reader, &intact);
    enum fault fault = read_packets(&reader, has_end, progress);
    if (!fault && (!intact || (header.streamed && !reader.next_chunk)))
        fault = has_end ? FAULT_DAMAGED : FAULT_CUT;
    g_autofree char *description = fault ? describe_fault(&reader, fault) : NULL;
    if (fault)
        note_loss(&reader, fault, description);

    g_autoptr(recording) result = record_reader_finish(reader.records);
    result->format = header.format;
    result->journal = keep_journal(&reader, bytes);
    result->journal_chunks = reader.epilogue.number;
    result->journal_profiles = result->profiles->len;
    chunk_writer_clear(&reader.epilogue);
    wire_clear(&reader.inflated);
    arena_clear(&reader.arena);

    if (!result->complete && !result->has_build && !result->profiles->len) {
        error_set(error,
                  "the recording %s, and nothing before that can be read; copy or record it "
                  "again",
                  description ? description : "is damaged in its first event");
        return NULL;
    }
    return g_steal_pointer(&result);
}

/* A gzip stream that is cut or damaged gives what it can, and the parser flags that. */
static bool read_all(gzFile in, struct wire *content, GError **error)
{
    for (size_t wanted = IDENTIFY_BYTES;; wanted = READ_BYTES) {
        int count = gzread(in, wire_reserve(content, wanted), wanted), status = Z_OK;
        if (count < 0)
            gzerror(in, &status);
        if (status == Z_ERRNO)
            return error_set_errno(error, "cannot read it");
        if (count < 0 && !content->length)
            return error_set(error, "its gzip compression is damaged; copy it again");
        if (count <= 0)
            return true;
        content->length += count;

        struct trace_header header;
        struct wire_span start = {content->data, content->length};
        if (wanted == IDENTIFY_BYTES && !trace_identify(&start, &header, error))
            return false;
        z_off_t packed = gzdirect(in) ? -1 : gzoffset(in);
        if (!gzdirect(in) && content->length > READ_BYTES + GZIP_MAX_RATIO * (size_t)MAX(packed, 0))
            return error_set(error,
                             "it is gzipped and too large to read that way; unpack it first");
    }
}

struct recording *trace_read(int fd, progress_function *progress, GError **error)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    gzFile in = copy < 0 ? NULL : gzdopen(copy, "rb");
    if (!in) {
        error_set_errno(error, "cannot read it");
        return NULL;
    }
    struct wire content = {0};
    bool whole = read_all(in, &content, error);
    gzclose(in);
    g_autoptr(GBytes) bytes = g_bytes_new_take(content.data, content.length);
    return whole ? trace_parse(bytes, progress, error) : NULL;
}
