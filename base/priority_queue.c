#include "base/priority_queue.h"

#include <stdbool.h>

static bool precedes(struct priority_queue_entry a, struct priority_queue_entry b)
{
    return a.key != b.key ? a.key < b.key : a.item < b.item;
}

void priority_queue_push(GArray *heap, int64_t key, uint64_t item)
{
    struct priority_queue_entry entry = {key, item};
    guint hole = heap->len;
    g_array_append_val(heap, entry);
    struct priority_queue_entry *entries = (struct priority_queue_entry *)heap->data;
    for (; hole && precedes(entry, entries[(hole - 1) / 2]); hole = (hole - 1) / 2)
        entries[hole] = entries[(hole - 1) / 2];
    entries[hole] = entry;
}

struct priority_queue_entry priority_queue_pop(GArray *heap)
{
    struct priority_queue_entry *entries = (struct priority_queue_entry *)heap->data;
    guint count = heap->len - 1, hole = 0;
    struct priority_queue_entry first = entries[0], last = entries[count];
    for (guint child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && precedes(entries[child + 1], entries[child]);
        if (!precedes(entries[child], last))
            break;
        entries[hole] = entries[child];
    }
    entries[hole] = last;
    g_array_set_size(heap, count);
    return first;
}
