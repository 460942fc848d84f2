/* A long job that queued behind others, and so held up the end of the build. */
#include "analysis/findings/context.h"
#include "analysis/jobs/job_slots.h"
#include "base/order.h"

static int latest_first(gconstpointer a, gconstpointer b)
{
    const struct job *left = *(struct job *const *)a, *right = *(struct job *const *)b;
    return COMPARE(right->end_ns, left->end_ns);
}

/* Long means against the others too: among equals, some job has to be last. */
static GPtrArray *find_candidates(const struct inquiry *inquiry)
{
    const struct jobs *jobs = inquiry->jobs;
    GPtrArray *candidates = g_ptr_array_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct job *job = &jobs->jobs[id];
        int64_t length_ns = job_duration_ns(job);
        double usual_ns = (inquiry->activity->work_ns - (double)length_ns) / (jobs->count - 1);
        if ((double)length_ns > 1.5 * usual_ns && !slots_is_shell_function_job(jobs, job) &&
            inquiry_matters(inquiry, length_ns, 5, MILLISECONDS(100)) &&
            inquiry_matters(inquiry, activity_wait_ns(inquiry->graph, job), 5, MILLISECONDS(100)))
            g_ptr_array_add(candidates, job);
    }
    g_ptr_array_sort(candidates, latest_first);
    return candidates;
}

static void price(struct inquiry *inquiry, const struct job *job)
{
    g_autofree bool *urgent = g_new0(bool, inquiry->jobs->count + 1);
    urgent[job->id] = true;
    int64_t saving_ns = inquiry_saving_ns(inquiry, &(struct scenario){.urgent = urgent});
    if (!inquiry_matters(inquiry, saving_ns, 5, MILLISECONDS(100)))
        return;
    struct finding *finding =
        inquiry_report(inquiry, saving_ns, "%s started %s late, though its inputs were ready",
                       job->name, text_duration(activity_wait_ns(inquiry->graph, job)).text);
    finding_add_job(finding, job->id);
    finding_evidence(finding, "it was ready at %s, started at %s and took %s",
                     text_duration(inquiry->graph->nodes[job->id].ready_ns).text,
                     text_duration(job->start_ns).text, text_duration(job_duration_ns(job)).text);
    finding_evidence(finding, "a replay that starts it first ends %s sooner",
                     text_duration(saving_ns).text);
    finding_advise(finding, "List it first among the prerequisites or sources, and drop any "
                            "dependency that it does not read.");
}

static void find(struct inquiry *inquiry)
{
    if (inquiry->jobs->lane_count < 2) /* one at a time, the order changes nothing */
        return;
    g_autoptr(GPtrArray) candidates = find_candidates(inquiry);
    for (guint i = 0; i < MIN(candidates->len, EXAMPLES_PER_FINDING); i++)
        price(inquiry, candidates->pdata[i]);
}

const struct finding_kind late_start_finding = {"late-start", find, .needs = ASPECT_FILES};
