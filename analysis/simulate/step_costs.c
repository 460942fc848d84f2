#include "analysis/simulate/step_costs.h"

#include <math.h>

/* The jobs of a machine that is this busy were queueing for it. */
#define SATURATED 0.8

double step_costs_recorded_cores(const struct graph *graph)
{
    uint32_t millicores = graph->jobs->recording->start.cpu_millicores;
    return millicores ? millicores / 1000.0 : INFINITY;
}

static double cores_used(const struct job *job)
{
    return job->end_ns > job->start_ns && job->cpu_ns > 0
               ? (double)job->cpu_ns / (double)job_duration_ns(job)
               : 0;
}

/*
 * Returns, by job, the time that it queued for a CPU because more jobs ran than there were cores.
 * On a saturated machine, the share of a core that the hungry jobs got tells by how much each
 * second of CPU time was stretched.
 */
static double *find_queueing_ns(const struct graph *graph)
{
    const struct driver_tree *driver_tree = graph->step_graph->driver_tree;
    double *queued_ns = g_new0(double, graph->jobs->count + 1);
    double cores = step_costs_recorded_cores(graph), used = 0, used_squared = 0, running = 0;
    double excess_ns = 0; /* the integral of the stretch, less one */
    int64_t now_ns = 0;
    for (guint i = 0; i < driver_tree->events->len; i++) {
        struct member_event event = g_array_index(driver_tree->events, struct member_event, i);
        uint32_t job = driver_tree->members[event.member].job;
        int64_t then_ns = driver_tree_event_ns(driver_tree, event);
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

/* Returns which members run when only some jobs do. A sub-make still has to look. */
static bool *members_that_run(const struct driver_tree *driver_tree, const bool *only)
{
    bool *runs = g_new0(bool, driver_tree->count);
    for (uint32_t id = driver_tree->count; id-- > 0;) {
        const struct member *member = &driver_tree->members[id];
        runs[id] |= !only || (member->job && only[member->job]);
        runs[member->parent] |= runs[id];
    }
    for (uint32_t id = 1; id < driver_tree->count; id++) {
        const struct member *member = &driver_tree->members[id];
        runs[id] |= member->is_sub_build && runs[member->parent];
    }
    return runs;
}

static void mark_urgent(const struct step_graph *step_graph, const bool *urgent, struct cost *costs)
{
    for (uint32_t step = step_graph->step_count; step-- > 0;) {
        costs[step].urgent =
            step_graph_job(step_graph, step) && urgent[step_graph_job(step_graph, step)];
        FOR_EDGES (edge, step_graph->out, step)
            costs[step].urgent |= costs[edge->to].urgent;
    }
}

/*
 * The recorded order shows what a scheduler preferred only among jobs that had to queue. One that
 * started as soon as it could may stand anywhere after what it waited for; on generated graphs, a
 * quarter of the way predicts Ninja best. Make's passes leave little room for such a guess.
 */
static void rank_steps(const struct step_graph *step_graph, struct cost *costs)
{
    for (uint32_t id = 0; id < step_graph->step_count; id++) {
        const struct step *step = &step_graph->steps[id];
        const struct step_edge *last = step_graph_last_edge(step_graph, id);
        costs[id].rank = id;
        if ((step_graph->driver_tree->traits & SCHEDULER_IN_PASSES) || !last ||
            !step_graph_job(step_graph, last->from) ||
            step_graph_release_ns(step_graph, last) < step->start_ns - step->lead_ns - PROMPT_NS)
            continue;
        int64_t earliest = 0;
        FOR_EDGES (edge, step_graph->in, id)
            earliest = MAX(earliest, costs[edge->from].rank);
        costs[id].rank = earliest + (id - earliest + 3) / 4;
    }
}

struct cost *step_costs_of(const struct graph *graph, const struct scenario *scenario)
{
    const struct step_graph *step_graph = graph->step_graph;
    g_autofree double *queued_ns = find_queueing_ns(graph);
    g_autofree bool *runs = members_that_run(step_graph->driver_tree, scenario->only);
    struct cost *costs = g_new0(struct cost, step_graph->step_count);
    for (uint32_t id = 0; id < step_graph->step_count; id++) {
        const struct step *step = &step_graph->steps[id];
        uint32_t job = step_graph_job(step_graph, id);
        if (!runs[step->member])
            continue;
        if (job)
            costs[id] = cost_of_job(&graph->jobs->jobs[job], step, queued_ns[job],
                                    scenario->unrecorded ? stopped_ns_of(graph->jobs, job) : 0,
                                    scenario->speedup ? scenario->speedup[job] : 1);
        else
            costs[id] = (struct cost){step->lead_ns, step->end_ns - step->start_ns};
    }
    rank_steps(step_graph, costs);
    if (scenario->urgent)
        mark_urgent(step_graph, scenario->urgent, costs);
    return costs;
}
