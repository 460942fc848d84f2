/*
 * Following every header through the graph would be quadratic. So an estimate that never falls
 * short of the direct cost picks the candidates, and those are followed exactly, 64 at a time.
 */
#include "analysis/metrics/header_costs.h"

#include "analysis/graph/rebuild.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/order.h"

enum {
    BATCH = 64,
    MAX_CANDIDATES = 16 * BATCH,
};

struct path_use {
    int64_t direct_ns, onward_ns; /* of its readers; of what follows the costliest of them */
    uint32_t last_reader;
};

/* Returns, by job id, roughly the time of the jobs that follow from it; shared ones count twice. */
static int64_t *estimate_onward(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    int64_t *onward_ns = g_new0(int64_t, jobs->count + 1);
    int64_t later_ns = 0;
    for (uint32_t id = jobs->count; id >= 1; id--) {
        const GArray *users = graph->nodes[id].needed_by;
        for (guint i = 0; i < users->len && onward_ns[id] < later_ns; i++) {
            uint32_t user = g_array_index(users, uint32_t, i);
            onward_ns[id] += job_duration_ns(&jobs->jobs[user]) + onward_ns[user];
        }
        onward_ns[id] = MIN(onward_ns[id], later_ns);
        later_ns += job_duration_ns(&jobs->jobs[id]);
    }
    return onward_ns;
}

DEFINE_ORDER(costliest_first, struct header_cost, rebuild_ns, DESCENDING)

/* Returns the project's headers, with an estimate for each rebuild_ns, costliest first. */
static GArray *estimate_headers(const struct graph *graph, const bool *is_candidate)
{
    const struct jobs *jobs = graph->jobs;
    uint32_t path_end = string_table_end(jobs->paths);
    g_autofree struct path_use *uses = g_new0(struct path_use, path_end);
    g_autofree int64_t *onward_ns = estimate_onward(graph);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        uint32_t own_job = jobs->job_of[id];
        FOR_ACCESSES (access, process) {
            if (access->op != FILE_READ)
                continue;
            uint32_t job = own_job ? own_job : redirection_find_job(jobs, process, access);
            struct path_use *use = &uses[access->path];
            if (is_candidate[job] && use->last_reader != job)
                *use = (struct path_use){use->direct_ns + job_duration_ns(&jobs->jobs[job]),
                                         MAX(use->onward_ns, onward_ns[job]), job};
        }
    }
    GArray *headers = g_array_new(FALSE, FALSE, sizeof(struct header_cost));
    for (uint32_t path = 1; path < path_end; path++) {
        const struct path_use *use = &uses[path];
        if (!use->last_reader || !path_is_header(jobs_path(jobs, path)) ||
            path_is_system(jobs_path(jobs, path)) || file_history_is_gone(graph->history, path))
            continue;
        struct header_cost header = {path, .rebuild_ns = use->direct_ns + use->onward_ns};
        g_array_append_val(headers, header);
    }
    g_array_sort(headers, costliest_first);
    return headers;
}

static void price_exactly(const struct graph *graph, const bool *is_candidate,
                          struct header_cost *headers, guint count)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree uint64_t *changes = g_new0(uint64_t, string_table_end(jobs->paths));
    for (guint i = 0; i < count; i++) {
        changes[headers[i].path] = UINT64_C(1) << i;
        headers[i].rebuild_ns = 0;
    }
    g_autofree uint64_t *marks = rebuild_mark_readers(graph, is_candidate, changes);
    for (uint32_t id = 1; id <= jobs->count; id++)
        for (uint64_t bits = marks[id]; bits; bits &= bits - 1)
            headers[__builtin_ctzll(bits)].readers++;
    rebuild_spread_marks(graph, is_candidate, marks);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        for (uint64_t bits = marks[id]; bits; bits &= bits - 1) {
            struct header_cost *header = &headers[__builtin_ctzll(bits)];
            header->rebuilt++;
            header->rebuild_ns += job_duration_ns(&jobs->jobs[id]);
        }
    }
}

GArray *header_costs_find(const struct graph *graph, guint limit)
{
    g_autofree bool *is_candidate = rebuild_find_candidates(graph);
    GArray *headers = estimate_headers(graph, is_candidate);
    guint candidates = MIN((MIN(limit, MAX_CANDIDATES) / 32 + 1) * BATCH, MAX_CANDIDATES);
    g_array_set_size(headers, MIN(headers->len, candidates));
    for (guint first = 0; first < headers->len; first += BATCH)
        price_exactly(graph, is_candidate, &g_array_index(headers, struct header_cost, first),
                      MIN(headers->len - first, BATCH));
    for (guint i = headers->len; i-- > 0;) /* one that was read only by the job that wrote it */
        if (!g_array_index(headers, struct header_cost, i).readers)
            g_array_remove_index(headers, i);
    g_array_sort(headers, costliest_first);
    return g_array_set_size(headers, MIN(headers->len, limit));
}
