/*
 * Following every header through the graph would be quadratic. So they are followed 64 at a time,
 * in the order of an estimate, until an upper bound shows that none of the rest can make the list.
 */
#include "analysis/metrics/header_costs.h"

#include "analysis/graph/rebuild.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"

enum {
    BATCH = 64,
    /* A batch takes a pass over the recording. Beyond the batches that the list itself needs, we
     * make passes only while they add up to so many steps. */
    MAX_BATCHES_FOR_LIST = 16,
    SPARE_STEPS = 30 * 1000 * 1000,
};

struct path_use {
    int64_t direct_ns, onward_ns; /* of its readers; of what follows the costliest of them */
    int64_t all_onward_ns;        /* of what follows each of them, summed */
    uint32_t last_reader;
};

struct candidate {
    uint32_t path;
    int64_t likely_ns, most_ns;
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

static int costliest_first(const void *left, const void *right)
{
    const struct header_cost *a = left, *b = right;
    return a->rebuild_ns != b->rebuild_ns ? COMPARE(b->rebuild_ns, a->rebuild_ns)
                                          : COMPARE(b->rebuilt, a->rebuilt);
}

DEFINE_ORDER(likeliest_first, struct candidate, likely_ns, DESCENDING)

/* Returns the time of the jobs that need another: the most that can follow from any readers. */
static int64_t time_of_followers(const struct graph *graph, const bool *is_candidate)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree bool *follows = g_new0(bool, jobs->count + 1);
    int64_t total_ns = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        FOR_ROWS (const uint32_t, user, graph->nodes[id].needed_by) {
            if (is_candidate[id] && is_candidate[*user] && !follows[*user]) {
                follows[*user] = true;
                total_ns += job_duration_ns(&jobs->jobs[*user]);
            }
        }
    }
    return total_ns;
}

/* Returns a struct candidate for each of the project's headers, the likeliest first. */
static GArray *estimate_headers(const struct graph *graph, const bool *is_candidate)
{
    const struct jobs *jobs = graph->jobs;
    uint32_t path_end = string_table_end(jobs->paths);
    g_autofree struct path_use *uses = g_new0(struct path_use, path_end);
    g_autofree int64_t *onward_ns = estimate_onward(graph);
    int64_t followers_ns = time_of_followers(graph, is_candidate);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        uint32_t own_job = jobs->job_of[id];
        FOR_ACCESSES (access, process) {
            if (access->op != FILE_READ)
                continue;
            uint32_t job = own_job ? own_job : redirection_find_job(jobs, process, access);
            struct path_use *use = &uses[access->path];
            if (is_candidate[job] && use->last_reader != job)
                *use =
                    (struct path_use){use->direct_ns + job_duration_ns(&jobs->jobs[job]),
                                      MAX(use->onward_ns, onward_ns[job]),
                                      MIN(use->all_onward_ns + onward_ns[job], followers_ns), job};
        }
    }
    GArray *headers = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (uint32_t path = 1; path < path_end; path++) {
        const struct path_use *use = &uses[path];
        if (!use->last_reader || !path_is_header(jobs_path(jobs, path)) ||
            path_is_system(jobs_path(jobs, path)) || file_history_is_gone(graph->history, path))
            continue;
        struct candidate header = {path, use->direct_ns + use->onward_ns,
                                   use->direct_ns + use->all_onward_ns};
        g_array_append_val(headers, header);
    }
    g_array_sort(headers, likeliest_first);
    return headers;
}

static void price_exactly(const struct graph *graph, const bool *is_candidate,
                          struct header_cost *headers, guint count)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree uint64_t *changes = g_new0(uint64_t, string_table_end(jobs->paths));
    for (guint i = 0; i < count; i++)
        changes[headers[i].path] = UINT64_C(1) << i;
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

static uint64_t count_batches_allowed(const struct graph *graph, guint limit)
{
    const struct jobs *jobs = graph->jobs;
    uint64_t steps = string_table_end(jobs->paths);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        steps += 1 + jobs->recording->processes[id].access_count;
    for (uint32_t id = 1; id <= jobs->count; id++)
        steps += BATCH + graph->nodes[id].needed_by->len;
    return MIN(limit / (BATCH / 2) + 1, MAX_BATCHES_FOR_LIST) + SPARE_STEPS / steps;
}

guint header_costs_count_tied(const GArray *headers, guint first)
{
    const struct header_cost *all = (const struct header_cost *)headers->data;
    guint end = first;
    while (end < headers->len && costliest_first(&all[first], &all[end]) == 0)
        end++;
    return end - first;
}

/* Keeps the first @limit groups of ties, and returns what it takes to be among them. */
static int64_t keep_groups(GArray *headers, guint limit)
{
    guint end = 0, groups = 0;
    for (; groups < limit && end < headers->len; groups++)
        end += header_costs_count_tied(headers, end);
    g_array_set_size(headers, end);
    return groups < limit ? 0 : g_array_index(headers, struct header_cost, end - 1).rebuild_ns;
}

/* Of those beyond the first @limit, keeps only what no candidate from @next on could beat. */
static void give_up(const struct graph *graph, GArray *headers, guint limit,
                    const GArray *candidates, guint next)
{
    int64_t most_ns = 0;
    for (; next < candidates->len; next++)
        most_ns = MAX(most_ns, g_array_index(candidates, struct candidate, next).most_ns);
    guint sure = 0;
    while (sure < headers->len &&
           g_array_index(headers, struct header_cost, sure).rebuild_ns >= most_ns)
        sure++;
    if (sure < limit)
        jobs_note_limit(graph->jobs, "The build has too many headers to price them all, so the "
                                     "list of what an edit would rebuild may lack some.");
    g_array_set_size(headers, MIN(MAX(sure, limit), headers->len));
}

GArray *header_costs_find(const struct graph *graph, guint limit)
{
    g_autofree bool *is_candidate = rebuild_find_candidates(graph);
    g_autoptr(GArray) candidates = estimate_headers(graph, is_candidate);
    GArray *headers = g_array_new(FALSE, FALSE, sizeof(struct header_cost));
    uint64_t batches_left = count_batches_allowed(graph, limit);
    int64_t least_ns = 0;
    for (guint next = 0; limit && next < candidates->len;) {
        struct header_cost batch[BATCH];
        guint count = 0, first = next;
        for (; next < candidates->len && count < BATCH; next++) {
            const struct candidate *header = &g_array_index(candidates, struct candidate, next);
            if (header->most_ns >= least_ns)
                batch[count++] = (struct header_cost){header->path};
        }
        if (!count)
            break;
        if (!batches_left--) {
            give_up(graph, headers, limit, candidates, first);
            break;
        }
        price_exactly(graph, is_candidate, batch, count);
        for (guint i = 0; i < count; i++)
            if (batch[i].readers) /* one may be read only by the job that wrote it */
                g_array_append_val(headers, batch[i]);
        g_array_sort(headers, costliest_first);
        least_ns = keep_groups(headers, limit);
    }
    return headers;
}
