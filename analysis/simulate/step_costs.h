/* What each step of a step graph costs in a scenario, before any of them compete. For simulate.c.
 */
#pragma once

#include "analysis/graph/step_graph.h"
#include "analysis/simulate/simulate.h"

struct cost {
    int64_t lead_ns, work_ns;
    double cores; /* that it keeps busy, if it gets them */
    int64_t rank; /* of the steps that are ready, the lowest gets a slot; at most its index */
    bool urgent;
};

/** Returns the costs by step, for g_free(). */
struct cost *step_costs_of(const struct graph *graph, const struct scenario *scenario);

/** Returns the CPUs of the recording, or infinity if it does not say. */
double step_costs_recorded_cores(const struct graph *graph);
