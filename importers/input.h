/* How an importer reads its input. importer_load() reports the stream's fault, and names the file.
 */
#pragma once

#include "base/byte_stream.h"

enum {
    INPUT_HEAD_SIZE = 1 << 16,

    INPUT_MAX_WHOLE = 1 << 30, /* unless the importer says otherwise */
    /* Compressed data may inflate to this many bytes, plus this many for each of its own. */
    INPUT_FREE_INFLATION = 64 << 20,
    INPUT_MAX_RATIO = 300,
};

#define INPUT_INFLATION ((struct inflation){INPUT_FREE_INFLATION, INPUT_MAX_RATIO})

/** Peeks at the first INPUT_HEAD_SIZE bytes, or all if there are fewer. Call it before reading. */
struct bytes input_head(struct byte_stream *input);

/** Returns @input, past its byte order mark if it has one. Call it once. */
struct byte_stream *input_text(struct byte_stream *input);

/** Consumes a line and puts it in @line, without its LF or CRLF. Returns false at the end. */
bool input_line(struct byte_stream *input, GString *line);

/** Whether @bytes begin with the @size bytes at @prefix. */
bool bytes_start_with(struct bytes bytes, const void *prefix, size_t size);

/** Returns @text without its UTF-8 byte order mark, if it has one. */
struct bytes bytes_skip_bom(struct bytes text);

/** Returns @text without its byte order mark and leading white space. */
struct bytes bytes_skip_blank(struct bytes text);
