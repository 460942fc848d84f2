/* What each step of a step graph costs in a scenario, before any of them compete. */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/simulate/scenario.h"

struct cost {
    int64_t lead_ns, work_ns;
    double cores; /* that it keeps busy, if it gets them */
    int64_t rank; /* of the steps that are ready, the lowest gets a slot; at most its index */
    bool urgent;
};

/** Returns the costs by step, for g_free(). */
struct cost *step_costs_of(const struct graph *graph, const struct scenario *scenario);
