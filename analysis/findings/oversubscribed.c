/* Far more busy jobs than cores. Jobs that sleep or wait for the network may be any number. */
#include "analysis/findings/context.h"

static bool ran_in_crowd(const struct finding_context *context, const struct job *job,
                         uint32_t crowd)
{
    int64_t middle_ns = job->start_ns + job_duration_ns(job) / 2;
    return concurrency_running_at(context->concurrency, middle_ns) >= crowd;
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    uint32_t cores = context->cores;
    uint32_t crowd = MAX(2 * cores, cores + 2) + 1; /* Ninja's own default is cores + 2 */
    int64_t crowded_ns = concurrency_time_with(context->concurrency, crowd);
    if (!cores || context->is_elsewhere ||
        !context_matters(context, crowded_ns, 25, 100 * NS_PER_MS))
        return;

    double cpu_ns = 0, wanted_ns = 0, length_ns = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (ran_in_crowd(context, job, crowd)) {
            cpu_ns += (double)job->cpu_ns;
            wanted_ns += (double)job->cpu_ns / MAX(queueing_own_share(jobs, job), 1e-3);
            length_ns += (double)job_duration_ns(job);
        }
    }
    /* They may have wanted the cores even if other programs took most of the machine. */
    double capacity_ns = cores * (double)crowded_ns;
    if (cpu_ns < capacity_ns / 2 && wanted_ns < 1.5 * capacity_ns)
        return;

    struct finding *finding = context_report(
        context, context_saving_ns(context, &(struct scenario){.slots = cores + 1}),
        "The build ran more jobs than cores: up to %u on %u", jobs->lane_count, cores);
    finding_evidence(finding, "%u or more jobs ran at once for %s", crowd,
                     units_duration(crowded_ns).text);
    finding_evidence(finding,
                     "they took %.1f times as long as their CPU time, holding their memory",
                     length_ns / cpu_ns);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (ran_in_crowd(context, &jobs->jobs[id], crowd))
            finding_add_job(finding, id);
    }
    const struct program *scheduler = context_scheduler(context);
    if (!scheduler)
        finding_advise(finding,
                       "Start at most %u at a time: the cores stay busy, with less memory.",
                       cores + 1);
    else if (context->graph->tree->slots < crowd)
        finding_advise(finding,
                       "Several build tools each ran their own jobs: have them share one "
                       "jobserver, or divide %u slots among them.",
                       cores + 1);
    else
        finding_advise(finding, "Run %s with %s: the cores stay busy, with less memory.",
                       scheduler->name, context_slots_option(scheduler, cores + 1).text);
}

const struct finding_kind oversubscribed_finding = {"oversubscribed", find,
                                                    .is_about_memory = true};
