#include "analysis/metrics/scaling.h"

#include "analysis/simulate/simulate.h"
#include "base/arrays.h"
#include "base/order.h"

enum {
    MAX_CORES = 1024,
    LEAST_LAST_POINT = 16,
    MAX_LIMITS = 3,
};

static struct scenario on_cores(uint32_t cores)
{
    return (struct scenario){.slots = cores, .cores = cores, .unrecorded = true};
}

static struct scaling_point add_point(struct scaling *scaling, const struct graph *graph,
                                      uint32_t cores)
{
    FOR_ROWS (const struct scaling_point, known, scaling->points)
        if (known->cores == cores)
            return *known;
    struct scenario scenario = on_cores(cores);
    struct scaling_point point = {cores, simulate_wall_ns(graph, &scenario)};
    g_array_append_val(scaling->points, point);
    return point;
}

static bool is_enough(const struct scaling *scaling, struct scaling_point point)
{
    return point.wall_ns <= scaling->least_ns + scaling->least_ns / 10;
}

/* The search stops within an eighth, since a replay is no more exact than that. */
static void find_enough(struct scaling *scaling, const struct graph *graph)
{
    struct scaling_point *enough = &scaling->enough;
    *enough = add_point(scaling, graph, 1);
    while (!is_enough(scaling, *enough) && enough->cores < MAX_CORES)
        *enough = add_point(scaling, graph, 2 * enough->cores);
    for (uint32_t cores = enough->cores; cores < MAX(2 * enough->cores, LEAST_LAST_POINT);)
        add_point(scaling, graph, cores *= 2);
    for (uint32_t few = enough->cores / 2; enough->cores - few > MAX(few / 8, 1);) {
        struct scenario scenario = on_cores((few + enough->cores) / 2);
        struct scaling_point middle = {scenario.cores, simulate_wall_ns(graph, &scenario)};
        if (is_enough(scaling, middle))
            *enough = middle;
        else
            few = middle.cores;
    }
    add_point(scaling, graph, enough->cores);
}

/*
 * Returns, by node, the node that its time is told under: the outermost script or configure step
 * that it is in, or a job itself. That is 0, the root, for the build tools.
 */
static uint32_t *find_owners(const struct driver_tree *tree)
{
    uint32_t *owners = g_new0(uint32_t, tree->count);
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        bool configures = tool_has(tree->jobs->programs[node->process].tool, TOOL_CONFIGURES) ||
                          driver_tree_generates(tree, node);
        owners[id] = owners[node->parent] ? owners[node->parent] : node->job || configures ? id : 0;
    }
    return owners;
}

DEFINE_ORDER(longest_first, struct scaling_limit, ns, DESCENDING)

static void find_limits(struct scaling *scaling, const struct graph *graph,
                        const struct step_times *times)
{
    const struct step_graph *steps = graph->steps;
    const struct driver_tree *tree = graph->tree;
    g_autofree uint32_t *owners = find_owners(tree);
    g_autofree int64_t *owned_ns = g_new0(int64_t, tree->count);
    int64_t until_ns = scaling->least_ns;
    for (uint32_t step = steps->count - 1; until_ns > 0;) {
        uint32_t node = steps->all[step].node, prior = step;
        int64_t start_ns = MIN(times[step].start_ns, until_ns),
                ready_ns = MIN(times[step].ready_ns, start_ns);
        owned_ns[owners[node]] += until_ns - start_ns;
        owned_ns[owners[tree->nodes[node].parent]] += start_ns - ready_ns;
        until_ns = ready_ns;
        FOR_EDGES (edge, steps->in, step)
            if (prior == step || times[edge->from].end_ns - edge->overlap_ns > times[prior].end_ns)
                prior = edge->from;
        if (prior == step)
            break;
        step = prior;
    }
    for (uint32_t id = 0; id < tree->count; id++) {
        uint32_t job = tree->nodes[id].job;
        struct scaling_limit limit = {job  ? graph->jobs->jobs[job].name
                                      : id ? graph->jobs->programs[tree->nodes[id].process].name
                                           : "the build tool",
                                      job, owned_ns[id]};
        if (limit.ns > scaling->least_ns / 20)
            g_array_append_val(scaling->limits, limit);
    }
    g_array_sort(scaling->limits, longest_first);
    g_array_set_size(scaling->limits, MIN(scaling->limits->len, MAX_LIMITS));
}

DEFINE_ORDER(by_cores, struct scaling_point, cores, ASCENDING)

struct scaling *scaling_find(const struct graph *graph, uint32_t cores)
{
    struct scaling *scaling = g_new0(struct scaling, 1);
    scaling->points = g_array_new(FALSE, FALSE, sizeof(struct scaling_point));
    scaling->limits = g_array_new(FALSE, FALSE, sizeof(struct scaling_limit));
    g_autofree struct step_times *times = g_new0(struct step_times, graph->steps->count);
    struct scenario unlimited = on_cores(SLOTS_UNLIMITED);
    scaling->least_ns = simulate_schedule(graph, &unlimited, times);
    find_limits(scaling, graph, times);
    find_enough(scaling, graph);
    scaling->needs_more = !is_enough(scaling, scaling->enough);
    if (cores)
        add_point(scaling, graph, cores);
    g_array_sort(scaling->points, by_cores);
    return scaling;
}

void scaling_free(struct scaling *scaling)
{
    g_array_unref(scaling->points);
    g_array_unref(scaling->limits);
    g_free(scaling);
}
