#include "model/file_access.h"

/* The long form is a byte with the form and the operation, then varints: the flags and these bits,
 * the steps of time and of id, and the parts that the bits announce. */
enum {
    HAS_NANOSECONDS = 1 << 8,
    HAS_TO = 1 << 9,
    HAS_REPEATS = 1 << 10,
};

static uint8_t *put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)value | 0x80;
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_signed(uint8_t *at, int64_t value)
{
    return put(at, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

static uint64_t take(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static int64_t take_signed(const uint8_t **at)
{
    uint64_t value = take(at);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static bool fits(struct packed_form form, int64_t time_step, int64_t id_step)
{
    return !((uint64_t)time_step >> form.time_bits |
             (uint64_t)(id_step + (1 << (form.id_bits - 1))) >> form.id_bits);
}

uint8_t *file_access_pack(uint8_t *at, struct packing *last, const struct file_access *access)
{
    int64_t us = access->ts_ns / 1000, nanoseconds = access->ts_ns % 1000;
    int64_t time_step = us - last->us, id_step = (int64_t)access->states - last->states;
    *last = (struct packing){us, access->states};
    unsigned parts = access->flags | (nanoseconds ? HAS_NANOSECONDS : 0) |
                     (access->to ? HAS_TO : 0) | (access->count > 1 ? HAS_REPEATS : 0);

    unsigned index = PACKED_FORM_LONG - fits(packed_forms[0], time_step, id_step) -
                     fits(packed_forms[1], time_step, id_step) -
                     fits(packed_forms[2], time_step, id_step);
    if (index != PACKED_FORM_LONG && !parts && file_access_is_use(access)) {
        struct packed_form form = packed_forms[index];
        uint64_t bits = (uint64_t)id_step << form.time_bits | (uint64_t)time_step;
        bits = (bits << 1 | (access->op == FILE_MISS)) << PACKED_FORM_BITS | index;
        memcpy(at, &(uint64_t){GUINT64_TO_LE(bits)}, sizeof bits);
        return at + form.bytes;
    }

    *at++ = access->op << PACKED_FORM_BITS | PACKED_FORM_LONG;
    at = put_signed(put_signed(put(at, parts), time_step), id_step);
    if (parts & HAS_NANOSECONDS)
        at = put_signed(at, nanoseconds);
    if (parts & HAS_TO)
        at = put(at, access->to);
    if (parts & HAS_REPEATS)
        at = put(put(at, access->count), access->last_ts_ns - access->ts_ns);
    return at;
}

void file_access_unpack_long(struct file_access *access)
{
    const uint8_t *at = access->position.next;
    access->op = *at++ >> PACKED_FORM_BITS;
    uint64_t parts = take(&at);
    access->flags = (uint8_t)parts;
    access->position.us += take_signed(&at);
    access->states += (uint32_t)take_signed(&at);
    access->ts_ns = access->position.us * 1000 + (parts & HAS_NANOSECONDS ? take_signed(&at) : 0);
    access->to = parts & HAS_TO ? take(&at) : 0;
    access->count = parts & HAS_REPEATS ? take(&at) : 1;
    access->last_ts_ns = access->ts_ns + (parts & HAS_REPEATS ? (int64_t)take(&at) : 0);
    access->position.next = at;
}
