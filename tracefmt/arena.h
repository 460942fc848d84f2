/* Memory for unpacking messages: cheap to take, and given back all at once. */
#pragma once

#include "tracefmt/wire.h"

#include <protobuf-c/protobuf-c.h>

/* Starts as {0}. */
typedef struct arena {
    struct arena_block *newest;
    size_t used; /* of the newest block */
} arena;

void arena_clear(struct arena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(arena, arena_clear)

/** Returns @size bytes, aligned for any type. */
void *arena_take(struct arena *arena, size_t size);

/** Gives back all that was taken, and keeps the memory for what is taken next. */
void arena_reset(struct arena *arena);

/** Returns the message in @bytes, or NULL if it is malformed. */
void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                   struct wire_span bytes);
