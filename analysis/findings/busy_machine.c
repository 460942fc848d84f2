/* Other work, or a cgroup's quota, kept the build from the CPUs. That is no fault of the build. */
#include "analysis/findings/context.h"

static void add_queueing(const struct finding_context *context, struct finding *finding)
{
    const struct jobs *jobs = context->jobs;
    double queued_ns = 0;
    for (uint32_t id = 1; id <= context->recording->process_count; id++)
        queued_ns += (double)context->recording->processes[id].usage.queued_ns;
    finding_evidence(finding, "the build's processes queued for a CPU for %s, and had one for %s",
                     units_duration(queued_ns).text,
                     units_duration(recording_cpu_ns(context->recording)).text);
    const struct job *worst = NULL;
    int64_t worst_ns = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        int64_t own_ns = queueing_of_job_ns(jobs, &jobs->jobs[id]);
        worst = own_ns > worst_ns ? &jobs->jobs[id] : worst;
        worst_ns = MAX(worst_ns, own_ns);
    }
    if (!worst)
        return;
    finding_add_job(finding, worst->id);
    finding_evidence(finding, "%s queued longest, for %s", worst->name,
                     units_duration(worst_ns).text);
}

static void report_other_work(struct finding_context *context, int64_t other_cpu_ns)
{
    uint32_t cpus = MAX(context->recording->start.cpu_count, 1);
    double share = (double)other_cpu_ns / cpus / (double)context->build->wall_ns;
    struct finding *finding = context_report(
        context, context->lost_ns, "The machine was busy: other work held %.0f%% of its %s",
        100 * MIN(share, 1), units_count(cpus, "CPU").text);
    add_queueing(context, finding);
    finding_advise(finding, "Build on a quieter machine. The other savings leave this time out.");
}

static void report_quota(struct finding_context *context, int64_t throttled_ns)
{
    const struct build_start *start = &context->recording->start;
    int64_t cost_ns = context->lost_ns +
                      context_saving_ns(context, &(struct scenario){.cores = start->cpu_count});
    if (!context_matters(context, cost_ns, 10, 100 * NS_PER_MS))
        return;
    struct finding *finding = context_report(
        context, cost_ns, "Jobs queued because a cgroup's quota held the build to %g of %s",
        start->cpu_millicores / 1000.0, units_count(start->cpu_count, "CPU").text);
    finding_evidence(finding, "the cgroup was throttled for %s, summed over the CPUs",
                     units_duration(throttled_ns).text);
    add_queueing(context, finding);
    finding_advise(finding, "Raise the CPU limit of the container or service, or move other work "
                            "out of its cgroup.");
}

static void find(struct finding_context *context)
{
    struct contention contention = queueing_contention(context->recording);
    if (!(context->recording->start.facts & FACT_QUEUED) || context->is_elsewhere)
        return;
    /* Under a quota, work on the other CPUs may be no hindrance, so the quota comes first. */
    if (context_matters(context, contention.throttled_ns, 10, 50 * NS_PER_MS))
        report_quota(context, contention.throttled_ns);
    else if (context_matters(context, context->lost_ns, 10, 100 * NS_PER_MS))
        report_other_work(context, contention.other_cpu_ns);
}

const struct finding_kind busy_machine_finding = {"busy-machine", find, .is_about_machine = true};
