/* Says how to order two jobs, in the language of the build file that they came from. */
#pragma once

#include "analysis/graph/graph.h"

/* A dependency that a build lacks. */
struct missing_order {
    const GArray *users; /* uint32_t: the jobs that must wait; at least one */
    uint32_t maker;      /* the job to wait for */
    uint32_t path;       /* what it makes for them, or 0 if they must only come after it */
    bool is_folder;
};

/** Returns whole sentences that name the target and the line to add, for the caller to free. */
char *build_rules_advise_order(const struct graph *graph, struct missing_order order);

/** The same for two jobs that both make @path. */
char *build_rules_advise_one_maker(const struct graph *graph, uint32_t path, uint32_t first,
                                   uint32_t second);
