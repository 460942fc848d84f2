#include "analysis/graph/rebuild.h"

#include "analysis/jobs/redirection.h"

static bool is_scheduled(const struct driver_tree *tree, uint32_t job)
{
    return tree->nodes[tree->of_job[job]].is_scheduled;
}

/* Returns, by job, whether a rebuild would consider it: configure is not run again by make. */
static bool *jobs_under_rules(const struct driver_tree *tree)
{
    bool *is_ruled = g_new0(bool, tree->jobs->count + 1), any = false;
    for (uint32_t id = 1; id <= tree->jobs->count; id++)
        any |= is_scheduled(tree, id);
    for (uint32_t id = 1; id <= tree->jobs->count; id++)
        is_ruled[id] = !any || is_scheduled(tree, id);
    return is_ruled;
}

static void add_job(GArray *found, bool *is_waiting, uint32_t job)
{
    if (is_waiting[job])
        g_array_append_val(found, job);
    is_waiting[job] = false;
}

static void add_readers(const struct graph *graph, uint32_t path, GArray *found, bool *is_waiting)
{
    uint32_t count;
    const struct file_use *uses = file_history_uses(graph->history, path, &count);
    for (const struct file_use *use = uses; use < uses + count; use++) {
        const struct process *process = &graph->jobs->recording->processes[use->process];
        const struct file_access *access = &process->accesses[use->access];
        uint32_t job = redirection_find_job(graph->jobs, process, access);
        const struct file_change *seen = file_history_at(graph->history, path, access->ts_ns);
        if (access->op == FILE_READ && !(seen && seen->job == job))
            add_job(found, is_waiting, job);
    }
}

bool *rebuild_find_jobs(const struct graph *graph, const uint32_t *paths, size_t count)
{
    g_autofree bool *is_waiting = jobs_under_rules(graph->tree);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        add_readers(graph, paths[i], found, is_waiting);
    bool *rebuilt = g_new0(bool, graph->jobs->count + 1);
    for (guint i = 0; i < found->len; i++) {
        uint32_t job = g_array_index(found, uint32_t, i);
        const GArray *users = graph->nodes[job].needed_by;
        rebuilt[job] = true;
        for (guint k = 0; k < users->len; k++)
            add_job(found, is_waiting, g_array_index(users, uint32_t, k));
    }
    return rebuilt;
}
