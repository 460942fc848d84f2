#include "analysis/jobs/division.h"

#include "analysis/jobs/clients.h"
#include "analysis/jobs/drivers.h"
#include "analysis/jobs/own/own_work.h"
#include "analysis/jobs/servers.h"
#include "base/lanes.h"
#include "base/order.h"
#include "model/profile/profile.h"

#include <string.h>

static struct job *add_job(struct jobs *jobs, int64_t start_ns, int64_t end_ns)
{
    uint32_t id = ++jobs->count;
    jobs->jobs[id] = (struct job){
        .id = id,
        .start_ns = start_ns,
        .end_ns = end_ns,
        .processes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .outputs = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    return &jobs->jobs[id];
}

static void open_job(struct jobs *jobs, const struct process *root)
{
    struct job *job = add_job(jobs, root->start_ns, root->end_ns);
    job->root = root->id;
    job->driver = root->parent;
    jobs->job_of[root->id] = job->id;
}

static void add_process(struct job *job, const struct process *process)
{
    g_array_append_val(job->processes, process->id);
    job->cpu_ns += process_cpu_ns(process);
    job->max_rss_bytes = MAX(job->max_rss_bytes, process->usage.max_rss_bytes);
}

/* A server that a job leaves behind does not keep the job going, and nor does what it runs. */
static void find_ends(struct jobs *jobs, const bool *is_served)
{
    const struct recording *recording = jobs->recording;
    g_autofree bool *is_awaited = g_new0(bool, recording->process_count + 1);
    g_autofree bool *is_left = g_new0(bool, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (!jobs->job_of[id] || is_served[id])
            continue;
        bool replaces = recording->processes[process->parent].successor == id;
        is_awaited[id] =
            !jobs->job_of[process->parent] || (replaces && is_awaited[process->parent]);
        struct job *job = &jobs->jobs[jobs->job_of[id]];
        is_left[id] =
            !is_awaited[id] && (is_left[process->parent] || process_is_left_running(process));
        if (is_awaited[id] || (!is_left[id] && process->end != PROCESS_RUNNING))
            job->end_ns = MAX(job->end_ns, process->end_ns);
    }
}

DEFINE_ID_ORDER(by_parent, struct process, parent, ASCENDING)

static void gather_processes(struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autofree uint32_t *head =
        drivers_divide(recording, jobs->programs, jobs->clients, jobs->is_driver);
    g_autofree bool *is_served = servers_credit_clients(recording, jobs->programs, head);
    g_autoptr(GArray) order = processes_by_start(recording);
    uint32_t count = 0;
    for (uint32_t id = 1; id <= recording->process_count; id++)
        count += head[id] == id;
    jobs->jobs = g_new0(struct job, count + 1);
    for (guint i = 0; i < order->len; i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        if (head[id] == id)
            open_job(jobs, &recording->processes[id]);
        if (!head[recording->processes[id].parent] && !is_served[id])
            g_array_append_val(jobs->driver_children, id);
    }
    g_array_sort_with_data(jobs->driver_children, by_parent, recording->processes); /* stable */
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        jobs->job_of[id] = jobs->job_of[head[id]];
        if (head[id])
            add_process(&jobs->jobs[jobs->job_of[id]], &recording->processes[id]);
    }
    find_ends(jobs, is_served);
}

/* The log knows no CPU time, so a job is taken to have used one CPU throughout. Its outputs are
 * spelled as in the log, relative to the build's folder. */
static void add_logged_job(struct jobs *jobs, const struct profile *log,
                           const struct profile_span *span)
{
    struct job *job = add_job(jobs, MAX(span->start_ns + log->offset_ns, 0),
                              MAX(span->end_ns + log->offset_ns, 0));
    job->cpu_ns = job_duration_ns(job);
    uint32_t path = string_table_intern(jobs->paths, profile_text(log, span->name));
    g_array_append_val(job->outputs, path);
    g_autofree char *others = g_strdup(profile_text(log, span->detail));
    for (char *rest = span->detail ? others : NULL; rest;) {
        path = string_table_intern(jobs->paths, strsep(&rest, "\t"));
        g_array_append_val(job->outputs, path);
    }
}

static void gather_logged_jobs(struct jobs *jobs, const struct profile *log)
{
    g_autoptr(GArray) spans = g_array_copy(log->spans);
    g_array_sort(spans, profile_span_compare);
    jobs->jobs = g_new0(struct job, spans->len + 1);
    for (guint i = 0; i < spans->len; i++)
        add_logged_job(jobs, log, &g_array_index(spans, struct profile_span, i));
}

static void assign_lanes(struct jobs *jobs)
{
    g_autoptr(lanes) lanes = lanes_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct job *job = &jobs->jobs[id];
        job->lane = lanes_take(lanes, job->start_ns, job->end_ns);
        jobs->lane_count = MAX(jobs->lane_count, job->lane + 1);
    }
}

struct jobs *division_find_jobs(const struct recording *recording, enum own_scope scope)
{
    struct jobs *jobs = g_new0(struct jobs, 1);
    jobs->recording = recording;
    jobs->paths = string_table_new_over(recording->paths);
    jobs->tools = string_table_new();
    jobs->job_of = g_new0(uint32_t, recording->process_count + 1);
    jobs->is_driver = g_new0(bool, recording->process_count + 1);
    jobs->programs = programs_identify(recording);
    jobs->clients = clients_find(recording, jobs->programs);
    jobs->driver_children = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    jobs->limits = g_ptr_array_new();
    const struct profile *log = recording_job_log(recording);
    jobs->are_from_log = log != NULL;
    if (log)
        gather_logged_jobs(jobs, log);
    else
        gather_processes(jobs);
    own_work_add(jobs, scope);
    servers_credit_outputs(jobs);
    assign_lanes(jobs);
    return jobs;
}
