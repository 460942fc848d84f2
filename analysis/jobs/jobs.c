#include "analysis/jobs/jobs.h"

#include "analysis/files/outputs.h"
#include "analysis/jobs/drivers.h"
#include "analysis/jobs/from_log.h"
#include "analysis/names/job_names.h"
#include "base/lanes.h"
#include "base/order.h"

static int by_start(const void *a, const void *b, void *data)
{
    const struct process *processes = data;
    int64_t x = processes[*(const uint32_t *)a].start_ns;
    int64_t y = processes[*(const uint32_t *)b].start_ns;
    return COMPARE(x, y);
}

GArray *processes_by_start(const struct recording *recording)
{
    GArray *ids = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), recording->process_count);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        g_array_append_val(ids, id);
    g_array_sort_with_data(ids, by_start, recording->processes); /* stable */
    return ids;
}

static void open_job(struct jobs *jobs, const struct process *root)
{
    uint32_t id = ++jobs->count;
    jobs->job_of[root->id] = id;
    jobs->jobs[id] = (struct job){
        .id = id,
        .root = root->id,
        .driver = root->parent,
        .start_ns = root->start_ns,
        .end_ns = root->end_ns,
        .processes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .outputs = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
}

static void add_process(struct job *job, const struct process *process)
{
    g_array_append_val(job->processes, process->id);
    job->cpu_ns += process_cpu_ns(process);
    job->max_rss_bytes = MAX(job->max_rss_bytes, process->usage.max_rss_bytes);
}

/* A server that a job leaves behind does not keep the job going to the end of the build. */
static void find_ends(struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autofree bool *is_awaited = g_new0(bool, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (!jobs->job_of[id])
            continue;
        bool replaces = recording->processes[process->parent].successor == id;
        is_awaited[id] =
            !jobs->job_of[process->parent] || (replaces && is_awaited[process->parent]);
        struct job *job = &jobs->jobs[jobs->job_of[id]];
        if (is_awaited[id] || process->end != PROCESS_RUNNING)
            job->end_ns = MAX(job->end_ns, process->end_ns);
    }
}

static void gather_processes(struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autofree uint32_t *head = drivers_divide(recording, jobs->programs, jobs->is_driver);
    g_autoptr(GArray) order = processes_by_start(recording);
    uint32_t count = 0;
    for (uint32_t id = 1; id <= recording->process_count; id++)
        count += head[id] == id;
    jobs->jobs = g_new0(struct job, count + 1);
    for (guint i = 0; i < order->len; i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        if (head[id] == id)
            open_job(jobs, &recording->processes[id]);
    }
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        jobs->job_of[id] = jobs->job_of[head[id]];
        if (head[id])
            add_process(&jobs->jobs[jobs->job_of[id]], &recording->processes[id]);
    }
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

struct jobs *jobs_find(struct recording *recording)
{
    struct jobs *jobs = g_new0(struct jobs, 1);
    jobs->recording = recording;
    jobs->job_of = g_new0(uint32_t, recording->process_count + 1);
    jobs->is_driver = g_new0(bool, recording->process_count + 1);
    jobs->programs = programs_identify(recording);
    gather_processes(jobs);
    find_ends(jobs);
    outputs_find(jobs);
    job_names_describe(jobs);
    if (recording_job_log(recording))
        jobs_from_log(jobs, recording_job_log(recording));
    assign_lanes(jobs);
    return jobs;
}

void jobs_free(struct jobs *jobs)
{
    if (!jobs)
        return;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        g_free(jobs->jobs[id].name);
        g_free(jobs->jobs[id].tool);
        g_array_unref(jobs->jobs[id].processes);
        g_array_unref(jobs->jobs[id].outputs);
    }
    g_free(jobs->jobs);
    g_free(jobs->job_of);
    g_free(jobs->is_driver);
    g_free(jobs->programs);
    g_free(jobs);
}

int64_t jobs_driver_cpu_ns(const struct jobs *jobs)
{
    int64_t cpu_ns = 0;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (!jobs->job_of[id])
            cpu_ns += process_cpu_ns(&jobs->recording->processes[id]);
    return cpu_ns;
}

int job_compare_longest(const void *left, const void *right)
{
    const struct job *const *a = left, *const *b = right;
    return COMPARE(job_duration_ns(*b), job_duration_ns(*a));
}

int job_exit_code(const struct jobs *jobs, const struct job *job)
{
    const struct process *processes = jobs->recording->processes;
    uint32_t id = job->root;
    while (id && processes[id].successor)
        id = processes[id].successor;
    return id ? process_exit_code(&processes[id]) : -1;
}

bool job_was_interrupted(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process =
            &jobs->recording->processes[g_array_index(job->processes, uint32_t, i)];
        if (process->interrupted && process->end_ns <= job->end_ns)
            return true;
    }
    return false;
}

bool job_failed(const struct jobs *jobs, const struct job *job)
{
    if (job_exit_code(jobs, job) <= 0 || job_was_interrupted(jobs, job))
        return false;
    if (!job->driver)
        return true;
    const struct process *processes = jobs->recording->processes;
    if (process_exit_code(&processes[job->driver]) <= 0)
        return false;
    /* Only make -k and its kin go on after a real failure; for others it was a probe. */
    if (jobs->programs[job->driver].role == ROLE_SCHEDULER)
        return true;
    uint32_t later = processes[job->root].next_sibling;
    while (later && processes[later].start_ns < job->end_ns)
        later = processes[later].next_sibling;
    return !later;
}
