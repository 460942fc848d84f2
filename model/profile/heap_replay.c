#include "model/profile/heap_replay.h"

#include "base/hash.h"

enum {
    ECHO_WINDOW = 64, /* operations that interrupts may put between a resize and its alloc */
};

static bool counts_resizes(const struct profile *profile)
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

struct heap_replay heap_replay_start(const struct profile *profile)
{
    return (struct heap_replay){.counts_resizes = counts_resizes(profile),
                                .sizes = g_array_new(FALSE, FALSE, sizeof(struct heap_size)),
                                .row_of = hash_pairs_new()};
}

void heap_replay_clear(struct heap_replay *heap)
{
    g_array_unref(heap->sizes);
    g_hash_table_unref(heap->row_of);
}

static void allocate(struct heap_replay *heap, uint32_t size)
{
    uint32_t *number = hash_pairs_at(heap->row_of, 0, size);
    if (!*number)
        *number = g_array_append_vals(heap->sizes, &(struct heap_size){size}, 1)->len;
    struct heap_size *row = &g_array_index(heap->sizes, struct heap_size, *number - 1);
    row->allocations++;
    row->live++;
    row->max_live = MAX(row->max_live, row->live);
    heap->live_blocks++;
    heap->live_bytes += size;
    heap->peak_bytes = MAX(heap->peak_bytes, heap->live_bytes);
}

static void release(struct heap_replay *heap, uint32_t size)
{
    uint32_t number = *hash_pairs_at(heap->row_of, 0, size);
    struct heap_size *row =
        number ? &g_array_index(heap->sizes, struct heap_size, number - 1) : NULL;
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
