#include "tracefmt/arena.h"

#include <stddef.h>

#define FIRST_BLOCK_BYTES 16384

struct arena_block {
    struct arena_block *older;
    size_t size;
    max_align_t data[];
};

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        g_free(block);
        block = older;
    }
}

void arena_clear(struct arena *arena)
{
    free_blocks(arena->newest);
    *arena = (struct arena){0};
}

void *arena_take(struct arena *arena, size_t size)
{
    size += -size % _Alignof(max_align_t);
    if (!arena->newest || size > arena->newest->size - arena->used) {
        size_t block_size = MAX(size, arena->newest ? arena->newest->size * 2 : FIRST_BLOCK_BYTES);
        struct arena_block *block = g_malloc(sizeof *block + block_size);
        block->older = arena->newest;
        block->size = block_size;
        *arena = (struct arena){.newest = block};
    }
    void *memory = (char *)arena->newest->data + arena->used;
    arena->used += size;
    return memory;
}

static void *take_for_protobuf(void *arena, size_t size)
{
    return arena_take(arena, size);
}

static void keep_for_protobuf(void *arena G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

void arena_reset(struct arena *arena)
{
    if (arena->newest) /* the newest block is the largest, and soon enough by itself */
        free_blocks(g_steal_pointer(&arena->newest->older));
    arena->used = 0;
}

void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                   struct wire_span bytes)
{
    ProtobufCAllocator allocator = {take_for_protobuf, keep_for_protobuf, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.length, bytes.data);
}
