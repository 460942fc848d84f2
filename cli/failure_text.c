#include "cli/failure_text.h"

#include "base/arrays.h"
#include "base/shell_quote.h"

enum {
    MAX_NAMES = 3,
};

static void append_word(GString *line, const char *word)
{
    g_autofree char *printable = terminal_printable(word);
    g_autofree char *quoted = strcmp(printable, word) == 0
                                  ? shell_quote_command((char *[]){printable, NULL}, G_MAXINT)
                                  : terminal_shell_word(word);
    g_string_append(line, quoted);
}

/* A fork has no command of its own, so a subshell is known by its main program. */
static const struct process *first_command(const struct jobs *jobs, uint32_t job, uint32_t process)
{
    const struct process *processes = jobs->recording->processes;
    const struct process *first =
        &processes[job ? job_command_process(jobs, &jobs->jobs[job]) : process];
    if (!first->execed && first->successor)
        return &processes[first->successor];
    return first->execed || !job ? first : &processes[jobs->jobs[job].main];
}

/* Returns the file that a script put in place of the stream @fd of @process, or NULL. */
static const char *redirected(const struct jobs *jobs, const struct process *process, int fd)
{
    const struct process *parent = &jobs->recording->processes[process->parent];
    while (parent->id && !parent->execed)
        parent = &jobs->recording->processes[parent->parent];
    const char *path = process->context->stdio[fd];
    bool is_file = path && *path == '/' && !g_str_has_prefix(path, "/dev/");
    return is_file && parent->id && jobs->programs[parent->id].is_shell &&
                   path != parent->context->stdio[fd]
               ? path
               : NULL;
}

static void append_redirections(GString *line, struct build *build, const struct process *process)
{
    const struct jobs *jobs = build_jobs(build);
    const char *input = redirected(jobs, process, 0), *output = redirected(jobs, process, 1);
    if (input)
        append_word(g_string_append(line, " <"), input);
    uint32_t path = output ? string_table_find(jobs->paths, output) : 0;
    const struct file_change *change =
        path ? file_history_at(build_history(build), path, process->end_ns) : NULL;
    if (change && change->version && change->version->flags & (FILE_TRUNCATED | FILE_APPENDED))
        append_word(g_string_append(line, change->version->flags & FILE_APPENDED ? " >>" : " >"),
                    output);
}

/* Response files are spelled out, since a build deletes them. */
static void append_command(GString *line, struct build *build, const struct process *process)
{
    char **argv = process_arguments(process);
    for (char **word = argv; *word; word++)
        append_word(g_string_append(line, word == argv ? "" : " "), *word);
    append_redirections(line, build, process);
}

char *failure_text_command(struct build *build, uint32_t job, uint32_t process, bool with_folder)
{
    const struct jobs *jobs = build_jobs(build);
    const struct process *first = first_command(jobs, job, process);
    GString *line = g_string_new(NULL);
    if (with_folder && first->cwd) {
        append_word(g_string_append(line, "cd "), recording_path(jobs->recording, first->cwd));
        g_string_append(line, " && ");
    }
    append_command(line, build, first);
    const struct process *stage = first;
    for (guint i = 0; job && i < jobs->jobs[job].processes->len; i++) {
        const struct process *next = job_process(jobs, &jobs->jobs[job], i);
        const char *pipe = stage->context->stdio[1];
        if (next->id > stage->id && pipe && pipe == next->context->stdio[0] &&
            g_str_has_prefix(pipe, "pipe:"))
            append_command(g_string_append(line, " | "), build, stage = next);
    }
    return g_string_free(line, FALSE);
}

char *failure_text_sentence(const struct jobs *jobs, const struct failure *failure)
{
    g_autofree char *end = failure_describe_end(jobs, failure->job, failure->process);
    const char *name = failure_name(jobs, failure);
    GString *text = g_string_new(NULL);
    if (failure->job)
        g_string_printf(text, "%s (job %u) %s", name, failure->job, end);
    else
        g_string_printf(text, "%s itself %s, and no job is known to be the cause", name, end);
    uint32_t driver = jobs->recording->processes[failure->process].parent;
    if (failure->standing == FAILURE_LIKELY && driver)
        g_string_append(text, "; other commands were started after it, so it may not be the cause");
    if (failure->hidden_driver)
        g_string_append_printf(text, "; %s failed, but a script or pipe dropped its status",
                               jobs->programs[failure->hidden_driver].name);
    return g_string_free(text, FALSE);
}

/* Returns the first few names of the failures that have a standing from @surest to @least. */
static char *list_names(const struct jobs *jobs, const GArray *failures,
                        enum failure_standing surest, enum failure_standing least)
{
    GString *list = g_string_new(NULL);
    guint count = 0;
    FOR_ROWS (const struct failure, failure, failures) {
        if (failure->standing >= surest && failure->standing <= least && count++ < MAX_NAMES)
            g_string_append_printf(list, "%s%s", count > 1 ? ", " : "",
                                   failure_name(jobs, failure));
    }
    if (count > MAX_NAMES)
        g_string_append_printf(list, ", and %u more", count - MAX_NAMES);
    return g_string_free(list, FALSE);
}

static void add_command(struct document *document, struct build *build,
                        const struct failure *failure, size_t limit)
{
    const struct jobs *jobs = build_jobs(build);
    g_autofree char *command = failure_text_command(build, failure->job, failure->process, true);
    const struct process *first = first_command(jobs, failure->job, failure->process);
    if (strlen(command) <= limit || !failure->job)
        document_add(document, (struct block){BLOCK_COMMAND, .text = command});
    else
        document_addf(document, (struct block){BLOCK_PARAGRAPH},
                      "It ran in %s; 'buildprof why FILE %u' has its long command.",
                      recording_path(jobs->recording, first->cwd), failure->job);
}

void failure_text_add(struct document *document, struct build *build, const GArray *failures,
                      size_t limit)
{
    const struct jobs *jobs = build_jobs(build);
    if (!failures->len)
        return;
    const struct failure *first = (const struct failure *)failures->data;
    g_autofree char *names = list_names(jobs, failures, FAILURE_CAUSE, FAILURE_LIKELY);
    g_autofree char *sentence = failure_text_sentence(jobs, first);
    document_add(document, (struct block){BLOCK_NOTE, STYLE_BAD, names, "Failed:"});
    document_addf(document, (struct block){BLOCK_PARAGRAPH, .is_whole = true}, "%s.", sentence);
    add_command(document, build, first, limit);

    guint doubtful = 0;
    FOR_ROWS (const struct failure, failure, failures)
        doubtful += failure->standing == FAILURE_DOUBTFUL;
    if (doubtful)
        document_addf(document, (struct block){BLOCK_PARAGRAPH, STYLE_MUTED},
                      "%s also failed, but may have been ignored.",
                      units_count(doubtful, "other command").text);
    g_autofree char *cancelled = list_names(jobs, failures, FAILURE_CANCELLED, FAILURE_CANCELLED);
    if (*cancelled)
        document_add(document, (struct block){BLOCK_NOTE, STYLE_WARN, cancelled, "Cancelled:"});
}

void failure_text_put(struct json_writer *json, struct build *build, const GArray *failures)
{
    const struct jobs *jobs = build_jobs(build);
    static const char *const standings[] = {
        [FAILURE_CAUSE] = "cause",
        [FAILURE_LIKELY] = "likely",
        [FAILURE_DOUBTFUL] = "doubtful",
        [FAILURE_CANCELLED] = "cancelled",
    };
    const struct recording *recording = jobs->recording;
    json_begin_array(json, "failures");
    FOR_ROWS (const struct failure, failure, failures) {
        const struct process *victim = failure_victim(jobs, failure->job, failure->process);
        g_autofree char *command =
            failure_text_command(build, failure->job, failure->process, false);
        json_begin_object(json, NULL);
        json_put_int_or_null(json, "job", failure->job, failure->job);
        json_put_uint(json, "process", failure->process);
        json_put_string(json, "name", failure_name(jobs, failure));
        json_put_string(json, "standing", standings[failure->standing]);
        json_put_int(json, "exit_code",
                     process_exit_code(recording_last_exec(recording, failure->process)));
        json_put_int_or_null(json, "signal", victim, victim ? victim->status : 0);
        if (victim && !victim->oom_killed && !(recording->start.facts & FACT_OOM_KILLS))
            json_put_null(json, "out_of_memory");
        else
            json_put_bool(json, "out_of_memory", victim && victim->oom_killed);
        json_put_string(
            json, "cwd",
            recording_path(recording, first_command(jobs, failure->job, failure->process)->cwd));
        json_put_string(json, "command", command);
        json_end_object(json);
    }
    json_end_array(json);
}
