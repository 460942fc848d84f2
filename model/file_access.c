#include "model/file_access.h"

#include "base/varint.h"

/* The long form is a byte with the form and the operation, then varints: the flags and these bits,
 * the steps of time and of id, and the parts that the bits announce. */
enum {
    HAS_NANOSECONDS = 1 << 8,
    HAS_TO = 1 << 9,
    HAS_REPEATS = 1 << 10,
};

uint8_t *file_access_pack(uint8_t *at, struct packing *last, const struct file_access *access)
{
    uint8_t *end = NULL;
    if (file_access_is_use(access) && !access->flags && !access->to && access->count <= 1)
        end = file_access_pack_short(at, last, access->ts_ns, access->states, access->op);
    if (end)
        return end;

    int64_t us = access->ts_ns / 1000, nanoseconds = access->ts_ns % 1000;
    int64_t time_step = us - last->us, id_step = (int64_t)access->states - last->states;
    *last = (struct packing){us, access->states};
    unsigned parts = access->flags | (nanoseconds ? HAS_NANOSECONDS : 0) |
                     (access->to ? HAS_TO : 0) | (access->count > 1 ? HAS_REPEATS : 0);
    *at++ = access->op << PACKED_FORM_BITS | PACKED_FORM_LONG;
    at = varint_put_signed(varint_put_signed(varint_put(at, parts), time_step), id_step);
    if (parts & HAS_NANOSECONDS)
        at = varint_put_signed(at, nanoseconds);
    if (parts & HAS_TO)
        at = varint_put(at, access->to);
    if (parts & HAS_REPEATS)
        at = varint_put(varint_put(at, access->count), access->last_ts_ns - access->ts_ns);
    return at;
}

struct file_access file_access_unpack_long(const uint8_t *at, struct packing last)
{
    struct file_access access = {.op = *at++ >> PACKED_FORM_BITS};
    uint64_t parts = varint_take(&at);
    access.flags = (uint8_t)parts;
    access.position.us = last.us + varint_take_signed(&at);
    access.states = last.states + (uint32_t)varint_take_signed(&at);
    access.ts_ns = access.position.us * 1000;
    access.ts_ns += parts & HAS_NANOSECONDS ? varint_take_signed(&at) : 0;
    access.to = parts & HAS_TO ? varint_take(&at) : 0;
    access.count = parts & HAS_REPEATS ? varint_take(&at) : 1;
    access.last_ts_ns = access.ts_ns + (parts & HAS_REPEATS ? (int64_t)varint_take(&at) : 0);
    access.position.next = at;
    return access;
}
