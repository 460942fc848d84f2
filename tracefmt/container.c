#include "tracefmt/container.h"

#define ZLIB_CONST
#include <zlib.h>

void container_header(struct wire *out, bool streamed)
{
    size_t packet = wire_begin(out, FILE_PACKET);
    size_t header = wire_begin(out, PACKET_HEADER);
    wire_text(out, 1, FORMAT_MAGIC);
    wire_varint(out, 2, FORMAT_VERSION);
    wire_nonzero(out, 3, streamed);
    wire_end(out, header);
    wire_end(out, packet);
}

void container_end_marker(struct wire *out, uint32_t crc)
{
    size_t packet = wire_begin(out, FILE_PACKET);
    wire_fixed32(out, PACKET_END_CRC32, crc);
    wire_end(out, packet);
}

void container_deflate(struct wire *out, const void *bytes, size_t length)
{
    uLongf size = compressBound(length);
    if (compress2(wire_reserve(out, size), &size, bytes, length, Z_BEST_SPEED) != Z_OK)
        g_error("out of memory");
    out->length += size;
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
        size_t start = wire_begin(out, RECORD_CHUNK_START);
        wire_nonzero(out, 1, writer->number);
        wire_nonzero(out, 2, writer->section);
        wire_end(out, start);
    }
    return out;
}

void chunk_writer_close(struct chunk_writer *writer)
{
    if (!writer->records.length)
        return;
    struct wire *out = &writer->packets;
    size_t packet = wire_begin(out, FILE_PACKET);
    size_t chunk = wire_begin(out, PACKET_CHUNK);
    container_deflate(out, writer->records.data, writer->records.length);
    wire_end(out, chunk);

    size_t least = writer->records.length / CHUNK_MAX_RATIO + 1, size = out->length - packet;
    if (size < least) {
        g_autofree uint8_t *zeros = g_malloc0(least - size);
        wire_bytes(out, PACKET_PADDING, zeros, least - size);
    }
    wire_end(out, packet);
    writer->records.length = 0;
    writer->number++;
}

enum inflation chunk_inflate(struct wire *out, struct wire_span stream, size_t packet_bytes)
{
    size_t limit = MIN(packet_bytes, CHUNK_MAX_BYTES / CHUNK_MAX_RATIO) * CHUNK_MAX_RATIO;
    z_stream state = {.next_in = stream.data, .avail_in = MIN(stream.length, CHUNK_MAX_BYTES)};
    if (inflateInit(&state) != Z_OK)
        g_error("out of memory");

    /* Only the pages that are written to cost anything. */
    out->length = 0;
    state.next_out = wire_reserve(out, limit);
    state.avail_out = limit;
    int status = inflate(&state, Z_FINISH);
    out->length = state.total_out;
    inflateEnd(&state);
    if (status == Z_STREAM_END)
        return INFLATED_WHOLE;
    return status == Z_BUF_ERROR ? INFLATED_PART : INFLATED_BAD;
}
