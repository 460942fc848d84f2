#include "analysis/graph/graph.h"

#include "analysis/files/bookkeeping.h"
#include "analysis/graph/needs.h"
#include "analysis/graph/reach.h"
#include "analysis/graph/step_builder.h"
#include "base/order.h"

/* The `after` lists hold about this many ids in all, shared evenly among the jobs. */
#define AFTER_BUDGET 1000000
#define MIN_AFTERS 4

/* A step in a build with unlimited cores and drivers that take no time. */
struct ideal {
    int64_t start_ns, end_ns;
    uint32_t prior; /* the job before it on its longest chain, or 0 */
    bool by_order;  /* that job precedes it by order, not by a need */
};

static int64_t work_ns(const struct step_graph *steps, uint32_t step)
{
    return step_graph_job(steps, step) ? steps->all[step].end_ns - steps->all[step].start_ns : 0;
}

static struct ideal *run_ideally(const struct step_graph *steps)
{
    struct ideal *ideals = g_new0(struct ideal, steps->count);
    for (uint32_t step = 0; step < steps->count; step++) {
        struct ideal *ideal = &ideals[step];
        FOR_EDGES (edge, steps->in, step) {
            int64_t release_ns = ideals[edge->from].end_ns - edge->overlap_ns;
            uint32_t job = step_graph_job(steps, edge->from);
            if (release_ns > ideal->start_ns)
                *ideal = (struct ideal){release_ns, 0, job ? job : ideals[edge->from].prior,
                                        !edge->is_file};
        }
        ideal->end_ns = ideal->start_ns + work_ns(steps, step);
    }
    return ideals;
}

static void find_critical_path(struct graph *graph, const struct ideal *ideals)
{
    const uint32_t *step_of = graph->steps->of_job;
    uint32_t last = 0, length = 0;
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        if (ideals[step_of[id]].end_ns >= graph->critical_path_ns) {
            graph->critical_path_ns = ideals[step_of[id]].end_ns;
            last = id;
        }
    }
    for (uint32_t id = last; id; id = ideals[step_of[id]].prior)
        length++;
    g_array_set_size(graph->critical_path, length);
    int64_t until_ns = graph->critical_path_ns;
    for (uint32_t id = last; id; id = ideals[step_of[id]].prior) {
        g_array_index(graph->critical_path, uint32_t, --length) = id;
        graph->nodes[id].path_ns = until_ns - ideals[step_of[id]].start_ns;
        until_ns = ideals[step_of[id]].start_ns;
    }
}

static void find_slack(struct graph *graph, const struct ideal *ideals)
{
    const struct step_graph *steps = graph->steps;
    g_autofree int64_t *latest_end_ns = g_new(int64_t, steps->count);
    for (uint32_t step = steps->count; step-- > 0;) {
        int64_t end_ns = graph->critical_path_ns;
        FOR_EDGES (edge, steps->out, step)
            end_ns =
                MIN(end_ns, latest_end_ns[edge->to] - work_ns(steps, edge->to) + edge->overlap_ns);
        latest_end_ns[step] = end_ns;
        if (step_graph_job(steps, step))
            graph->nodes[step_graph_job(steps, step)].slack_ns = end_ns - ideals[step].end_ns;
    }
}

static void find_ready_times(struct graph *graph)
{
    const struct step_graph *steps = graph->steps;
    g_autofree uint32_t *awaited = g_new0(uint32_t, steps->count);
    for (uint32_t step = 0; step < steps->count; step++) {
        const struct step_edge *last = step_graph_last_edge(steps, step);
        if (!last)
            continue;
        awaited[step] = step_graph_job(steps, last->from) ? step_graph_job(steps, last->from)
                                                          : awaited[last->from];
        if (!step_graph_job(steps, step))
            continue;
        struct graph_node *node = &graph->nodes[step_graph_job(steps, step)];
        node->ready_ns = step_graph_release_ns(steps, last);
        node->last_awaited = awaited[step];
    }
}

static int by_id(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return COMPARE(x, y);
}

DEFINE_ID_ORDER(by_latest_end, struct job, end_ns, DESCENDING)

/* The jobs that the steps follow by order, directly or through steps that are no jobs. */
struct afters {
    const struct graph *graph;
    GPtrArray *of_step;   /* GArray of uint32_t job ids */
    uint32_t *listed_for; /* by job or by step: one more than the last step that took it in */
    uint32_t *merged_for;
    guint limit;
};

static void list_after(struct afters *afters, GArray *list, uint32_t step, uint32_t job)
{
    if (afters->listed_for[job] != step + 1)
        g_array_append_val(list, job);
    afters->listed_for[job] = step + 1;
}

static GArray *gather_afters(struct afters *afters, uint32_t step, const struct ideal *ideal)
{
    const struct step_graph *steps = afters->graph->steps;
    GArray *list = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    FOR_EDGES (edge, steps->in, step) {
        if (edge->is_file || afters->merged_for[edge->from] == step + 1)
            continue;
        afters->merged_for[edge->from] = step + 1;
        const GArray *inherited = g_ptr_array_index(afters->of_step, edge->from);
        if (step_graph_job(steps, edge->from))
            list_after(afters, list, step, step_graph_job(steps, edge->from));
        else
            for (guint i = 0; i < inherited->len; i++)
                list_after(afters, list, step, g_array_index(inherited, uint32_t, i));
    }
    if (list->len > afters->limit) {
        g_array_sort_with_data(list, by_latest_end, afters->graph->jobs->jobs);
        for (guint i = afters->limit - 1; i < list->len; i++)
            afters->listed_for[g_array_index(list, uint32_t, i)] = 0;
        g_array_set_size(list, afters->limit - 1);
    }
    if (ideal->by_order)
        list_after(afters, list, step, ideal->prior);
    g_array_sort(list, by_id);
    return list;
}

static void find_afters(struct graph *graph, const struct ideal *ideals)
{
    const struct step_graph *steps = graph->steps;
    g_autoptr(GPtrArray) of_step = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree uint32_t *listed_for = g_new0(uint32_t, graph->jobs->count + 1);
    g_autofree uint32_t *merged_for = g_new0(uint32_t, steps->count);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(uint32_t)); /* for most */
    struct afters afters = {graph, of_step, listed_for, merged_for,
                            MAX(AFTER_BUDGET / steps->count, MIN_AFTERS)};
    for (uint32_t step = 0; step < steps->count; step++) {
        GArray *list = gather_afters(&afters, step, &ideals[step]);
        if (!list->len) {
            g_array_unref(list);
            list = g_array_ref(none);
        }
        g_ptr_array_add(of_step, list);
        if (step_graph_job(steps, step))
            graph->nodes[step_graph_job(steps, step)].after = g_array_ref(list);
    }
}

struct graph *graph_build(const struct jobs *jobs, struct file_history *history)
{
    struct graph *graph = g_new0(struct graph, 1);
    graph->jobs = jobs;
    graph->history = history;
    graph->is_bookkeeping = bookkeeping_find(jobs, history);
    graph->critical_path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    graph->nodes = g_new0(struct graph_node, jobs->count + 1);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct need)); /* many stay so */
    for (uint32_t id = 1; id <= jobs->count; id++) {
        graph->nodes[id].needs = g_array_ref(none);
        graph->nodes[id].needed_by = g_array_ref(none);
    }
    graph->need_order = g_new(uint32_t, jobs->count);
    g_autoptr(GArray) flows =
        needs_find(graph->nodes, graph->need_order, jobs, history, graph->is_bookkeeping);
    reach_find(graph->nodes, jobs, history);
    graph->tree = driver_tree_build(jobs);
    graph->steps = step_builder_run(graph->tree, graph->nodes, flows);

    g_autofree struct ideal *ideals = run_ideally(graph->steps);
    find_critical_path(graph, ideals);
    find_slack(graph, ideals);
    find_ready_times(graph);
    find_afters(graph, ideals);
    return graph;
}

void graph_free_steps(struct graph *graph)
{
    g_clear_pointer(&graph->steps, step_graph_free);
    g_clear_pointer(&graph->tree, driver_tree_free);
}

void graph_free(struct graph *graph)
{
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        g_array_unref(graph->nodes[id].needs);
        g_array_unref(graph->nodes[id].after);
        g_array_unref(graph->nodes[id].needed_by);
    }
    g_free(graph->nodes);
    g_free(graph->need_order);
    g_array_unref(graph->critical_path);
    graph_free_steps(graph);
    g_free(graph->is_bookkeeping);
    g_free(graph);
}
