/* A compiler cache that was asked for many objects, and had none of them. */
#include "analysis/findings/fixes.h"
#include "analysis/graph/rebuild.h"
#include "analysis/tools/path_class.h"

enum {
    LEAST_MISSES = 5,
};

struct cache_survey {
    const char *name;
    guint hits, misses, passed_on;
    int64_t overhead_ns; /* CPU time of the cache itself, and of the preprocessor for it */
    uint32_t folder;     /* its own, if it had to make folders in it; or 0 */
    GHashTable *made;    /* the set of the other folders that it made */
};

/* The folders within a cache have one digit of a hash for their name, whatever others there are. */
static void note_folders(const struct jobs *jobs, const struct process *process,
                         struct cache_survey *survey)
{
    FOR_ACCESSES (access, process) {
        const char *path = jobs_path(jobs, access->path);
        if (access->op != FILE_MKDIR)
            continue;
        g_autofree char *parent = g_path_get_dirname(path);
        if (strlen(path_base(path)) > 1)
            g_hash_table_add(survey->made, GUINT_TO_POINTER(access->path));
        else if (strlen(path_base(parent)) > 1)
            survey->folder = string_table_find(jobs->paths, parent);
    }
}

/* Returns the time that a hit would take out of @job. */
static int64_t survey_job(const struct jobs *jobs, const struct job *job,
                          struct cache_survey *survey)
{
    const struct process *client = NULL;
    bool compiled = false;
    int64_t overhead_ns = 0, own_ns = 0;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct program *program = &jobs->programs[process->id];
        if (tool_has(program->exe, TOOL_CACHE)) {
            client = process->execed && program->source && !client ? process : client;
            own_ns += process_cpu_ns(process);
            note_folders(jobs, process, survey);
        } else if (client && program_compiles(program)) {
            compiled = true;
        } else if (client && tool_has(program->exe, TOOL_COMPILES_ITSELF)) {
            overhead_ns += process_cpu_ns(process);
        }
    }
    if (!client || jobs->programs[client->id].links)
        return 0;
    survey->name = path_base(jobs_path(jobs, client->exe));
    survey->hits += !compiled;
    survey->misses += compiled;
    survey->passed_on += compiled && client->successor;
    survey->overhead_ns += own_ns + overhead_ns;
    int64_t length_ns = recording_last_exec(jobs->recording, client->id)->end_ns - client->start_ns;
    return MAX(length_ns - own_ns, 0);
}

static char *advise(const struct finding_context *context, const struct cache_survey *survey)
{
    if (survey->passed_on == survey->misses)
        return g_strdup_printf("It handed every compile on uncached: see that it is not disabled, "
                               "and what '%s --show-stats -v' counts as uncacheable.",
                               survey->name);
    if (g_hash_table_contains(survey->made, GUINT_TO_POINTER(survey->folder)))
        return g_strdup_printf("Keep %s between builds, or build without %s.",
                               jobs_short_path(context->jobs, survey->folder), survey->name);
    return g_strdup_printf(
        "Unless this was its first build, run 'buildprof diff' on this recording "
        "and an earlier one to see why it missed, or build without %s.",
        survey->name);
}

/* Cargo and Go have a cache of their own, which spares them all code that is not the project's. */
static void find_dependencies(struct finding_context *context, const struct tool *tool)
{
    const struct jobs *jobs = context->jobs;
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    guint count = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (!job->source || jobs->programs[job->driver].tool != tool ||
            job_cache_result(jobs, job) != CACHE_UNKNOWN)
            continue;
        const struct program *main = &jobs->programs[job->main];
        g_autofree char *source = g_strconcat("/", jobs_short_path(jobs, job->source), NULL);
        if (contains_any(source, tool->downloads) ||
            (main->role == ROLE_GO_TOOL &&
             g_strv_contains((const char *const *)program_args(main), "-std"))) {
            cut_ns[id] = job_duration_ns(job);
            count++;
        }
    }
    struct finding *finding =
        count < LEAST_MISSES
            ? NULL
            : fix_report_cuts(context, cut_ns, (struct threshold){MINOR_PERCENT, 50 * NS_PER_MS},
                              "%s ran %u compiles of code that is not the project's",
                              tool->names[0], count);
    if (!finding)
        return;
    finding->is_upper_bound = true;
    finding_evidence(finding, "the saving is for a build with the same dependencies and flags");
    finding->advice = g_strdup(tool->advice.cache);
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    find_dependencies(context, catalog_find("cargo"));
    find_dependencies(context, catalog_find("go"));
    if (!context->causes->is_clean) /* an incremental build compiles only what has changed */
        return;
    g_autofree bool *is_candidate = rebuild_find_candidates(context->graph);
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    g_autoptr(GHashTable) made = g_hash_table_new(NULL, NULL);
    struct cache_survey survey = {.made = made};
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (is_candidate[id] && jobs->jobs[id].kind == JOB_COMPILE &&
            !job_exit_code(jobs, &jobs->jobs[id]))
            cut_ns[id] = survey_job(jobs, &jobs->jobs[id], &survey);
    if (survey.hits || survey.misses < LEAST_MISSES)
        return;
    struct finding *finding = fix_report_cuts(
        context, cut_ns, (struct threshold){MINOR_PERCENT, 50 * NS_PER_MS},
        "%s had none of the %u objects that it was asked for", survey.name, survey.misses);
    if (!finding)
        return;
    finding->is_upper_bound = true;
    if (survey.folder)
        finding_evidence(finding, "it started empty, and made its own folder");
    finding_evidence(finding, "the saving is for a build in which no source has changed");
    finding_evidence(finding, "asking it cost %s of CPU time",
                     units_duration(survey.overhead_ns).text);
    finding->advice = advise(context, &survey);
}

const struct finding_kind cold_cache_finding = {"cold-cache", find, .needs = ASPECT_FILES};
