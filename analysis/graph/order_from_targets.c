/* The order that make and Ninja declared, where the recording has their graphs. */
#include "analysis/graph/step_builder.h"
#include "analysis/jobs/targets.h"
#include "base/arrays.h"

struct linker {
    struct step_builder *builder;
    const struct targets *targets;
    const struct graph_node *job_nodes;
    GArray *awaited;      /* uint32_t: the steps that the target in hand waits for */
    uint32_t *listed_for; /* by step: the last target that listed it */
};

/* Lists in linker->awaited the steps after which the prerequisites of @id are done. */
static void list_awaited(struct linker *linker, uint32_t id)
{
    const struct driver_tree *tree = linker->builder->tree;
    const struct target *target = &linker->targets->all[id];
    uint32_t job = tree->nodes[tree->of_process[target->first_run]].job;
    if (job) /* a need says more than order does */
        FOR_ROWS (const struct need, need, linker->job_nodes[job].needs)
            if (need->is_awaited)
                linker->listed_for[linker->builder->last[tree->of_job[need->job]]] = id;
    g_array_set_size(linker->awaited, 0);
    FOR_PREREQUISITES (edge, target) {
        uint32_t step = linker->builder->done[target->base + edge->target];
        if (!(edge->kind & EDGE_ORDERS) || !step || linker->listed_for[step] == id)
            continue;
        linker->listed_for[step] = id;
        g_array_append_val(linker->awaited, step);
    }
}

/* Returns one step that stands for all in linker->awaited, or 0. */
static uint32_t join_awaited(struct linker *linker, uint32_t driver)
{
    struct step_builder *builder = linker->builder;
    if (linker->awaited->len < 2)
        return linker->awaited->len ? g_array_index(linker->awaited, uint32_t, 0) : 0;
    struct step join = {STEP_JOIN, driver};
    FOR_ROWS (const uint32_t, step, linker->awaited)
        join.start_ns = join.end_ns = MAX(join.end_ns, step_builder_step(builder, *step)->end_ns);
    g_array_append_val(builder->steps, join);
    FOR_ROWS (const uint32_t, step, linker->awaited)
        step_builder_add_edge(builder, (struct step_edge){*step, builder->steps->len - 1});
    return builder->steps->len - 1;
}

static void link_target(struct linker *linker, uint32_t id)
{
    struct step_builder *builder = linker->builder;
    const struct target *target = &linker->targets->all[id];
    list_awaited(linker, id);
    uint32_t previous = 0;
    for (uint32_t run = target->first_run; run; run = linker->targets->next_run[run]) {
        uint32_t node = builder->tree->of_process[run];
        if (previous && node)
            step_builder_add_order(builder, previous, node);
        else if (node)
            FOR_ROWS (const uint32_t, step, linker->awaited)
                step_builder_add_edge(builder, (struct step_edge){*step, builder->first[node]});
        previous = node ? node : previous;
    }
    builder->done[id] =
        previous ? builder->last[previous]
                 : join_awaited(linker, builder->tree->of_process[target->graph->process]);
}

/* .NOTPARALLEL orders all that a make runs, and any make starts with what its makefiles need. */
static void link_children(struct linker *linker, uint32_t driver)
{
    const struct tree_node *nodes = linker->builder->tree->nodes;
    const struct declared_graph *graph = linker->targets->graph_of[nodes[driver].process];
    uint32_t previous = 0, gate = 0;
    g_array_set_size(linker->awaited, 0);
    for (uint32_t id = nodes[driver].first_child; graph && id;
         previous = id, id = nodes[id].next_sibling) {
        if (graph->is_serial && previous)
            step_builder_add_order(linker->builder, previous, id);
        if (linker->targets->all[nodes[id].target].comes_first && !gate)
            g_array_append_val(linker->awaited, linker->builder->last[id]);
        else if (nodes[id].target && (gate = gate ? gate : join_awaited(linker, driver)))
            step_builder_add_edge(linker->builder,
                                  (struct step_edge){gate, linker->builder->first[id]});
    }
}

void order_from_targets(struct step_builder *builder, const struct graph_node *job_nodes)
{
    const struct targets *targets = builder->tree->jobs->targets;
    if (!targets)
        return;
    g_autoptr(GArray) awaited = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree uint32_t *listed_for = g_new0(uint32_t, builder->steps->len + targets->count + 1);
    struct linker linker = {builder, targets, job_nodes, awaited, listed_for};
    for (uint32_t i = 0; i < targets->count; i++)
        link_target(&linker, targets->order[i]);
    for (uint32_t id = 1; id < builder->tree->count; id++)
        link_children(&linker, id);
}
