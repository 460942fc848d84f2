#include "analysis/simulate/step_costs.h"

#include "analysis/simulate/queueing.h"

#include <math.h>

static double cores_used(const struct job *job)
{
    return job->end_ns > job->start_ns && job->cpu_ns > 0
               ? (double)job->cpu_ns / (double)job_duration_ns(job)
               : 0;
}

/* What the processes of a driver did, besides waiting for its children. */
struct driver_time {
    double steps_ns; /* before, between and after its children, where that held the build up */
    double cpu_ns, queued_ns;
};

static struct driver_time *measure_drivers(const struct graph *graph)
{
    const struct driver_tree *tree = graph->tree;
    const struct recording *recording = graph->jobs->recording;
    struct driver_time *times = g_new0(struct driver_time, tree->count);
    g_autofree uint32_t *node_of = g_new0(uint32_t, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (graph->jobs->job_of[id])
            continue;
        node_of[id] = tree->of_process[id] ? tree->of_process[id] : node_of[process->parent];
        times[node_of[id]].cpu_ns += (double)process_cpu_ns(process);
        times[node_of[id]].queued_ns += (double)MAX(process->usage.queued_ns, 0);
    }
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        const struct job *job = &graph->jobs->jobs[id];
        if (!job->own)
            continue;
        times[node_of[job->driver]].cpu_ns -= (double)job->own->cpu_ns;
        times[node_of[job->driver]].queued_ns -= (double)job->own->queued_ns;
    }
    for (uint32_t id = 0; id < graph->steps->count; id++) {
        const struct step *step = &graph->steps->all[id];
        times[tree->nodes[step->node].parent].steps_ns += (double)step->lead_ns;
        if (step->kind != STEP_JOB)
            times[step->node].steps_ns += (double)(step->end_ns - step->start_ns);
    }
    return times;
}

/* When a driver queued is not recorded. It may have been beside its jobs, so its CPU time stays. */
static double own_share_of_driver(const struct driver_time *time)
{
    if (time->steps_ns <= 0)
        return 1;
    return CLAMP(MAX(time->steps_ns - time->queued_ns, time->cpu_ns) / time->steps_ns, 0, 1);
}

static struct cost cost_of_driver(const struct step *step, const struct driver_time *time)
{
    double share = own_share_of_driver(time), own_ns = share * time->steps_ns;
    return (struct cost){
        .work_ns = (int64_t)(share * (double)(step->end_ns - step->start_ns)),
        /* The queueing that a quota or the build's own jobs caused has to come back. */
        .cores = share < 1 && own_ns > 0 ? CLAMP(time->cpu_ns / own_ns, 0, 1) : 0,
    };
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

static struct cost cost_of_job(const struct job *job, const struct step *step, double own_share,
                               double stopped_ns, double speedup)
{
    double alone_ns = own_share * (double)(step->end_ns - step->start_ns);
    double cores = own_share > 0 ? cores_used(job) / own_share : 0, cpu_ns = cores * alone_ns;
    alone_ns -= MIN(stopped_ns, alone_ns / 4);
    return (struct cost){
        .work_ns = (int64_t)MIN(alone_ns / (speedup > 0 ? speedup : 1), 0x1p61),
        .cores = alone_ns > 0 ? MIN(cpu_ns / alone_ns, MAX(cores, 1)) : 0,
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

struct cost *step_costs_of(const struct graph *graph, const struct scenario *scenario)
{
    const struct step_graph *steps = scenario->steps ? scenario->steps : graph->steps;
    const struct jobs *jobs = graph->jobs;
    g_autofree struct driver_time *drivers = scenario->keep_queueing
                                                 ? g_new0(struct driver_time, steps->tree->count)
                                                 : measure_drivers(graph);
    g_autofree bool *runs = nodes_that_run(steps->tree, scenario->only);
    struct cost *costs = g_new0(struct cost, steps->count);
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        uint32_t job = step_graph_job(steps, id);
        if (!runs[step->node])
            continue;
        if (job)
            costs[id] = cost_of_job(
                &jobs->jobs[job], step,
                scenario->keep_queueing ? 1 : queueing_own_share(jobs, &jobs->jobs[job]),
                scenario->unrecorded ? stopped_ns_of(jobs, job) : 0,
                scenario->speedup ? scenario->speedup[job] : 1);
        else
            costs[id] = cost_of_driver(step, &drivers[step->node]);
        if (job && scenario->speedup && isinf(scenario->speedup[job]))
            continue; /* a job that is gone is not started either */
        const struct driver_time *parent = &drivers[steps->tree->nodes[step->node].parent];
        costs[id].lead_ns = (int64_t)(own_share_of_driver(parent) * (double)step->lead_ns);
    }
    rank_steps(steps, costs);
    if (scenario->urgent)
        mark_urgent(steps, scenario->urgent, costs);
    return costs;
}
