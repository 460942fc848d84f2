#include "timeline/slice_args.h"

#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/background.h"
#include "base/shell_quote.h"

/* The details panel renders all that it is given, and takes seconds for 10,000 rows. */
#define MAX_PATHS 5000
/* A job is drawn up to three times, and its processes have the whole list. */
#define MAX_JOB_INPUTS 50
#define MAX_COMMAND_BYTES 131072
#define GATHERED_READS 256
#define WORTH_A_THREAD_PATHS 1000

struct path_list {
    uint32_t ids[MAX_PATHS + 1]; /* the first of them, and room for one that does not count */
    uint32_t count;
    uint32_t *stamps; /* by path id: the last slice that listed it */
};

struct slice_args {
    const struct jobs *jobs;
    GArray *args;     /* struct timeline_arg */
    GPtrArray *texts; /* that args point to */
    struct path_list reads, writes;
    struct command_view command;
    uint32_t stamp;
    bool *is_system; /* by path id */
    struct background classing;
};

static void find_system_paths(void *data)
{
    struct slice_args *args = data;
    for (uint32_t id = 1, end = string_table_end(args->jobs->paths); id < end; id++)
        args->is_system[id] = path_is_system(jobs_path(args->jobs, id));
}

struct slice_args *slice_args_new(const struct jobs *jobs)
{
    uint32_t path_count = string_table_end(jobs->paths);
    struct slice_args *args = g_new0(struct slice_args, 1);
    args->jobs = jobs;
    args->args = g_array_new(FALSE, FALSE, sizeof(struct timeline_arg));
    args->texts = g_ptr_array_new_with_free_func(g_free);
    args->reads.stamps = g_new0(uint32_t, path_count);
    args->writes.stamps = g_new0(uint32_t, path_count);
    args->is_system = g_new0(bool, path_count);
    if (path_count >= WORTH_A_THREAD_PATHS)
        background_start(&args->classing, find_system_paths, args);
    else
        find_system_paths(args);
    return args;
}

void slice_args_free(struct slice_args *args)
{
    background_wait(&args->classing);
    g_array_unref(args->args);
    g_ptr_array_unref(args->texts);
    g_free(args->reads.stamps);
    g_free(args->writes.stamps);
    g_free(args->is_system);
    command_view_clear(&args->command);
    g_free(args);
}

static void add(struct slice_args *args, struct timeline_arg arg)
{
    g_array_append_val(args->args, arg);
}

static void add_text(struct slice_args *args, const char *name, const char *text)
{
    if (text && *text)
        add(args, (struct timeline_arg){name, ARG_TEXT, .text = text});
}

static void take_text(struct slice_args *args, const char *name, char *text)
{
    g_ptr_array_add(args->texts, text);
    add_text(args, name, text);
}

static char *quote(struct slice_args *args, const struct process *process, bool expanded,
                   size_t limit)
{
    return shell_quote_command(process_view(process, expanded, &args->command), limit);
}

static void add_number(struct slice_args *args, const char *name, int64_t value)
{
    add(args, (struct timeline_arg){name, ARG_INT, .integer = value});
}

static void add_flag(struct slice_args *args, const char *name, bool value)
{
    add(args, (struct timeline_arg){name, ARG_BOOL, .integer = value});
}

static void start(struct slice_args *args)
{
    g_array_set_size(args->args, 0);
    g_ptr_array_set_size(args->texts, 0);
    args->reads.count = args->writes.count = 0;
    args->stamp++;
}

static void list_path(const struct slice_args *args, struct path_list *list, uint32_t path)
{
    if (!path || list->stamps[path] == args->stamp)
        return;
    list->stamps[path] = args->stamp;
    list->ids[MIN(list->count, MAX_PATHS)] = path;
    list->count++;
}

/* Turns the `states` of some reads into their @paths, and lists those. */
static void list_reads(struct slice_args *args, uint32_t *paths, size_t count, bool as_inputs)
{
    const GArray *path_ids = args->jobs->recording->path_ids;
    for (size_t i = 0; i < count; i++) {
        paths[i] = g_array_index(path_ids, uint32_t, paths[i]);
        __builtin_prefetch(&args->reads.stamps[paths[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (!as_inputs || !args->is_system[paths[i]])
            list_path(args, &args->reads, paths[i]);
}

/*
 * Lists what @process read and wrote; or, @as_inputs, only what it read that is no folder, not the
 * system's, and not written before. Reads are gathered first and listed after, so that the waits
 * for what is known of their paths overlap.
 */
static void list_accesses(struct slice_args *args, const struct process *process, bool as_inputs)
{
    uint32_t reads[GATHERED_READS], *stamps = args->reads.stamps;
    unsigned count = 0, unwanted = as_inputs ? FILE_DIRECTORY : 0;
    FOR_ACCESSES (access, process) {
        reads[count] = access->states;
        count += (access->op == FILE_READ) & !(access->flags & unwanted);
        if (access->op != FILE_WRITE && count < GATHERED_READS)
            continue;
        list_reads(args, reads, count, as_inputs);
        count = 0;
        if (access->op == FILE_WRITE && as_inputs)
            stamps[access->path] = args->stamp;
        else if (access->op == FILE_WRITE)
            list_path(args, &args->writes, access->path);
    }
    list_reads(args, reads, count, as_inputs);
}

static void add_paths(struct slice_args *args, const char *name, const char *omitted_name,
                      const struct path_list *list, uint32_t limit)
{
    if (list->count > limit)
        add_number(args, omitted_name, (int64_t)(list->count - limit));
    if (list->count)
        add(args,
            (struct timeline_arg){name, ARG_PATHS, .paths = {list->ids, MIN(list->count, limit)}});
}

static void finish(const struct slice_args *args, struct timeline_slice *slice)
{
    slice->args = (const struct timeline_arg *)(void *)args->args->data;
    slice->arg_count = args->args->len;
}

static void add_recording(struct slice_args *args)
{
    const struct recording *recording = args->jobs->recording;
    const struct build_start *build = &recording->start;
    g_autoptr(GDateTime) began = g_date_time_new_from_unix_utc(build->start_unix_ns / 1000000000);
    take_text(args, "build_command", shell_quote_command(build->argv, MAX_COMMAND_BYTES));
    take_text(args, "build_started",
              began && build->start_unix_ns ? g_date_time_format_iso8601(began) : NULL);
    add_flag(args, "build_complete", recording->complete);
    add_number(args, "build_gaps", recording->gaps->len);
    take_text(args, "build_labels", g_strjoinv("\n", build->labels));
    add_text(args, "machine_name", build->hostname);
    add_text(args, "machine_kernel", build->kernel);
    add_text(args, "machine_arch", build->machine);
    add_text(args, "machine_cpu", build->cpu_model);
    add_number(args, "machine_cpus", build->cpu_count);
    add(args, (struct timeline_arg){"machine_cpu_limit", ARG_DOUBLE,
                                    .real = build->cpu_millicores / 1000.0});
    add_number(args, "machine_memory_bytes", (int64_t)build->memory_bytes);
    add_text(args, "recorder_version", build->version);
    add_text(args, "recorder_backend", build->backend);
    add_flag(args, "recorder_file_events", build->file_events);
    add_number(args, "recorder_format", recording->format);
}

static void add_ending(struct slice_args *args, const struct process *process)
{
    static const char *const endings[] = {
        [PROCESS_RUNNING] = "still running when the recording ended",
        [PROCESS_KILLED] = "killed by a signal",
        [PROCESS_REPLACED] = "replaced by exec",
        [PROCESS_RELEASED] = "released to another tracer",
    };
    if (process_exit_code(process) >= 0)
        add_number(args, "exit_code", process_exit_code(process));
    add_text(args, "ended", endings[process->end]);
    if (process->interrupted)
        add_flag(args, "interrupted", true);
}

static void add_files(struct slice_args *args, const struct process *process)
{
    list_accesses(args, process, false);
    add_paths(args, "writes", "writes_omitted", &args->writes, MAX_PATHS);
    add_paths(args, "reads", "reads_omitted", &args->reads, MAX_PATHS);
}

/* Returns the pid of the nearest process above that ran a program of its own, or 0. */
static int32_t find_build_ppid(const struct recording *recording, const struct process *process)
{
    const struct process *above = &recording->processes[process->forked_by];
    while (above->id && above->pid == process->pid)
        above = &recording->processes[above->forked_by];
    return above->pid;
}

void slice_args_of_process(struct slice_args *args, uint32_t id, struct timeline_slice *slice)
{
    const struct recording *recording = args->jobs->recording;
    const struct process *process = &recording->processes[id];
    start(args);
    /* A fork repeats its parent's command, which a script may do a great many times. */
    take_text(args, "cmd", quote(args, process, false, process->execed ? MAX_COMMAND_BYTES : 1024));
    if (process->context->expanded && process->execed)
        take_text(args, "cmd_expanded", quote(args, process, true, MAX_COMMAND_BYTES));
    add_text(args, "cwd", recording_path(recording, process->cwd));
    add_text(args, "exe", recording_path(recording, process->exe));
    add_text(args, "script", recording_path(recording, process->script));
    add_number(args, "id", id);
    if (args->jobs->job_of[id])
        add_number(args, "job", args->jobs->job_of[id]);
    add_number(args, "pid", process->pid);
    add_number(args, "ppid", process->ppid);
    add_number(args, "build_ppid", find_build_ppid(recording, process));
    add_flag(args, "execed", recording_last_exec(recording, id)->execed);
    add_ending(args, process);
    add_number(args, "user_ns", process->usage.user_ns);
    add_number(args, "sys_ns", process->usage.sys_ns);
    add_number(args, "max_rss_bytes", (int64_t)process->usage.max_rss_bytes);
    add_number(args, "read_bytes", (int64_t)process->usage.read_bytes);
    add_number(args, "write_bytes", (int64_t)process->usage.write_bytes);
    if (id == 1)
        add_recording(args);
    add_files(args, process);
    finish(args, slice);
}

static void add_inputs(struct slice_args *args, const struct job *job)
{
    background_wait(&args->classing);
    if (job->own)
        FOR_ROWS (const struct file_access, access, job->own->accesses)
            if (access->op == FILE_READ && !args->is_system[access->path])
                list_path(args, &args->reads, access->path);
    for (guint i = 0; i < job->processes->len; i++)
        list_accesses(args, job_process(args->jobs, job, i), true);
    add_paths(args, "inputs", "inputs_omitted", &args->reads, MAX_JOB_INPUTS);
}

void slice_args_of_job(struct slice_args *args, uint32_t id, struct timeline_slice *slice)
{
    const struct recording *recording = args->jobs->recording;
    const struct job *job = &args->jobs->jobs[id];
    start(args);
    if (job->main) {
        /* The main program of a generator is only a part of its recipe. */
        uint32_t shown = job->kind == JOB_OTHER ? job_command_process(args->jobs, job) : job->main;
        const struct process *process = &recording->processes[shown];
        if (!process->execed)
            process = &recording->processes[job->main];
        take_text(args, "command", quote(args, process, false, process->execed ? 8192 : 1024));
        add_text(args, "directory", recording_path(recording, process->cwd));
        add_number(args, "cpu_ns", job->cpu_ns);
        add_number(args, "peak_rss_bytes", (int64_t)job->peak_rss_bytes);
        int status = job_exit_code(args->jobs, job);
        if (status >= 0 && !job->own)
            add_number(args, "status", status);
    }
    add_number(args, "job", job->id);
    add_text(args, "tool", job->tool);
    if (job->own)
        add_flag(args, "in_driver", true);
    const char *cached = cache_result_name(job_cache_result(args->jobs, job));
    if (cached)
        add_text(args, "cache", cached);
    add_text(args, "target", job_target_name(args->jobs, job));
    add_text(args, "source", jobs_path(args->jobs, job->source));
    for (guint i = 0; i < job->outputs->len; i++)
        list_path(args, &args->writes, job_output(job, i));
    add_paths(args, "outputs", "outputs_omitted", &args->writes, MAX_PATHS);
    add_inputs(args, job);
    finish(args, slice);
}
