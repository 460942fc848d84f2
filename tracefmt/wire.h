/*
 * Protobuf's wire format: an encoder that appends to one reusable buffer, and a splitter that finds
 * the fields of a message too large to unpack at once.
 */
#pragma once

#include "base/varint.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WIRE_MAX_VARINT 10

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

/* Starts as {0}. Setting its length to 0 empties it and keeps the memory. */
typedef struct wire {
    uint8_t *data;
    size_t length, capacity;
} wire;

void wire_clear(struct wire *out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wire, wire_clear)

void wire_grow(struct wire *out, size_t room);

/** Makes room for @room more bytes, and returns where they go. The length stays as it was. */
static inline uint8_t *wire_reserve(struct wire *out, size_t room)
{
    if (G_UNLIKELY(room >= out->capacity - out->length))
        wire_grow(out, room);
    return out->data + out->length;
}

/** Stores a varint in reserved room, and returns its end. For loops that reserve once. */
static inline uint8_t *wire_store_varint(uint8_t *at, uint64_t value)
{
    /* Deltas take one or two bytes in no pattern, so a branch between those would be mispredicted.
     */
    if (value < 1 << 14) {
        bool is_long = value >= 0x80;
        at[0] = (uint8_t)(value | is_long << 7);
        at[1] = (uint8_t)(value >> 7);
        return at + 1 + is_long;
    }
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)value | 0x80;
    *at++ = (uint8_t)value;
    return at;
}

/** Appends a bare varint, as in a packed field. */
static inline void wire_append_varint(struct wire *out, uint64_t value)
{
    uint8_t *start = wire_reserve(out, WIRE_MAX_VARINT);
    out->length += wire_store_varint(start, value) - start;
}

void wire_append(struct wire *out, const void *bytes, size_t length);

/** Returns the varint that stands for @value in a sint32 or sint64 field. */
static inline uint64_t wire_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
}

static inline void wire_tag(struct wire *out, uint32_t field, enum wire_type type)
{
    wire_append_varint(out, (uint64_t)field << 3 | type);
}

/** Writes a field of any integer type but sint and fixed. Pass a signed value as it is. */
static inline void wire_varint(struct wire *out, uint32_t field, uint64_t value)
{
    wire_tag(out, field, WIRE_VARINT);
    wire_append_varint(out, value);
}

/** As wire_varint(), but leaves out a 0, which is what an absent field reads as. */
void wire_nonzero(struct wire *out, uint32_t field, uint64_t value);
void wire_fixed32(struct wire *out, uint32_t field, uint32_t value);
void wire_fixed64(struct wire *out, uint32_t field, uint64_t value);
void wire_double(struct wire *out, uint32_t field, double value);
void wire_bytes(struct wire *out, uint32_t field, const void *bytes, size_t length);

/** Writes the bytes of @text, or nothing for NULL. */
void wire_text(struct wire *out, uint32_t field, const char *text);

/** Opens a nested message or packed field. Returns a mark for wire_end(), innermost first. */
size_t wire_begin(struct wire *out, uint32_t field);
void wire_end(struct wire *out, size_t mark);

struct wire_span {
    const uint8_t *data;
    size_t length;
};

struct wire_field {
    uint32_t number;
    enum wire_type type;
    struct wire_span value; /* without tag and length */
};

enum wire_result {
    WIRE_FIELD, /* a whole field */
    WIRE_END,   /* nothing was left */
    WIRE_CUT,   /* the input ends inside the field, which has what there was of it */
    WIRE_BAD,   /* not protobuf */
};

/** Takes the next field off the front of @in, which moves only for WIRE_FIELD. */
enum wire_result wire_next(struct wire_span *in, struct wire_field *field);

/** Counts the varints that @in consists of. Returns false if it has anything else. */
bool wire_count_varints(struct wire_span in, size_t *count);

#define WIRE_VARINT_OVERREAD 1

/** Takes one of the varints that were counted. It may look WIRE_VARINT_OVERREAD bytes past it. */
static inline uint64_t wire_take_counted_varint(const uint8_t **at)
{
    unsigned first = (*at)[0], second = (*at)[1], is_long = first >> 7;
    if (G_UNLIKELY(first & second & 0x80))
        return varint_take(at);
    *at += 1 + is_long; /* without a branch, as in wire_store_varint() */
    return (first & 0x7f) | (second << 7 & -is_long);
}

/** Undoes wire_zigzag(). */
static inline uint64_t wire_unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}
