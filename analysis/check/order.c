/*
 * Whether two parts of a build are kept in order is up to the lowest driver above both. A script
 * runs its steps in turn, and of any other driver that has no graph nothing is known.
 */
#include "analysis/check/checker.h"

/* When the driver saw @node end. What it leaves in the background may go on. */
static int64_t awaited_ns(const struct checker *checker, uint32_t node)
{
    return recording_last_exec(checker->jobs->recording, checker->nodes[node].process)->end_ns;
}

static bool is_declared(struct checker *checker, struct order_gap pair)
{
    const struct target *all = checker->targets->all;
    return walks_orders(checker->walks, pair.later, pair.earlier) ||
           all[pair.later].graph->is_serial ||
           (all[pair.earlier].comes_first && !all[pair.later].comes_first);
}

bool order_is_missing(struct checker *checker, uint32_t earlier, uint32_t later,
                      struct order_gap *gap)
{
    if (!driver_tree_lift(checker->graph->tree, &earlier, &later))
        return false;
    *gap = (struct order_gap){checker->nodes[earlier].target, checker->nodes[later].target};
    if (!gap->earlier || !gap->later || gap->earlier == gap->later)
        return false;
    /* What the tool says after the build is not what it went by, if the two overlapped. */
    return !is_declared(checker, *gap) ||
           (awaited_ns(checker, earlier) > checker->nodes[later].start_ns &&
            awaited_ns(checker, later) > checker->nodes[earlier].start_ns);
}

bool order_is_missing_for(struct checker *checker, uint32_t target, uint32_t later,
                          struct order_gap *gap)
{
    const struct declared_graph *graph = checker->targets->all[target].graph;
    for (uint32_t node = checker->recipe_of[later]; node;
         node = checker->recipe_of[checker->nodes[node].parent]) {
        if (checker_graph(checker, checker->nodes[node].parent) != graph)
            continue;
        *gap = (struct order_gap){target, checker->nodes[node].target};
        return gap->later && !is_declared(checker, *gap);
    }
    return order_is_missing(checker, checker_node(checker, graph->process, 0), later, gap);
}
