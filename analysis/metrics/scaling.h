/* How a build's time falls with the cores that it gets, and what keeps it from falling further. */
#pragma once

#include "analysis/graph/graph.h"

/* With this many cores, and as many slots. */
struct scaling_point {
    uint32_t cores;
    int64_t wall_ns;
};

/* A part of the chain that is left with unlimited cores: a job, a script, or the build tools. */
struct scaling_limit {
    const char *name; /* borrowed from the jobs */
    uint32_t job;     /* 0 unless it is one job */
    int64_t ns;
};

typedef struct scaling {
    GArray *points;              /* struct scaling_point, by cores, until more make no difference */
    int64_t least_ns;            /* the wall time with unlimited cores */
    struct scaling_point enough; /* the fewest cores that come within 10% of that */
    bool needs_more;             /* the search ended before it got that near */
    GArray *limits;              /* struct scaling_limit: the few longest */
} scaling;

/** Replays @graph about twenty times. The points include @cores, unless that is 0. */
struct scaling *scaling_find(const struct graph *graph, uint32_t cores);
void scaling_free(struct scaling *scaling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scaling, scaling_free)
