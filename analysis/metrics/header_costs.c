/*
 * Following every header through the graph would be quadratic. So an estimate that never falls
 * short of the direct cost picks the candidates, and those are followed exactly, 64 at a time.
 */
#include "analysis/metrics/header_costs.h"

#include "analysis/tools/path_class.h"
#include "base/order.h"

enum {
    BATCH = 64,
    MAX_CANDIDATES = 16 * BATCH,
};

struct path_use {
    int64_t direct_ns, onward_ns; /* of its readers; of what follows the costliest of them */
    int64_t made_ns, deleted_ns;  /* when last */
    uint32_t readers, last_reader;
};

static bool is_project_header(const char *path)
{
    static const char *const system_folders[] = {
        "/usr/include/", "/usr/local/include/", "/usr/lib/",       "/lib/gcc/", "/lib/clang/",
        "/include/c++/", "/nix/store/",         "/usr/local/cuda", "/opt/rocm"};
    if (!path_is_header(path))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(system_folders); i++) {
        if (strstr(path, system_folders[i]))
            return false;
    }
    return true;
}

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

static void note_access(struct path_use *uses, const struct file_access *access,
                        const struct job *job, int64_t onward_ns)
{
    struct path_use *use = &uses[access->path];
    if (access->op == FILE_READ && use->last_reader != job->id) {
        use->last_reader = job->id;
        use->readers++;
        use->direct_ns += job_duration_ns(job);
        use->onward_ns = MAX(use->onward_ns, onward_ns);
    }
    if (access->op == FILE_UNLINK || access->op == FILE_RENAME)
        use->deleted_ns = MAX(use->deleted_ns, access->ts_ns);
    if (access->op == FILE_WRITE || access->to) {
        struct path_use *made = access->to ? &uses[access->to] : use;
        made->made_ns = MAX(made->made_ns, access->ts_ns);
    }
}

static int costliest_first(gconstpointer a, gconstpointer b)
{
    const struct header_cost *left = a, *right = b;
    return COMPARE(right->rebuild_ns, left->rebuild_ns);
}

/* Returns every header, with an estimate for its rebuild_ns, costliest first. */
static GArray *estimate_headers(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    uint32_t path_end = string_table_end(jobs->recording->paths);
    g_autofree struct path_use *uses = g_new0(struct path_use, path_end);
    g_autofree int64_t *onward_ns = estimate_onward(graph);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        for (guint i = 0; i < job->processes->len; i++) {
            const struct process *process = job_process(jobs, job, i);
            for (uint32_t k = 0; k < process->access_count; k++)
                note_access(uses, &process->accesses[k], job, onward_ns[id]);
        }
    }
    GArray *headers = g_array_new(FALSE, FALSE, sizeof(struct header_cost));
    for (uint32_t path = 1; path < path_end; path++) {
        const struct path_use *use = &uses[path];
        if (!use->readers || use->deleted_ns > use->made_ns ||
            !is_project_header(recording_path(jobs->recording, path)))
            continue;
        struct header_cost header = {path, use->readers, 0, use->direct_ns + use->onward_ns};
        g_array_append_val(headers, header);
    }
    g_array_sort(headers, costliest_first);
    return headers;
}

/* Returns, by job id, a bit for each of @headers that the job read. */
static uint64_t *mark_readers(const struct jobs *jobs, const struct header_cost *headers,
                              guint count)
{
    g_autofree uint64_t *bit_of = g_new0(uint64_t, string_table_end(jobs->recording->paths));
    for (guint i = 0; i < count; i++)
        bit_of[headers[i].path] = UINT64_C(1) << i;
    uint64_t *marks = g_new0(uint64_t, jobs->count + 1);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        for (uint32_t k = 0; k < process->access_count; k++) {
            if (process->accesses[k].op == FILE_READ)
                marks[jobs->job_of[id]] |= bit_of[process->accesses[k].path];
        }
    }
    return marks;
}

/* Passes each job's marks on to the jobs that need it, taking a job once all its needs are done. */
static void spread_marks(const struct graph *graph, uint64_t *marks)
{
    uint32_t count = graph->jobs->count, queued = 0;
    g_autofree uint32_t *pending = g_new(uint32_t, count + 1);
    g_autofree uint32_t *queue = g_new(uint32_t, count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        pending[id] = graph->nodes[id].needs->len;
        if (!pending[id])
            queue[queued++] = id;
    }
    for (uint32_t next = 0; next < queued; next++) {
        const GArray *users = graph->nodes[queue[next]].needed_by;
        for (guint i = 0; i < users->len; i++) {
            uint32_t user = g_array_index(users, uint32_t, i);
            marks[user] |= marks[queue[next]];
            if (--pending[user] == 0)
                queue[queued++] = user;
        }
    }
}

static void price_exactly(const struct graph *graph, struct header_cost *headers, guint count)
{
    g_autofree uint64_t *marks = mark_readers(graph->jobs, headers, count);
    spread_marks(graph, marks);
    for (guint i = 0; i < count; i++)
        headers[i].rebuild_ns = 0;
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        for (uint64_t bits = marks[id]; bits; bits &= bits - 1) {
            struct header_cost *header = &headers[__builtin_ctzll(bits)];
            header->rebuilt++;
            header->rebuild_ns += job_duration_ns(&graph->jobs->jobs[id]);
        }
    }
}

GArray *header_costs_find(const struct graph *graph, guint limit)
{
    GArray *headers = estimate_headers(graph);
    guint candidates = MIN((MIN(limit, MAX_CANDIDATES) / 32 + 1) * BATCH, MAX_CANDIDATES);
    g_array_set_size(headers, MIN(headers->len, candidates));
    for (guint first = 0; first < headers->len; first += BATCH)
        price_exactly(graph, &g_array_index(headers, struct header_cost, first),
                      MIN(headers->len - first, BATCH));
    g_array_sort(headers, costliest_first);
    return g_array_set_size(headers, MIN(headers->len, limit));
}
