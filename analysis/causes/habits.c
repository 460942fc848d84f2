/*
 * Such a job runs in every build, or has a newer prerequisite that it does not read. A scheduler
 * only asks for the times of prerequisites, which is not recorded. So a job is said to run always
 * only if no file in sight could be that prerequisite.
 */
#include "analysis/causes/habits.h"

#include "analysis/files/comparing.h"
#include "analysis/jobs/job_slots.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

#include <string.h>

/* A file that this build changed for a reason, and when the first such change was complete. */
struct first_remade {
    uint32_t path;
    int64_t ts_ns;
};

struct scene {
    const struct judge *judge;
    bool has_edits;
    struct first_remade remade;
    bool *drives_others; /* by process: it ran a job that has a cause */
};

static void note_remade(struct first_remade *first, uint32_t path, int64_t ts_ns)
{
    if (path && (!first->path || ts_ns < first->ts_ns))
        *first = (struct first_remade){path, ts_ns};
}

/* Returns an output of @job that it replaced because the content had changed, or 0. */
static uint32_t find_updated(const struct evidence *evidence, const struct job *job)
{
    FOR_ROWS (const uint32_t, path, job->outputs) {
        const struct content_change *change = contents_of(evidence->contents, *path);
        if (change && evidence->is_compared[*path] && !evidence->graph->is_bookkeeping[*path] &&
            contents_compare(change->before, change->after) == LIKENESS_DIFFERENT)
            return *path;
    }
    return 0;
}

static void survey(struct scene *scene)
{
    const struct judge *judge = scene->judge;
    FOR_ITEMS (const struct root_cause, cause, judge->causes) {
        if (cause->is_needless)
            continue;
        scene->has_edits |= cause->kind != CAUSE_MISSING_OUTPUT;
        FOR_ROWS (const uint32_t, id, cause->jobs) {
            scene->drives_others[judge->jobs->jobs[*id].driver] = true;
            note_remade(&scene->remade, judge->evidence->jobs[*id].output,
                        judge->jobs->jobs[*id].end_ns);
        }
    }
    for (uint32_t id = 1; id <= judge->jobs->count; id++)
        note_remade(&scene->remade, find_updated(judge->evidence, &judge->jobs->jobs[id]),
                    judge->jobs->jobs[id].end_ns);
}

static bool is_after(struct dated_file file, const struct job_evidence *facts)
{
    return file.path && facts->last_run_ns && file.mtime_ns > facts->last_run_ns;
}

static bool follows_unopened_edit(const struct judge *judge, const struct job *job)
{
    int64_t last_run_ns = judge->evidence->jobs[job->id].last_run_ns;
    return last_run_ns && judge->jobs->recording->end.unopened_edit_unix_ns > last_run_ns;
}

/* Returns a file that @job may depend on without reading it, and that would have set it off; or 0.
 */
static uint32_t find_suspect(const struct scene *scene, const struct job *job)
{
    const struct evidence *evidence = scene->judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    if (is_after(evidence->newest_unused, facts))
        return evidence->newest_unused.path;
    if (facts->last_run_ns && scene->remade.ts_ns <= job->start_ns && scene->remade.path)
        return scene->remade.path;
    return is_after(evidence->newest_input, facts) ? evidence->newest_input.path : 0;
}

static void blame_nothing(const struct judge *judge, const struct job *job, uint32_t suspect)
{
    struct root_cause unknown = {
        CAUSE_UNKNOWN, .advice = judge->earlier
                                     ? NULL
                                     : "With --since and a recording of the build before, "
                                       "commands and contents are compared too."};
    if (!suspect && follows_unopened_edit(judge, job))
        judge_blame(judge, job->id,
                    (struct root_cause){CAUSE_UNKNOWN,
                                        .advice = "'make --trace' or 'ninja -d explain' names the "
                                                  "prerequisite that sets a job off."},
                    "Nothing that they read is newer than their outputs, but a file that the build "
                    "did not open was edited; they may depend on that");
    else if (suspect)
        judge_blame(
            judge, job->id, unknown,
            "Nothing that they read is newer than their outputs; they may depend on %s without "
            "reading it",
            judge_name(judge, suspect));
    else
        judge_blame(judge, job->id, unknown, "The recording shows no reason why they ran");
}

/* What a generator did to its output is a fact, whatever set the generator off. */
static bool blame_generator(const struct judge *judge, const struct job *job, bool has_doubt)
{
    const struct evidence *evidence = judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    uint32_t path =
        judge->used_output[job->id] ? judge->used_output[job->id] : find_updated(evidence, job);
    if (!path || job->kind != JOB_OTHER || (!facts->output && !facts->last_run_ns))
        return false;
    g_autofree char *title = g_strdup_printf("%s (job %u)", job->tool, job->id);
    /* A file that is added to a folder changes a list of its files. */
    has_doubt |= evidence_output_likeness(evidence, job->id) != LIKENESS_SAME &&
                 (facts->lists_folder || is_after(evidence->newest_unused, facts) ||
                  follows_unopened_edit(judge, job));
    return judge_blame_product(judge, job->id, path, title, has_doubt);
}

static bool blame_build_file(const struct judge *judge, const struct job *job,
                             const struct build_file *file)
{
    if (file->source)
        return judge_blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED, file->source},
                           "%s is newer, and the commands that are generated from it changed",
                           judge_name(judge, file->source));
    if (judge_driver_has(judge, job, TOOL_TRACKS_COMMANDS))
        return judge_blame(judge, job->id, (struct root_cause){CAUSE_COMMAND_CHANGED, file->path},
                           "The commands in %s changed", judge_name(judge, file->path));
    judge_blame_newer(judge, job->id, &(struct input){file->path, .state = file->state});
    return true;
}

/* Whether @program is a make that was told to take some file for new. */
static bool pretends(const struct program *program)
{
    for (char **word = program_args(program);
         tool_has(program->tool, TOOL_WORKS_IN_PASSES) && *word; word++)
        if (starts_with_any(*word, WORDS("-W", "--what-if", "--new-file", "--assume-new")))
            return true;
    return false;
}

/* A job that makes no file has no time by which it could be up to date. */
static bool blame_fileless(const struct scene *scene, const struct job *job)
{
    const struct judge *judge = scene->judge;
    /* Under make it may be one line of a recipe. Ninja remembers a job that left its output alone,
     * but a generator of its files may make it forget.
     */
    if (judge_driver_has(judge, job, TOOL_WORKS_IN_PASSES)
            ? scene->drives_others[job->driver]
            : judge->evidence->regenerates ||
                  judge_newer_build_file(
                      judge, job, contents_previous_build_ns(judge->evidence->contents)) != NULL)
        return false;
    return judge_blame(
        judge, job->id,
        (struct root_cause){
            CAUSE_ALWAYS_RUNS,
            .advice = "If it need not run each time, have its recipe touch a stamp file, and "
                      "make that the target.",
            true},
        "%s always runs: it makes no file that could be up to date", job->name);
}

/* Returns whether @job looks like one that runs in every build. */
static bool blame_habit(const struct scene *scene, const struct job *job)
{
    const struct judge *judge = scene->judge;
    const struct job_evidence *facts = &judge->evidence->jobs[job->id];
    struct root_cause always = {CAUSE_ALWAYS_RUNS};
    if (facts->is_chore)
        return judge_blame(judge, job->id, always,
                           "Small commands that make no file, such as echo, run in every build");
    if (!judge->used_output[job->id] && comparing_is_done_by(judge->jobs, job))
        return judge_blame(judge, job->id, always,
                           "%s always runs, and left its output alone since that had not changed",
                           job->name);
    if (judge->evidence->is_partial || pretends(&judge->jobs->programs[job->driver]) ||
        (judge->earlier && earlier_skipped(judge->earlier, job, facts->output)))
        return false;
    if (!facts->output && !facts->last_run_ns && !(facts->script && scene->has_edits))
        return blame_fileless(scene, job);
    if (scene->has_edits || find_suspect(scene, job) || follows_unopened_edit(judge, job) ||
        (facts->has_other_result && (job->kind != JOB_OTHER || facts->lists_folder)))
        return false;
    always.is_needless = true;
    always.path = facts->output;
    always.advice = "Look for a phony prerequisite, or a target whose name is not that of the file "
                    "that it makes.";
    return judge_blame(judge, job->id, always,
                       "%s always runs: %s was there, and nothing in sight is newer", job->name,
                       facts->output ? judge_name(judge, facts->output) : "its output");
}

static void blame_job(const struct scene *scene, const struct job *job)
{
    const struct judge *judge = scene->judge;
    const struct driver_tree *tree = judge->evidence->graph->tree;
    struct root_cause always = {CAUSE_ALWAYS_RUNS};
    if (!tree->nodes[tree->of_job[job->id]].is_scheduled)
        judge_blame(judge, job->id, always,
                    "No build tool decides what to run, so every step runs each time");
    else if (judge_driver_has(judge, job, TOOL_HIDES_WORK) || job_exit_code(judge->jobs, job) > 0 ||
             !(blame_generator(judge, job, false) || blame_habit(scene, job)))
        blame_nothing(judge, job, find_suspect(scene, job));
}

/* Returns whether @job's driver explains it: by its flags, its own records or a newer build file.
 */
static bool blame_driver(const struct judge *judge, const struct job *job)
{
    const struct evidence *evidence = judge->evidence;
    const struct job_evidence *facts = &evidence->jobs[job->id];
    if (facts->is_chore)
        return false;
    if (job_slots_forces_all(&judge->jobs->programs[job->driver]))
        return judge_blame(judge, job->id, (struct root_cause){CAUSE_ALWAYS_RUNS},
                           "make was told to remake everything, with -B");
    bool tracks = judge_driver_has(judge, job, TOOL_TRACKS_COMMANDS);
    if (tracks && evidence->lost_record && !judge_driver_has(judge, job, TOOL_HIDES_WORK))
        return judge_blame(judge, job->id,
                           (struct root_cause){CAUSE_MISSING_OUTPUT, evidence->lost_record},
                           "%s was missing, so the build tool did not know what was up to date",
                           judge_name(judge, evidence->lost_record));
    const struct build_file *file = judge_newer_build_file(judge, job, facts->last_run_ns);
    g_autofree char *how = NULL;
    if (!file ||
        (tracks && judge->earlier &&
         earlier_compare_command(judge->earlier, job, facts->output, &how) == COMMAND_SAME))
        return false;
    return (evidence_output_likeness(evidence, job->id) == LIKENESS_SAME &&
            blame_generator(judge, job, true)) ||
           blame_build_file(judge, job, file);
}

void habits_judge(const struct judge *judge, const bool *is_open)
{
    const struct jobs *jobs = judge->jobs;
    const struct job_evidence *facts = judge->evidence->jobs;
    g_autofree bool *is_left = g_new0(bool, jobs->count + 1);
    bool builds = false;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        builds |= facts[id].is_candidate && !facts[id].is_chore;
        is_left[id] = is_open[id] && !blame_driver(judge, &jobs->jobs[id]);
    }
    g_autofree bool *drives_others = g_new0(bool, jobs->recording->process_count + 1);
    struct scene scene = {judge, .drives_others = drives_others};
    survey(&scene);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        /* Where something was built, an echo or a touch may well be a line of that recipe. So it
         * is in a shell that goes on to a sub-make. */
        bool is_slight = facts[id].is_chore || (scene.has_edits && !job->outputs->len &&
                                                jobs->programs[job->main].role == ROLE_UTILITY);
        if (is_left[id] && !(is_slight && (builds || jobs->programs[job->driver].is_shell)))
            blame_job(&scene, job);
    }
}
