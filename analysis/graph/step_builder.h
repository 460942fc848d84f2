/* Makes a step graph. The files that add its edges share the struct step_builder. */
#pragma once

#include "analysis/graph/graph_node.h"
#include "analysis/graph/step_graph.h"

/** Returns the steps of @tree, for the needs in @job_nodes and for @flows (struct driver_flow). */
struct step_graph *step_builder_run(const struct driver_tree *tree,
                                    const struct graph_node *job_nodes, const GArray *flows);

struct step_builder {
    const struct driver_tree *tree;
    GArray *steps;          /* struct step; of two with one start, the first must come first */
    GArray *edges;          /* struct step_edge */
    uint32_t *first, *last; /* by node: its step, or its begin and end steps */
    uint32_t *done;         /* as in struct step_graph */
    int64_t *ready_ns;      /* by node: when the edges into its first step, so far, were met */
};

static inline struct step *step_builder_step(const struct step_builder *builder, uint32_t step)
{
    return &g_array_index(builder->steps, struct step, step);
}

/** Adds @edge, unless the recording shows that it did not hold. */
void step_builder_add_edge(struct step_builder *builder, struct step_edge edge);

/** Adds the order that node @later started after node @earlier ended. */
void step_builder_add_order(struct step_builder *builder, uint32_t earlier, uint32_t later);

/** Adds all steps, and the order that follows from the shape of the driver tree alone. */
void order_from_tree(struct step_builder *builder);

/** Adds the order of the declared graphs. No order is guessed between nodes that have targets. */
void order_from_targets(struct step_builder *builder, const struct graph_node *job_nodes);

/** Adds the order that schedulers showed by leaving a slot empty, and sets each step's lead. */
void order_from_idle_slots(struct step_builder *builder);
