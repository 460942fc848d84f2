/* A job that ran alone while everything else was done or waiting for it. */
#include "analysis/findings/context.h"
#include "analysis/findings/slow_job_advice.h"

static void report(struct finding_context *context, const struct job *job, int64_t alone_ns,
                   int64_t cost_ns)
{
    struct finding *finding =
        context_report(context, cost_ns, "The build waited on %s alone for %s", job->name,
                       units_duration(alone_ns).text);
    finding->is_upper_bound = true;
    finding_add_job(finding, job->id);
    finding_evidence(finding, "it ran from %s to %s; for %.0f%% of the build nothing else ran",
                     units_duration(job->start_ns).text, units_duration(job->end_ns).text,
                     100.0 * (double)concurrency_blocking_ns(context->concurrency, job) /
                         (double)context->build->wall_ns);

    g_autofree double *speedup = g_new0(double, context->jobs->count + 1);
    speedup[job->id] = 2;
    int64_t saving_ns = context_saving_ns(context, &(struct scenario){.speedup = speedup});
    finding_evidence(finding, "twice as fast, it would save %s", units_duration(saving_ns).text);
    finding->advice = slow_job_advice(context, job);
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    /* Without file events, a job that ran alone says nothing unless others ran in parallel. */
    if ((context->build->has_files ? jobs->count : jobs->lane_count) < 2)
        return;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        int64_t alone_ns = context_blocking_ns(context, job);
        /* As far as it waited for a slot, the schedule left it alone and not the job's length. */
        int64_t cost_ns = alone_ns - concurrency_wait_ns(context->graph, job);
        /* One that keeps the cores busy by itself leaves nothing to gain by sharing them. */
        bool fills_cores =
            context->cores > 1 && (double)job->cpu_ns > 0.75 * context->cores *
                                                            queueing_own_share(jobs, job) *
                                                            (double)job_duration_ns(job);
        if (!fills_cores && context_matters(context, cost_ns, 10, 250 * NS_PER_MS))
            report(context, job, alone_ns, cost_ns);
    }
}

const struct finding_kind bottleneck_finding = {"bottleneck", find, .needs = ASPECT_FILES};
