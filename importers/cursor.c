#include "importers/cursor.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

#define FIRST_LOAD (32 << 20)

struct cursor cursor_over(struct bytes file, GError **fault)
{
    return (struct cursor){.file = file.data, .end = file.size, .what = "the file", .fault = fault};
}

struct cursor cursor_load(struct byte_stream *input,
                          bool (*goes_on)(struct cursor *start, struct profile *trial),
                          GError **fault)
{
    struct bytes file;
    for (size_t size = FIRST_LOAD; (file = stream_peek(input, size)).size >= size; size *= 2) {
        g_autoptr(profile) trial = profile_new(0, "");
        g_autoptr(GError) trial_fault = NULL;
        struct cursor start = cursor_over(file, &trial_fault);
        if (!goes_on(&start, trial))
            break;
    }
    stream_check(input, fault);
    return cursor_over(file, fault);
}

void cursor_want_more(struct cursor *in)
{
    if (in->overrun && cursor_ok(in))
        *in->overrun = true;
}

bool cursor_fail(struct cursor *in, size_t offset, const char *format, ...)
{
    if (!cursor_ok(in))
        return false;
    FORMAT_ARGUMENTS(cause, format);
    return error_set(in->fault, "byte %zu: %s; the file is damaged or cut short, so make it again",
                     offset, cause);
}

uint64_t cursor_uint(struct cursor *in, size_t width)
{
    if (width > cursor_left(in)) {
        cursor_want_more(in);
        cursor_fail(in, in->at, "unexpected end of %s", in->what);
        return 0;
    }
    const uint8_t *bytes = in->file + in->at;
    in->at += width;
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | bytes[in->big_endian ? i : width - 1 - i];
    return value;
}

struct cursor cursor_take(struct cursor *in, uint64_t count, size_t size, const char *what)
{
    struct cursor part = *in;
    size_t room = cursor_left(in) / size;
    if (count <= room) {
        in->at += count * size;
    } else {
        cursor_want_more(in);
        cursor_fail(in, in->at, "%s: %" PRIu64 " %sdeclared, room for %zu", what, count,
                    size == 1 ? "bytes " : "", room);
    }
    part.overrun = NULL;
    part.end = in->at;
    part.what = what;
    return part;
}

struct cursor cursor_ahead(struct cursor *in, uint64_t offset, const char *what)
{
    struct cursor rest = *in;
    if (offset <= cursor_left(in)) {
        rest.at += offset;
    } else {
        cursor_want_more(in);
        cursor_fail(in, in->end, "%s should start at offset %" PRIu64 " of %s, which ends here",
                    what, offset, in->what);
    }
    return rest;
}

uint32_t cursor_string(struct cursor *in, uint64_t length, struct profile *profile)
{
    struct cursor part = cursor_take(in, length, 1, "a name");
    struct bytes text = cursor_rest(&part);
    if (memchr(text.data, '\0', text.size))
        cursor_fail(in, part.at, "a name holds a NUL byte");
    if (!cursor_ok(in))
        return 0;
    g_autofree char *copy = g_strndup((const char *)text.data, text.size);
    return profile_intern(profile, copy);
}
