/* A long job that queued behind others, and so held up the end of the build. */
#include "analysis/findings/context.h"
#include "analysis/jobs/job_slots.h"
#include "base/order.h"

DEFINE_ID_ORDER(latest_first, struct job, end_ns, DESCENDING)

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
            context_matters(context, concurrency_wait_ns(context->graph, job), 5, 100 * NS_PER_MS))
            g_array_append_val(candidates, id);
    }
    g_array_sort_with_data(candidates, latest_first, jobs->jobs);
    return candidates;
}

static void price(struct finding_context *context, const struct job *job)
{
    g_autofree bool *urgent = g_new0(bool, context->jobs->count + 1);
    urgent[job->id] = true;
    int64_t saving_ns = context_saving_ns(context, &(struct scenario){.urgent = urgent});
    if (!context_matters(context, saving_ns, 5, 100 * NS_PER_MS))
        return;
    struct finding *finding =
        context_report(context, saving_ns, "%s started %s late, though its inputs were ready",
                       job->name, units_duration(concurrency_wait_ns(context->graph, job)).text);
    finding_add_job(finding, job->id);
    finding_evidence(finding, "it was ready at %s, started at %s and took %s",
                     units_duration(context->graph->nodes[job->id].ready_ns).text,
                     units_duration(job->start_ns).text, units_duration(job_duration_ns(job)).text);
    finding_evidence(finding, "a replay that starts it first ends %s sooner",
                     units_duration(saving_ns).text);
    finding_advise(finding, "List it first among the prerequisites or sources, and drop any "
                            "dependency that it does not read.");
}

static void find(struct finding_context *context)
{
    if (context->jobs->lane_count < 2) /* one at a time, the order changes nothing */
        return;
    g_autoptr(GArray) candidates = find_candidates(context);
    for (guint i = 0; i < MIN(candidates->len, EXAMPLES_PER_FINDING); i++)
        price(context, &context->jobs->jobs[g_array_index(candidates, uint32_t, i)]);
}

const struct finding_kind late_start_finding = {"late-start", find, .needs = ASPECT_FILES};
