#include "analysis/causes/roots.h"

#include "analysis/causes/habits.h"
#include "analysis/graph/rebuild.h"
#include "analysis/jobs/job_slots.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

#include <string.h>

static const struct input *inputs_of(const struct judge *judge, uint32_t job)
{
    return &g_array_index(judge->evidence->inputs, struct input,
                          judge->evidence->jobs[job].first_input);
}

/* Returns whether a file that job @maker read is newer than @since_ns, and blames it for @job. */
static bool blame_makers_inputs(const struct judge *judge, uint32_t job, uint32_t maker,
                                int64_t since_ns)
{
    bool is_explained = false;
    for (uint32_t i = 0; i < judge->evidence->jobs[maker].input_count; i++) {
        const struct input *input = &inputs_of(judge, maker)[i];
        if (input->maker || input->is_system || input->state->mtime_unix_ns <= since_ns)
            continue;
        judge_blame_newer(judge, job, input);
        is_explained = true;
    }
    return is_explained;
}

/* The maker is a step that runs in every build, as a script's steps and $(shell ...) do. */
static void blame_outside_maker(const struct judge *judge, uint32_t job, const struct input *input)
{
    const struct jobs *jobs = judge->jobs;
    const struct content_change *change = contents_of(judge->evidence->contents, input->path);
    const char *name = judge_name(judge, input->path);
    if (change && change->before->presence == PRESENCE_ABSENT) {
        judge_blame(judge, job, (struct root_cause){CAUSE_MISSING_OUTPUT, input->path},
                    "%s was missing", name);
        return;
    }
    bool differs = change && contents_compare(change->before, change->after) == LIKENESS_DIFFERENT;
    if (differs && blame_makers_inputs(judge, job, input->job, change->before->mtime_unix_ns))
        return;
    uint32_t maker = input->job ? jobs->jobs[input->job].main : input->maker;
    bool is_shell_function =
        input->job && job_slots_is_shell_function(jobs, jobs->jobs[input->job].root);
    g_autofree char *title = g_strdup_printf(is_shell_function ? "%s in $(shell ...)" : "%s",
                                             jobs->programs[maker].name);
    /* A generator of build files is run because its own inputs changed. */
    bool has_doubt =
        differs && (jobs->programs[maker].role == ROLE_BUILD_TOOL ||
                    judge->evidence->newest_unused.mtime_ns > change->before->mtime_unix_ns);
    if (!judge_blame_product(judge, job, input->path, title, has_doubt))
        judge_blame(judge, job, (struct root_cause){CAUSE_CHANGED, input->path},
                    "%s was written anew by %s", name, title);
}

/* Make would run a job again at once, if it left its output older than @input. */
static bool blame_old_output(const struct judge *judge, const struct job *job,
                             const struct input *input)
{
    uint32_t output = judge->evidence->jobs[job->id].output;
    const struct content_change *change = contents_of(judge->evidence->contents, output);
    if (!change || !judge_driver_has(judge, job, TOOL_WORKS_IN_PASSES) ||
        change->after->presence != PRESENCE_FILE ||
        change->after->mtime_unix_ns != change->before->mtime_unix_ns)
        return false;
    return judge_blame(judge, job->id,
                       (struct root_cause){CAUSE_ALWAYS_RUNS, output,
                                           .advice = "Touch it at the end of its recipe.", true},
                       "%s is left with a time before that of %s, so it is remade in every build",
                       judge_name(judge, output), judge_name(judge, input->path));
}

/* Returns whether any input explains @job. */
static bool blame_inputs(const struct judge *judge, const struct job *job)
{
    const struct evidence *evidence = judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    const struct input *inputs = inputs_of(judge, job->id);
    int64_t previous_ns = contents_previous_build_ns(evidence->contents),
            since_ns = facts->last_run_ns;
    /* Make has only the target to go by, but other tools remember a run that left no file. */
    bool remembers =
        judge_driver_has(judge, job, TOOL_TRACKS_COMMANDS) || job_exit_code(judge->jobs, job) > 0;
    if (!since_ns && !facts->output && remembers)
        since_ns = previous_ns;
    /* What the build before had seen did not set the job off then: the job's output is only
     * replaced when it differs, or the file is no prerequisite. So a later edit goes first. */
    for (uint32_t i = 0; since_ns && i < facts->input_count; i++)
        if (!inputs[i].maker && !inputs[i].is_system &&
            inputs[i].state->mtime_unix_ns > previous_ns)
            since_ns = MAX(since_ns, previous_ns);
    bool is_explained = false;
    for (const struct input *input = inputs; input < inputs + facts->input_count; input++) {
        bool is_newer = !input->maker && !input->is_system && since_ns &&
                        input->state->mtime_unix_ns > since_ns;
        if (is_newer) {
            if (!blame_old_output(judge, job, input))
                judge_blame_newer(judge, job->id, input);
        } else if (evidence->jobs[input->job].is_candidate) {
            g_array_append_val(judge->handovers,
                               ((struct handover){input->job, job->id, input->path}));
            judge->used_output[input->job] = input->path;
        } else if (input->maker && facts->last_run_ns &&
                   !file_history_is_gone(evidence->graph->history, input->path)) {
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
    uint32_t script = rebuild_find_build_script(graph, job->id);
    if (script)
        g_array_append_val(judge->handovers, ((struct handover){script, job->id}));
    return judge->handovers->len > before;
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
        judge_blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED, *path},
                    "The commands changed from those in Kbuild's .cmd files");
        return true;
    }
    return false;
}

/* Returns whether an input explains @job that would not usually make it run. */
static bool blame_unlikely_inputs(const struct judge *judge, const struct job *job)
{
    const struct job_evidence *facts = &judge->evidence->jobs[job->id];
    const struct input *inputs = inputs_of(judge, job->id);
    bool is_explained = false;
    for (const struct input *input = inputs; input < inputs + facts->input_count; input++) {
        /* A header counts with -MD, and a library or compiler may. No scheduler looks at the rest.
         */
        bool is_newer =
            input->is_system && facts->last_run_ns &&
            input->state->mtime_unix_ns > facts->last_run_ns &&
            (input->is_compiler || path_is_header(jobs_path(judge->jobs, input->path)) ||
             path_has_extension(jobs_path(judge->jobs, input->path), WORDS("a", "so")));
        bool differs = !input->maker && judge->earlier &&
                       judge_driver_has(judge, job, TOOL_HIDES_WORK) &&
                       earlier_compare_input(judge->earlier, input) == LIKENESS_DIFFERENT;
        if (is_newer || differs)
            judge_blame_newer(judge, job->id, input);
        is_explained |= is_newer || differs;
    }
    return is_explained;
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
    if (likeness != COMMAND_DIFFERENT)
        return false;
    /* Make itself does not compare commands, and a recipe may have a date in it. */
    bool matters =
        judge_driver_has(judge, job, TOOL_TRACKS_COMMANDS) ||
        (!is_explained && (job->kind != JOB_OTHER || earlier_has_other_arguments(judge->earlier)));
    if (!matters)
        return false;
    judge_blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED},
                "The command changed: %s", how);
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
    bool hides = judge_driver_has(judge, job, TOOL_HIDES_WORK);
    uint32_t missing = facts->output && !facts->had_output ? facts->output
                       : is_explained || hides             ? 0
                                                           : facts->missing;
    bool is_rework =
        facts->stamps ||
        (missing && file_history_at(judge->evidence->graph->history, missing, job->start_ns - 1) &&
         is_explained);
    if (missing && facts->missing && !is_rework &&
        !(hides && (has_new_command || is_same_command))) {
        if (judge->evidence->is_mostly_new)
            return judge_blame(judge, job->id, (struct root_cause){CAUSE_MISSING_OUTPUT},
                               "Their outputs were not there");
        return judge_blame(
            judge, job->id,
            (struct root_cause){CAUSE_MISSING_OUTPUT, missing,
                                .advice = hides
                                              ? "Its name follows from the flags and the compiler, "
                                                "so one of those may have changed; --since tells."
                                              : NULL},
            "%s was missing", judge_name(judge, missing));
    }
    return is_explained || blame_own_record(judge, job) || blame_unlikely_inputs(judge, job);
}

/* A recipe or script runs whole if any step of it has a reason to. @is_rooted is by job. */
static void follow_other_steps(const struct judge *judge, const bool *is_rooted, bool *is_open)
{
    const struct job_evidence *facts = judge->evidence->jobs;
    g_autofree uint32_t *of_line = g_new0(uint32_t, judge->jobs->count + 1);
    g_autofree uint32_t *of_script = g_new0(uint32_t, judge->evidence->graph->tree->count);
    for (uint32_t id = judge->jobs->count; id > 0; id--) {
        of_line[id] = is_rooted[id] ? id : of_line[facts[id].next_line];
        if (is_rooted[id] && facts[id].script)
            of_script[facts[id].script] = id;
    }
    for (uint32_t id = 1; id <= judge->jobs->count; id++) {
        uint32_t rooted = of_line[id] ? of_line[id] : of_script[facts[id].script];
        if (!is_open[id] || !rooted)
            continue;
        g_array_append_val(judge->handovers, ((struct handover){rooted, id}));
        is_open[id] = false;
    }
}

/* Returns, by job, whether it has a cause or follows a job of another recipe. The caller frees it.
 */
static bool *find_rooted(const struct judge *judge)
{
    const struct job_evidence *facts = judge->evidence->jobs;
    bool *is_rooted = g_new0(bool, judge->jobs->count + 1);
    FOR_ITEMS (const struct root_cause, cause, judge->causes)
        FOR_ROWS (const uint32_t, id, cause->jobs)
            is_rooted[*id] = true;
    FOR_ROWS (const struct handover, handover, judge->handovers) {
        const struct job_evidence *from = &facts[handover->from], *to = &facts[handover->to];
        is_rooted[handover->to] |=
            from->first_line != to->first_line && (!to->script || from->script != to->script);
    }
    return is_rooted;
}

void roots_find(const struct evidence *evidence, const struct earlier *earlier, GPtrArray *causes,
                GArray *handovers)
{
    const struct jobs *jobs = evidence->graph->jobs;
    g_autoptr(GHashTable) by_message = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) build_files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree uint32_t *used_output = g_new0(uint32_t, jobs->count + 1);
    g_autofree bool *is_open = g_new0(bool, jobs->count + 1);
    g_autofree struct blamed_input *blamed =
        g_new0(struct blamed_input, string_table_end(jobs->paths));
    const struct judge judge = {evidence,   earlier,     jobs,        causes, handovers,
                                by_message, build_files, used_output, blamed};
    for (uint32_t id = 1; id <= jobs->count; id++)
        is_open[id] = evidence->jobs[id].is_candidate && !judge_job(&judge, &jobs->jobs[id]);
    g_autofree bool *is_rooted = find_rooted(&judge);
    follow_other_steps(&judge, is_rooted, is_open);
    /* Not all that such work read is known, so that nothing changed cannot be said. */
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (is_open[id] && jobs->jobs[id].own)
            is_open[id] = !judge_blame(&judge, id, (struct root_cause){CAUSE_UNKNOWN},
                                       "They ran inside %s, for a reason that no file shows",
                                       jobs->jobs[id].tool);
    habits_judge(&judge, is_open);
}
