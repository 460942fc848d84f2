/* A shell script, such as configure, that held the build up with many steps in a row. */
#include "analysis/findings/context.h"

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
        script->alone_ns += concurrency_blocking_ns(context->concurrency, &jobs->jobs[id]);
    }
    return scripts;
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
    finding_advise(finding, tool_is(context->jobs->programs[id].tool, "configure")
                                ? "Keep its answers between builds (Autoconf: --cache-file), or "
                                  "keep the configured folder."
                                : "Move the steps that do not need each other into make or Ninja.");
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
