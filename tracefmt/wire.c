#include "tracefmt/wire.h"

#define MAX_FIELD_NUMBER ((1U << 29) - 1)

void wire_clear(struct wire *out)
{
    g_free(out->data);
    *out = (struct wire){0};
}

void wire_grow(struct wire *out, size_t room)
{
    out->capacity = MAX(out->length + room + 256, out->capacity * 2);
    out->data = g_realloc(out->data, out->capacity);
}

void wire_append(struct wire *out, const void *bytes, size_t length)
{
    if (length)
        memcpy(wire_reserve(out, length), bytes, length);
    out->length += length;
}

void wire_nonzero(struct wire *out, uint32_t field, uint64_t value)
{
    if (value)
        wire_varint(out, field, value);
}

void wire_fixed32(struct wire *out, uint32_t field, uint32_t value)
{
    uint32_t little = GUINT32_TO_LE(value);
    wire_tag(out, field, WIRE_FIXED32);
    wire_append(out, &little, sizeof little);
}

void wire_fixed64(struct wire *out, uint32_t field, uint64_t value)
{
    uint64_t little = GUINT64_TO_LE(value);
    wire_tag(out, field, WIRE_FIXED64);
    wire_append(out, &little, sizeof little);
}

void wire_double(struct wire *out, uint32_t field, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    wire_fixed64(out, field, bits);
}

void wire_bytes(struct wire *out, uint32_t field, const void *bytes, size_t length)
{
    wire_tag(out, field, WIRE_BYTES);
    wire_append_varint(out, length);
    wire_append(out, bytes, length);
}

void wire_text(struct wire *out, uint32_t field, const char *text)
{
    if (text)
        wire_bytes(out, field, text, strlen(text));
}

/* Most messages are short, so one byte is left for the length and a longer one moves its body. */
size_t wire_begin(struct wire *out, uint32_t field)
{
    wire_tag(out, field, WIRE_BYTES);
    wire_append_varint(out, 0);
    return out->length;
}

void wire_end(struct wire *out, size_t mark)
{
    size_t length = out->length - mark;
    if (length >= 0x80) {
        size_t extra = (g_bit_storage(length) - 1) / 7;
        wire_reserve(out, extra);
        memmove(out->data + mark + extra, out->data + mark, length);
        out->length += extra;
    }
    uint8_t *at = out->data + mark - 1;
    for (; length >= 0x80; length >>= 7)
        *at++ = (uint8_t)length | 0x80;
    *at = (uint8_t)length;
}

static enum wire_result take_varint(struct wire_span *in, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < WIRE_MAX_VARINT; i++) {
        if (i == in->length)
            return WIRE_CUT;
        *value |= (uint64_t)(in->data[i] & 0x7f) << (7 * i);
        if (in->data[i] < 0x80) {
            in->data += i + 1;
            in->length -= i + 1;
            return WIRE_FIELD;
        }
    }
    return WIRE_BAD;
}

/* Finds the length of the value at the front of @in, and takes off the varint that gave it. */
static enum wire_result take_length(struct wire_span *in, enum wire_type type, uint64_t *length)
{
    switch (type) {
    case WIRE_BYTES:
        return take_varint(in, length);
    case WIRE_FIXED32:
    case WIRE_FIXED64:
        *length = type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
        return WIRE_FIELD;
    case WIRE_VARINT: {
        struct wire_span after = *in;
        enum wire_result result = take_varint(&after, length);
        *length = in->length - after.length;
        return result;
    }
    }
    return WIRE_BAD;
}

enum wire_result wire_next(struct wire_span *in, struct wire_field *field)
{
    *field = (struct wire_field){0};
    if (!in->length)
        return WIRE_END;

    struct wire_span rest = *in;
    uint64_t tag, length;
    enum wire_result result = take_varint(&rest, &tag);
    if (result != WIRE_FIELD)
        return result;
    if (tag >> 3 == 0 || tag >> 3 > MAX_FIELD_NUMBER)
        return WIRE_BAD;
    field->number = tag >> 3;
    field->type = tag & 7;
    result = take_length(&rest, field->type, &length);
    if (result != WIRE_FIELD)
        return result;

    field->value = (struct wire_span){rest.data, MIN(length, rest.length)};
    if (length > rest.length)
        return WIRE_CUT;
    *in = (struct wire_span){rest.data + length, rest.length - length};
    return WIRE_FIELD;
}

bool wire_count_varints(struct wire_span in, size_t *count)
{
    size_t found = 0, unended = 0; /* the bytes since the last varint ended */
    for (size_t at = 0; at < in.length; at += sizeof(uint64_t)) {
        uint64_t word = UINT64_MAX;
        if (in.length - at >= sizeof word)
            memcpy(&word, in.data + at, sizeof word);
        else
            memcpy(&word, in.data + at, in.length - at);
        uint64_t ends = ~GUINT64_FROM_LE(word) & UINT64_C(0x8080808080808080);
        unended += ends ? (size_t)__builtin_ctzll(ends) / 8 : sizeof word;
        if (unended >= WIRE_MAX_VARINT)
            return false;
        unended = ends ? (size_t)__builtin_clzll(ends) / 8 : unended;
        found += (ends >> 7) * UINT64_C(0x0101010101010101) >> 56;
    }
    *count = found;
    return !in.length || in.data[in.length - 1] < 0x80;
}
