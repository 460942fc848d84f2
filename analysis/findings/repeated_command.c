/* The same command, run over and over on files that had not changed. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/repeats.h"

enum {
    LEAST_RUNS = 5,
    MAX_CANDIDATES = 64,
};

/* What came through a standard input is not recorded. The build's own input is no one job's. */
static bool may_read_its_input(const struct jobs *jobs, const struct process *process)
{
    const struct recording *recording = jobs->recording;
    const char *input = process->context->stdio[0];
    const struct process *root = &recording->processes[jobs->jobs[jobs->job_of[process->id]].root];
    /* Make gives all but one of its running recipes a pipe that no one writes to. */
    bool is_from_make =
        input == root->context->stdio[0] && jobs->programs[root->parent].role == ROLE_SCHEDULER;
    if (!(recording->start.facts & FACT_DESCRIPTORS))
        return process != root || !is_from_make;
    return input && !is_from_make && input != recording->processes[1].context->stdio[0] &&
           strcmp(input, "/dev/null") != 0;
}

static bool is_comparable(const struct jobs *jobs, const struct process *process)
{
    return process->execed && jobs->job_of[process->id] &&
           !tool_has(jobs->programs[process->id].tool, TOOL_MEANT_TO_REPEAT) &&
           !may_read_its_input(jobs, process);
}

static uint64_t command_key(const struct jobs *jobs, const struct process *process)
{
    /* For other programs the directory shows in the files that they open. */
    enum role role = jobs->programs[process->id].role;
    uint64_t key =
        hash_mix(process->exe, role == ROLE_UTILITY || role == ROLE_RECIPE ? process->cwd : 0);
    for (char **word = process_arguments(process); *word; word++)
        key = hash_mix_word(key, *word);
    return key;
}

static bool matters(const struct finding_context *context, const struct run_group *group)
{
    return context_matters(context, group->wasted_ns, 3, 20 * NS_PER_MS);
}

static struct run mark_run(struct finding_context *context, uint32_t process, bool *marks)
{
    struct run run = repeats_describe(context, process);
    FOR_ROWS (const uint32_t, id, context->run_processes)
        marks[*id] = true;
    return run;
}

static const char *advise(const struct jobs *jobs, const uint32_t *ids, guint count)
{
    const struct job *first = &jobs->jobs[jobs->job_of[ids[0]]];
    guint of_first_driver = 0, of_first_job = 0;
    for (guint i = 0; i < count; i++) {
        of_first_driver += jobs->jobs[jobs->job_of[ids[i]]].driver == first->driver;
        of_first_job += jobs->job_of[ids[i]] == first->id;
    }
    if (of_first_job == count)
        return "Run it once, and keep the result in a variable or a file.";
    if (job_slots_is_shell_function(jobs, first->root))
        return of_first_driver > 1
                   ? "Assign the $(shell ...) to a variable with :=, so that make runs it once."
                   : "Each sub-make runs it again: run it in the top makefile, and export the "
                     "result.";
    if (jobs->programs[first->driver].role == ROLE_SCHEDULER)
        return "Give it a rule of its own that saves the result in a file, and have the others "
               "read that.";
    return "Run it once, and keep the result in a variable or a file.";
}

static void report(struct finding_context *context, const struct run_group *group,
                   bool *is_reported)
{
    const struct process *processes = context->recording->processes;
    const uint32_t *ids = &g_array_index(group->processes, uint32_t, 0);
    guint count = group->processes->len;
    g_autofree char *command = context_command(&processes[ids[0]]);
    g_autofree int64_t *cut_ns = g_new0(int64_t, context->jobs->count + 1);
    run_group_cut(context, group, cut_ns);
    struct fix *fix = fix_from_cuts(context, cut_ns);
    int64_t saving_ns = fix_saving_ns(context, fix);
    /* make starts nothing during a $(shell ...), but a replay overrates what that holds up. */
    fix->is_overrated = !context->is_elsewhere && saving_ns > group->wasted_ns &&
                        job_slots_is_shell_function(
                            context->jobs, context->jobs->jobs[context->jobs->job_of[ids[0]]].root);
    if (fix->is_overrated)
        saving_ns = group->wasted_ns;
    struct finding *finding =
        context_report(context, saving_ns, "The same command ran %u times: %s", count, command);
    finding->fix = fix;
    finding_evidence(finding, "the repeats took %s, %s each, and read the same unchanged files",
                     units_duration(group->total_ns).text,
                     units_duration((double)group->total_ns / (count - 1)).text);
    if (processes[ids[0]].parent) {
        g_autofree char *parent = context_command(&processes[processes[ids[0]].parent]);
        finding_evidence(finding, "first started at %s by: %s",
                         units_duration(processes[ids[0]].start_ns).text, parent);
    }
    for (guint i = 0; i < count; i++) {
        mark_run(context, ids[i], is_reported);
        finding_add_job(finding, context->jobs->job_of[ids[i]]);
    }
    finding_advise(finding, "%s", advise(context->jobs, ids, count));
}

/* Divides the runs of one command line by what they worked on. */
static void examine(struct finding_context *context, const struct run_group *same_line,
                    bool *is_reported)
{
    const struct recording *recording = context->recording;
    g_autoptr(GHashTable) groups = run_groups_new();
    g_autofree bool *is_counted = g_memdup2(is_reported, recording->process_count + 1);
    for (guint i = 0; i < same_line->processes->len; i++) {
        uint32_t id = g_array_index(same_line->processes, uint32_t, i);
        if (is_counted[id])
            continue;
        struct run run = mark_run(context, id, is_counted);
        /* The amount read tells apart most runs that were fed through a descriptor. */
        uint64_t key =
            hash_mix(hash_mix(run.inputs, run.outputs), recording->processes[id].usage.read_bytes);
        run_groups_add(context, groups, key, &run);
    }
    g_autoptr(GPtrArray) ranked = run_groups_rank(groups, LEAST_RUNS);
    if (ranked->len && matters(context, ranked->pdata[0]))
        report(context, ranked->pdata[0], is_reported);
}

static void find(struct finding_context *context)
{
    const struct recording *recording = context->recording;
    if (!context->build->has_files)
        return;
    g_autoptr(GHashTable) lines = run_groups_new();
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (is_comparable(context->jobs, process))
            run_groups_add(
                context, lines, command_key(context->jobs, process),
                &(struct run){id, process->start_ns, recording_last_exec(recording, id)->end_ns});
    }

    /* A command takes longer than those it starts, so it comes first and they are left out. */
    g_autoptr(GPtrArray) ranked = run_groups_rank(lines, LEAST_RUNS);

    /* By process id: it is part of a run that a finding has counted. */
    g_autofree bool *is_reported = g_new0(bool, recording->process_count + 1);

    for (guint i = 0; i < ranked->len && matters(context, ranked->pdata[i]); i++) {
        if (i == MAX_CANDIDATES) {
            context_note_limit(context);
            break;
        }
        examine(context, ranked->pdata[i], is_reported);
    }
}

const struct finding_kind repeated_command_finding = {
    "repeated-command", find, .needs = ASPECT_FILES,
    .limit = "Only the 64 costliest repeated command lines were examined, so a repeated-command "
             "finding may be missing."};
