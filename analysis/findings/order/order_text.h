/* Words for needless order: its cause, as far as the recording decides it, and what to change. */
#pragma once

#include "analysis/findings/context.h"

/* Two children of one driver, as nodes of the driver tree. */
struct wait {
    uint32_t earlier, later;
};

/* The order of one driver that is worth dropping. */
struct needless_order {
    uint32_t driver;     /* its node */
    const GArray *waits; /* struct wait: those that would go, the longest first; at least one */
    const GArray *kept;  /* struct wait: those among a loop's sub-builds that have to stay */
    bool splits;         /* only some jobs of the later sub-build can do without the earlier */
};

/** Reports @order, with evidence and advice. */
struct finding *order_text_report(struct finding_context *context, int64_t cost_ns,
                                  const struct needless_order *order);

/** Returns the CMake target that @node, a sub-make of CMake's, works on; or NULL. For g_free(). */
char *order_text_cmake_target(const struct driver_tree *tree, uint32_t node);
