/*
 * The ways, besides a need, in which one part of a build relies on coming after another. The graph
 * has no edges for them, since the drivers' order covers them. A replay without that order has to
 * keep them. docs/internals/advice.md lists the rules.
 */
#pragma once

#include "analysis/graph/graph.h"

/* Both are nodes of the driver tree, and the one ended before the other started. */
struct tie {
    uint32_t earlier, later;
    uint32_t path; /* one file or folder that both used */
};

typedef struct ties {
    GArray *all;      /* struct tie, each pair once */
    bool *is_heeded;  /* by node: its own driver used what it made, before it went on */
    bool is_complete; /* false if there were too many, and then no order is known to be needless */
    bool *is_stamp;   /* by path: the build left it empty, or its size is unknown */
} ties;

/** Returns why the ties of @recording cannot be known, for the caller to free; or NULL. */
char *ties_obstacle(const struct recording *recording);

/** Reads every file access twice, so ask only when there is order worth dropping. */
struct ties *ties_find(const struct graph *graph);
void ties_free(struct ties *ties);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ties, ties_free)
