#include "model/profile/heap_replay.h"

#include "base/order.h"

enum {
    ECHO_WINDOW = 64, /* operations that interrupts may put between a resize and its alloc */
};

struct heap_replay *heap_replay_new(const struct profile *profile)
{
    struct heap_replay *heap = g_new0(struct heap_replay, 1);
    heap->sizes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    heap->counts_resizes = heap_replay_counts_resizes(profile);
    return heap;
}

void heap_replay_free(struct heap_replay *heap)
{
    g_hash_table_unref(heap->sizes);
    g_free(heap);
}

bool heap_replay_counts_resizes(const struct profile *profile)
{
    const struct profile_heap_op *ops = (const struct profile_heap_op *)profile->heap->data;
    guint resizes = 0, echoed = 0;
    for (guint i = 0; i < profile->heap->len; i++) {
        if (ops[i].op != HEAP_GROW && ops[i].op != HEAP_SHRINK)
            continue;
        resizes++;
        for (guint k = i + 1; k < MIN(profile->heap->len, i + ECHO_WINDOW); k++) {
            /* An alloc's size arrives modulo 256. */
            if (ops[k].op == HEAP_ALLOC && (uint8_t)ops[k].size == (uint8_t)ops[i].new_size) {
                echoed++;
                break;
            }
        }
    }
    return echoed * 2 < resizes;
}

static void allocate(struct heap_replay *heap, uint32_t size)
{
    struct heap_size *row = g_hash_table_lookup(heap->sizes, GUINT_TO_POINTER(size));
    if (!row) {
        row = g_new0(struct heap_size, 1);
        row->size = size;
        g_hash_table_insert(heap->sizes, GUINT_TO_POINTER(size), row);
    }
    row->allocations++;
    row->live++;
    row->max_live = MAX(row->max_live, row->live);
    heap->live_blocks++;
    heap->live_bytes += size;
    heap->peak_bytes = MAX(heap->peak_bytes, heap->live_bytes);
}

static void release(struct heap_replay *heap, uint32_t size)
{
    struct heap_size *row = g_hash_table_lookup(heap->sizes, GUINT_TO_POINTER(size));
    if (!row || row->live == 0)
        return; /* a free of a size with no live block changes nothing */
    row->live--;
    heap->live_blocks--;
    heap->live_bytes -= size;
}

void heap_replay_apply(struct heap_replay *heap, const struct profile_heap_op *op)
{
    if (op->op == HEAP_ALLOC) {
        allocate(heap, op->size);
    } else if (op->op == HEAP_DEALLOC) {
        release(heap, op->size);
    } else if (heap->counts_resizes) {
        release(heap, op->size);
        allocate(heap, op->new_size);
    }
}

DEFINE_ORDER(compare_sizes, struct heap_size, size, ASCENDING)

GArray *heap_replay_table(const struct heap_replay *heap)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(struct heap_size));
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, heap->sizes);
    for (gpointer row; g_hash_table_iter_next(&rows, NULL, &row);)
        g_array_append_vals(table, row, 1);
    g_array_sort(table, compare_sizes);
    return table;
}
