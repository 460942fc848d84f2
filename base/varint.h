/* Numbers of seven bits a byte, for data that is packed in memory. Nothing is checked, so they are
 * not for input. */
#pragma once

#include <stdint.h>

/** Stores @value, in at most ten bytes, and returns its end. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)value | 0x80;
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *varint_put_signed(uint8_t *at, int64_t value)
{
    return varint_put(at, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

/** Returns the number *@at, and moves past it. */
static inline uint64_t varint_take(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline int64_t varint_take_signed(const uint8_t **at)
{
    uint64_t value = varint_take(at);
    return (int64_t)(value >> 1 ^ -(value & 1));
}
