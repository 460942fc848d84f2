/* Packs intervals into as few rows as they need, each into the lowest row that is free. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct lanes lanes;

struct lanes *lanes_new(void);
void lanes_free(struct lanes *lanes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lanes, lanes_free)

/** Returns the lane, from 0, that the interval takes. Intervals must come in order of start. */
uint32_t lanes_take(struct lanes *lanes, int64_t start_ns, int64_t end_ns);
