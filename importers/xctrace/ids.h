/*
 * What each id of an xctrace export stands for. Every sample adds an id, so one costs eight bytes,
 * and a large number in the file costs no more than a small one.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct xctrace_ids {
    uint64_t *packed; /* by id: the value, and the kind in the low byte; 0 if not here */
    size_t room, definitions;
    GHashTable *outliers; /* those whose id or value was too large for that */
};

/** Frees what @ids holds. A table of zeros is empty. */
void xctrace_ids_clear(struct xctrace_ids *ids);

/** Defines or redefines @id. @kind is not 0. */
void xctrace_ids_define(struct xctrace_ids *ids, uint64_t id, uint8_t kind, uint64_t value);

/** Returns the kind of @id and sets @value, or returns 0 if it is not defined. */
uint8_t xctrace_ids_find(const struct xctrace_ids *ids, uint64_t id, uint64_t *value);
