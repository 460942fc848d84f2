/* A shell or an interpreter that started so often that starting it is much of the build. */
#include "analysis/findings/fixes.h"
#include "analysis/graph/rebuild.h"
#include "analysis/tools/path_class.h"
#include "base/tally.h"

enum {
    LEAST_STARTS = 100,
    /* To end takes about this part of what it took to start. No access marks where that begins. */
    EXIT_DIVISOR = 4,
};

static bool is_own_code(const struct finding_context *context, const struct file_access *access)
{
    const char *path = recording_path(context->recording, access->path);
    return access->op == FILE_MISS ||
           access->flags & (FILE_EXECUTED | FILE_DIRECTORY | FILE_SPECIAL) ||
           (access->op == FILE_READ &&
            (path_is_installed(path, context->recording) || path_is_environment(path, "") ||
             g_str_equal(path_base(path), "pyvenv.cfg") ||
             path_has_extension(path,
                                WORDS("py", "pyc", "pth", "so", "pl", "pm", "rb", "js", "sh"))));
}

/* It has started once it has loaded the last of its own code before it touches anything else. */
static int64_t overhead_ns(const struct finding_context *context, const struct process *process)
{
    int64_t until_ns = process->first_child
                           ? context->recording->processes[process->first_child].start_ns
                           : process->end_ns;
    int64_t up_ns = process->start_ns;
    FOR_ACCESSES (access, process) {
        if (access->ts_ns > until_ns ||
            (access->path != process->script && !is_own_code(context, access)))
            break;
        up_ns = access->ts_ns;
    }
    int64_t start_ns = up_ns - process->start_ns;
    /* An import may come late, after a sleep. */
    return MIN(start_ns + MIN(start_ns / EXIT_DIVISOR, process->end_ns - up_ns),
               process_cpu_ns(process) + MAX(process->usage.queued_ns, 0));
}

/* Returns the shell or interpreter that process @id starts, or NULL. What configure runs is fixed.
 */
static const struct tool *started_by(const struct finding_context *context,
                                     const bool *is_candidate, uint32_t id)
{
    const struct jobs *jobs = context->jobs;
    const struct job *job = &jobs->jobs[jobs->job_of[id]];
    if (!context->recording->processes[id].execed || !jobs->job_of[id] ||
        !tool_has(jobs->programs[id].exe, TOOL_SHELL | TOOL_INTERPRETER))
        return NULL;
    return is_candidate[job->id] || job_slots_is_shell_function(jobs, job->root)
               ? jobs->programs[id].exe
               : NULL;
}

static char *advise(const struct jobs *jobs, const struct program *example)
{
    const struct job *job = &jobs->jobs[jobs->job_of[example->process->id]];
    if (example->role != ROLE_RECIPE)
        return g_strdup_printf("Have %s take many inputs in one run, and give each core one run.",
                               example->name);
    if (job_slots_is_shell_function(jobs, job->root))
        return g_strdup("Use make's own functions in place of $(shell ...), or have one command "
                        "work on the whole list.");
    if (tool_has(jobs->programs[job->driver].tool, TOOL_WORKS_IN_PASSES))
        return g_strdup("make starts a shell for each line that has quotes, pipes or redirections: "
                        "do the work of many such lines in one.");
    return g_strdup("Do the work of many such commands in one.");
}

static void examine(struct finding_context *context, const bool *is_candidate, uint32_t exe)
{
    const struct jobs *jobs = context->jobs;
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    g_autoptr(tally) scripts = tally_new();
    g_autoptr(GHashTable) examples = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t total_ns = 0;
    guint count = 0;
    for (uint32_t id = 1; id <= context->recording->process_count; id++) {
        const struct process *process = &context->recording->processes[id];
        if (process->exe != exe || !started_by(context, is_candidate, id))
            continue;
        int64_t own_ns = overhead_ns(context, process);
        if (tally_add(scripts, jobs->programs[id].name, own_ns, 1)->count > 1) /* one has to stay */
            cut_ns[jobs->job_of[id]] += own_ns;
        g_hash_table_insert(examples, (char *)jobs->programs[id].name, &jobs->programs[id]);
        total_ns += own_ns;
        count++;
    }
    struct finding *finding =
        fix_report_cuts(context, cut_ns, (struct threshold){5, 100 * NS_PER_MS},
                        "%s was started %u times", path_base(jobs_path(jobs, exe)), count);
    if (!finding)
        return;
    finding_evidence(finding, "to start and end it took about %s each time, and %s in all",
                     units_duration((double)total_ns / count).text, units_duration(total_ns).text);
    tally_rank(scripts);
    FOR_FIRST_ITEMS (const struct tally_row, row, scripts->rows, EXAMPLES_PER_FINDING) {
        const struct program *example = g_hash_table_lookup(examples, row->name);
        g_autofree char *command = context_command(example->process);
        finding_evidence(finding, "%u like: %s", (guint)row->count, command);
    }
    finding->advice = advise(jobs, g_hash_table_lookup(examples, tally_row(scripts, 0)->name));
}

static void find(struct finding_context *context)
{
    if (!context->build->has_files)
        return;
    g_autofree bool *is_candidate = rebuild_find_candidates(context->graph);
    g_autofree uint32_t *starts = g_new0(uint32_t, string_table_end(context->recording->paths));
    guint examined = 0;
    for (uint32_t id = 1; id <= context->recording->process_count; id++) {
        uint32_t exe = context->recording->processes[id].exe;
        if (started_by(context, is_candidate, id) && ++starts[exe] == LEAST_STARTS &&
            examined++ < FINDINGS_PER_KIND)
            examine(context, is_candidate, exe);
    }
}

const struct finding_kind many_starts_finding = {"many-starts", find, .needs = ASPECT_FILES};
