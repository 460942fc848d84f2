#include "analysis/jobs/own/own_work.h"

#include "analysis/jobs/job_slots.h"
#include "analysis/jobs/own/driver_cpu.h"
#include "analysis/jobs/own/modules.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/priority_queue.h"
#include "base/units.h"

/* So much CPU time at a stretch is long. make, Ninja, CMake and shells get twice that. */
#define LONG_NS (500 * NS_PER_MS)
/* Files that are written this close together are one piece of work. */
#define TOGETHER_NS (20 * NS_PER_MS)
/* Samples place the start of a computation no better than this. */
#define BLUR_NS (150 * NS_PER_MS)

/* Which of the files that a driver writes are work of its own. */
enum maker {
    MAKER_OF_NONE,
    MAKER_IF_LONG, /* those that it computed long for */
    MAKER_IF_USED, /* also those that another process reads */
    MAKER_OF_ALL,
};

struct span {
    int64_t start_ns, end_ns;
    bool is_driver;
    bool is_question; /* to a compiler, for whose answer the driver waits */
};

struct survey {
    struct jobs *jobs;
    const struct driver_cpu *cpu;
    GArray *all;         /* struct job */
    uint32_t *last_user; /* by path: the last process in a job that read it; NULL until needed */

    /* Of the driver at hand. */
    const struct process *process;
    const struct program *program;
    GArray *found;    /* struct job */
    GArray *children; /* struct span, by start */
    GArray *full;     /* struct span, by start: when they left it no slot for work of its own */
    double share;     /* of the time that it wanted a CPU, how much it had one */
};

DEFINE_ORDER(span_by_start, struct span, start_ns, ASCENDING)
DEFINE_ORDER(job_by_start, struct job, start_ns, ASCENDING)
DEFINE_ORDER(access_by_time, struct file_access, ts_ns, ASCENDING)

static int64_t long_ns(const struct program *program)
{
    bool is_plain = program->is_shell || program->role == ROLE_SCHEDULER ||
                    tool_has(program->tool, TOOL_GENERATES);
    return is_plain ? 2 * LONG_NS : LONG_NS;
}

static enum maker maker_of(const struct program *program, bool is_below_tool)
{
    if (tool_has(program->tool, TOOL_MAKES_FILES))
        return MAKER_OF_ALL;
    if (program->is_shell || program->role != ROLE_UNKNOWN || program_builds_modules(program))
        return MAKER_OF_NONE;
    bool is_script = tool_has(program->exe, TOOL_INTERPRETER) && !is_below_tool &&
                     g_ascii_strcasecmp(program->name, "configure") != 0;
    return is_script ? MAKER_IF_USED : MAKER_IF_LONG;
}

static void list_children(struct survey *survey)
{
    const struct jobs *jobs = survey->jobs;
    const struct process *processes = jobs->recording->processes;
    g_array_set_size(survey->children, 0);
    for (uint32_t id = survey->process->first_child; id; id = processes[id].next_sibling) {
        uint32_t job = jobs->job_of[id];
        struct span span = {
            processes[id].start_ns,
            job ? jobs->jobs[job].end_ns : recording_last_exec(jobs->recording, id)->end_ns, !job};
        const struct program *program =
            &jobs->programs[recording_last_exec(jobs->recording, id)->id];
        span.is_question = program->role >= ROLE_CC && program->kind == JOB_OTHER &&
                           !program->source && !program->output;
        /* What starts a server soon ends, but the driver then only waits for that. */
        if (!job && tool_has(survey->program->tool, TOOL_HAS_LAUNCHER) &&
            jobs->programs[id].role == ROLE_WRAPPER && processes[id].first_child)
            span.end_ns = MAX(span.end_ns, processes[processes[id].first_child].end_ns);
        g_array_append_val(survey->children, span);
    }
    g_array_sort(survey->children, span_by_start);
}

static size_t spans_until(const GArray *spans, int64_t ts_ns)
{
    const struct span *all = (const struct span *)spans->data;
    return spans->len ? order_count_until(&all->start_ns, sizeof *all, spans->len, ts_ns) : 0;
}

static size_t children_until(const struct survey *survey, int64_t ts_ns)
{
    return spans_until(survey->children, ts_ns);
}

/* A step inside SCons or its like takes a slot. Without -j, there are as many as were ever used. */
static void find_full_spans(struct survey *survey)
{
    g_array_set_size(survey->full, 0);
    if (!tool_has(survey->program->tool, TOOL_MAKES_FILES))
        return;
    g_autoptr(GArray) ends = priority_queue_new();
    uint32_t slots = MAX(job_slots_requested(survey->program), 1);
    FOR_ROWS (const struct span, child, survey->children) {
        while (priority_queue_first_key(ends) <= child->start_ns)
            priority_queue_pop(ends);
        priority_queue_push(ends, child->end_ns, 0);
        if (ends->len > slots)
            g_array_set_size(survey->full, 0);
        slots = MAX(slots, ends->len);
        struct span full = {child->start_ns, priority_queue_first_key(ends)};
        if (ends->len == slots || (child->is_question && ends->len == 1))
            g_array_append_val(survey->full, full);
    }
}

static bool is_plain_file(const struct survey *survey, const struct file_access *access)
{
    const char *path = jobs_path(survey->jobs, access->path);
    return !(access->flags & (FILE_DIRECTORY | FILE_SPECIAL | FILE_EXECUTED)) &&
           !path_is_pseudo_file(path) && !path_is_nameless(path) && !path_is_log(path) &&
           !path_is_lock(path) &&
           !path_is_tool_state(path, jobs_path(survey->jobs, survey->process->cwd)) &&
           !redirection_find_job(survey->jobs, survey->process, access);
}

static bool is_used_by_job(struct survey *survey, uint32_t path)
{
    const struct jobs *jobs = survey->jobs;
    if (!survey->last_user) {
        survey->last_user = g_new0(uint32_t, string_table_end(jobs->paths));
        for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
            FOR_ACCESSES (access, &jobs->recording->processes[id])
                if (access->op == FILE_READ && jobs->job_of[id])
                    survey->last_user[access->path] = id;
    }
    return survey->last_user[path] > survey->process->id;
}

/* Returns when the driver began the computation that led up to @ts_ns. */
static int64_t find_start(const struct survey *survey, int64_t least_ns, int64_t ts_ns)
{
    /* The samples do not tell this driver from one below it. */
    size_t started = children_until(survey, ts_ns);
    const struct span *newest =
        started ? &g_array_index(survey->children, struct span, started - 1) : NULL;
    if (newest && newest->is_driver)
        least_ns = CLAMP(newest->end_ns, least_ns, ts_ns);
    size_t filled = spans_until(survey->full, ts_ns);
    if (filled)
        least_ns =
            CLAMP(g_array_index(survey->full, struct span, filled - 1).end_ns, least_ns, ts_ns);
    int64_t start_ns = driver_cpu_busy_since(survey->cpu, least_ns, ts_ns, survey->share / 2);
    int64_t limit_ns = MIN(start_ns + BLUR_NS, ts_ns);
    /* A job that ended just then is likely to be what it had waited for. */
    size_t before = children_until(survey, start_ns + 1);
    const struct span *last =
        before ? &g_array_index(survey->children, struct span, before - 1) : NULL;
    return last && last->end_ns > start_ns && last->end_ns <= limit_ns ? last->end_ns : start_ns;
}

/* Returns the set of the paths that the driver deleted. */
static GHashTable *find_deleted(const struct process *process)
{
    GHashTable *deleted = g_hash_table_new(NULL, NULL);
    FOR_ACCESSES (access, process) {
        if (access->op == FILE_UNLINK)
            g_hash_table_add(deleted, GUINT_TO_POINTER(access->path));
        else if (access->op == FILE_WRITE)
            g_hash_table_remove(deleted, GUINT_TO_POINTER(access->path));
    }
    return deleted;
}

static bool is_record(const struct survey *survey, const struct file_access *access)
{
    const struct tool *tool = survey->program->tool;
    return tool && tool->caches &&
           contains_any(jobs_path(survey->jobs, access->path), tool->caches);
}

static void find_files(struct survey *survey, enum maker maker)
{
    const struct jobs *jobs = survey->jobs;
    g_autoptr(GHashTable) deleted = find_deleted(survey->process);
    find_full_spans(survey);
    int64_t least_ns = survey->process->start_ns, read_ns = -1;
    struct job *last = NULL;
    FOR_ACCESSES (access, survey->process) {
        /* A tool opens its records once it has read the build's description. */
        if (!last && is_record(survey, access))
            least_ns = access->ts_ns;
        if (access->op == FILE_READ && !tool_has(survey->program->tool, TOOL_HASHES_FILES))
            read_ns = access->ts_ns;
        if (access->op != FILE_WRITE || !is_plain_file(survey, access))
            continue;
        const char *path = jobs_path(jobs, access->path);
        if (path_is_trial(path))
            continue;
        if (g_hash_table_contains(deleted, GUINT_TO_POINTER(access->path)) &&
            (maker != MAKER_OF_ALL || jobs_short_path(jobs, access->path) == path))
            continue;
        int64_t end_ns = jobs_written_ns(jobs, survey->process, access);
        bool starts_nothing =
            children_until(survey, end_ns) == children_until(survey, access->ts_ns);
        /* It may have kept the file open, as a log, while its jobs ran. */
        if (!starts_nothing && (double)driver_cpu_between(survey->cpu, access->ts_ns, end_ns) <
                                   survey->share / 2 * (double)(end_ns - access->ts_ns))
            end_ns = access->ts_ns;
        if (last && access->ts_ns - last->end_ns < TOGETHER_NS &&
            children_until(survey, last->end_ns) >= children_until(survey, access->ts_ns)) {
            if (end_ns > last->end_ns) { /* an archive is open while its members are written */
                g_free(last->own->subject);
                last->own->subject = g_strdup(path_base(path));
            }
            least_ns = last->end_ns = MAX(last->end_ns, end_ns);
            continue;
        }
        int64_t start_ns = find_start(survey, MIN(least_ns, access->ts_ns), access->ts_ns);
        if (read_ns > least_ns && access->ts_ns - read_ns < TOGETHER_NS) /* as a copy does */
            start_ns = MIN(start_ns, read_ns);
        if (maker != MAKER_OF_ALL && driver_cpu_between(survey->cpu, start_ns, end_ns) < LONG_NS &&
            !(maker == MAKER_IF_USED && is_used_by_job(survey, access->path))) {
            least_ns = MAX(least_ns, start_ns); /* so that no sample is gone through for long */
            continue;
        }
        least_ns = end_ns;
        struct job job =
            job_new_own(survey->process->id, OWN_FILES, g_strdup(path_base(path)), start_ns);
        job.end_ns = end_ns;
        g_array_append_val(survey->found, job);
        last = &g_array_index(survey->found, struct job, survey->found->len - 1);
    }
}

static void add_pause(struct survey *survey, struct span span, bool is_first, bool is_last)
{
    int64_t length_ns = span.end_ns - span.start_ns;
    int64_t used_ns =
        length_ns > 0 ? driver_cpu_between(survey->cpu, span.start_ns, span.end_ns) : 0;
    used_ns = MIN(used_ns, process_cpu_ns(survey->process));
    /* One that mostly waited, as for a download, stays idle time. */
    if (used_ns < long_ns(survey->program) ||
        (double)used_ns < survey->share / 4 * (double)length_ns)
        return;
    uint32_t id = survey->process->id;
    const char *subject = !is_first || is_last                     ? "own work"
                          : jobs_client_of(survey->jobs, id) != id ? "server startup"
                                                                   : "startup";
    struct job job = job_new_own(id, OWN_PAUSE, g_strdup(subject), span.start_ns);
    job.end_ns = span.end_ns;
    /* Between two modules, it may be a task that has no files of a known place. */
    job.own->is_barrier = is_first || is_last || !program_builds_modules(survey->program);
    g_array_append_val(survey->found, job);
}

/* Adds to @taken the times in which a server had no client. */
static void add_times_unasked(const struct survey *survey, GArray *taken)
{
    const struct jobs *jobs = survey->jobs;
    uint32_t starter = jobs_client_of(jobs, survey->process->id);
    if (starter == survey->process->id)
        return;
    struct span unasked = {jobs->recording->processes[starter].end_ns};
    FOR_ROWS (const uint32_t, id, jobs->clients) {
        const struct process *client = &jobs->recording->processes[*id];
        if (jobs->programs[*id].tool != survey->program->tool)
            continue;
        unasked.end_ns = client->start_ns;
        if (unasked.end_ns > unasked.start_ns)
            g_array_append_val(taken, unasked);
        unasked.start_ns = MAX(unasked.start_ns, client->end_ns);
    }
    unasked.end_ns = INT64_MAX;
    g_array_append_val(taken, unasked);
}

static void find_pauses(struct survey *survey)
{
    g_autoptr(GArray) taken = g_array_copy(survey->children);
    add_times_unasked(survey, taken);
    FOR_ROWS (const struct job, job, survey->found)
        g_array_append_vals(taken, (&(struct span){job->start_ns, job->end_ns}), 1);
    g_array_sort(taken, span_by_start);
    int64_t free_ns = survey->process->start_ns;
    int64_t end_ns = MIN(survey->process->end_ns, survey->jobs->recording->wall_ns);
    FOR_ROWS (const struct span, span, taken) {
        add_pause(survey, (struct span){free_ns, MIN(span->start_ns, end_ns)},
                  free_ns == survey->process->start_ns, span->end_ns == INT64_MAX);
        free_ns = MAX(free_ns, span->end_ns);
    }
    add_pause(survey, (struct span){free_ns, end_ns}, !taken->len, true);
}

/* Returns the piece of work at @ts_ns among the driver's, which do not overlap; or NULL. */
static struct job *work_at(const struct survey *survey, int64_t ts_ns)
{
    struct job *all = (struct job *)survey->found->data;
    size_t count = order_count_until(&all->start_ns, sizeof *all, survey->found->len, ts_ns);
    struct job *job = count ? &all[count - 1] : NULL;
    return job && ts_ns <= job->end_ns && !job_is_own(job, OWN_MODULE) ? job : NULL;
}

static void add_read(const struct survey *survey, struct file_access access, int64_t ts_ns)
{
    struct job *job = work_at(survey, ts_ns);
    access.ts_ns = ts_ns;
    if (job && is_plain_file(survey, &access))
        g_array_append_val(job->own->accesses, access);
}

static void deal_accesses(const struct survey *survey)
{
    bool hashes = tool_has(survey->program->tool, TOOL_HASHES_FILES);
    g_autoptr(GHashTable) writers = g_hash_table_new(NULL, NULL);
    FOR_ACCESSES (access, survey->process) {
        struct job *job = NULL;
        if (access->op == FILE_READ && !hashes)
            add_read(survey, *access, access->ts_ns);
        if (access->op == FILE_READ && access->count > 1)
            add_read(survey, *access, access->last_ts_ns);
        if (access->op == FILE_WRITE && (job = work_at(survey, access->ts_ns)) &&
            is_plain_file(survey, access))
            g_hash_table_insert(writers, GUINT_TO_POINTER(access->path), job);
        else /* a file that it wrote under a temporary name */
            job = access->op == FILE_RENAME
                      ? g_hash_table_lookup(writers, GUINT_TO_POINTER(access->path))
                      : NULL;
        if (job)
            g_array_append_vals(job->own->accesses, access, 1);
    }
    FOR_ROWS (const struct reread, again, survey->jobs->recording->rereads)
        if (again->process == survey->process->id)
            add_read(survey, again->access, again->access.ts_ns);
}

/* Pieces that overlap share the CPU time, and all together have no more than the driver had. */
static void deal_cpu(const struct survey *survey)
{
    struct job *all = (struct job *)survey->found->data;
    guint count = survey->found->len;
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    int64_t at_ns = 0;
    double total_ns = 0;
    for (guint next = 0; next < count || running->len;) {
        int64_t until_ns = next < count ? all[next].start_ns : INT64_MAX;
        FOR_ITEMS (const struct job, job, running)
            until_ns = MIN(until_ns, job->end_ns);
        int64_t used_ns = running->len ? driver_cpu_between(survey->cpu, at_ns, until_ns) : 0;
        total_ns += (double)used_ns;
        FOR_ITEMS (struct job, job, running)
            job->own->cpu_ns += used_ns / running->len;
        at_ns = until_ns;
        for (guint i = running->len; i-- > 0;)
            if (((const struct job *)running->pdata[i])->end_ns <= at_ns)
                g_ptr_array_remove_index_fast(running, i);
        if (next < count && all[next].start_ns <= at_ns)
            g_ptr_array_add(running, &all[next++]);
    }
    double had_ns = (double)MAX(process_cpu_ns(survey->process), 0);
    for (struct job *job = all; job < all + count; job++) {
        double part = (double)job->own->cpu_ns / MAX(MAX(total_ns, had_ns), 1);
        job->own->cpu_ns = (int64_t)(part * had_ns);
        job->own->queued_ns = (int64_t)(part * (double)MAX(survey->process->usage.queued_ns, 0));
        job->cpu_ns += job->own->cpu_ns;
        g_array_sort(job->own->accesses, access_by_time);
    }
}

static void survey_driver(struct survey *survey, uint32_t id, enum maker maker, bool with_pauses)
{
    struct jobs *jobs = survey->jobs;
    survey->process = &jobs->recording->processes[id];
    survey->program = &jobs->programs[id];
    double cpu_ns = (double)MAX(process_cpu_ns(survey->process), 1);
    survey->share = cpu_ns / (cpu_ns + (double)MAX(survey->process->usage.queued_ns, 0));
    list_children(survey);
    bool has_modules = program_builds_modules(survey->program);
    if (has_modules)
        modules_find(jobs, id, survey->found);
    else if (maker != MAKER_OF_NONE)
        find_files(survey, maker);
    /* A build that has nothing to do keeps saying so. */
    if (with_pauses && (jobs->count || has_modules))
        find_pauses(survey);
    if (!survey->found->len)
        return;
    g_array_sort(survey->found, job_by_start);
    deal_accesses(survey);
    deal_cpu(survey);
    g_array_append_vals(survey->all, survey->found->data, survey->found->len);
    g_array_set_size(survey->found, 0);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void merge(struct jobs *jobs, GArray *found)
{
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (jobs->jobs[id].processes->len)
            g_array_append_val(found, jobs->jobs[id]);
        else /* it has become part of a module */
            job_release(&jobs->jobs[id]);
    }
    g_array_sort(found, job_by_start); /* stable */
    jobs->count = found->len;
    jobs->jobs = g_renew(struct job, jobs->jobs, found->len + 1);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct job *job = &jobs->jobs[id];
        *job = g_array_index(found, struct job, id - 1);
        job->id = id;
        FOR_ROWS (const uint32_t, process, job->processes)
            jobs->job_of[*process] = id;
        if (!job->own)
            continue;
        g_array_sort(job->processes, by_value);
        jobs->is_driver[job->driver] = true;
        FOR_ROWS (const struct file_access, access, job->own->accesses)
            jobs_credit(jobs, job->driver, access, id);
    }
}

static bool is_later_client(const struct jobs *jobs, uint32_t id)
{
    if (!tool_has(jobs->programs[id].tool, TOOL_HAS_LAUNCHER))
        return false;
    bool has_earlier = false;
    FOR_ROWS (const uint32_t, client, jobs->clients) {
        if (*client == id)
            return has_earlier;
        has_earlier |= jobs->programs[*client].tool == jobs->programs[id].tool;
    }
    return false;
}

void own_work_add(struct jobs *jobs, enum own_scope scope)
{
    const struct recording *recording = jobs->recording;
    /* `check` goes by the targets that were declared, and `watch` sees only a part of the build. */
    if (scope == OWN_SCOPE_NONE || recording->declared->len || !recording->ended)
        return;
    uint32_t count = recording->process_count;
    g_autofree bool *is_measured = g_new0(bool, count + 1), *is_below = g_new0(bool, count + 1);
    g_autoptr(GArray) drivers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= count; id++) {
        const struct process *process = &recording->processes[id];
        const struct program *program = &jobs->programs[id];
        enum role above = jobs->programs[process->parent].role;
        is_below[id] =
            is_below[process->parent] || above == ROLE_SCHEDULER || above == ROLE_BUILD_TOOL;
        if (jobs->job_of[id] || !process->execed || tool_has(program->exe, TOOL_CACHE) ||
            (!jobs->is_driver[id] && !process->first_child))
            continue;
        if (is_later_client(jobs, id)) /* it only waits for the server */
            continue;
        is_measured[id] = process_cpu_ns(process) >= long_ns(program) ||
                          program_builds_modules(program) ||
                          maker_of(program, is_below[id]) >= MAKER_IF_USED;
        if (is_measured[id])
            g_array_append_val(drivers, id);
    }
    if (!drivers->len)
        return;
    g_autoptr(driver_cpu) cpu = driver_cpu_measure(recording, is_measured);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct job));
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct job));
    g_autoptr(GArray) full = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct survey survey = {jobs, cpu, all, .found = found, .children = children, .full = full};
    FOR_ROWS (const uint32_t, id, drivers)
        survey_driver(&survey, *id, maker_of(&jobs->programs[*id], is_below[*id]),
                      scope == OWN_SCOPE_ALL);
    g_free(survey.last_user);
    if (all->len)
        merge(jobs, all);
}
