/* A priority queue of small items: the lowest key first, and among equals the lowest item. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct priority_queue_entry {
    int64_t key;
    uint64_t item;
};

/** Returns an empty heap, to be freed as any GArray. Its len is the number of entries. */
static inline GArray *priority_queue_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct priority_queue_entry));
}

/** Returns the lowest key, or INT64_MAX if there is none. */
static inline int64_t priority_queue_first_key(const GArray *heap)
{
    return heap->len ? g_array_index(heap, struct priority_queue_entry, 0).key : INT64_MAX;
}

void priority_queue_push(GArray *heap, int64_t key, uint64_t item);

/** Removes and returns the first entry of @heap, which is not empty. */
struct priority_queue_entry priority_queue_pop(GArray *heap);
