/*
 * The first half of reading a journal: turns the bytes of some records into messages. It needs
 * nothing of the recording, so one batch can be unpacked while the one before is taken in.
 */
#pragma once

#include "model/file_access.h"
#include "tracefmt/arena.h"

/* One field of a Chunk. */
struct unpacked_record {
    uint32_t number;
    /* Of protobuf-c, or for Files an array of struct timed_file_event. Without it the record is
     * malformed, and there may be a closer account of its fault. */
    const void *message;
    const char *fault;
    size_t access_count, unknown_accesses; /* in that array, and left out for their kind */
};

/* Starts as {0}. It points to nothing in the bytes that it was unpacked from. */
typedef struct record_batch {
    GArray *records; /* struct unpacked_record */
    struct arena arena;
} record_batch;

void record_batch_clear(struct record_batch *batch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(record_batch, record_batch_clear)

/**
 * Fills @batch anew with records from the front of @bytes: all those of a usual chunk, and never so
 * many that they take much memory. Returns false if no whole record was left.
 */
bool record_batch_unpack(struct record_batch *batch, struct wire_span *bytes);
