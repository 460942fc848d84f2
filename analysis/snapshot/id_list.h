/* A list in a snapshot. Equal ones are stored once, so they can be compared by address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_list {
    uint64_t hash; /* of the ids, in their order */
    uint32_t count;
    uint32_t ids[]; /* of strings or of versions, without repeats, in order of first use */
};

static inline size_t id_list_size(uint32_t count)
{
    return sizeof(struct id_list) + count * sizeof(uint32_t);
}
