/* The question that `simulate` was asked, and its answer. */
#pragma once

#include "analysis/build.h"
#include "analysis/metrics/memory_plan.h"

struct prediction {
    uint32_t slots;
    int64_t wall_ns;
    int64_t unchanged_ns; /* with the same slots but no job made faster, and all its order */
    uint64_t peak_bytes, worst_bytes; /* as in struct memory_replay */
};

struct what_if {
    const struct build *build;
    const struct graph *graph;
    struct scenario scenario;
    GArray *predictions; /* struct prediction */
    int64_t replayed_ns; /* the model's figure for the build as it was recorded */
    bool has_memory;
    const struct memory_plan *plan; /* or NULL without --memory, as is the next */
    const uint32_t *pool_groups;
};

/** Whether the question has a change in it, so that each prediction also says what that saves. */
static inline bool what_if_saves(const struct what_if *what_if)
{
    return what_if->scenario.speedup || what_if->scenario.steps;
}
