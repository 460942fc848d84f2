/* libtool compiles each source twice: as PIC for the shared library, and plain for the static. */
#include "analysis/findings/fixes.h"

static bool runs_libtool(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++)
        if (g_str_equal(jobs->programs[job_process(jobs, job, i)->id].name, "libtool"))
            return true;
    return false;
}

/* Returns how long the plain compile of @job took, if it also ran one for PIC; or 0. */
static int64_t second_compile_ns(const struct jobs *jobs, const struct job *job)
{
    int64_t plain_ns = 0;
    bool has_pic = false;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct program *program = &jobs->programs[process->id];
        if (!process->execed || program->role != ROLE_CC || program->kind != JOB_COMPILE ||
            jobs->programs[process->parent].role == ROLE_CC)
            continue;
        if (g_strv_contains((const char *const *)program_args(program), "-DPIC"))
            has_pic = true;
        else
            plain_ns +=
                recording_last_exec(jobs->recording, process->id)->end_ns - process->start_ns;
    }
    return has_pic ? plain_ns : 0;
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    int64_t total_ns = 0;
    guint count = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (jobs->jobs[id].kind == JOB_COMPILE && runs_libtool(jobs, &jobs->jobs[id]))
            cut_ns[id] = second_compile_ns(jobs, &jobs->jobs[id]);
        total_ns += cut_ns[id];
        count += cut_ns[id] > 0;
    }
    struct finding *finding =
        count ? fix_report_cuts(context, cut_ns, (struct threshold){MINOR_PERCENT, 50 * NS_PER_MS},
                                "libtool compiled %s twice, for a shared and a static library",
                                units_count(count, "source").text)
              : NULL;
    if (!finding)
        return;
    finding_evidence(finding, "the compiles for the static library took %s",
                     units_duration(total_ns).text);
    finding_advise(finding, "Configure with --disable-static, or with --disable-shared if you need "
                            "only the static library.");
}

const struct finding_kind libtool_twice_finding = {"libtool-twice", find};
