/* Reading a large recording looks up millions of strings. A GHashTable takes twice the memory for
 * each, and needs them to end in a NUL. */
#include "base/string_table.h"

#include "base/hash.h"

#include <string.h>

#define FIRST_SLOTS 16

struct slot {
    uint32_t hash, id; /* the id is 0 if the slot is free */
};

struct string_table {
    const struct string_table *base; /* has the ids below first_id, or NULL */
    uint32_t first_id;
    GStringChunk *storage;
    GPtrArray *texts; /* by id, from first_id */
    struct slot *slots;
    uint32_t mask; /* one less than their number, which is a power of two */
};

struct string_table *string_table_new(void)
{
    return string_table_new_over(NULL);
}

struct string_table *string_table_new_over(const struct string_table *base)
{
    struct string_table *table = g_new(struct string_table, 1);
    *table = (struct string_table){
        .base = base,
        .first_id = base ? string_table_end(base) : 1,
        .storage = g_string_chunk_new(1 << 16),
        .texts = g_ptr_array_new(),
        .slots = g_new0(struct slot, FIRST_SLOTS),
        .mask = FIRST_SLOTS - 1,
    };
    return table;
}

void string_table_free(struct string_table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->texts);
    g_free(table->slots);
    g_string_chunk_free(table->storage);
    g_free(table);
}

/* Returns the slot of @text in @table or its bases, or else the free one for it in @table. */
static struct slot *find_slot(const struct string_table *table, const char *text, size_t length,
                              uint32_t hash)
{
    struct slot *slot = table->base ? find_slot(table->base, text, length, hash) : NULL;
    if (slot && slot->id)
        return slot;
    for (uint32_t at = hash; (slot = &table->slots[at & table->mask])->id; at++) {
        if (slot->hash != hash)
            continue;
        const char *known = table->texts->pdata[slot->id - table->first_id];
        if (strncmp(known, text, length) == 0 && !known[length])
            break;
    }
    return slot;
}

static void grow(struct string_table *table)
{
    g_autofree struct slot *old = table->slots;
    size_t count = (size_t)table->mask + 1;
    table->slots = g_new0(struct slot, count * 2);
    table->mask = count * 2 - 1;
    for (size_t i = 0; i < count; i++) {
        if (!old[i].id)
            continue;
        uint32_t at = old[i].hash;
        while (table->slots[at & table->mask].id)
            at++;
        table->slots[at & table->mask] = old[i];
    }
}

uint32_t string_table_intern_part(struct string_table *table, const char *text, size_t length)
{
    uint32_t hash = hash_bytes(text, length), id = string_table_end(table);
    struct slot *slot = find_slot(table, text, length, hash);
    if (slot->id)
        return slot->id;
    *slot = (struct slot){hash, id};
    g_ptr_array_add(table->texts, g_string_chunk_insert_len(table->storage, text, (gssize)length));
    if (table->texts->len > table->mask / 4 * 3)
        grow(table);
    return id;
}

uint32_t string_table_intern(struct string_table *table, const char *text)
{
    return string_table_intern_part(table, text, strlen(text));
}

uint32_t string_table_find(const struct string_table *table, const char *text)
{
    size_t length = strlen(text);
    return find_slot(table, text, length, hash_bytes(text, length))->id;
}

const char *string_table_get(const struct string_table *table, uint32_t id)
{
    if (id < table->first_id)
        return table->base ? string_table_get(table->base, id) : NULL;
    return id < string_table_end(table) ? table->texts->pdata[id - table->first_id] : NULL;
}

uint32_t string_table_end(const struct string_table *table)
{
    return table->first_id + table->texts->len;
}
