/* A shell script, such as configure, that held the build up with many steps in a row. */
#include "analysis/findings/context.h"
#include "analysis/tools/path_class.h"

enum {
    LEAST_STEPS = 20,
};

struct script {
    uint32_t owner; /* for any process: the outermost script above it, short of a scheduler; or 0 */
    uint32_t steps;
    int64_t alone_ns, end_ns;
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
        script->steps++;
        script->end_ns = MAX(script->end_ns, jobs->jobs[id].end_ns);
        script->alone_ns += context_blocking_ns(context, &jobs->jobs[id]);
    }
    return scripts;
}

/* @script is the last of its execs, since configure starts again under a better shell. */
static bool is_autoconf(const struct finding_context *context, const struct process *script)
{
    FOR_ACCESSES (access, script)
        if (g_strv_contains(WORDS("confdefs.h", "config.log"),
                            path_base(recording_path(context->recording, access->path))))
            return true;
    return false;
}

static bool is_given_cache(const struct program *script)
{
    for (char **arg = program_args(script); *arg; arg++)
        if (g_strv_contains(WORDS("-C", "--config-cache"), *arg) ||
            (g_str_has_prefix(*arg, "--cache-file") && !g_str_has_suffix(*arg, "/dev/null")))
            return true;
    return false;
}

static char *advise(const struct finding_context *context, uint32_t id)
{
    const struct program *script = &context->jobs->programs[id];
    if (!tool_has(script->tool, TOOL_CONFIGURES))
        return g_strdup(
            "Run the steps that do not need each other side by side, as rules of a build file.");
    if (is_autoconf(context, recording_last_exec(context->recording, id)) &&
        !is_given_cache(script))
        return g_strdup(
            "Keep its answers between builds (--cache-file), or keep the configured folder.");
    return g_strdup("Keep what it made between builds, and run it only when its inputs change.");
}

static void report(struct finding_context *context, const struct script *scripts, uint32_t id)
{
    const struct process *process = &context->recording->processes[id];
    const char *name = context->jobs->programs[id].name;
    struct finding *finding =
        context_report(context, scripts[id].alone_ns,
                       "The script %s ran %u steps one after another", name, scripts[id].steps);
    finding_evidence(
        finding, "it ran from %s to %s; its steps had the machine to themselves for %s",
        units_duration(process->start_ns).text, units_duration(scripts[id].end_ns).text,
        units_duration(scripts[id].alone_ns).text);
    for (uint32_t job = 1; job <= context->jobs->count; job++) {
        if (scripts[context->jobs->jobs[job].root].owner == id)
            finding_add_job(finding, job);
    }
    finding->is_upper_bound = true;
    finding->advice = advise(context, id);
}

static void find(struct finding_context *context)
{
    g_autofree struct script *scripts = survey_scripts(context);
    for (uint32_t id = 1; id <= context->recording->process_count && context->cores > 1; id++) {
        if (scripts[id].steps >= LEAST_STEPS &&
            context_matters(context, scripts[id].alone_ns, 20, NS_PER_S))
            report(context, scripts, id);
    }
}

const struct finding_kind serial_script_finding = {"serial-script", find};
