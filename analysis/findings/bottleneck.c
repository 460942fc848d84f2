/* A job that ran alone while everything else was done or waiting for it. */
#include "analysis/findings/context.h"

static const char *const advice_by_kind[] = {
    [JOB_OTHER] = "Make it faster, split it, or have fewer jobs depend on it.",
    [JOB_COMPILE] =
        "Split it into smaller units; with Clang, --compiler-traces shows what is slow.",
    [JOB_LINK] = "Use a faster linker (-fuse-ld=lld or mold) or less debug information.",
    [JOB_ARCHIVE] = "Make a thin archive (ar --thin), or link the objects directly.",
};

static void report(struct inquiry *inquiry, const struct job *job, int64_t alone_ns,
                   int64_t cost_ns)
{
    struct finding *finding =
        inquiry_report(inquiry, cost_ns, "The build waited on %s alone for %s", job->name,
                       text_duration(alone_ns).text);
    finding_add_job(finding, job->id);
    finding_evidence(finding, "it ran from %s to %s; for %.0f%% of the build nothing else ran",
                     text_duration(job->start_ns).text, text_duration(job->end_ns).text,
                     100.0 * (double)alone_ns / (double)inquiry->wall_ns);

    g_autofree double *speedup = g_new0(double, inquiry->jobs->count + 1);
    speedup[job->id] = 2;
    int64_t saving_ns = inquiry_saving_ns(inquiry, &(struct scenario){.speedup = speedup});
    finding_evidence(finding, "twice as fast, it would save %s", text_duration(saving_ns).text);
    finding_advise(finding, "%s", advice_by_kind[job->kind]);
}

static void find(struct inquiry *inquiry)
{
    const struct jobs *jobs = inquiry->jobs;
    /* Without the needs, only other jobs' overlapping shows that this one was alone for a reason.
     */
    if ((inquiry->recording->start.file_events ? jobs->count : jobs->lane_count) < 2)
        return;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        int64_t alone_ns = activity_blocking_ns(inquiry->activity, job);
        /* As far as it waited for a slot, the schedule left it alone and not the job's length. */
        int64_t cost_ns = alone_ns - activity_wait_ns(inquiry->graph, job);
        /* One that keeps the cores busy by itself leaves nothing to gain by sharing them. */
        bool fills_cores =
            inquiry->cores > 1 &&
            (double)job->cpu_ns > 0.75 * inquiry->cores * (double)job_duration_ns(job);
        if (!fills_cores && inquiry_matters(inquiry, cost_ns, 10, MILLISECONDS(250)))
            report(inquiry, job, alone_ns, cost_ns);
    }
}

const struct finding_kind bottleneck_finding = {"bottleneck", find, .needs = ASPECT_FILES};
