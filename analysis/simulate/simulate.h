/*
 * Replays a graph under other conditions. To price a fix, compare two replays rather than a replay
 * and the recording, so that the model's own error cancels. A replay takes O(n log n) in the
 * number of jobs and edges.
 */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/simulate/scenario.h"

#define SIMULATE_MAX_COUNT 1000000 /* of the jobs or cores that a user may ask for */

/** Returns the predicted wall time. */
int64_t simulate_wall_ns(const struct graph *graph, const struct scenario *scenario);

/* When a step could start, did start and ended, in a replay. */
struct step_times {
    int64_t ready_ns, start_ns, end_ns;
};

/** The same, and fills in @times, which has a zeroed row for each step of the graph. */
int64_t simulate_schedule(const struct graph *graph, const struct scenario *scenario,
                          struct step_times *times);

/** Returns the CPUs of the recording, or infinity if it does not say. */
double simulate_recorded_cores(const struct graph *graph);

/**
 * Returns how much sooner the build would have ended without other work on its CPUs or within its
 * quota. The time that its jobs queued behind each other is not part of that.
 */
int64_t simulate_lost_ns(const struct graph *graph);
