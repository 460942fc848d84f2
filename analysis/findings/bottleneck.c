/* A job that ran alone while all else waited, or commands that compile their sources in turn. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/slow_job_advice.h"
#include "base/priority_queue.h"

static uint32_t usable_cores(const struct finding_context *context)
{
    return MIN(MAX(context->cores, 1), context->pricing->slots);
}

/* Returns the share of @job that is left once @width of its sources are compiled at once; or 1. */
static double share_if_split(const struct finding_context *context, const struct job *job,
                             uint32_t width)
{
    const struct jobs *jobs = context->jobs;
    g_autoptr(GArray) lanes = priority_queue_new();
    int64_t total_ns = 0, split_ns = 0;
    if (job->kind != JOB_COMPILE || jobs->programs[job->main].role != ROLE_CC ||
        jobs->programs[job->main].source_count < 2)
        return 1;
    /* A source takes the time of its compiler, and of the assembler after that. */
    for (guint i = 0; i < job->processes->len; i++) {
        int64_t source_ns = process_cpu_ns(job_process(jobs, job, i));
        if (!program_compiles(&jobs->programs[job_process(jobs, job, i)->id]))
            continue;
        for (; i + 1 < job->processes->len; i++) {
            const struct program *next = &jobs->programs[job_process(jobs, job, i + 1)->id];
            if (program_compiles(next) || next->role == ROLE_TOOL_WRAPPER ||
                next->role == ROLE_LINKER)
                break;
            source_ns += process_cpu_ns(next->process);
        }
        int64_t end_ns = source_ns + (lanes->len < width ? 0 : priority_queue_pop(lanes).key);
        priority_queue_push(lanes, end_ns, 0);
        split_ns = MAX(split_ns, end_ns);
        total_ns += source_ns;
    }
    return 1 - (double)(total_ns - split_ns) / (double)MAX(job->cpu_ns, 1);
}

static void report(struct finding_context *context, const struct job *job, int64_t alone_ns,
                   int64_t cost_ns)
{
    struct step_times times = context_times(context, job);
    struct finding *finding =
        context_report(context, cost_ns, "The build waited on %s alone for %s", job->name,
                       units_duration(alone_ns).text);
    finding_add_job(finding, job->id);
    finding_evidence(finding, "it ran from %s to %s; for %.0f%% of the build nothing else ran",
                     units_duration(times.start_ns).text, units_duration(times.end_ns).text,
                     MIN(100.0 * (double)alone_ns / (double)MAX(context->own_wall_ns, 1), 100));
    finding->advice = slow_job_advice(context, job);

    double share = share_if_split(context, job, usable_cores(context));
    finding->is_upper_bound = share >= 1;
    g_autoptr(fix) fix = fix_new((struct fix){.speedup = g_new0(double, context->jobs->count + 1)});
    fix->speedup[job->id] = finding->is_upper_bound ? 2 : 1 / share;
    int64_t saving_ns = fix_saving_ns(context, fix);
    if (finding->is_upper_bound) {
        finding_evidence(finding, "twice as fast, it would save %s",
                         units_duration(saving_ns).text);
        return;
    }
    /* Its sources can spread only onto cores that were idle. */
    finding->cost_ns = MIN(saving_ns, (int64_t)((1 - share) * (double)cost_ns));
    fix->is_overrated = finding->cost_ns < saving_ns;
    finding->fix = g_steal_pointer(&fix);
}

/* Returns how many cores @job could have had, with as many for each job that ran beside it. */
static uint32_t fair_width(const struct finding_context *context, const struct job *job)
{
    struct step_times times = context_times(context, job);
    int64_t weighted_ns = concurrency_weighted_ns(
        context->schedule ? context->schedule : context->concurrency, times.start_ns, times.end_ns);
    double share = (double)weighted_ns / (double)MAX(times.end_ns - times.start_ns, 1);
    return (uint32_t)MAX(usable_cores(context) * MIN(share, 1) + 0.01, 1);
}

/* Such commands often come in pairs, for a static and a shared library, so that none is alone. */
static void report_side_by_side(struct finding_context *context, const bool *is_reported)
{
    const struct jobs *jobs = context->jobs;
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    g_autoptr(GPtrArray) commands = g_ptr_array_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        uint32_t width = is_reported[id] || jobs->programs[job->main].source_count < 2
                             ? 1
                             : fair_width(context, job);
        if (width > 1)
            cut_ns[id] =
                (int64_t)((1 - share_if_split(context, job, width)) * (double)job_duration_ns(job));
        if (cut_ns[id] > 0)
            g_ptr_array_add(commands, (void *)job);
    }
    struct finding *finding =
        commands->len ? fix_report_cuts(context, cut_ns, (struct threshold){10, 250 * NS_PER_MS},
                                        "%s compiled several sources in turn while cores were idle",
                                        units_count(commands->len, "command").text)
                      : NULL;
    if (!finding)
        return;
    g_ptr_array_sort(commands, job_compare_longest);
    FOR_FIRST_ITEMS (const struct job, job, commands, EXAMPLES_PER_FINDING)
        finding_evidence(finding, "%s has %u sources, and took %s", job->name,
                         jobs->programs[job->main].source_count,
                         units_duration(job_duration_ns(job)).text);
    finding_advise(finding, "Compile each source as a separate job.");
}

/* The build once the findings so far are fixed, which is replayed when it is first needed. */
struct mended {
    struct fix *fix;
    struct step_times *times;
    struct concurrency *concurrency;
};

/* Whether @job is alone only for a cause that another finding names, or is itself that cause. */
static bool is_explained(struct finding_context *context, struct mended *mended,
                         const struct job *job, int64_t alone_ns)
{
    if (!mended->fix->order && !mended->fix->speedup)
        return false;
    if (!mended->times) {
        mended->times = g_new0(struct step_times, context->graph->steps->count);
        fix_replay(context, mended->fix, mended->times);
        mended->concurrency = concurrency_of_replay(context->graph, mended->times);
    }
    struct step_times times = mended->times[context->graph->steps->of_job[job->id]];
    int64_t blocking_ns =
        concurrency_blocking_ns(mended->concurrency, times.start_ns, times.end_ns);
    return blocking_ns - (times.start_ns - times.ready_ns) < alone_ns / 2;
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    /* Without file events, a job that ran alone says nothing unless others ran in parallel. */
    if ((context->build->has_files ? jobs->count : jobs->lane_count) < 2)
        return;
    g_autoptr(fix) others = fixes_so_far(context);
    struct mended mended = {others};
    g_autofree bool *is_reported = g_new0(bool, jobs->count + 1);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct step_times times = context_times(context, job);
        int64_t alone_ns = context_blocking_ns(context, job);
        /* As far as it waited for a slot, the schedule left it alone and not the job's length. */
        int64_t cost_ns = alone_ns - (times.start_ns - times.ready_ns);
        /* One that keeps the cores busy by itself leaves nothing to gain by sharing them. */
        bool fills_cores =
            context->cores > 1 && (double)job->cpu_ns > 0.75 * context->cores *
                                                            queueing_own_share(jobs, job) *
                                                            (double)job_duration_ns(job);
        /* But Go's compiler and a JVM fill a few cores by collecting garbage and compiling. */
        fills_cores &= !job->own && jobs->programs[job->main].role != ROLE_GO_TOOL;
        is_reported[id] = !fills_cores && context_matters(context, cost_ns, 10, 250 * NS_PER_MS) &&
                          !is_explained(context, &mended, job, alone_ns);
        if (is_reported[id])
            report(context, job, alone_ns, cost_ns);
    }
    report_side_by_side(context, is_reported);
    g_clear_pointer(&mended.concurrency, concurrency_free);
    g_free(mended.times);
}

const struct finding_kind bottleneck_finding = {"bottleneck", find, .needs = ASPECT_FILES};
