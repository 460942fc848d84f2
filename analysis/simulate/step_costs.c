#include "analysis/simulate/step_costs.h"

/* The jobs of a machine that is this busy were queueing for it. */
#define SATURATED 0.8

static double cores_used(const struct job *job)
{
    return job->end_ns > job->start_ns && job->cpu_ns > 0
               ? (double)job->cpu_ns / (double)job_duration_ns(job)
               : 0;
}

/*
 * Returns, by job, the time that it queued for a CPU because more jobs ran than there were cores.
 * On a saturated machine, the share of a core that the busy jobs got tells by how much each
 * second of CPU time was stretched.
 */
static double *find_queueing_ns(const struct graph *graph, double cores)
{
    const struct driver_tree *tree = graph->tree;
    double *queued_ns = g_new0(double, graph->jobs->count + 1);
    double used = 0, used_squared = 0, running = 0;
    double excess_ns = 0; /* the integral of the stretch, less one */
    int64_t now_ns = 0;
    for (guint i = 0; i < tree->events->len; i++) {
        struct tree_event event = g_array_index(tree->events, struct tree_event, i);
        uint32_t job = tree->nodes[event.node].job;
        int64_t then_ns = driver_tree_event_ns(tree, event);
        if (running > cores && used >= SATURATED * cores)
            excess_ns += (CLAMP(used / used_squared, 1, running / cores) - 1) * (then_ns - now_ns);
        now_ns = then_ns;
        if (!job)
            continue;
        double share = cores_used(&graph->jobs->jobs[job]), sign = event.is_end ? -1 : 1;
        running += sign;
        used += sign * share;
        used_squared += sign * share * share;
        queued_ns[job] -= sign * share * excess_ns;
    }
    return queued_ns;
}

/* Only the total is recorded. Nearly all stops come with the start and the end of a process. */
static double stopped_ns_of(const struct jobs *jobs, uint32_t job)
{
    const struct recording *recording = jobs->recording;
    if (recording->end.stopped_ns <= 0 || !jobs->jobs[job].root)
        return 0;
    return (double)recording->end.stopped_ns * jobs->jobs[job].processes->len /
           recording->process_count;
}

static struct cost cost_of_job(const struct job *job, const struct step *step, double queued_ns,
                               double stopped_ns, double speedup)
{
    double recorded_ns = (double)(step->end_ns - step->start_ns);
    double cpu_ns = cores_used(job) * recorded_ns;
    double alone_ns = CLAMP(recorded_ns - queued_ns, MIN(cpu_ns, recorded_ns), recorded_ns);
    alone_ns -= MIN(stopped_ns, alone_ns / 4);
    cpu_ns = MIN(cpu_ns, alone_ns * MAX(cores_used(job), 1));
    return (struct cost){
        .lead_ns = step->lead_ns,
        .work_ns = (int64_t)MIN(alone_ns / (speedup > 0 ? speedup : 1), 0x1p61),
        .cores = alone_ns > 0 ? cpu_ns / alone_ns : 0,
    };
}

/* Returns which nodes run when only some jobs do. A sub-make still runs, to check its targets. */
static bool *nodes_that_run(const struct driver_tree *tree, const bool *only)
{
    bool *runs = g_new0(bool, tree->count);
    for (uint32_t id = tree->count; id-- > 0;) {
        const struct tree_node *node = &tree->nodes[id];
        runs[id] |= !only || (node->job && only[node->job]);
        runs[node->parent] |= runs[id];
    }
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        runs[id] |= node->is_sub_build && runs[node->parent];
    }
    return runs;
}

static void mark_urgent(const struct step_graph *steps, const bool *urgent, struct cost *costs)
{
    for (uint32_t step = steps->count; step-- > 0;) {
        costs[step].urgent = step_graph_job(steps, step) && urgent[step_graph_job(steps, step)];
        FOR_EDGES (edge, steps->out, step)
            costs[step].urgent |= costs[edge->to].urgent;
    }
}

/*
 * The recorded order shows what a scheduler preferred only among jobs that had to queue. One that
 * started as soon as it could may stand anywhere after what it waited for; on generated graphs, a
 * quarter of the way predicts Ninja best. Make's passes leave little room for such a guess.
 */
static void rank_steps(const struct step_graph *steps, struct cost *costs)
{
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        const struct step_edge *last = step_graph_last_edge(steps, id);
        costs[id].rank = id;
        if ((steps->tree->traits & TOOL_WORKS_IN_PASSES) || !last ||
            !step_graph_job(steps, last->from) ||
            step_graph_release_ns(steps, last) < step->start_ns - step->lead_ns - PROMPT_NS)
            continue;
        int64_t earliest = 0;
        FOR_EDGES (edge, steps->in, id)
            earliest = MAX(earliest, costs[edge->from].rank);
        costs[id].rank = earliest + (id - earliest + 3) / 4;
    }
}

struct cost *step_costs_of(const struct graph *graph, const struct scenario *scenario,
                           double recorded_cores)
{
    const struct step_graph *steps = graph->steps;
    g_autofree double *queued_ns = find_queueing_ns(graph, recorded_cores);
    g_autofree bool *runs = nodes_that_run(steps->tree, scenario->only);
    struct cost *costs = g_new0(struct cost, steps->count);
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        uint32_t job = step_graph_job(steps, id);
        if (!runs[step->node])
            continue;
        if (job)
            costs[id] = cost_of_job(&graph->jobs->jobs[job], step, queued_ns[job],
                                    scenario->unrecorded ? stopped_ns_of(graph->jobs, job) : 0,
                                    scenario->speedup ? scenario->speedup[job] : 1);
        else
            costs[id] = (struct cost){step->lead_ns, step->end_ns - step->start_ns};
    }
    rank_steps(steps, costs);
    if (scenario->urgent)
        mark_urgent(steps, scenario->urgent, costs);
    return costs;
}
