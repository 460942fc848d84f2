/*
 * Replays a graph under other conditions. To price a fix, compare two replays rather than a replay
 * and the recording, so that the model's own error cancels. A replay takes O(n log n) in the
 * number of jobs and edges.
 */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/jobs/job_slots.h"

/* All zero replays the build as it was recorded. Arrays are indexed by job id and may be NULL. */
struct scenario {
    uint32_t slots;        /* jobs at once; 0 for simulate_recorded_slots() */
    uint32_t cores;        /* that busy jobs share; 0 for those of the recording */
    const double *speedup; /* 2 halves a job's time, INFINITY leaves none; 0 counts as 1 */
    const bool *only;      /* the jobs that run; the others are up to date */
    const bool *urgent;    /* jobs that, with all they wait for, are first to get a slot */
    bool share_slots;      /* sub-makes that ran one job at a time get the jobserver back */
    bool unrecorded;       /* without the time that the recorder held processes stopped */
};

/** Returns the predicted wall time. */
int64_t simulate_wall_ns(const struct graph *graph, const struct scenario *scenario);

/** Returns the -j of the recorded build (maybe SLOTS_UNLIMITED), else the most jobs at once. */
uint32_t simulate_recorded_slots(const struct graph *graph);

/**
 * Returns, by job id, which jobs run again once the @count @paths have changed: those that read
 * one, and all that need those. The caller frees it. Fits scenario.only.
 */
bool *simulate_rebuilt(const struct graph *graph, const uint32_t *paths, size_t count);
