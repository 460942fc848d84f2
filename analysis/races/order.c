/* What the recording proves about two jobs having no order. In doubt, they have one. */
#include "analysis/jobs/failures.h"
#include "analysis/races/search.h"
#include "base/arrays.h"

enum {
    MAX_ORDER_STEPS = 20000000,
};

/* A script may start a server beside its clients, talk to it through files, and then end it. */
static bool is_server(const struct jobs *jobs, const struct job *job)
{
    return jobs->programs[job->driver].role != ROLE_SCHEDULER &&
           recording_last_exec(jobs->recording, job->root)->end != PROCESS_EXITED;
}

bool race_order_overlap(const struct race_search *search, const struct job *a, const struct job *b)
{
    const struct jobs *jobs = search->jobs;
    return a != b && a->start_ns < job_awaited_ns(jobs, b) &&
           b->start_ns < job_awaited_ns(jobs, a) && !is_server(jobs, a) && !is_server(jobs, b) &&
           !(job_takes_lock(jobs, a) && job_takes_lock(jobs, b));
}

bool race_order_failed_before(struct race_search *search, const struct job *job,
                              const struct job *later)
{
    const struct jobs *jobs = search->jobs;
    if (!search->recording->end.exit_code || job == later || !job_failed(jobs, job))
        return false;
    uint32_t a = job->driver, b = later->driver;
    while (a != b) { /* a parent's id is the lower */
        uint32_t *deeper = a > b ? &a : &b;
        *deeper = search->recording->processes[*deeper].parent;
    }
    return jobs->programs[a].role == ROLE_SCHEDULER &&
           process_exit_code(&search->recording->processes[a]) > 0;
}

static void visit(GArray *queue, GHashTable *seen, uint32_t job)
{
    if (g_hash_table_add(seen, GUINT_TO_POINTER(job)))
        g_array_append_val(queue, job);
}

/* Whether a chain of needs or order leads from @first to @then. */
static bool is_chained(struct race_search *search, const struct job *first, const struct job *then)
{
    const struct graph *graph = build_graph(search->build);
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    visit(queue, seen, then->id);
    for (guint next = 0; next < queue->len; next++) {
        uint32_t id = g_array_index(queue, uint32_t, next);
        const struct graph_node *node = &graph->nodes[id];
        if (id == first->id)
            return true;
        if (node->ready_ns < first->end_ns)
            continue;
        if (search->order_steps > MAX_ORDER_STEPS) {
            jobs_note_limit(search->jobs, "The search for races between jobs that did not overlap "
                                          "was cut short, so some may be missing.");
            return true;
        }
        search->order_steps += node->needs->len + node->after->len;
        FOR_ROWS (const struct need, need, node->needs)
            visit(queue, seen, need->job);
        FOR_ROWS (const uint32_t, job, node->after)
            visit(queue, seen, *job);
    }
    return false;
}

/* Make does not say which jobs are lines of one recipe, but each starts as the one before ends. */
static bool may_be_next_line(const struct race_search *search, const struct job *job,
                             const struct job *later)
{
    return later->driver == job->driver && later->id > job->id &&
           race_search_job(search, later->id - 1)->start_ns < job->end_ns;
}

bool race_order_only_queued(struct race_search *search, const struct job *job,
                            const struct job *later, bool went_on_without)
{
    const struct program *driver = &search->jobs->programs[job->driver];
    if (later->start_ns < job->end_ns || (job->driver == later->driver && driver->is_shell) ||
        (!went_on_without && may_be_next_line(search, job, later)))
        return false;
    /* If it left a slot unused, something that no file shows held it back. */
    const struct graph *graph = build_graph(search->build);
    int64_t middle_ns = job->start_ns + job_duration_ns(job) / 2;
    if (graph->nodes[later->id].ready_ns < job->end_ns)
        return concurrency_running_at(build_concurrency(search->build), middle_ns) >=
               graph->tree->slots;
    /* Between drivers, not every order is listed. */
    return job->driver == later->driver && driver->role == ROLE_SCHEDULER &&
           !is_chained(search, job, later);
}
