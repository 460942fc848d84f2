#include "analysis/jobs/jobs.h"

#include "analysis/jobs/clients.h"
#include "analysis/tools/path_class.h"
#include "base/hash.h"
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

struct job job_new_own(uint32_t driver, enum own_kind kind, char *subject, int64_t start_ns)
{
    struct own_work own = {kind, .accesses = g_array_new(FALSE, FALSE, sizeof(struct file_access))};
    own.subject = subject;
    return (struct job){
        .root = driver,
        .driver = driver,
        .start_ns = start_ns,
        .end_ns = start_ns,
        .processes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .outputs = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .own = g_memdup2(&own, sizeof own),
    };
}

void job_release(struct job *job)
{
    if (job->plain_name != job->name)
        g_free(job->plain_name);
    g_free(job->name);
    g_array_unref(job->processes);
    g_array_unref(job->outputs);
    if (!job->own)
        return;
    g_free(job->own->subject);
    g_array_unref(job->own->accesses);
    g_free(job->own);
}

void jobs_free(struct jobs *jobs)
{
    for (uint32_t id = 1; id <= jobs->count; id++)
        job_release(&jobs->jobs[id]);
    g_clear_pointer(&jobs->credits, g_hash_table_unref);
    g_free(jobs->jobs);
    g_free(jobs->job_of);
    g_free(jobs->is_driver);
    g_free(jobs->programs);
    g_array_unref(jobs->driver_children);
    g_array_unref(jobs->clients);
    g_ptr_array_unref(jobs->limits);
    string_table_free(jobs->paths);
    string_table_free(jobs->tools);
    g_free(jobs);
}

struct credit {
    int64_t ts_ns;
    uint32_t process, path;
};

static guint hash_credit(const void *credit)
{
    return hash_bytes(credit, sizeof(struct credit));
}

static gboolean same_credit(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct credit)) == 0;
}

void jobs_credit(struct jobs *jobs, uint32_t process, const struct file_access *access,
                 uint32_t job)
{
    if (!jobs->credits)
        jobs->credits = g_hash_table_new_full(hash_credit, same_credit, g_free, NULL);
    struct credit key = {access->ts_ns, process, access->path};
    if (!g_hash_table_contains(jobs->credits, &key))
        g_hash_table_insert(jobs->credits, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(job));
}

uint32_t jobs_credited(const struct jobs *jobs, uint32_t process, const struct file_access *access)
{
    struct credit key = {access->ts_ns, process, access->path};
    return jobs->credits ? GPOINTER_TO_UINT(g_hash_table_lookup(jobs->credits, &key)) : 0;
}

int64_t jobs_written_ns(const struct jobs *jobs, const struct process *process,
                        const struct file_access *write)
{
    const struct recording *recording = jobs->recording;
    const struct file_state *left = recording_state(recording, write, STATE_LEFT);
    double ts_ns = (double)left->mtime_unix_ns - (double)recording->start.start_unix_ns;
    bool is_telling = left->presence == PRESENCE_FILE && write->count == 1 &&
                      ts_ns > (double)write->ts_ns && ts_ns < (double)process->end_ns;
    return is_telling ? (int64_t)ts_ns : write->ts_ns;
}

uint32_t jobs_client_of(const struct jobs *jobs, uint32_t process)
{
    return clients_starter(jobs->recording, jobs->programs, process);
}

uint32_t jobs_client_at(const struct jobs *jobs, uint32_t process, int64_t ts_ns)
{
    return clients_at(jobs->recording, jobs->programs, jobs->clients, process, ts_ns);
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
    for (uint32_t id = 1; id <= jobs->count; id++)
        cpu_ns -= jobs->jobs[id].own ? jobs->jobs[id].own->cpu_ns : 0;
    return cpu_ns;
}

uint32_t job_command_process(const struct jobs *jobs, const struct job *job)
{
    const struct process *processes = jobs->recording->processes;
    uint32_t id = job->root;
    if (!processes[id].execed && processes[id].successor &&
        tool_has(jobs->programs[processes[id].successor].tool, TOOL_HANDS_OVER))
        id = processes[id].successor;
    bool hands_over = tool_has(jobs->programs[id].tool, TOOL_HANDS_OVER);
    return hands_over && processes[id].successor ? processes[id].successor : id;
}

enum cache_result job_cache_result(const struct jobs *jobs, const struct job *job)
{
    bool was_asked = false;
    for (guint i = 0; job->kind == JOB_COMPILE && i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct program *program = &jobs->programs[process->id];
        if (tool_has(program->exe, TOOL_CACHE)) {
            was_asked |= process->execed && program->source;
            if (process->execed && program->source && process->successor)
                return CACHE_MISS;
        } else if (was_asked &&
                   (program_compiles(program) || tool_has(program->exe, TOOL_LAUNCHER))) {
            return CACHE_MISS;
        }
    }
    /* Without an output, a server that is not recorded may have compiled it. */
    return was_asked && job->outputs->len && !job_exit_code(jobs, job) ? CACHE_HIT : CACHE_UNKNOWN;
}

const char *cache_result_name(enum cache_result result)
{
    return result == CACHE_HIT ? "hit" : result == CACHE_MISS ? "miss" : NULL;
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
    for (guint i = 0; !job->own && i < job->processes->len; i++) {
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
    if (!job->root || job->own)
        return job->own ? 0 : -1;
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
    if (job->own)
        return true;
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

bool job_is_trial(const struct jobs *jobs, const struct job *job)
{
    const struct program *main = &jobs->programs[job->main];
    return job->main && !job->own &&
           (path_is_trial(jobs_path(jobs, main->process->cwd)) ||
            path_is_trial(jobs_path(jobs, job->source)) ||
            (main->output && path_is_trial(main->output)) ||
            (job->outputs->len && path_is_trial(jobs_path(jobs, job_output(job, 0)))));
}

bool job_takes_lock(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++)
        if (tool_has(jobs->programs[job_process(jobs, job, i)->id].tool, TOOL_LOCKS))
            return true;
    return false;
}
