/*
 * A window on the bytes of a descriptor or of memory, inflated if they are gzip. Every input is
 * read through one, so that only what its parser looks at is in memory.
 *
 * A fault ends the bytes early, and is kept. A parser therefore needs no check of its own, and its
 * caller asks for the fault afterwards. Messages do not name the file.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    STREAM_MAX_LINE = 16 << 20,
    /* One byte may repeat this often, plus this many times for each byte that came before. The
     * counters of an LLVM profile are the longest real run, and follow its records. */
    STREAM_FREE_RUN = 32 << 20,
    STREAM_RUN_RATIO = 4,
};

/* Borrowed bytes. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Gzip data may inflate to @free bytes, plus @ratio for each of its own. */
struct inflation {
    uint64_t free, ratio;
};

typedef struct byte_stream byte_stream;

/** Reads from @fd, which stays the caller's and may be a pipe. */
struct byte_stream *stream_new(int fd, struct inflation inflation);

/** Reads from @memory, which must outlive the stream. */
struct byte_stream *stream_from_memory(struct bytes memory, struct inflation inflation);

void stream_free(struct byte_stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(byte_stream, stream_free)

/** Makes more than @size bytes in all a fault: at once, if the file is known to be longer. */
void stream_limit(struct byte_stream *stream, uint64_t size, const char *advice);

/**
 * Returns the next bytes, followed by a NUL: at least @wanted, unless they end sooner. They stay
 * valid until the next call that reads. Memory grows with what is there, not with @wanted.
 */
struct bytes stream_peek(struct byte_stream *stream, size_t wanted);

/** Consumes @size of the bytes that stream_peek() gave. */
void stream_skip(struct byte_stream *stream, size_t size);

/** Consumes a line of text and returns it, with its newline if it has one. Empty at the end. */
struct bytes stream_line(struct byte_stream *stream);

/** Returns how many bytes have been consumed. */
uint64_t stream_offset(const struct byte_stream *stream);

/** Returns how many bytes there are in all, or 0 if that is not known. */
uint64_t stream_size(const struct byte_stream *stream);

/** Whether the descriptor has been read to its end. */
bool stream_is_drained(const struct byte_stream *stream);

/** Fails with the fault, replacing any other in @error, which the early end will have caused. */
bool stream_check(const struct byte_stream *stream, GError **error);

/** Whether the fault lies in the data, and what came before it is good. */
bool stream_is_damaged(const struct byte_stream *stream);
