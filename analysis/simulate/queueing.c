#include "analysis/simulate/queueing.h"

int64_t queueing_of_job_ns(const struct jobs *jobs, const struct job *job)
{
    double queued_ns = 0;
    for (guint i = 0; i < job->processes->len; i++)
        queued_ns += (double)MAX(job_process(jobs, job, i)->usage.queued_ns, 0);
    return (int64_t)MIN(queued_ns, 0x1p61);
}

/* Threads that want a CPU for longer than the job lasts did their queueing side by side. */
double queueing_own_share(const struct jobs *jobs, const struct job *job)
{
    double queued_ns = (double)queueing_of_job_ns(jobs, job);
    double wanted_ns = (double)MAX(job->cpu_ns, 0) + queued_ns;
    return 1 - queued_ns / MAX(MAX(wanted_ns, (double)job_duration_ns(job)), 1);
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
