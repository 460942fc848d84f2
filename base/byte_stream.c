#include "base/byte_stream.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 16,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct byte_stream {
    int fd; /* -1 for memory, and once it is drained */
    uint8_t *block;
    struct bytes pending; /* fetched, and not yet decoded */
    uint64_t fetched, run, size, limit;
    const char *limit_advice;

    bool gzip, in_member;
    z_stream zlib;
    struct inflation inflation;

    uint8_t *window;
    size_t start, end, room;
    uint64_t offset; /* of window[start] */
    bool ended, damaged;
    GError *fault;
};

G_GNUC_PRINTF(3, 4)
static void fail(struct byte_stream *stream, bool damaged, const char *format, ...)
{
    if (stream->fault)
        return;
    FORMAT_ARGUMENTS(text, format);
    error_set(&stream->fault, "%s", text);
    stream->damaged = damaged;
    stream->ended = true;
}

/* A preallocated file, a hole or a device shows as blocks of one byte. @size bytes are new. */
static void check_run(struct byte_stream *stream, size_t size)
{
    const uint8_t *block = stream->window + stream->end - size;
    bool is_flat = !size || memcmp(block, block + 1, size - 1) == 0;
    stream->run = is_flat ? stream->run + size : 0;
    uint64_t before = stream->offset + stream->end - stream->run;
    if (stream->run > STREAM_FREE_RUN + before * STREAM_RUN_RATIO)
        fail(stream, true,
             "byte %" PRIu64 ": the byte 0x%02x repeats for over %" PRIu64 " MiB; the file is "
             "damaged, so get a fresh copy",
             before, *block, stream->run >> 20);
}

static void fetch(struct byte_stream *stream)
{
    size_t size = 0;
    while (size < BLOCK_SIZE && stream->fd >= 0 && !stream->fault) {
        ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, stream->block + size, BLOCK_SIZE - size));
        if (got < 0)
            fail(stream, false, "cannot read it: %s", g_strerror(errno));
        else if (got == 0)
            stream->fd = -1;
        else
            size += got;
    }
    stream->pending = (struct bytes){stream->block, size};
    stream->fetched += size;
}

static void consume(struct byte_stream *stream, size_t size)
{
    stream->pending.data += size;
    stream->pending.size -= size;
}

static void inflate_block(struct byte_stream *stream)
{
    z_stream *zlib = &stream->zlib;
    zlib->next_in = stream->pending.data;
    zlib->avail_in = MIN(stream->pending.size, BLOCK_SIZE);
    zlib->next_out = stream->window + stream->end;
    zlib->avail_out = BLOCK_SIZE;
    int status = inflate(zlib, Z_NO_FLUSH);
    consume(stream, zlib->next_in - stream->pending.data);
    stream->end += BLOCK_SIZE - zlib->avail_out;

    uint64_t packed = stream->fetched - stream->pending.size;
    stream->in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(zlib);
    else if (status != Z_OK)
        fail(stream, true, "byte %" PRIu64 ": the gzip data is %s; get a fresh copy", packed,
             status == Z_BUF_ERROR ? "cut short" : "damaged");
    if (stream->offset + stream->end > stream->inflation.free + packed * stream->inflation.ratio)
        fail(stream, false,
             "byte %" PRIu64 ": the gzip data inflates over %" PRIu64 " times, which no real file "
             "of this kind does; if you trust it, unpack it first",
             packed, stream->inflation.ratio);
}

static bool resize(struct byte_stream *stream, size_t room)
{
    uint8_t *window = g_try_realloc(stream->window, room);
    if (!window) {
        fail(stream, false, "byte %" PRIu64 ": out of memory; allow more, or split the file",
             stream->offset + stream->end);
        return false;
    }
    stream->window = window;
    stream->room = room;
    return true;
}

static void refill(struct byte_stream *stream)
{
    if (stream->start)
        memmove(stream->window, stream->window + stream->start, stream->end - stream->start + 1);
    stream->end -= stream->start;
    stream->start = 0;
    if (!stream->pending.size && stream->fd >= 0)
        fetch(stream);
    if (!stream->pending.size && !stream->in_member) {
        stream->ended = true;
        resize(stream, stream->end + 1); /* so that the sanitizers see a read past the end */
        return;
    }
    if (stream->room - stream->end <= BLOCK_SIZE &&
        !resize(stream, stream->end + stream->end / 2 + BLOCK_SIZE + 1))
        return;
    size_t known = stream->end;
    if (stream->gzip) {
        inflate_block(stream);
    } else {
        size_t size = MIN(stream->pending.size, BLOCK_SIZE);
        memcpy(stream->window + stream->end, stream->pending.data, size);
        consume(stream, size);
        stream->end += size;
    }
    stream->window[stream->end] = '\0';
    check_run(stream, stream->end - known);
    stream_limit(stream, stream->limit, stream->limit_advice);
}

static struct byte_stream *start(int fd, struct bytes memory, struct inflation inflation)
{
    struct byte_stream *stream = g_new(struct byte_stream, 1);
    *stream = (struct byte_stream){
        .fd = fd,
        .block = fd < 0 ? NULL : g_malloc(BLOCK_SIZE),
        .pending = memory,
        .fetched = memory.size,
        .limit = UINT64_MAX,
        .inflation = inflation,
        .window = g_malloc0(1),
        .room = 1,
    };
    if (fd >= 0)
        fetch(stream);
    stream->gzip =
        stream->pending.size >= 3 && memcmp(stream->pending.data, "\x1f\x8b\x08", 3) == 0;
    if (stream->gzip && inflateInit2(&stream->zlib, GZIP_WINDOW_BITS) != Z_OK)
        g_error("out of memory");
    struct stat status;
    if (fd >= 0 && !stream->gzip && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        stream->size = status.st_size;
    return stream;
}

struct byte_stream *stream_new(int fd, struct inflation inflation)
{
    return start(fd, (struct bytes){0}, inflation);
}

struct byte_stream *stream_from_memory(struct bytes memory, struct inflation inflation)
{
    return start(-1, memory, inflation);
}

void stream_free(struct byte_stream *stream)
{
    if (stream->gzip)
        inflateEnd(&stream->zlib);
    g_clear_error(&stream->fault);
    g_free(stream->window);
    g_free(stream->block);
    g_free(stream);
}

void stream_limit(struct byte_stream *stream, uint64_t size, const char *advice)
{
    stream->limit = size;
    stream->limit_advice = advice;
    if (MAX(stream->size, stream->offset + stream->end - stream->start) > size)
        fail(stream, false, "is over the limit of %" PRIu64 " MiB; %s", size >> 20, advice);
}

struct bytes stream_peek(struct byte_stream *stream, size_t wanted)
{
    while (stream->end - stream->start < wanted && !stream->ended)
        refill(stream);
    return (struct bytes){stream->window + stream->start, stream->end - stream->start};
}

void stream_skip(struct byte_stream *stream, size_t size)
{
    stream->start += size;
    stream->offset += size;
}

struct bytes stream_line(struct byte_stream *stream)
{
    struct bytes text;
    size_t size = 0;
    do {
        text = stream_peek(stream, size + 1);
        size = strchrnul((const char *)text.data + size, '\n') - (const char *)text.data;
    } while (size == text.size && size <= STREAM_MAX_LINE && !stream->ended);

    if (size > STREAM_MAX_LINE)
        fail(stream, true,
             "byte %" PRIu64
             ": a line is over the limit of %d MiB; check that it is the right file",
             stream->offset, STREAM_MAX_LINE >> 20);
    else if (size < text.size && !text.data[size])
        fail(stream, true,
             "byte %" PRIu64 ": a NUL byte where text should be; the file is damaged, or not the "
             "right one",
             stream->offset + size);
    text.size = stream->fault ? 0 : MIN(size + 1, text.size);
    stream_skip(stream, text.size);
    return text;
}

uint64_t stream_offset(const struct byte_stream *stream)
{
    return stream->offset;
}

uint64_t stream_size(const struct byte_stream *stream)
{
    return stream->size;
}

bool stream_is_drained(const struct byte_stream *stream)
{
    return stream->fd < 0;
}

bool stream_check(const struct byte_stream *stream, GError **error)
{
    if (!stream->fault)
        return true;
    g_clear_error(error);
    return error_set(error, "%s", stream->fault->message);
}

bool stream_is_damaged(const struct byte_stream *stream)
{
    return stream->damaged;
}
