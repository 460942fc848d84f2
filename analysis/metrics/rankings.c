#include "analysis/metrics/rankings.h"

static void ranking_clear(gpointer ranking)
{
    tally_free(((struct ranking *)ranking)->tally);
}

GArray *rankings_new(void)
{
    GArray *rankings = g_array_new(FALSE, FALSE, sizeof(struct ranking));
    g_array_set_clear_func(rankings, ranking_clear);
    return rankings;
}

void rankings_add(GArray *rankings, const struct ranking_kind *kind, struct tally *tally)
{
    struct ranking ranking = {kind, tally_rank(tally)};
    if (tally->rows->len)
        g_array_append_val(rankings, ranking);
    else
        tally_free(tally);
}

/* Returns the folder of what @job compiled, else of what it made, else the one it ran in. */
static char *directory_of(const struct jobs *jobs, const struct job *job)
{
    const struct process *processes = jobs->recording->processes;
    if (job_is_own(job, OWN_PAUSE))
        return g_strdup(jobs_path(jobs, processes[jobs_client_of(jobs, job->driver)].cwd));
    if (job_is_own(job, OWN_MODULE))
        return g_strdup(jobs_path(jobs, job->own->folder));
    uint32_t file = job->source;
    if (!file && job->outputs->len)
        file = g_array_index(job->outputs, uint32_t, 0);
    if (file && !tool_has(jobs->programs[job->driver].tool, TOOL_RUNS_SCRIPTS))
        return g_path_get_dirname(jobs_path(jobs, file));
    return g_strdup(job->main ? jobs_path(jobs, processes[job->main].cwd) : ".");
}

void rankings_add_jobs(GArray *rankings, const struct jobs *jobs)
{
    static const struct ranking_kind by_tool = {"tools",
                                                "Time by tool",
                                                "The lengths of the jobs, summed.",
                                                UNIT_NS,
                                                "Tool",
                                                "Time",
                                                "Jobs",
                                                true};
    static const struct ranking_kind by_directory = {
        "directories",
        "Time by directory",
        "By where each job's source is, or else its output.",
        UNIT_NS,
        "Directory",
        "Time",
        "Jobs",
        true};
    struct tally *tools = tally_new(), *directories = tally_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        g_autofree char *directory = directory_of(jobs, job);
        int64_t length_ns = job_duration_ns(job);
        tally_add(tools, job->tool, length_ns, 1)->cpu_ns += job->cpu_ns;
        tally_add(directories, recording_shorten(jobs->recording, directory), length_ns, 1)
            ->cpu_ns += job->cpu_ns;
    }
    rankings_add(rankings, &by_tool, tools);
    rankings_add(rankings, &by_directory, directories);
}
