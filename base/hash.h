/* Fast hashes for tables in memory. They may change, so none is ever stored or shown. */
#pragma once

#include <glib.h>
#include <stdint.h>

/** Takes eight bytes at a step, where g_str_hash() takes one. */
uint32_t hash_bytes(const void *text, size_t length);

/** The same as a GHashFunc for strings. */
guint hash_text(gconstpointer text);

/** Returns an empty table from pairs of numbers to numbers, to be freed as any GHashTable. */
GHashTable *hash_pairs_new(void);

/** Returns where the number of (@wide, @narrow) is kept. It starts as 0. */
uint32_t *hash_pairs_at(GHashTable *pairs, uint64_t wide, uint32_t narrow);

/** Mixes @value into @hash, in such a way that order matters. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (hash ^ (hash >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
}
