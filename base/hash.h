/* Fast hashes for tables in memory. They may change, so none is ever stored or shown. */
#pragma once

#include <glib.h>
#include <stdint.h>

/** A GHashFunc for strings. It takes eight bytes at a step, where g_str_hash() takes one. */
guint hash_text(gconstpointer text);

/** Mixes @value into @hash, in such a way that order matters. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (hash ^ (hash >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
}
