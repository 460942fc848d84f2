#include "analysis/jobs/jobs.h"

#include "base/order.h"

#include <signal.h>

DEFINE_ID_ORDER(by_start, struct process, start_ns, ASCENDING)

GArray *processes_by_start(const struct recording *recording)
{
    GArray *ids = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), recording->process_count);
    const struct process *processes = recording->processes;
    bool is_sorted = true;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        g_array_append_val(ids, id);
        is_sorted &= processes[id].start_ns >= processes[id - 1].start_ns;
    }
    if (!is_sorted)
        g_array_sort_with_data(ids, by_start, recording->processes); /* stable */
    return ids;
}

void jobs_free(struct jobs *jobs)
{
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (jobs->jobs[id].plain_name != jobs->jobs[id].name)
            g_free(jobs->jobs[id].plain_name);
        g_free(jobs->jobs[id].name);
        g_array_unref(jobs->jobs[id].processes);
        g_array_unref(jobs->jobs[id].outputs);
    }
    g_free(jobs->jobs);
    g_free(jobs->job_of);
    g_free(jobs->is_driver);
    g_free(jobs->programs);
    g_array_unref(jobs->driver_children);
    g_ptr_array_unref(jobs->limits);
    string_table_free(jobs->paths);
    string_table_free(jobs->tools);
    g_free(jobs);
}

uint32_t jobs_next_child(const struct jobs *jobs, uint32_t process, int64_t ts_ns)
{
    const struct process *processes = jobs->recording->processes;
    const uint32_t *ids = (const uint32_t *)jobs->driver_children->data;
    guint low = 0, high = jobs->driver_children->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const struct process *child = &processes[ids[middle]];
        if (child->parent < process || (child->parent == process && child->start_ns < ts_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low < jobs->driver_children->len && processes[ids[low]].parent == process ? ids[low] : 0;
}

bool jobs_have_shell_driver(const struct jobs *jobs)
{
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (jobs->is_driver[id] && jobs->programs[id].is_shell)
            return true;
    return false;
}

void jobs_note_limit(const struct jobs *jobs, const char *sentence)
{
    static GMutex lock;
    g_mutex_lock(&lock);
    if (!g_ptr_array_find(jobs->limits, sentence, NULL))
        g_ptr_array_add(jobs->limits, (char *)sentence);
    g_mutex_unlock(&lock);
}

int64_t jobs_driver_cpu_ns(const struct jobs *jobs)
{
    int64_t cpu_ns = 0;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (!jobs->job_of[id])
            cpu_ns += process_cpu_ns(&jobs->recording->processes[id]);
    return cpu_ns;
}

char *job_title(const struct jobs *jobs, uint32_t id)
{
    return id ? g_strdup_printf("%s (job %u)", jobs->jobs[id].name, id) : NULL;
}

int job_compare_longest(const void *left, const void *right)
{
    const struct job *const *a = left, *const *b = right;
    return COMPARE(job_duration_ns(*b), job_duration_ns(*a));
}

uint32_t job_deciding_process(const struct jobs *jobs, const struct job *job)
{
    uint32_t deciding = job->root;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *stage = job_process(jobs, job, i);
        if (jobs->job_of[stage->parent] == job->id)
            continue;
        if (process_exit_code(recording_last_exec(jobs->recording, stage->id)) > 0 ||
            process_exit_code(recording_last_exec(jobs->recording, deciding)) == 128 + SIGPIPE)
            deciding = stage->id;
    }
    return deciding;
}

int job_exit_code(const struct jobs *jobs, const struct job *job)
{
    if (!job->root)
        return -1;
    return process_exit_code(recording_last_exec(jobs->recording, job_deciding_process(jobs, job)));
}

bool job_was_interrupted(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        if (process->interrupted && process->end_ns <= job->end_ns)
            return true;
    }
    return false;
}

bool job_can_make_folders(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct program *program = &jobs->programs[job_process(jobs, job, i)->id];
        const char *recipe = program_recipe(program);
        if (tool_has(program->exe, TOOL_CACHE)) /* though it goes by a compiler's name */
            return true;
        if (recipe ? strstr(recipe, "mkdir") || strstr(recipe, "install") || strstr(recipe, "MKDIR")
                   : !tool_has(program->tool, TOOL_MAKES_NO_FOLDERS))
            return true;
    }
    return false;
}

bool job_takes_lock(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++)
        if (tool_has(jobs->programs[job_process(jobs, job, i)->id].tool, TOOL_LOCKS))
            return true;
    return false;
}
