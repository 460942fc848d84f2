#include "analysis/graph/reach.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"

/* Whether @job looked at each of its outputs before it made it, as it does to compare the two. */
static bool compares_outputs(const struct jobs *jobs, const struct job *job, uint32_t *output_of,
                             int64_t *first_look_ns)
{
    FOR_ROWS (const uint32_t, path, job->outputs) {
        output_of[*path] = job->id;
        first_look_ns[*path] = INT64_MAX;
    }
    for (guint i = 0; i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(jobs, job, i))
            /* cp and mv only ask whether the target is a folder. */
            if (output_of[access->path] == job->id && file_access_is_use(access) &&
                !(access->flags & (FILE_DIRECTORY | FILE_CREATED)))
                first_look_ns[access->path] = MIN(first_look_ns[access->path], access->ts_ns);
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        FOR_ACCESSES (access, process) {
            uint32_t path = access->to ? access->to : access->op == FILE_WRITE ? access->path : 0;
            if (output_of[path] != job->id || path_is_depfile(jobs_path(jobs, path)) ||
                path_is_log(jobs_path(jobs, path)))
                continue;
            if (access->ts_ns <= first_look_ns[path])
                return false;
        }
    }
    return true;
}

/* A job that reworks another's file, as strip and sed -i do, also reads it first. */
static bool reworks(const struct graph_node *node, const struct job *job, const uint32_t *output_of)
{
    FOR_ROWS (const struct need, need, node->needs)
        if (output_of[need->path] == job->id)
            return true;
    return false;
}

void reach_find(struct graph_node *nodes, const struct jobs *jobs)
{
    /* Before then, a miss did not say what the open had asked for. */
    if (!(jobs->recording->start.facts & FACT_CREATED))
        return;
    g_autofree uint32_t *output_of = g_new0(uint32_t, string_table_end(jobs->paths));
    g_autofree int64_t *first_look_ns = g_new0(int64_t, string_table_end(jobs->paths));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (job->kind != JOB_OTHER || !job->outputs->len ||
            !compares_outputs(jobs, job, output_of, first_look_ns) ||
            reworks(&nodes[id], job, output_of))
            continue;
        nodes[id].passes_on = REACH_NONE;
        if (!g_str_has_suffix(jobs_path(jobs, job_output(job, 0)), ".symbols")) /* Meson's */
            continue;
        FOR_ROWS (const struct need, need, nodes[id].needs)
            if (jobs->jobs[need->job].kind == JOB_LINK)
                nodes[need->job].passes_on = REACH_NO_LINKS;
    }
}
