#include "importers/input.h"

#include "model/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 16,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct input {
    int fd;               /* -1 for memory */
    size_t expected_size; /* a hint; 0 if unknown */
    struct bytes pending; /* fetched, and not yet decoded */
    bool gzip, in_member;
    z_stream zlib;
    uint64_t compressed_size, inflated_size; /* so far */
    size_t head_size, head_read;
    uint8_t *whole;
    uint8_t head[INPUT_HEAD_SIZE + 1];
    uint8_t block[BLOCK_SIZE];
};

/* Fills the block if nothing is pending. Afterwards nothing is pending only at the end. */
static bool fetch(struct input *input, GError **error)
{
    if (input->pending.size || input->fd < 0)
        return true;
    size_t size = 0;
    while (size < BLOCK_SIZE) {
        ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, input->block + size, BLOCK_SIZE - size));
        if (got < 0)
            return error_set_errno(error, "cannot read");
        if (got == 0) {
            close(input->fd);
            input->fd = -1;
            break;
        }
        size += got;
    }
    input->pending = (struct bytes){input->block, size};
    return true;
}

static void consume(struct input *input, size_t size)
{
    input->pending.data += size;
    input->pending.size -= size;
}

/* Inflates some of what is pending into the room that input->zlib describes. */
static bool inflate_some(struct input *input, GError **error)
{
    z_stream *zlib = &input->zlib;
    uInt offered = MIN(input->pending.size, BLOCK_SIZE), room = zlib->avail_out;
    zlib->next_in = input->pending.data;
    zlib->avail_in = offered;
    int status = inflate(zlib, Z_NO_FLUSH);
    consume(input, offered - zlib->avail_in);
    input->compressed_size += offered - zlib->avail_in;
    input->inflated_size += room - zlib->avail_out;

    input->in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(zlib);
    else if (status != Z_OK)
        return error_set(error, "byte %" PRIu64 ": the gzip data is %s; get a fresh copy",
                         input->compressed_size, status == Z_BUF_ERROR ? "cut short" : "damaged");
    if (input->inflated_size > INPUT_FREE_INFLATION + input->compressed_size * INPUT_MAX_RATIO)
        return error_set(error,
                         "byte %" PRIu64 ": the gzip data inflates over %d times, which no real "
                         "profile does; if you trust it, run gunzip on it first",
                         input->compressed_size, INPUT_MAX_RATIO);
    return true;
}

/* Returns how many bytes it put in @buffer: fewer than @size only at the end, and -1 on failure. */
static ssize_t decode(struct input *input, uint8_t *buffer, size_t size, GError **error)
{
    size_t done = 0;
    while (done < size) {
        if (!fetch(input, error))
            return -1;
        if (!input->pending.size && !input->in_member)
            break;
        if (input->gzip) {
            input->zlib.next_out = buffer + done;
            input->zlib.avail_out = MIN(size - done, BLOCK_SIZE);
            if (!inflate_some(input, error))
                return -1;
            done = input->zlib.next_out - buffer;
        } else {
            size_t part = MIN(size - done, input->pending.size);
            memcpy(buffer + done, input->pending.data, part);
            consume(input, part);
            done += part;
        }
    }
    return done;
}

static bool read_head(struct input *input, GError **error)
{
    if (!fetch(input, error))
        return false;
    if (bytes_start_with(input->pending, "\x1f\x8b\x08", 3)) {
        if (inflateInit2(&input->zlib, GZIP_WINDOW_BITS) != Z_OK)
            g_error("out of memory");
        input->gzip = true;
    }
    ssize_t size = decode(input, input->head, INPUT_HEAD_SIZE, error);
    input->head_size = MAX(size, 0);
    return size >= 0;
}

struct input *input_open(const char *path, GError **error)
{
    g_autoptr(input) result = g_new0(struct input, 1);
    result->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (result->fd < 0 || fstat(result->fd, &status) != 0) {
        error_set_errno(error, "cannot open");
        return NULL;
    }
    if (S_ISDIR(status.st_mode)) {
        error_set(error, "is a directory; name the files in it. (For an Instruments .trace, import "
                         "the output of 'xctrace export'.)");
        return NULL;
    }
    result->expected_size = MIN(status.st_size, INPUT_MAX_WHOLE);
    return read_head(result, error) ? g_steal_pointer(&result) : NULL;
}

struct input *input_from_memory(const void *data, size_t size, GError **error)
{
    g_autoptr(input) result = g_new0(struct input, 1);
    result->fd = -1;
    result->pending = (struct bytes){data, size};
    return read_head(result, error) ? g_steal_pointer(&result) : NULL;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    if (input->gzip)
        inflateEnd(&input->zlib);
    g_free(input->whole);
    g_free(input);
}

struct bytes input_head(const struct input *input)
{
    return (struct bytes){input->head, input->head_size};
}

ssize_t input_read(struct input *input, void *buffer, size_t size, GError **error)
{
    size_t part = MIN(size, input->head_size - input->head_read);
    if (part == 0)
        return decode(input, buffer, size, error);
    memcpy(buffer, input->head + input->head_read, part);
    input->head_read += part;
    return part;
}

bool input_whole(struct input *input, struct bytes *whole, GError **error)
{
    g_assert(input->head_read == 0 && !input->whole);
    size_t size = 0, room = MAX(input->expected_size, input->head_size) + 1;
    input->whole = g_malloc(room);
    for (;;) {
        ssize_t got = input_read(input, input->whole + size, room - size, error);
        if (got < 0)
            return false;
        if (got == 0)
            break;
        size += got;
        if (size > INPUT_MAX_WHOLE)
            return error_set(error, "is over the limit of %d MiB for this format; split it",
                             INPUT_MAX_WHOLE >> 20);
        if (size == room) {
            room = MIN(room * 2, (size_t)INPUT_MAX_WHOLE + 1);
            input->whole = g_realloc(input->whole, room);
        }
    }
    /* No slack, so that the sanitizers see a parser that reads past the end. */
    input->whole = g_realloc(input->whole, size + 1);
    input->whole[size] = '\0';
    *whole = (struct bytes){input->whole, size};
    return true;
}

bool bytes_start_with(struct bytes bytes, const void *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

struct bytes bytes_skip_bom(struct bytes text)
{
    size_t mark = bytes_start_with(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    return (struct bytes){text.data + mark, text.size - mark};
}

struct bytes bytes_skip_blank(struct bytes text)
{
    text = bytes_skip_bom(text);
    while (text.size && g_ascii_isspace(*text.data)) {
        text.data++;
        text.size--;
    }
    return text;
}
