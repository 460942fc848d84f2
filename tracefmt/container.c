#include "tracefmt/container.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

/* Deflating competes with the build for CPU, and higher levels gain only a few percent. */
#define DEFLATE_LEVEL 1

/* Enough for a chunk unless it has a huge record. More is taken only as the records need it. */
#define USUAL_ROOM (4 << 20)

static void put_header(struct wire *out, bool streamed, const char *output)
{
    size_t packet = wire_begin(out, FIELD_FILE_PACKET);
    size_t header = wire_begin(out, FIELD_PACKET_HEADER);
    wire_text(out, FIELD_HEADER_MAGIC, FORMAT_MAGIC);
    wire_varint(out, FIELD_HEADER_FORMAT, FORMAT_VERSION);
    wire_nonzero(out, FIELD_HEADER_STREAMED, streamed);
    wire_text(out, FIELD_HEADER_OUTPUT, output);
    wire_end(out, header);
    wire_end(out, packet);
}

void container_header(struct wire *out, bool streamed)
{
    put_header(out, streamed, NULL);
}

void container_partial_header(struct wire *out, const char *output)
{
    put_header(out, true, strlen(output) <= HEADER_MAX_PATH ? output : NULL);
}

void container_end_marker(struct wire *out, uint32_t crc)
{
    size_t packet = wire_begin(out, FIELD_FILE_PACKET);
    wire_fixed32(out, FIELD_PACKET_END_CRC32, crc);
    wire_end(out, packet);
}

void container_deflate(struct wire *out, const void *bytes, size_t length)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!deflater)
        g_error("out of memory");
    size_t room = libdeflate_zlib_compress_bound(deflater, length);
    uint8_t *stream = wire_reserve(out, room);
    out->length += libdeflate_zlib_compress(deflater, bytes, length, stream, room);
    libdeflate_free_compressor(deflater);
}

uint32_t container_crc32(uint32_t crc, const void *bytes, size_t length)
{
    return length ? libdeflate_crc32(crc, bytes, length) : crc;
}

void chunk_writer_clear(struct chunk_writer *writer)
{
    wire_clear(&writer->records);
    wire_clear(&writer->packets);
}

struct wire *chunk_writer_records(struct chunk_writer *writer)
{
    struct wire *out = &writer->records;
    if (!out->length) {
        size_t start = wire_begin(out, FIELD_CHUNK_START);
        wire_nonzero(out, FIELD_CHUNK_START_NUMBER, writer->number);
        wire_nonzero(out, FIELD_CHUNK_START_SECTION, writer->section);
        wire_end(out, start);
    }
    return out;
}

void chunk_writer_close(struct chunk_writer *writer)
{
    if (!writer->records.length)
        return;
    struct wire *out = &writer->packets;
    size_t packet = wire_begin(out, FIELD_FILE_PACKET);
    size_t chunk = wire_begin(out, FIELD_PACKET_CHUNK);
    container_deflate(out, writer->records.data, writer->records.length);
    wire_end(out, chunk);

    size_t least = writer->records.length / CHUNK_MAX_RATIO + 1, size = out->length - packet;
    if (size < least) {
        g_autofree uint8_t *zeros = g_malloc0(least - size);
        wire_bytes(out, FIELD_PACKET_PADDING, zeros, least - size);
    }
    wire_end(out, packet);
    writer->records.length = 0;
    writer->number++;
}

static size_t inflation_limit(size_t packet_bytes)
{
    return MIN(packet_bytes, CHUNK_MAX_BYTES / CHUNK_MAX_RATIO) * CHUNK_MAX_RATIO;
}

static bool starts_like_records(const struct wire *chunk)
{
    struct wire_span rest = {chunk->data, chunk->length};
    struct wire_field record;
    enum wire_result result;
    while ((result = wire_next(&rest, &record)) == WIRE_FIELD)
        continue;
    return result != WIRE_BAD;
}

/* libdeflate is the faster, but only zlib can stop in mid-stream. Returns its status. */
static int inflate_stepwise(struct wire *out, struct wire_span stream, size_t limit)
{
    z_stream state = {.next_in = stream.data, .avail_in = MIN(stream.length, CHUNK_MAX_BYTES)};
    if (inflateInit(&state) != Z_OK)
        g_error("out of memory");
    int status;
    out->length = 0;
    do {
        state.avail_out = MIN(MAX(out->length, USUAL_ROOM), limit - out->length);
        state.next_out = wire_reserve(out, state.avail_out);
        status = inflate(&state, Z_FINISH);
        out->length = state.total_out;
    } while (status == Z_BUF_ERROR && !state.avail_out && out->length < limit &&
             starts_like_records(out));
    inflateEnd(&state);
    return status;
}

bool chunk_inflate(struct wire *out, struct wire_span stream, size_t packet_bytes)
{
    size_t limit = inflation_limit(packet_bytes), room = MIN(limit, USUAL_ROOM);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        g_error("out of memory");
    out->length = 0;
    enum libdeflate_result result = libdeflate_zlib_decompress(
        inflater, stream.data, stream.length, wire_reserve(out, room), room, &out->length);
    libdeflate_free_decompressor(inflater);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return inflate_stepwise(out, stream, limit) == Z_STREAM_END;
    return result == LIBDEFLATE_SUCCESS;
}

bool chunk_inflate_cut(struct wire *out, struct wire_span stream, size_t packet_bytes)
{
    int status = inflate_stepwise(out, stream, inflation_limit(packet_bytes));
    return status == Z_STREAM_END || status == Z_BUF_ERROR;
}
