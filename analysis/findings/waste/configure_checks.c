#include "analysis/findings/waste/configure_checks.h"

#include "analysis/findings/repeats.h"
#include "analysis/tools/path_class.h"

enum {
    /* Whether the compiler works, its suffix for programs, and whether it is a cross compiler. */
    UNCACHED_CHECKS = 3,
};

struct script {
    uint32_t owner;       /* for any process: the innermost Autoconf script at or above it, or 0 */
    uint32_t check_count; /* so far */
    uint32_t last_check;
    uint64_t defines_size; /* of confdefs.h, which is pasted into each test program */
};

/* configure starts again under a better shell, so the last of its execs is the one that shows. */
bool configure_is_autoconf(const struct finding_context *context, uint32_t id)
{
    if (!tool_has(context->jobs->programs[id].tool, TOOL_CONFIGURES))
        return false;
    FOR_ACCESSES (access, recording_last_exec(context->recording, id))
        if (g_strv_contains(WORDS("confdefs.h", "config.log"),
                            path_base(recording_path(context->recording, access->path))))
            return true;
    return false;
}

/* What one step of a script did with the test program. */
struct step_survey {
    bool takes_part, compiles;
    uint64_t key;
};

static void survey_read(const struct finding_context *context, struct script *script,
                        const struct program *program, const struct file_access *access,
                        struct step_survey *survey)
{
    const char *path = recording_path(context->recording, access->path), *name = path_base(path);
    uint64_t size = recording_state(context->recording, access, STATE_FOUND)->size;
    if (g_str_equal(name, "confdefs.h")) {
        script->defines_size = program_is_toolchain(program) ? 0 : size;
    } else if (tool_has(program->exe, TOOL_COMPILES_ITSELF) && path_is_source(path) &&
               g_str_has_prefix(name, "conftest")) {
        survey->compiles = true;
        survey->key += hash_mix(1, size - script->defines_size);
    } else if (path_is_header(path) && path_is_installed(path, context->recording)) {
        survey->key += hash_mix(2, access->path);
    }
}

static struct step_survey survey_step(const struct finding_context *context, struct script *script,
                                      const struct job *job)
{
    const struct jobs *jobs = context->jobs;
    struct step_survey survey = {0};
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        for (char **word = process_arguments(process); process->execed && *word; word++)
            survey.takes_part |= strstr(*word, "conftest") != NULL;
        FOR_ACCESSES (access, process) {
            survey.takes_part |=
                g_str_has_prefix(path_base(jobs_path(jobs, access->path)), "conftest");
            if (access->op == FILE_READ)
                survey_read(context, script, &jobs->programs[process->id], access, &survey);
        }
    }
    survey.key = hash_mix(survey.key, job_exit_code(jobs, job));
    for (char **word = program_args(&jobs->programs[job->main]); *word; word++)
        survey.key = hash_mix_word(survey.key, *word);
    return survey;
}

struct configure_checks *configure_checks_find(const struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    const struct recording *recording = context->recording;
    struct configure_checks *checks = g_new(struct configure_checks, 1);
    *checks = (struct configure_checks){g_array_new(FALSE, TRUE, sizeof(struct configure_check)),
                                        g_new0(uint32_t, jobs->count + 1)};
    g_array_set_size(checks->all, 1);
    g_autofree struct script *scripts = g_new0(struct script, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        uint32_t above = scripts[process->parent].owner;
        bool is_restart =
            above && recording->processes[above].last_successor == process->last_successor;
        bool is_script = process->execed && !jobs->job_of[id] && !is_restart &&
                         configure_is_autoconf(context, id);
        scripts[id].owner = is_script ? id : above;
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t owner = scripts[jobs->jobs[id].root].owner;
        if (!owner)
            continue;
        struct script *script = &scripts[owner];
        struct step_survey survey = survey_step(context, script, &jobs->jobs[id]);
        if (survey.compiles && ++script->check_count > UNCACHED_CHECKS) {
            script->last_check = checks->all->len;
            g_array_append_vals(checks->all, (&(struct configure_check){owner, survey.key}), 1);
        }
        checks->of_job[id] = survey.takes_part ? script->last_check : 0;
    }
    return checks;
}

void configure_checks_free(struct configure_checks *checks)
{
    g_array_unref(checks->all);
    g_free(checks->of_job);
    g_free(checks);
}
