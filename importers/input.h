/*
 * The bytes of a file, of standard input or of memory, inflated if they are gzip. An importer reads
 * them either as a stream or whole. Errors do not name the file: importer_load() adds that.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    INPUT_HEAD_SIZE = 1 << 16,
    INPUT_MAX_WHOLE = 1 << 30, /* a stream has no limit */
    /* Compressed data may inflate to this many bytes, plus this many for each of its own. */
    INPUT_FREE_INFLATION = 64 << 20,
    INPUT_MAX_RATIO = 300,
};

/* Borrowed bytes. Those from an input are followed by a NUL, which the size does not count. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

typedef struct input input;

/** Opens @path, or standard input for "-". */
struct input *input_open(const char *path, GError **error);

/** Reads from @data, which must outlive the input. */
struct input *input_from_memory(const void *data, size_t size, GError **error);

void input_free(struct input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(input, input_free)

/** Returns the first INPUT_HEAD_SIZE bytes, or all if there are fewer. Consumes nothing. */
struct bytes input_head(const struct input *input);

/** Copies out the next bytes. Returns how many: 0 only at the end, and -1 on failure. */
ssize_t input_read(struct input *input, void *buffer, size_t size, GError **error);

/** Instead of input_read(): gives all the bytes, which live as long as @input. Call it once. */
bool input_whole(struct input *input, struct bytes *whole, GError **error);

/** Whether @bytes begin with the @size bytes at @prefix. */
bool bytes_start_with(struct bytes bytes, const void *prefix, size_t size);

/** Returns @text without its UTF-8 byte order mark, if it has one. */
struct bytes bytes_skip_bom(struct bytes text);

/** Returns @text without its byte order mark and leading white space. */
struct bytes bytes_skip_blank(struct bytes text);
