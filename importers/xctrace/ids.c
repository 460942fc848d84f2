#include "importers/xctrace/ids.h"

#include <string.h>

enum {
    FIRST_ROOM = 1 << 12,
    MAX_IDS_PER_DEFINITION = 4, /* how sparse the array may be */
};

struct outlier {
    uint64_t id; /* first, as it is the key */
    uint64_t value;
    uint8_t kind;
};

void xctrace_ids_clear(struct xctrace_ids *ids)
{
    g_free(ids->packed);
    g_clear_pointer(&ids->outliers, g_hash_table_unref);
}

static void make_room(struct xctrace_ids *ids, size_t id)
{
    size_t room = MAX(FIRST_ROOM, id + id / 4);
    ids->packed = g_renew(uint64_t, ids->packed, room);
    memset(ids->packed + ids->room, 0, (room - ids->room) * sizeof *ids->packed);
    ids->room = room;
}

void xctrace_ids_define(struct xctrace_ids *ids, uint64_t id, uint8_t kind, uint64_t value)
{
    ids->definitions++;
    if (id >= ids->room && id < FIRST_ROOM + ids->definitions * MAX_IDS_PER_DEFINITION)
        make_room(ids, id);
    if (id < ids->room) {
        ids->packed[id] = value <= UINT64_MAX >> 8 ? value << 8 | kind : 0;
        if (ids->packed[id])
            return;
    }
    if (!ids->outliers)
        ids->outliers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct outlier outlier = {id, value, kind};
    g_hash_table_add(ids->outliers, g_memdup2(&outlier, sizeof outlier));
}

uint8_t xctrace_ids_find(const struct xctrace_ids *ids, uint64_t id, uint64_t *value)
{
    if (id < ids->room && ids->packed[id]) {
        *value = ids->packed[id] >> 8;
        return (uint8_t)ids->packed[id];
    }
    const struct outlier *outlier = ids->outliers ? g_hash_table_lookup(ids->outliers, &id) : NULL;
    if (!outlier)
        return 0;
    *value = outlier->value;
    return outlier->kind;
}
