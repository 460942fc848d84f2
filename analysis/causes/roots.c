#include "analysis/causes/roots.h"

#include "analysis/causes/build_files.h"
#include "analysis/jobs/job_slots.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"
#include "base/units.h"

#include <string.h>

#define CLOCK_SLACK_NS (2 * NS_PER_S)

#define WRITE_IF_CHANGED                                                                           \
    "Write it to a temporary file, and move that into place only if 'cmp -s' finds a difference. " \
    "With Ninja, also set 'restat = 1'."

struct judge {
    const struct evidence *evidence;
    const struct earlier *earlier;
    const struct jobs *jobs;
    GPtrArray *causes;
    GArray *handovers;
    GHashTable *by_message;  /* jobs with one message have one cause */
    GHashTable *build_files; /* driver -> what build_files_find() returns */
    uint32_t *used_output;   /* by job: one that another job read, or 0 */
};

G_GNUC_PRINTF(4, 5)
static struct root_cause *blame(const struct judge *judge, uint32_t job, struct root_cause what,
                                const char *format, ...)
{
    FORMAT_ARGUMENTS(message, format);
    struct root_cause *cause = g_hash_table_lookup(judge->by_message, message);
    if (!cause) {
        cause = g_memdup2(&what, sizeof what);
        cause->message = g_strdup(message);
        cause->advice = g_strdup(what.advice);
        cause->jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(judge->by_message, cause->message, cause);
        g_ptr_array_add(judge->causes, cause);
    }
    if (!cause->jobs->len || g_array_index(cause->jobs, uint32_t, cause->jobs->len - 1) != job)
        g_array_append_val(cause->jobs, job);
    return cause;
}

static const char *name_of(const struct judge *judge, uint32_t path)
{
    return jobs_short_path(judge->jobs, path);
}

static const struct tool *driver_of(const struct judge *judge, const struct job *job)
{
    return judge->jobs->programs[job->driver].tool;
}

/* Blames a file that @maker writes in every build. Returns false if its content does not tell. */
static bool blame_product(const struct judge *judge, uint32_t job, uint32_t path, const char *maker,
                          bool is_compared)
{
    const struct content_change *change = contents_of(judge->evidence->contents, path);
    enum likeness likeness =
        change ? contents_compare(change->before, change->after) : LIKENESS_UNKNOWN;
    bool is_written = file_history_at(judge->evidence->graph->history, path, INT64_MAX) != NULL;
    const char *name = name_of(judge, path);
    if (change && !is_written)
        blame(judge, job,
              (struct root_cause){
                  CAUSE_REWRITTEN_SAME, path,
                  .advice = "Touch it only when something that it stands for has changed.", true},
              "%s was touched by %s, and its content is the same", name, maker);
    else if (likeness == LIKENESS_SAME)
        blame(judge, job,
              (struct root_cause){CAUSE_REWRITTEN_SAME, path, .advice = WRITE_IF_CHANGED, true},
              "%s was rewritten by %s with the same content", name, maker);
    else if (likeness == LIKENESS_DIFFERENT && is_compared)
        blame(judge, job, (struct root_cause){CAUSE_CHANGED, path},
              "%s changed: %s replaces it only when it differs", name, maker);
    else if (likeness == LIKENESS_DIFFERENT)
        blame(judge, job,
              (struct root_cause){CAUSE_VOLATILE, path,
                                  .advice =
                                      "Leave out what differs, such as a date, or put it in a "
                                      "source of its own that nothing includes.",
                                  true},
              "%s came out different from %s, though no file that it is made from changed", name,
              maker);
    else
        return false;
    return true;
}

/* Whether a process of @job, or @process if it is in none, read @path before it was replaced. */
static bool compares_first(const struct judge *judge, uint32_t job, uint32_t process, uint32_t path)
{
    const struct jobs *jobs = judge->jobs;
    const struct content_change *change = contents_of(judge->evidence->contents, path);
    for (guint i = 0; change && i < (job ? jobs->jobs[job].processes->len : 1); i++)
        FOR_ACCESSES (access, job ? job_process(jobs, &jobs->jobs[job], i)
                                  : &jobs->recording->processes[process])
            if (access->op == FILE_READ && access->path == path && access->ts_ns < change->first_ns)
                return true;
    return false;
}

/* The maker is a step that runs in every build, as a script's steps and $(shell ...) do. */
static void blame_outside_maker(const struct judge *judge, uint32_t job, const struct input *input)
{
    const struct jobs *jobs = judge->jobs;
    const struct content_change *change = contents_of(judge->evidence->contents, input->path);
    uint32_t maker = input->job ? jobs->jobs[input->job].main : input->maker;
    bool is_shell_function =
        input->job && job_slots_is_shell_function(jobs, jobs->jobs[input->job].root);
    g_autofree char *title = g_strdup_printf(is_shell_function ? "%s in $(shell ...)" : "%s",
                                             jobs->programs[maker].name);
    /* A generator of build files is run because its own inputs changed. */
    bool is_deliberate = jobs->programs[maker].role == ROLE_BUILD_TOOL ||
                         compares_first(judge, input->job, input->maker, input->path);
    if (change && change->before->presence == PRESENCE_ABSENT)
        blame(judge, job, (struct root_cause){CAUSE_MISSING_OUTPUT, input->path}, "%s was missing",
              name_of(judge, input->path));
    else if (!blame_product(judge, job, input->path, title, is_deliberate))
        blame(judge, job, (struct root_cause){CAUSE_CHANGED, input->path},
              "%s was written anew by %s", name_of(judge, input->path), title);
}

static void blame_newer(const struct judge *judge, uint32_t job, const struct input *input)
{
    const struct recording *recording = judge->jobs->recording;
    const char *name = name_of(judge, input->path);
    enum likeness likeness =
        judge->earlier ? earlier_compare_input(judge->earlier, input) : LIKENESS_UNKNOWN;
    int64_t ahead_ns = input->state->mtime_unix_ns - recording->start.start_unix_ns;
    if (ahead_ns > recording->end_ns + CLOCK_SLACK_NS)
        blame(judge, job,
              (struct root_cause){
                  CAUSE_ALWAYS_RUNS, input->path,
                  .advice = "Touch the file, and check the clock of the machine that wrote it.",
                  true},
              "%s has a time %s in the future, so what reads it always runs", name,
              units_duration(ahead_ns).text);
    else if (likeness == LIKENESS_SAME)
        blame(judge, job, (struct root_cause){CAUSE_TOUCHED, input->path},
              "%s was only touched: its content is the same", name);
    else if (path_is_command_record(name))
        blame(judge, job, (struct root_cause){CAUSE_COMMAND_CHANGED, input->path},
              "The commands in %s changed", name);
    else
        blame(judge, job, (struct root_cause){CAUSE_CHANGED, input->path},
              likeness == LIKENESS_DIFFERENT ? "%s changed"
                                             : "%s is newer than what was built from it",
              name);
}

/* Returns whether any input explains @job. */
static bool blame_inputs(const struct judge *judge, const struct job *job)
{
    const struct evidence *evidence = judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    const struct input *inputs = &g_array_index(evidence->inputs, struct input, facts->first_input);
    int64_t previous_ns = contents_previous_build_ns(evidence->contents),
            since_ns = facts->last_run_ns;
    /* Make has only the target to go by, but other tools remember a run that left no file. */
    bool remembers = tool_has(driver_of(judge, job), TOOL_TRACKS_COMMANDS) ||
                     job_exit_code(judge->jobs, job) > 0;
    if (!since_ns && !facts->output && remembers)
        since_ns = previous_ns;
    /* An output that is only replaced when it differs is older than the job's last run. */
    for (uint32_t i = 0; since_ns && remembers && i < facts->input_count; i++)
        if (!inputs[i].maker && !inputs[i].is_system &&
            inputs[i].state->mtime_unix_ns > previous_ns)
            since_ns = MAX(since_ns, previous_ns);
    bool is_explained = false;
    for (const struct input *input = inputs; input < inputs + facts->input_count; input++) {
        bool is_newer = !input->maker && !input->is_system && since_ns &&
                        input->state->mtime_unix_ns > since_ns;
        if (is_newer) {
            blame_newer(judge, job->id, input);
        } else if (evidence->jobs[input->job].is_candidate) {
            g_array_append_val(judge->handovers,
                               ((struct handover){input->job, job->id, input->path}));
            judge->used_output[input->job] = input->path;
        } else if (input->maker && facts->last_run_ns) {
            blame_outside_maker(judge, job->id, input);
        } else {
            continue;
        }
        is_explained = true;
    }
    return is_explained;
}

/* Returns whether @job follows another without reading a file of it. */
static bool follow_others(const struct judge *judge, const struct job *job)
{
    const struct graph *graph = judge->evidence->graph;
    guint before = judge->handovers->len;
    if (judge->evidence->jobs[job->id].stamps)
        g_array_append_val(judge->handovers,
                           ((struct handover){judge->evidence->jobs[job->id].stamps, job->id}));
    FOR_ROWS (const struct need, need, graph->nodes[job->id].needs) /* a rename, or a link */
        if (judge->evidence->jobs[need->job].is_candidate)
            g_array_append_val(judge->handovers,
                               ((struct handover){need->job, job->id, need->path}));
    const char *package = g_environ_getenv(
        judge->jobs->recording->processes[job->root].context->env, "CARGO_PKG_NAME");
    FOR_ROWS (const uint32_t, id, graph->nodes[job->id].after) {
        const struct program *script = &judge->jobs->programs[judge->jobs->jobs[*id].root];
        if (package && script->role == ROLE_BUILD_SCRIPT &&
            g_strcmp0(package, g_environ_getenv(script->process->context->env, "CARGO_PKG_NAME")) ==
                0)
            g_array_append_val(judge->handovers, ((struct handover){*id, job->id}));
    }
    return judge->handovers->len > before;
}

static const struct build_file *find_build_files(const struct judge *judge, uint32_t driver)
{
    struct build_file *files = g_hash_table_lookup(judge->build_files, GUINT_TO_POINTER(driver));
    if (!files) {
        files = build_files_find(judge->evidence, driver);
        g_hash_table_insert(judge->build_files, GUINT_TO_POINTER(driver), files);
    }
    return files;
}

/* Returns whether a file that @job's driver read is newer than the job's last run. */
static bool blame_build_file(const struct judge *judge, const struct job *job)
{
    int64_t last_run_ns = judge->evidence->jobs[job->id].last_run_ns;
    const struct build_file *files = find_build_files(judge, job->driver);
    const struct build_file *file = &files[files[1].mtime_ns > last_run_ns];
    if (!last_run_ns || file->mtime_ns <= last_run_ns ||
        judge->jobs->programs[job->driver].role != ROLE_SCHEDULER)
        return false;
    const char *name = name_of(judge, file->path), *source = name_of(judge, file->source);
    if (file->source)
        blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED, file->source},
              "%s is newer, and the commands that are generated from it changed", source);
    else if (file == &files[1] || tool_has(driver_of(judge, job), TOOL_TRACKS_COMMANDS))
        blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED, file->path},
              "The commands in %s changed", name);
    else
        blame(judge, job->id, (struct root_cause){CAUSE_CHANGED, file->path},
              "%s is newer than what was built from it", name);
    return true;
}

/* Kbuild keeps each command in a file beside the output, and the recipe writes that anew. */
static bool blame_own_record(const struct judge *judge, const struct job *job)
{
    FOR_ROWS (const uint32_t, path, job->outputs) {
        const struct content_change *change = contents_of(judge->evidence->contents, *path);
        if (!change || !g_str_has_suffix(jobs_path(judge->jobs, *path), ".cmd") ||
            !path_is_generated_dependencies(jobs_path(judge->jobs, *path)) ||
            contents_compare(change->before, change->after) != LIKENESS_DIFFERENT)
            continue;
        blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED, *path},
              "The commands changed from those in Kbuild's .cmd files");
        return true;
    }
    return false;
}

/* Returns whether an input explains @job that would not usually make it run. */
static bool blame_unlikely_inputs(const struct judge *judge, const struct job *job)
{
    const struct job_evidence *facts = &judge->evidence->jobs[job->id];
    const struct input *inputs =
        &g_array_index(judge->evidence->inputs, struct input, facts->first_input);
    bool is_explained = false;
    for (const struct input *input = inputs; input < inputs + facts->input_count; input++) {
        /* A header counts with -MD, and a library may. No scheduler looks at the rest. */
        bool is_newer = input->is_system && facts->last_run_ns &&
                        input->state->mtime_unix_ns > facts->last_run_ns &&
                        (path_is_header(jobs_path(judge->jobs, input->path)) ||
                         path_has_extension(jobs_path(judge->jobs, input->path), WORDS("a", "so")));
        bool differs = !input->maker && judge->earlier &&
                       tool_has(driver_of(judge, job), TOOL_HIDES_WORK) &&
                       earlier_compare_input(judge->earlier, input) == LIKENESS_DIFFERENT;
        if (is_newer || differs)
            blame_newer(judge, job->id, input);
        is_explained |= is_newer || differs;
    }
    return is_explained;
}

static void blame_nothing(const struct judge *judge, const struct job *job)
{
    const struct evidence *evidence = judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    struct root_cause unknown = {
        CAUSE_UNKNOWN, .advice = judge->earlier
                                     ? NULL
                                     : "With --since and a recording of the build before, "
                                       "commands and contents are compared too."};
    if (facts->last_run_ns && evidence->newest_ns > facts->last_run_ns)
        blame(judge, job->id, unknown,
              "Nothing that they read is newer than their outputs; they may depend on %s without "
              "reading it",
              name_of(judge, evidence->newest_path));
    else
        blame(judge, job->id, unknown, "The recording shows no reason why they ran");
}

static bool only_compares(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct program *program = &jobs->programs[job_process(jobs, job, i)->id];
        if (strcmp(program->name, "cmp") == 0 ||
            g_strcmp0(program_option(program, "-E"), "copy_if_different") == 0)
            return true;
    }
    return false;
}

/* Returns whether @job looks like one that runs in every build. */
static bool blame_habit(const struct judge *judge, const struct job *job, bool has_edits)
{
    const struct job_evidence *facts = &judge->evidence->jobs[job->id];
    bool is_generator = job->kind == JOB_OTHER;
    uint32_t used = judge->used_output[job->id];
    struct root_cause always = {CAUSE_ALWAYS_RUNS};
    if (facts->is_chore)
        return blame(judge, job->id, always,
                     "Small commands that make no file, such as echo, run in every build");
    if (!used && only_compares(judge->jobs, job))
        return blame(judge, job->id, always,
                     "%s always runs, and left its output alone since that had not changed",
                     job->name);
    always.is_needless = true;
    if (!facts->output && !facts->last_run_ns) {
        always.advice = "If it need not run each time, have its recipe touch a stamp file, and "
                        "make that the target.";
        return blame(judge, job->id, always,
                     "%s always runs: it makes no file that could be up to date", job->name);
    }
    g_autofree char *title = g_strdup_printf("%s (job %u)", job->tool, job->id);
    if (used && is_generator &&
        blame_product(judge, job->id, used, title, compares_first(judge, job->id, 0, used)))
        return true;
    if (has_edits ||
        (!is_generator && evidence_output_likeness(judge->evidence, job->id) == LIKENESS_DIFFERENT))
        return false;
    always.path = facts->output;
    always.advice = "Look for a phony prerequisite, or a target whose name is not that of the file "
                    "that it makes.";
    return blame(judge, job->id, always,
                 "%s always runs: %s was there, and nothing in sight is newer", job->name,
                 facts->output ? name_of(judge, facts->output) : "its output");
}

/* Nothing that the job read explains it. */
static void blame_job(const struct judge *judge, const struct job *job, bool has_edits)
{
    const struct evidence *evidence = judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    const struct program *driver = &judge->jobs->programs[job->driver];
    /* A prerequisite that it does not read would look the same, so there must be none in sight. */
    bool has_suspect =
        facts->has_inputs && facts->last_run_ns && evidence->newest_ns > facts->last_run_ns;
    struct root_cause always = {CAUSE_ALWAYS_RUNS};
    if (!evidence->graph->tree->nodes[evidence->graph->tree->of_job[job->id]].is_scheduled)
        blame(judge, job->id, always,
              "No build tool decides what to run, so every step runs each time");
    else if (job_slots_forces_all(driver))
        blame(judge, job->id, always, "make was told to remake everything, with -B");
    else if (tool_has(driver->tool, TOOL_HIDES_WORK) || job_exit_code(judge->jobs, job) > 0 ||
             has_suspect || !blame_habit(judge, job, has_edits))
        blame_nothing(judge, job);
}

/* Returns whether the command explains @job, and sets @is_same if it is known not to have changed.
 */
static bool blame_command(const struct judge *judge, const struct job *job, bool is_explained,
                          bool *is_same)
{
    g_autofree char *how = NULL;
    enum command_likeness likeness =
        judge->earlier ? earlier_compare_command(judge->earlier, job,
                                                 judge->evidence->jobs[job->id].output, &how)
                       : COMMAND_UNKNOWN;
    *is_same = likeness == COMMAND_SAME;
    /* Make itself does not compare commands, and a recipe may have a date in it. */
    bool matters = tool_has(driver_of(judge, job), TOOL_TRACKS_COMMANDS) ||
                   (!is_explained && job->kind != JOB_OTHER);
    if (likeness != COMMAND_DIFFERENT || !matters)
        return false;
    blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED}, "The command changed: %s",
          how);
    return true;
}

/* Returns whether @job is explained, without yet knowing who used its outputs. */
static bool judge_job(const struct judge *judge, const struct job *job)
{
    const struct job_evidence *facts = &judge->evidence->jobs[job->id];
    bool is_explained = blame_inputs(judge, job), is_same_command;
    is_explained |= !is_explained && follow_others(judge, job);
    if (facts->is_chore)
        return is_explained;
    bool has_new_command = blame_command(judge, job, is_explained, &is_same_command);
    is_explained |= has_new_command;
    /* Cargo names its files for the flags, and rustc's caches are new each time. */
    bool hides = tool_has(driver_of(judge, job), TOOL_HIDES_WORK);
    uint32_t missing = facts->output && !facts->had_output ? facts->output
                       : is_explained || hides             ? 0
                                                           : facts->missing;
    bool is_rework =
        facts->stamps ||
        (missing && file_history_at(judge->evidence->graph->history, missing, job->start_ns - 1) &&
         is_explained);
    if (missing && facts->missing && !is_rework &&
        !(hides && (has_new_command || is_same_command))) {
        blame(judge, job->id, (struct root_cause){CAUSE_MISSING_OUTPUT, missing}, "%s was missing",
              name_of(judge, missing));
        return true;
    }
    return is_explained || blame_own_record(judge, job) ||
           (!(is_same_command && tool_has(driver_of(judge, job), TOOL_TRACKS_COMMANDS)) &&
            blame_build_file(judge, job)) ||
           blame_unlikely_inputs(judge, job);
}

void roots_find(const struct evidence *evidence, const struct earlier *earlier, GPtrArray *causes,
                GArray *handovers)
{
    const struct jobs *jobs = evidence->graph->jobs;
    g_autoptr(GHashTable) by_message = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) build_files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree uint32_t *used_output = g_new0(uint32_t, jobs->count + 1);
    g_autofree bool *is_open = g_new0(bool, jobs->count + 1);
    const struct judge judge = {evidence,  earlier,    jobs,        causes,
                                handovers, by_message, build_files, used_output};
    bool builds = false;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job_evidence *facts = &evidence->jobs[id];
        builds |= facts->is_candidate && !facts->is_chore;
        is_open[id] = facts->is_candidate && !judge_job(&judge, &jobs->jobs[id]);
    }
    bool has_edits = false;
    FOR_ITEMS (const struct root_cause, cause, causes)
        has_edits |= cause->kind == CAUSE_CHANGED || cause->kind == CAUSE_TOUCHED ||
                     cause->kind == CAUSE_COMMAND_CHANGED;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        /* Where something was built, an echo or a touch may well be a line of that recipe. So it
         * is in a shell that goes on to a sub-make. */
        bool is_slight =
            evidence->jobs[id].is_chore ||
            (has_edits && !job->outputs->len && jobs->programs[job->main].role == ROLE_UTILITY);
        if (is_open[id] && !(is_slight && (builds || jobs->programs[job->driver].is_shell)))
            blame_job(&judge, job, has_edits);
    }
}
