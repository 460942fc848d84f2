#include "importers/input.h"

#include <string.h>

struct bytes input_head(struct byte_stream *input)
{
    struct bytes head = stream_peek(input, INPUT_HEAD_SIZE);
    return (struct bytes){head.data, MIN(head.size, INPUT_HEAD_SIZE)};
}

struct byte_stream *input_text(struct byte_stream *input)
{
    struct bytes head = input_head(input);
    stream_skip(input, head.size - bytes_skip_bom(head).size);
    return input;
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

bool input_line(struct byte_stream *input, GString *line)
{
    struct bytes next = stream_line(input);
    size_t length = next.size - (next.size && next.data[next.size - 1] == '\n');
    length -= length && next.data[length - 1] == '\r';
    g_string_append_len(g_string_truncate(line, 0), (const char *)next.data, (gssize)length);
    return next.size;
}
