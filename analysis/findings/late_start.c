/* A long job that queued behind others, and so held up the end of the build. */
#include "analysis/findings/fixes.h"
#include "analysis/jobs/job_slots.h"
#include "base/order.h"

enum {
    MAX_REPLAYED_STEPS = 300000, /* in all, though the first few candidates are always priced */
};

DEFINE_ID_ORDER(latest_first, struct job, end_ns, DESCENDING)

static int64_t wait_ns(const struct finding_context *context, const struct job *job)
{
    struct step_times times = context_times(context, job);
    return context->build->has_files ? times.start_ns - times.ready_ns : 0;
}

/* A job must also be longer than the others: among equal jobs, one has to be last. */
static GArray *find_candidates(const struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        int64_t length_ns = job_duration_ns(job);
        double usual_ns = (context->concurrency->work_ns - (double)length_ns) / (jobs->count - 1);
        if ((double)length_ns > 1.5 * usual_ns && !job_slots_is_shell_function(jobs, job->root) &&
            context_matters(context, length_ns, 5, 100 * NS_PER_MS) &&
            context_matters(context, wait_ns(context, job), 5, 100 * NS_PER_MS))
            g_array_append_val(candidates, id);
    }
    g_array_sort_with_data(candidates, latest_first, jobs->jobs);
    return candidates;
}

static struct fix *start_first(const struct finding_context *context, const struct job *job)
{
    bool *urgent = g_new0(bool, context->jobs->count + 1);
    urgent[job->id] = true;
    return fix_new((struct fix){.urgent = urgent});
}

static char *advise(const struct finding_context *context, const struct job *job)
{
    const struct program *driver = &context->jobs->programs[job->driver];
    if (driver->tool && driver->tool->jobs.by_default == DEFAULT_MAKEFLAGS)
        return g_strdup("List it first among the prerequisites or sources.");
    if (driver->tool && driver->tool->jobs.by_default == DEFAULT_NINJA)
        return g_strdup("Move its build statement, or its source or target in the generator's "
                        "input, to the front.");
    if (tool_has(driver->tool, TOOL_HIDES_WORK))
        return g_strdup_printf("Split it or make it faster, since %s chooses the order itself.",
                               driver->name);
    return g_strdup("Start it before the shorter jobs.");
}

static struct finding *report(struct finding_context *context, const struct job *job,
                              int64_t saving_ns)
{
    struct finding *finding =
        context_report(context, saving_ns, "%s started %s late, though its inputs were ready",
                       job->name, units_duration(wait_ns(context, job)).text);
    finding_add_job(finding, job->id);
    finding->fix = start_first(context, job);
    struct step_times times = context_times(context, job);
    finding_evidence(finding, "it was ready at %s, started at %s and took %s",
                     units_duration(times.ready_ns).text, units_duration(times.start_ns).text,
                     units_duration(times.end_ns - times.start_ns).text);
    finding_evidence(finding, "a replay that starts it first ends %s sooner",
                     units_duration(saving_ns).text);
    finding->advice = advise(context, job);
    return finding;
}

static void find(struct finding_context *context)
{
    if ((context->is_elsewhere ? context->pricing->slots : context->jobs->lane_count) <
        2) /* one at a time, the order changes nothing */
        return;
    g_autoptr(GArray) candidates = find_candidates(context);
    guint most = MAX(MAX_REPLAYED_STEPS / context->graph->steps->count, EXAMPLES_PER_FINDING);
    guint found = 0;
    struct finding *last = NULL;
    FOR_FIRST_ROWS (const uint32_t, id, candidates, most) {
        g_autoptr(fix) fix = start_first(context, &context->jobs->jobs[*id]);
        int64_t saving_ns = fix_saving_ns(context, fix);
        if (context_matters(context, saving_ns, 5, 100 * NS_PER_MS) &&
            found++ < EXAMPLES_PER_FINDING)
            last = report(context, &context->jobs->jobs[*id], saving_ns);
    }
    if (last && found > EXAMPLES_PER_FINDING)
        finding_evidence(last, "%s started late too",
                         units_count(found - EXAMPLES_PER_FINDING, "other job").text);
    if (candidates->len > most)
        context_note_limit(context);
}

const struct finding_kind late_start_finding = {
    "late-start", find, .needs = ASPECT_FILES,
    .limit = "Of the long jobs that waited for a slot, only the last were replayed, so a "
             "late-start finding may be missing."};
