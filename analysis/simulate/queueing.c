#include "analysis/simulate/queueing.h"

#include "base/order.h"

#include <math.h>

int64_t queueing_of_job_ns(const struct jobs *jobs, const struct job *job)
{
    double queued_ns = job->own ? (double)job->own->queued_ns : 0;
    for (guint i = 0; i < job->processes->len; i++)
        queued_ns += (double)MAX(job_process(jobs, job, i)->usage.queued_ns, 0);
    return (int64_t)MIN(queued_ns, 0x1p61);
}

/* Returns at most how long anything but @job held the CPUs while it ran; infinity if unknown. */
static double others_ns(const struct recording *recording, const struct job *job)
{
    const struct load_point *points = (const struct load_point *)recording->load->data;
    size_t count = recording->load->len;
    if (!count || !(recording->start.facts & FACT_OTHER_WORK) ||
        points[count - 1].ts_ns < job->end_ns)
        return INFINITY;
    size_t before = order_count_until(&points->ts_ns, sizeof *points, count, job->start_ns);
    size_t after = order_count_until(&points->ts_ns, sizeof *points, count - 1, job->end_ns - 1);
    struct load_sample from = before ? points[before - 1].sample : (struct load_sample){0};
    struct load_sample to = points[after].sample;
    return MAX((double)to.cpu_ns - (double)from.cpu_ns - (double)job->cpu_ns, 0) +
           ((double)to.contention.other_cpu_ns - (double)from.contention.other_cpu_ns) +
           ((double)to.contention.throttled_ns - (double)from.contention.throttled_ns);
}

double queueing_own_share(const struct jobs *jobs, const struct job *job)
{
    double queued_ns = (double)queueing_of_job_ns(jobs, job);
    double wanted_ns = (double)MAX(job->cpu_ns, 0) + queued_ns;
    double length_ns = (double)MAX(job_duration_ns(job), 1);
    if (wanted_ns <= length_ns)
        return 1 - queued_ns / length_ns;
    /* Its threads queued side by side, and perhaps only behind each other in one short phase. */
    return 1 - CLAMP(others_ns(jobs->recording, job) / length_ns, 0, queued_ns / wanted_ns);
}

int64_t queueing_critical_path_ns(const struct graph *graph)
{
    const struct step_graph *steps = graph->steps;
    g_autofree int64_t *start_ns = g_new0(int64_t, steps->count);
    int64_t path_ns = 0;
    for (uint32_t id = 0; id < steps->count; id++) {
        uint32_t job = step_graph_job(steps, id);
        double share = job ? queueing_own_share(graph->jobs, &graph->jobs->jobs[job]) : 0;
        double length_ns = (double)(steps->all[id].end_ns - steps->all[id].start_ns);
        path_ns = MAX(path_ns, start_ns[id] + (int64_t)(share * length_ns));
        FOR_EDGES (edge, steps->out, id) {
            int64_t release_ns =
                start_ns[id] + (int64_t)(share * (length_ns - (double)edge->overlap_ns));
            start_ns[edge->to] = MAX(start_ns[edge->to], release_ns);
        }
    }
    return path_ns;
}

struct contention queueing_contention(const struct recording *recording)
{
    const GArray *load = recording->load;
    return load->len ? g_array_index(load, struct load_point, load->len - 1).sample.contention
                     : (struct contention){0};
}
