/* The memory of a replayed build, and the fastest way to keep that within a limit. */
#pragma once

#include "analysis/metrics/memory_use.h"
#include "analysis/simulate/simulate.h"

struct memory_replay {
    int64_t wall_ns;
    uint64_t peak_bytes;  /* if each job grows and shrinks as it did */
    uint64_t worst_bytes; /* if the jobs that overlap all reach their peaks at once */
};

struct memory_replay memory_replay(const struct graph *graph, const struct memory_use *use,
                                   const struct scenario *scenario);

/* One way to run the build. It fits if its worst_bytes do. */
struct memory_choice {
    uint32_t slots; /* 0 if there is no such way */
    struct memory_replay replay;
};

typedef struct memory_plan {
    uint64_t limit_bytes;
    struct memory_choice serial; /* one job at a time, whether or not that fits */
    struct memory_choice free;   /* the fewest slots that are as fast as any, were there no limit */
    struct memory_choice plain;  /* the same among those that fit, as do all below them */
    struct memory_choice pooled; /* only if it is clearly faster than that */
    GArray *pool;                /* uint32_t: the jobs that it pools, largest first */
    uint32_t pool_depth;
} memory_plan;

/**
 * Plans for @scenario, whose slots are ignored. @groups has a number for each job id: jobs with the
 * same one can only be pooled together, and those with 0 not at all. Numbers are job ids.
 */
struct memory_plan *memory_plan_find(const struct graph *graph, const struct memory_use *use,
                                     const struct scenario *scenario, const uint32_t *groups,
                                     uint64_t limit_bytes);
void memory_plan_free(struct memory_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(memory_plan, memory_plan_free)
