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
    bool counts_resizes;
    GHashTable *sizes; /* private */
} heap_replay;

struct heap_replay *heap_replay_new(const struct profile *profile);
void heap_replay_free(struct heap_replay *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heap_replay, heap_replay_free)

/**
 * Whether the grows and shrinks of @profile are to be counted. Drone follows each with the alloc
 * and dealloc that carry it out, and then they are not.
 */
bool heap_replay_counts_resizes(const struct profile *profile);

void heap_replay_apply(struct heap_replay *heap, const struct profile_heap_op *op);

/** Returns the rows (struct heap_size) in ascending size, for the caller to free. */
GArray *heap_replay_table(const struct heap_replay *heap);
