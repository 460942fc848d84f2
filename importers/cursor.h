/*
 * Reads the fields of a binary file, never past the end of a given part of it.
 *
 * The cursors over one file share a fault. Once that is set, reads give 0 and nothing is left, so a
 * parser checks for failure at the end, and before acting on what it has read. Only the first fault
 * is kept. A parameter called @what names a part for messages: "the counters".
 */
#pragma once

#include "importers/input.h"
#include "model/profile/profile.h"

struct cursor {
    const uint8_t *file;
    size_t at, end;   /* offsets in the file */
    const char *what; /* the part that ends at @end */
    bool big_endian;
    GError **fault; /* never NULL */
    bool *overrun;  /* optional: set if more bytes after @end could have changed the result */
};

/** Returns a little-endian cursor over the whole of @file. */
struct cursor cursor_over(struct bytes file, GError **fault);

/**
 * For a format that is parsed in memory: returns a cursor over all of @input. Of a long input it
 * loads more only while @goes_on, which parses the start into a profile that is thrown away, finds
 * that it calls for more. A bad tail therefore costs little.
 */
struct cursor cursor_load(struct byte_stream *input,
                          bool (*goes_on)(struct cursor *start, struct profile *trial),
                          GError **fault);

static inline bool cursor_ok(const struct cursor *in)
{
    return !*in->fault;
}

static inline size_t cursor_left(const struct cursor *in)
{
    return cursor_ok(in) ? in->end - in->at : 0;
}

/** Returns the bytes that are left, without consuming them. */
static inline struct bytes cursor_rest(const struct cursor *in)
{
    return (struct bytes){in->file + in->at, cursor_left(in)};
}

/** Sets *@in->overrun, unless there is a fault already. */
void cursor_want_more(struct cursor *in);

/** Sets the fault to "byte @offset: ", the message, and advice for a damaged file. False. */
bool cursor_fail(struct cursor *in, size_t offset, const char *format, ...) G_GNUC_PRINTF(3, 4);

/** Reads an unsigned number of @width bytes, 0 to 8. */
uint64_t cursor_uint(struct cursor *in, size_t width);

/** Splits off the next @count items of @size bytes. If they do not fit, the result is empty. */
struct cursor cursor_take(struct cursor *in, uint64_t count, size_t size, const char *what);

/** Returns a cursor over the rest of @in from @offset bytes further on. Consumes nothing. */
struct cursor cursor_ahead(struct cursor *in, uint64_t offset, const char *what);

/** Reads @length bytes as a string of @profile. Returns 0 on a fault, such as a NUL among them. */
uint32_t cursor_string(struct cursor *in, uint64_t length, struct profile *profile);
