/*
 * The build without some of its order. To price that, replay the steps that result:
 *
 *     g_autoptr(ties) ties = ties_find(graph);
 *     g_autoptr(order_choice) choice = order_choice_new(graph);
 *     choice->edges[edge - graph->steps->in.edges] = true;
 *     g_autoptr(step_graph) steps = drop_order(graph, ties, choice);
 *     simulate_wall_ns(graph, &(struct scenario){.steps = steps});
 */
#pragma once

#include "analysis/simulate/ties.h"

typedef struct order_choice {
    bool *edges; /* by index in steps->in.edges: those to drop. A need stays, whatever this says. */
    bool *loops; /* by node: scripts whose sub-builds are to run side by side */
    /* Whether the jobs of a sub-build may start before all of another is done that some of them
     * need. No scheduler can see into a sub-build, so that takes more than to remove an order. */
    bool splits_sub_builds;
} order_choice;

/** Whether @job may be there for something that no file shows, as a check or a server is. */
bool order_may_hide_effect(const struct jobs *jobs, const struct ties *ties, const struct job *job);

/** Returns a choice that drops nothing. */
struct order_choice *order_choice_new(const struct graph *graph);
void order_choice_free(struct order_choice *choice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(order_choice, order_choice_free)

/**
 * Returns all order of make, Ninja and loops of sub-builds that no recorded reason stands behind.
 * Without @ties it chooses more, which is quick and bounds the gain.
 */
struct order_choice *order_choice_needless(const struct graph *graph, const struct ties *ties);

/**
 * Returns the steps of @graph, under the same numbers, without the order in @choice. Every need
 * stays, and so does each of @ties, which may be NULL. A driver still lasts as long as its
 * children.
 */
struct step_graph *drop_order(const struct graph *graph, const struct ties *ties,
                              const struct order_choice *choice);

/** Whether @node is a job like the `echo | sed` with which a loop works out its next command. */
bool drop_order_is_chore(const struct jobs *jobs, const struct tree_node *node);
