#include "base/hash.h"

#include <string.h>

uint32_t hash_bytes(const void *text, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        if (length >= 8) /* the last word overlaps the one before */
            memcpy(&word, (const char *)text + MIN(at, length - 8), 8);
        else
            memcpy(&word, text, length);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint32_t)hash;
}

guint hash_text(gconstpointer text)
{
    return hash_bytes(text, strlen(text));
}

struct pair {
    uint64_t wide;
    uint32_t narrow, number;
};

static guint hash_pair(const void *key)
{
    const struct pair *pair = key;
    return hash_mix(hash_mix(0, pair->wide), pair->narrow) >> 32;
}

static gboolean same_pair(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return a->wide == b->wide && a->narrow == b->narrow;
}

GHashTable *hash_pairs_new(void)
{
    return g_hash_table_new_full(hash_pair, same_pair, g_free, NULL);
}

uint32_t *hash_pairs_at(GHashTable *pairs, uint64_t wide, uint32_t narrow)
{
    struct pair key = {wide, narrow}, *pair = g_hash_table_lookup(pairs, &key);
    if (!pair)
        g_hash_table_add(pairs, pair = g_memdup2(&key, sizeof key));
    return &pair->number;
}
