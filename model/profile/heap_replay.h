/* What follows from the operations of a heap trace: the blocks that are live, and the table by
 * size. */
#pragma once

#include "model/profile/profile.h"

/* One row of the table that 'drone heap' prints. */
struct heap_size {
    uint32_t size;
    uint32_t live, max_live; /* blocks */
    uint32_t allocations;
};

typedef struct heap_replay {
    uint64_t live_bytes, live_blocks; /* after the operations applied so far */
    uint64_t peak_bytes;
    bool counts_resizes; /* false if each is followed by the alloc and dealloc that carry it out */
    GArray *sizes;       /* struct heap_size, in order of first sight */
    GHashTable *row_of;  /* private: size -> index in sizes + 1 */
} heap_replay;

struct heap_replay heap_replay_start(const struct profile *profile);
void heap_replay_clear(struct heap_replay *heap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(heap_replay, heap_replay_clear)

void heap_replay_apply(struct heap_replay *heap, const struct profile_heap_op *op);
