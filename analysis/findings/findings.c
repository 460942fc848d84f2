#include "analysis/findings/findings.h"

#include "analysis/findings/fixes.h"
#include "analysis/jobs/failures.h"
#include "base/order.h"

#include <math.h>

#define FINDING(name) extern const struct finding_kind name##_finding;
#include "analysis/findings/findings.def"
#undef FINDING

const struct finding_kind *const finding_kinds[] = {
#define FINDING(name) &name##_finding,
#include "analysis/findings/findings.def"
#undef FINDING
    NULL,
};

/* A limit of one kind hides only findings of that kind. Any other may hide a hazard. */
static bool met_limit(const struct finding_kind *kind, const GPtrArray *limits)
{
    FOR_ITEMS (const char, limit, limits) {
        const struct finding_kind *const *owner = finding_kinds;
        while (*owner && (*owner)->limit != limit)
            owner++;
        if (*owner ? *owner == kind : kind->is_hazard)
            return true;
    }
    return false;
}

char *finding_kind_obstacle(const struct finding_kind *kind, struct build *build,
                            const struct root_causes *causes)
{
    const struct recording *recording = build->recording;
    /* Every kind needs more than the wall times of an imported log. */
    g_autofree char *spot =
        blind_spot(recording, recording->has_build ? kind->needs : ASPECT_FILES);
    if (spot)
        return g_strconcat("the recording does not show enough, as ", spot, NULL);
    if (~recording->start.facts & kind->facts)
        return g_strdup("the recording is from an older buildprof; record the build again");
    if (kind->is_about_machine && (~recording->start.facts & (FACT_QUEUED | FACT_OTHER_WORK)))
        return g_strdup("the queue for a CPU, or other work, was not recorded");
    g_autoptr(GArray) failures = failures_find(build_jobs(build));
    if (recording->end.exit_code || recording->end.interrupt_signal || failures->len)
        return g_strdup("the build did not run to its end; fix it and record it again");
    if (met_limit(kind, build_jobs(build)->limits))
        return g_strdup("the analysis met one of its limits, which the report names");
    if (kind->obstacle)
        return kind->obstacle(causes);
    return build_jobs(build)->count ? NULL
                                    : g_strdup("the build ran no jobs; record a clean build");
}

struct finding *context_add(struct finding_context *context, int64_t cost_ns)
{
    struct finding *finding = g_new0(struct finding, 1);
    finding->kind = context->kind;
    finding->cost_ns = MIN(cost_ns, MAX(context->build->wall_ns, context->own_wall_ns));
    finding->evidence = g_ptr_array_new_with_free_func(g_free);
    finding->jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    finding->named = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(context->findings, finding);
    return finding;
}

struct finding *context_report(struct finding_context *context, int64_t cost_ns, const char *format,
                               ...)
{
    struct finding *finding = context_add(context, cost_ns);
    va_list args;
    va_start(args, format);
    finding->message = g_strdup_vprintf(format, args);
    va_end(args);
    return finding;
}

void finding_add_job(struct finding *finding, uint32_t job)
{
    if (job && g_hash_table_add(finding->named, GUINT_TO_POINTER(job)))
        g_array_append_val(finding->jobs, job);
}

static void finding_free(gpointer data)
{
    struct finding *finding = data;
    g_free(finding->message);
    g_free(finding->advice);
    g_clear_pointer(&finding->fix, fix_free);
    g_ptr_array_unref(finding->evidence);
    g_array_unref(finding->jobs);
    g_hash_table_unref(finding->named);
    g_free(finding);
}

/* What counts is the build as users run it, which is without the recorder. */
int64_t context_replay_ns(const struct finding_context *context, const struct scenario *scenario,
                          struct step_times *times)
{
    struct scenario there = *scenario;
    there.slots = there.slots ? there.slots : context->pricing->slots;
    there.cores = there.cores ? there.cores : context->pricing->cores;
    there.unrecorded = true;
    return simulate_schedule(context->graph, &there, times);
}

int64_t context_saving_ns(struct finding_context *context, const struct scenario *scenario)
{
    int64_t saving_ns = context->replay_ns - context_replay_ns(context, scenario, NULL);
    return MAX(saving_ns, 0);
}

struct step_times context_times(const struct finding_context *context, const struct job *job)
{
    if (context->times)
        return context->times[context->graph->steps->of_job[job->id]];
    return (struct step_times){job->start_ns - concurrency_wait_ns(context->graph, job),
                               job->start_ns, job->end_ns};
}

int64_t context_blocking_ns(const struct finding_context *context, const struct job *job)
{
    struct step_times times = context_times(context, job);
    if (context->schedule)
        return concurrency_blocking_ns(context->schedule, times.start_ns, times.end_ns);
    double share = queueing_own_share(context->jobs, job);
    /* A job with more threads than there are cores queues behind itself. */
    double least = context->cores
                       ? (double)job->cpu_ns / context->cores / (double)MAX(job_duration_ns(job), 1)
                       : 0;
    return llround(CLAMP(least, share, 1) * (double)concurrency_blocking_ns(context->concurrency,
                                                                            times.start_ns,
                                                                            times.end_ns));
}

const struct program *context_scheduler(const struct finding_context *context)
{
    const struct driver_tree *tree = context->graph->tree;
    const struct tree_node *longest = NULL;
    for (const struct tree_node *node = tree->nodes; node < tree->nodes + tree->count; node++) {
        const struct tool *tool = context->jobs->programs[node->process].tool;
        if (node->kind == NODE_SCHEDULER && tool && tool->jobs.letter &&
            node->slots == tree->slots &&
            (!longest || node->end_ns - node->start_ns > longest->end_ns - longest->start_ns))
            longest = node;
    }
    return longest ? &context->jobs->programs[longest->process] : NULL;
}

struct short_text context_slots_option(const struct program *scheduler, uint32_t slots)
{
    if (scheduler && scheduler->tool->jobs.spelling)
        return units_printf("%s%u", scheduler->tool->jobs.spelling, slots);
    char letter = scheduler ? scheduler->tool->jobs.letter : 'j';
    return units_printf(letter == 'j' ? "-%c%u" : "-%c %u", letter, slots);
}

static int hazards_then_costliest(gconstpointer a, gconstpointer b)
{
    const struct finding *left = *(struct finding *const *)a, *right = *(struct finding *const *)b;
    int order = COMPARE(right->kind->is_hazard, left->kind->is_hazard);
    return order ? order : COMPARE(right->cost_ns, left->cost_ns);
}

/* A build that had a slot for each core gets that on the other machine too. */
static void choose_machine(struct finding_context *context)
{
    const struct graph *graph = context->graph;
    struct pricing *pricing = context->pricing;
    context->is_elsewhere = pricing->cores != 0;
    pricing->slots =
        context->is_elsewhere && graph->tree->slots >= MIN(context->cores, pricing->cores)
            ? pricing->cores
            : graph->tree->slots;
    if (context->is_elsewhere)
        context->times = g_new0(struct step_times, graph->steps->count);
    pricing->wall_ns = context->replay_ns =
        context_replay_ns(context, &(struct scenario){0}, context->times);
    if (!context->is_elsewhere)
        return;
    context->cores = pricing->cores;
    context->lost_ns = 0;
    context->own_wall_ns = context->replay_ns;
    context->schedule = concurrency_of_replay(graph, context->times);
}

GPtrArray *findings_find(struct build *build, const struct root_causes *causes,
                         struct pricing *pricing)
{
    const struct graph *graph = build_graph(build);
    g_autoptr(GArray) run_processes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree uint32_t *run_of = g_new0(uint32_t, build->recording->process_count + 1);
    int64_t lost_ns = simulate_lost_ns(graph);
    struct finding_context context = {
        .build = build,
        .recording = build->recording,
        .jobs = graph->jobs,
        .graph = graph,
        .concurrency = build_concurrency(build),
        .causes = causes,
        .pricing = pricing,
        .cores = recording_cores(build->recording),
        .lost_ns = lost_ns,
        .own_wall_ns = build->wall_ns - lost_ns,
        .run_processes = run_processes,
        .run_of = run_of,
        .findings = g_ptr_array_new_with_free_func(finding_free),
    };
    choose_machine(&context);
    for (size_t i = 0; finding_kinds[i] && graph->jobs->count; i++) {
        context.kind = finding_kinds[i];
        context.kind->find(&context);
    }

    g_ptr_array_sort(context.findings, hazards_then_costliest);
    FOR_ITEMS (struct finding, finding, context.findings)
        finding->is_minor = !finding->kind->is_hazard && !finding->kind->is_about_memory &&
                            !context_matters(&context, finding->cost_ns, MINOR_PERCENT, 1);
    pricing->together_ns = fixes_price_together(&context);
    g_clear_pointer(&context.ties, ties_free);
    g_clear_pointer(&context.schedule, concurrency_free);
    g_free(context.times);
    return context.findings;
}
