/* A shell script, or the configuring of CMake or Meson, that held the build up with many steps in a
 * row. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/waste/configure_checks.h"
#include "analysis/tools/path_class.h"

enum {
    LEAST_STEPS = 20,
    LEAST_TRIAL_STEPS = 10, /* with fewer, the folder may have been configured before */
};

struct script {
    uint32_t owner; /* for any process: the outermost script above it, short of a scheduler; or 0 */
    uint32_t steps;
    int64_t alone_ns, start_ns, end_ns;
};

static struct script *survey_scripts(const struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    struct script *scripts = g_new0(struct script, context->recording->process_count + 1);
    for (uint32_t id = 1; id <= context->recording->process_count; id++) {
        const struct program *program = &jobs->programs[id];
        uint32_t above = scripts[context->recording->processes[id].parent].owner;
        bool is_script = jobs->is_driver[id] && program->is_shell && program->role != ROLE_RECIPE;
        if (!jobs->is_driver[id] || program->role != ROLE_SCHEDULER)
            scripts[id].owner = above || !is_script ? above : id;
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct script *script = &scripts[scripts[jobs->jobs[id].root].owner];
        struct step_times times = context_times(context, &jobs->jobs[id]);
        script->start_ns = script->steps++ ? script->start_ns : times.start_ns;
        script->end_ns = MAX(script->end_ns, times.end_ns);
        script->alone_ns += context_blocking_ns(context, &jobs->jobs[id]);
    }
    return scripts;
}

static bool is_given_cache(const struct program *script)
{
    for (char **arg = program_args(script); *arg; arg++)
        if (g_strv_contains(WORDS("-C", "--config-cache"), *arg) ||
            (g_str_has_prefix(*arg, "--cache-file") && !g_str_has_suffix(*arg, "/dev/null")))
            return true;
    return false;
}

/* Returns the fix that leaves out the steps of script @id whose answers a cache would have. */
static struct fix *cache_answers(const struct finding_context *context,
                                 const struct script *scripts,
                                 const struct configure_checks *checks, uint32_t id)
{
    const struct jobs *jobs = context->jobs;
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    for (uint32_t job = 1; job <= jobs->count; job++)
        if (scripts[jobs->jobs[job].root].owner == id && checks->of_job[job])
            cut_ns[job] = job_duration_ns(&jobs->jobs[job]);
    return fix_from_cuts(context, cut_ns);
}

static struct finding *report(struct finding_context *context, const struct script *scripts,
                              uint32_t id, int64_t saving_ns)
{
    struct finding *finding =
        context_report(context, saving_ns, "The script %s ran %u steps one after another",
                       context->jobs->programs[id].name, scripts[id].steps);
    finding_evidence(
        finding, "it ran from %s to %s; its steps had the machine to themselves for %s",
        units_duration(scripts[id].start_ns).text, units_duration(scripts[id].end_ns).text,
        units_duration(scripts[id].alone_ns).text);
    for (uint32_t job = 1; job <= context->jobs->count; job++) {
        if (scripts[context->jobs->jobs[job].root].owner == id)
            finding_add_job(finding, job);
    }
    return finding;
}

static bool report_cache(struct finding_context *context, const struct script *scripts,
                         const struct configure_checks *checks, uint32_t id)
{
    g_autoptr(fix) fix = cache_answers(context, scripts, checks, id);
    int64_t saving_ns = fix_saving_ns(context, fix);
    if (!context_matters(context, saving_ns, 5, 500 * NS_PER_MS))
        return false;
    struct finding *finding = report(context, scripts, id, saving_ns);
    finding->fix = g_steal_pointer(&fix);
    finding_evidence(finding, "the saving is that of its test programs, if it caches them all");
    finding_advise(
        finding,
        "Keep its answers between builds (--cache-file), and see that config.h stays the same, as "
        "some scripts cache wrongly. To keep the configured folder saves the rest too.");
    return true;
}

static bool lacks_cache(const struct finding_context *context, uint32_t id)
{
    return configure_is_autoconf(context, id) && !is_given_cache(&context->jobs->programs[id]);
}

static const char *advise(const struct finding_context *context, uint32_t id)
{
    if (!tool_has(context->jobs->programs[id].tool, TOOL_CONFIGURES))
        return "Run the steps that do not need each other side by side, as rules of a build file.";
    return lacks_cache(context, id)
               ? "Keep the configured folder between builds; --cache-file would save little of "
                 "this."
               : "Keep what it made between builds, and run it only when its inputs change.";
}

static void report_bound(struct finding_context *context, const struct script *scripts, uint32_t id)
{
    struct finding *finding = report(context, scripts, id, scripts[id].alone_ns);
    finding->is_upper_bound = true;
    finding->advice = g_strdup(advise(context, id));
}

/* Generators share one finding, as a project with many parts may have one for each. */
static void find_generators(struct finding_context *context)
{
    const struct driver_tree *tree = context->graph->tree;
    const struct jobs *jobs = context->jobs;
    /* By node: the outermost generator at or above it, and the steps of that one's test programs.
     */
    g_autofree uint32_t *owners = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *trials = g_new0(uint32_t, tree->count);
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        owners[id] = owners[node->parent]                ? owners[node->parent]
                     : driver_tree_generates(tree, node) ? id
                                                         : 0;
        if (owners[id] && node->job)
            trials[owners[id]] +=
                path_is_trial(jobs_path(jobs, context->recording->processes[node->process].cwd));
    }
    g_autoptr(fix) fix = fix_new((struct fix){.only = g_new0(bool, jobs->count + 1)});
    uint32_t steps = 0, trial_steps = 0, first = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t owner = owners[tree->of_job[id]];
        fix->only[id] = trials[owner] < LEAST_TRIAL_STEPS;
        steps += !fix->only[id];
        first = first || fix->only[id] ? first : owner;
    }
    for (uint32_t id = 1; id < tree->count; id++)
        trial_steps += trials[id] < LEAST_TRIAL_STEPS ? 0 : trials[id];
    int64_t saving_ns = steps ? fix_saving_ns(context, fix) : 0;
    if (!context_matters(context, saving_ns, 5, 500 * NS_PER_MS))
        return;
    const char *name = jobs->programs[tree->nodes[first].process].name;
    struct finding *finding = context_report(
        context, saving_ns, "Configuring with %s ran %u steps one after another", name, steps);
    finding_evidence(finding, "%u of them were for its test programs", trial_steps);
    for (uint32_t id = 1; id <= jobs->count; id++)
        finding_add_job(finding, fix->only[id] ? 0 : id);
    finding_advise(finding,
                   "Keep the configured folder between builds, and only build in it: that runs %s "
                   "again when it must.",
                   name);
    finding->fix = g_steal_pointer(&fix);
}

static void find(struct finding_context *context)
{
    find_generators(context);
    g_autofree struct script *scripts = survey_scripts(context);
    g_autoptr(configure_checks) checks = NULL;
    for (uint32_t id = 1; id <= context->recording->process_count; id++) {
        const struct script *script = &scripts[id];
        if (script->steps < LEAST_STEPS ||
            !context_matters(context, script->end_ns - script->start_ns, 5, 500 * NS_PER_MS))
            continue;
        if (lacks_cache(context, id)) {
            checks = checks ? checks : configure_checks_find(context);
            if (report_cache(context, scripts, checks, id))
                continue;
        }
        if (context->cores > 1 && context_matters(context, script->alone_ns, 20, NS_PER_S))
            report_bound(context, scripts, id);
    }
}

const struct finding_kind serial_script_finding = {"serial-script", find};
