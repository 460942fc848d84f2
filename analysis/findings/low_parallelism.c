/* No -j, or one below the number of cores, while jobs were ready to run. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/memory_limit.h"

/* An echo or mkdir is mostly a line of some recipe, whose order a serial build does not reveal. */
static int64_t real_work_ns(const struct finding_context *context, const struct job *job)
{
    const struct process *lead = &context->recording->processes[job->main];
    bool is_utility = context->jobs->programs[job->main].role == ROLE_UTILITY;
    return job_duration_ns(job) - (is_utility ? lead->end_ns - lead->start_ns : 0);
}

/* Returns the most that more slots could save: all the real work that is off the critical path. */
static int64_t movable_ns(const struct finding_context *context)
{
    const struct job *jobs = context->jobs->jobs;
    const GArray *path = context->graph->critical_path;
    int64_t total_ns = 0;
    for (uint32_t id = 1; id <= context->jobs->count; id++)
        total_ns += real_work_ns(context, &jobs[id]);
    for (guint i = 0; i < path->len; i++)
        total_ns -= real_work_ns(context, &jobs[g_array_index(path, uint32_t, i)]);
    return total_ns;
}

/* Shows a job that both waited long and ran long. */
static void add_waiting_job(const struct finding_context *context, struct finding *finding)
{
    const struct job *longest = NULL;

    double best = 0;
    for (uint32_t id = 1; id <= context->jobs->count; id++) {
        const struct job *job = &context->jobs->jobs[id];
        int64_t wait_ns = concurrency_wait_ns(context->graph, job);
        double score = (double)wait_ns * (double)real_work_ns(context, job);
        if (score > best) {
            best = score;
            longest = job;
        }
    }
    if (!longest)
        return;
    finding_add_job(finding, longest->id);
    finding_evidence(finding, "%s had all it needed for %s before it started", longest->name,
                     units_duration(concurrency_wait_ns(context->graph, longest)).text);
}

static void find(struct finding_context *context)
{
    uint32_t slots = context->pricing->slots, cores = context->cores;
    uint32_t best = slots < cores ? memory_limit_slots(context, cores) : slots;
    if (best <= slots)
        return;
    int64_t saving_ns = context_saving_ns(context, &(struct scenario){.slots = best});
    if (!context_matters(context, MIN(saving_ns, movable_ns(context)), 10, 50 * NS_PER_MS))
        return;
    const struct program *scheduler = context_scheduler(context);
    struct short_text option = context_slots_option(scheduler, best);
    struct finding *finding =
        slots == 1 ? context_report(context, saving_ns,
                                    "The build ran one job at a time on %u cores", cores)
                   : context_report(context, saving_ns, "The build ran with %s on %u cores",
                                    context_slots_option(scheduler, slots).text, cores);
    finding_evidence(finding, "a replay with %s takes %s instead of %s", option.text,
                     units_duration(MAX(context->own_wall_ns - finding->cost_ns, 0)).text,
                     units_duration(context->own_wall_ns).text);
    finding->fix = fix_new((struct fix){.slots = best});
    if (best < cores)
        finding_evidence(finding, "more jobs than that might not fit in memory");
    add_waiting_job(context, finding);
    finding->is_upper_bound = !context->build->has_files;
    if (finding->is_upper_bound)
        finding_evidence(finding,
                         "that is at best: with no file events, no job is known to need another");
    if (context->graph->tree->traits & TOOL_RUNS_SCRIPTS)
        finding_advise(finding,
                       "Run the scripts of %u packages at a time, as 'pnpm -r "
                       "--workspace-concurrency=%u' does; npm and Yarn 1 run one.",
                       best, best);
    else if (!scheduler)
        finding_advise(finding, "Let the build run %u jobs at a time.", best);
    else if (job_slots_requested(scheduler) >= best)
        finding_advise(
            finding,
            "Raise the limit that overrides the option of %s: a jobserver's, or a -j in MAKEFLAGS.",
            scheduler->name);
    else
        finding_advise(finding, "Run %s with %s.", scheduler->name, option.text);
}

const struct finding_kind low_parallelism_finding = {"low-parallelism", find};
