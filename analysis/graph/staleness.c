#include "analysis/graph/staleness.h"

#include "analysis/jobs/targets.h"
#include "base/arrays.h"

/* Whether the recipe of @id gives its file a new time whenever it runs. One that only starts
 * another make does not, and nor does one that compares before it writes. */
static bool renews_file(const struct graph *graph, uint32_t id)
{
    const struct jobs *jobs = graph->jobs;
    const struct target *target = &jobs->targets->all[id];
    const struct file_change *last = file_history_at(graph->history, target->path, INT64_MAX);
    bool renews = last && jobs->jobs[last->job].target == id;
    for (uint32_t run = target->first_run; run; run = jobs->targets->next_run[run]) {
        const struct job *job = &jobs->jobs[jobs->job_of[run]];
        if (graph->nodes[job->id].passes_on == REACH_NONE)
            return false;
        for (guint i = 0; !renews && job->id && i < job->processes->len; i++)
            FOR_ACCESSES (access, job_process(jobs, job, i))
                renews |= access->op == FILE_TOUCH && access->path == target->path;
    }
    return renews;
}

/* Whether what depends on @id is out of date whenever @id is. */
static bool passes_on(const struct graph *graph, uint32_t id)
{
    const struct targets *targets = graph->jobs->targets;
    return target_has(targets, id, TARGET_ALWAYS_RUNS) ||
           !target_has(targets, id, TARGET_HAS_RECIPE) || renews_file(graph, id);
}

bool *staleness_find_always_run(const struct graph *graph)
{
    const struct targets *targets = graph->jobs->targets;
    bool *runs = g_new0(bool, targets->count + 1);
    g_autofree bool *changes = g_new0(bool, targets->count + 1);
    for (uint32_t i = 0; i < targets->count; i++) {
        uint32_t id = targets->order[i];
        const struct target *target = &targets->all[id];
        runs[id] = target_has(targets, id, TARGET_ALWAYS_RUNS);
        FOR_PREREQUISITES (edge, target)
            runs[id] |= edge->kind & EDGE_RERUNS && changes[target->base + edge->target];
        changes[id] = runs[id] && passes_on(graph, id);
    }
    return runs;
}

enum verdict {
    VERDICT_OPEN,
    VERDICT_PENDING,
    VERDICT_FRESH,
    VERDICT_STALE,
};

struct rebuild {
    const struct graph *graph;
    bool *always_runs; /* by target */
    uint8_t *verdicts; /* by target: enum verdict */
    bool *is_changed;  /* by path */
    GArray *stack;
};

static bool has_changed(const struct rebuild *rebuild, uint32_t id)
{
    const struct target *target = &rebuild->graph->jobs->targets->all[id];
    return rebuild->is_changed[target->real_path] ||
           (rebuild->verdicts[id] == VERDICT_STALE &&
            (!target->first_run || passes_on(rebuild->graph, id)));
}

/* Jobs are judged in order of start, so all that a target needs has been judged before it. */
static bool is_stale(struct rebuild *rebuild, uint32_t root)
{
    const struct targets *targets = rebuild->graph->jobs->targets;
    GArray *stack = rebuild->stack;
    for (g_array_append_val(stack, root); stack->len;) {
        uint32_t id = g_array_index(stack, uint32_t, stack->len - 1);
        const struct target *target = &targets->all[id];
        if (rebuild->verdicts[id] == VERDICT_OPEN) {
            rebuild->verdicts[id] = VERDICT_PENDING;
            FOR_PREREQUISITES (edge, target)
                if (edge->kind & EDGE_RERUNS && !rebuild->verdicts[target->base + edge->target])
                    g_array_append_vals(stack, &(uint32_t){target->base + edge->target}, 1);
            continue;
        }
        g_array_set_size(stack, stack->len - 1);
        if (rebuild->verdicts[id] != VERDICT_PENDING)
            continue;
        bool stale = false;
        FOR_PREREQUISITES (edge, target)
            stale = stale ||
                    (edge->kind & EDGE_RERUNS && has_changed(rebuild, target->base + edge->target));
        rebuild->verdicts[id] = stale ? VERDICT_STALE : VERDICT_FRESH;
    }
    return rebuild->verdicts[root] == VERDICT_STALE;
}

static bool reads_a_change(const struct rebuild *rebuild, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(rebuild->graph->jobs, job, i))
            if (access->op == FILE_READ && rebuild->is_changed[access->path])
                return true;
    return false;
}

/* A job that runs in any case counts only if it reads what changed. */
static bool is_rerun(struct rebuild *rebuild, const struct job *job, bool by_files)
{
    const struct driver_tree *tree = rebuild->graph->tree;
    const struct tree_node *node = &tree->nodes[tree->of_job[job->id]];
    bool is_decided = false, reruns = by_files;
    for (bool is_scheduled = false; node != tree->nodes; node = &tree->nodes[node->parent]) {
        bool stale = node->target && is_stale(rebuild, node->target);
        if (node->target && ((!stale && !rebuild->always_runs[node->target]) ||
                             target_has(tree->jobs->targets, node->target, TARGET_ABANDONED)))
            return false;
        if (node->target && !is_decided && !is_scheduled)
            reruns = !rebuild->always_runs[node->target] || reads_a_change(rebuild, job);
        is_decided |= node->target != 0;
        const struct program *driver = &tree->jobs->programs[tree->nodes[node->parent].process];
        is_scheduled |=
            driver->role == ROLE_SCHEDULER || tool_has(driver->tool, TOOL_TRACKS_COMMANDS);
    }
    return reruns;
}

void staleness_correct(const struct graph *graph, const uint32_t *paths, size_t count,
                       bool *is_rebuilt)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree bool *always_runs = staleness_find_always_run(graph);
    g_autofree uint8_t *verdicts = g_new0(uint8_t, jobs->targets->count + 1);
    g_autofree bool *is_changed = g_new0(bool, string_table_end(jobs->paths));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct rebuild rebuild = {graph, always_runs, verdicts, is_changed, stack};
    for (size_t i = 0; i < count; i++)
        is_changed[paths[i]] = true;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        is_rebuilt[id] = !graph->tree->nodes[graph->tree->of_job[id]].is_setup &&
                         is_rerun(&rebuild, job, is_rebuilt[id]);
        if (is_rebuilt[id] && graph->nodes[id].passes_on != REACH_NONE)
            FOR_ROWS (const uint32_t, output, job->outputs)
                is_changed[*output] = true;
    }
}
