/* A plan in the making, shared by the files that add its edges. Steps are not yet in their order.
 */
#pragma once

#include "analysis/graph/step_graph.h"

struct plan_draft {
    const struct outline *outline;
    GArray *steps;          /* struct step; of two with one start, the first must come first */
    GArray *edges;          /* struct plan_edge */
    uint32_t *first, *last; /* by member: its step, or its begin and end steps */
    int64_t *ready_ns;      /* by member: when the edges into its first step, so far, were met */
};

static inline struct step *draft_step(const struct plan_draft *draft, uint32_t step)
{
    return &g_array_index(draft->steps, struct step, step);
}

/** Adds @edge, unless the recording shows that it did not hold. */
void draft_add_edge(struct plan_draft *draft, struct plan_edge edge);

/** Adds the order that member @later started after member @earlier ended. */
void draft_add_order(struct plan_draft *draft, uint32_t earlier, uint32_t later);

/** Adds all steps, and the order that follows from the shape of the outline alone. */
void draft_add_steps(struct plan_draft *draft);

/** Adds the order that schedulers showed by leaving a slot empty, and sets each step's lead. */
void draft_watch_schedulers(struct plan_draft *draft);
