/*
 * The frame of a recording's file, which is a Perfetto trace: a sequence of packets.
 *
 *     header                    magic and format version
 *     chunks of the build       deflated records, streamed while it ran
 *     chunks of the profiles
 *     the timeline              Perfetto's own packets, which we never read
 *     end marker                a CRC-32 of all the above
 *
 * A partial file has only the first two. The messages are in journal.proto, from which the build
 * makes the FIELD_* names.
 */
#pragma once

#include "tracefmt/wire.h"

#include <journal_fields.h>

#define FORMAT_VERSION 1
#define FORMAT_MAGIC "buildprof"

/* A chunk is padded so as to inflate to no more than this many times its packet. No real file is
 * then refused, and a hostile one can claim memory only in proportion to its size. */
#define CHUNK_MAX_RATIO 32
#define CHUNK_MAX_BYTES (1 << 30)

/* Twice what the padding of the largest chunk takes. A packet that claims more is damaged. */
#define PACKET_MAX_BYTES (64 << 20)

/* The size before deflation at which a chunk is closed. */
#define CHUNK_BYTES (256 << 10)

/* A longer path is left out of the header, all of which trace_identify() must see. */
#define HEADER_MAX_PATH 4000

#define END_MARKER_BYTES 9

/* The parts of Files.kind. */
enum {
    KIND_OP_MASK = 0xf,
    KIND_HAS_TO = 1 << 4,
    KIND_FLAGS_SHIFT = 5,
};

enum section {
    SECTION_BUILD = 0,
    SECTION_PROFILES = 1,
};

/* Each of these appends one packet to @out. */
void container_header(struct wire *out, bool streamed);
void container_partial_header(struct wire *out, const char *output);
void container_end_marker(struct wire *out, uint32_t crc);

/** Appends the zlib stream of @bytes to @out. */
void container_deflate(struct wire *out, const void *bytes, size_t length);

/** Continues @crc, which starts as 0, over @bytes. */
uint32_t container_crc32(uint32_t crc, const void *bytes, size_t length);

/* Collects records and packs them into chunks. Starts as {0}, or with its number and section. */
typedef struct chunk_writer {
    uint32_t number; /* of the chunk being collected */
    enum section section;
    struct wire records;
    struct wire packets; /* closed chunks, for the caller to take */
} chunk_writer;

void chunk_writer_clear(struct chunk_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chunk_writer, chunk_writer_clear)

/** Returns where to write the next record, as one field of Chunk. */
struct wire *chunk_writer_records(struct chunk_writer *writer);

static inline bool chunk_writer_is_full(const struct chunk_writer *writer)
{
    return writer->records.length >= CHUNK_BYTES;
}

/** Closes the chunk, unless it is empty, and appends it to writer->packets. */
void chunk_writer_close(struct chunk_writer *writer);

/**
 * Replaces the content of @out by the inflated @stream, which was found in a packet of
 * @packet_bytes. Returns false if the stream is damaged or inflates too far.
 */
bool chunk_inflate(struct wire *out, struct wire_span stream, size_t packet_bytes);

/** As chunk_inflate(), for a stream that may lack its end. What comes out is right, if short. */
bool chunk_inflate_cut(struct wire *out, struct wire_span stream, size_t packet_bytes);
