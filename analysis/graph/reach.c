#include "analysis/graph/reach.h"

#include "analysis/files/comparing.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

static bool compares_outputs(const struct jobs *jobs, const struct file_history *history,
                             const struct job *job, const bool *is_compared)
{
    bool compares = false;
    FOR_ROWS (const uint32_t, path, job->outputs) {
        if (path_is_depfile(jobs_path(jobs, *path)) || path_is_log(jobs_path(jobs, *path)))
            continue;
        /* A job that reworks another's file, as strip and sed -i do, also reads it first. */
        if (!is_compared[*path] || file_history_first_write(history, *path)->job != job->id)
            return false;
        compares = true;
    }
    return compares;
}

void reach_find(struct graph_node *nodes, const struct jobs *jobs,
                const struct file_history *history)
{
    g_autofree bool *is_compared = comparing_find_paths(jobs, history);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (job->kind != JOB_OTHER || !compares_outputs(jobs, history, job, is_compared))
            continue;
        nodes[id].passes_on = REACH_NONE;
        if (!g_str_has_suffix(jobs_path(jobs, job_output(job, 0)), ".symbols")) /* Meson's */
            continue;
        FOR_ROWS (const struct need, need, nodes[id].needs)
            if (jobs->jobs[need->job].kind == JOB_LINK)
                nodes[need->job].passes_on = REACH_NO_LINKS;
    }
}
