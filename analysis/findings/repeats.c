#include "analysis/findings/repeats.h"

#include "base/order.h"

static void gather_processes(struct finding_context *context, uint32_t root)
{
    const struct process *processes = context->recording->processes;
    g_array_set_size(context->run_processes, 0);
    g_array_append_val(context->run_processes, root);
    for (guint i = 0; i < context->run_processes->len; i++) {
        uint32_t id = g_array_index(context->run_processes, uint32_t, i);
        context->run_of[id] = root;
        for (uint32_t child = processes[id].first_child; child;
             child = processes[child].next_sibling)
            g_array_append_val(context->run_processes, child);
    }
}

/* The hashes are sums, so that the order in which processes happened to run does not count. */
static void add_access(const struct finding_context *context, struct run *run,
                       const struct file_access *access)
{
    if (access->op == FILE_READ) {
        const struct file_change *change =
            file_history_at(context->graph->history, access->path, access->ts_ns);
        bool is_own = change && context->run_of[change->process] == run->process;
        /* While its writer lives, a file may be written again with no trace of that. */
        bool is_settled = !change || !change->version || change->version->end_ns <= access->ts_ns;
        int64_t stamp_ns = !is_settled ? access->ts_ns : change ? change->ts_ns : -1;
        /* A path below /proc may hold the pid, which differs in every run. */
        if (!is_own &&
            !g_str_has_prefix(recording_path(context->recording, access->path), "/proc/"))
            run->inputs += hash_mix(hash_mix(0, access->path), stamp_ns);
    } else if (file_access_is_change(access)) {
        uint32_t path = access->to ? access->to : access->path;
        if (file_history_final(context->graph->history, path))
            run->outputs += hash_mix(0, path);
    }
}

struct run repeats_describe(struct finding_context *context, uint32_t process)
{
    const struct process *processes = context->recording->processes;
    const struct process *last = recording_last_exec(context->recording, process);
    struct run run = {
        .process = process,
        .start_ns = processes[process].start_ns,
        .end_ns = last->end_ns,
        .failed = process_exit_code(last) != 0,

    };
    gather_processes(context, process);
    for (guint i = 0; i < context->run_processes->len; i++)
        FOR_ACCESSES (access, &processes[g_array_index(context->run_processes, uint32_t, i)])
            add_access(context, &run, access);
    return run;
}

static void group_free(gpointer data)
{
    struct run_group *group = data;
    g_array_unref(group->processes);
    g_free(group);
}

GHashTable *run_groups_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, group_free);
}

void run_groups_add(const struct finding_context *context, GHashTable *groups, uint64_t key,
                    const struct run *run)
{
    struct run_group *group = g_hash_table_lookup(groups, &key);
    if (group) {
        double own_share = (double)context->own_wall_ns / (double)MAX(context->build->wall_ns, 1);
        group->total_ns += run->end_ns - run->start_ns;
        group->wasted_ns +=
            (int64_t)(own_share * (double)concurrency_weighted_ns(context->concurrency,
                                                                  run->start_ns, run->end_ns));
    } else {
        group = g_new(struct run_group, 1);
        *group = (struct run_group){key, g_array_new(FALSE, FALSE, sizeof(uint32_t))};
        g_hash_table_insert(groups, &group->key, group);
    }
    g_array_append_val(group->processes, run->process);
}

void run_group_cut(const struct finding_context *context, const struct run_group *group,
                   int64_t *cut_ns)
{
    for (guint i = 1; i < group->processes->len; i++) {
        uint32_t id = run_group_process(group, i);
        const struct job *job = &context->jobs->jobs[context->jobs->job_of[id]];
        cut_ns[job->id] += id == job->root || (id == job->main && job->kind == JOB_COMPILE)
                               ? job_duration_ns(job)
                               : recording_last_exec(context->recording, id)->end_ns -
                                     context->recording->processes[id].start_ns;
    }
}

static int most_wasteful_first(gconstpointer a, gconstpointer b)
{
    const struct run_group *left = *(struct run_group *const *)a;
    const struct run_group *right = *(struct run_group *const *)b;
    if (left->wasted_ns != right->wasted_ns)
        return COMPARE(right->wasted_ns, left->wasted_ns);
    return COMPARE(run_group_process(left, 0), run_group_process(right, 0));
}

GPtrArray *run_groups_rank(GHashTable *groups, guint least)
{
    GPtrArray *ranked = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, groups);
    for (struct run_group *group; g_hash_table_iter_next(&iterator, NULL, (void **)&group);) {
        if (group->processes->len >= least)
            g_ptr_array_add(ranked, group);
    }
    g_ptr_array_sort(ranked, most_wasteful_first);
    return ranked;
}
