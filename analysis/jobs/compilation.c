#include "analysis/jobs/compilation.h"

#include "analysis/tools/path_class.h"
#include "model/compiler_args.h"

static const char *const output_flags[] = {"-o", "-MF", "-MT", "-MQ", "-MJ", NULL};

static bool is_source(const char *argument, bool language_given)
{
    if (!*argument || *argument == '-' || *argument == '@' || path_is_device(argument))
        return false;
    return language_given || path_is_source(argument);
}

static const char *output_flag_of(const char *argument)
{
    for (const char *const *flag = output_flags; *flag; flag++) {
        if (g_str_has_prefix(argument, *flag))
            return *flag;
    }
    return NULL;
}

/* Fills in all that follows from compilation->argv. Returns whether it compiles anything. */
static bool assign_roles(struct compilation *compilation, const struct tool *tool)
{
    char **argv = compilation->argv;
    bool language_given = false;
    compilation->roles = g_new0(uint8_t, g_strv_length(argv));
    for (guint i = 1; argv[i]; i++) {
        const char *argument = argv[i];
        if (argument[0] == '-' && argument[1] && strchr("IDW", argument[1]) && argument[2])
            continue; /* most of a long command line, and nothing that concerns us */
        const char *output_flag = output_flag_of(argument);
        if (output_flag) {
            const char *value = argument + strlen(output_flag);
            compilation->roles[i] = ARGUMENT_OUTPUT;
            if (!*value && argv[i + 1]) {
                value = argv[++i];
                compilation->roles[i] = ARGUMENT_OUTPUT;
            }
            if (strcmp(output_flag, "-o") == 0)
                compilation->output = value;
        } else if (is_source(argument, language_given)) {
            compilation->roles[i] = ARGUMENT_SOURCE;
            compilation->source_count++;
        } else {
            i += argv[i + 1] && compiler_args_takes_value(tool->valued_flags, argument);
            if (g_str_has_prefix(argument, "-x"))
                language_given = !g_str_has_suffix(argv[i], "none");
        }
    }
    return compilation->source_count > 0;
}

static void compilation_clear(gpointer compilation)
{
    g_free(((struct compilation *)compilation)->roles);
}

GArray *compilations_find(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct compilation));
    g_array_set_clear_func(found, compilation_clear);
    g_autofree bool *in_compiler = g_new0(bool, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        const struct program *program = &jobs->programs[id];
        in_compiler[id] = in_compiler[process->parent];
        if (in_compiler[id] || !process->execed || program->role != ROLE_CC ||
            program->kind != JOB_COMPILE)
            continue;
        in_compiler[id] = true;
        struct compilation compilation = {process, program_args(program) - 1};
        if (assign_roles(&compilation, program->tool))
            g_array_append_val(found, compilation);
        else
            compilation_clear(&compilation);
    }
    return found;
}

char *compilation_path(const struct recording *recording, const struct compilation *compilation,
                       const char *argument)
{
    const char *cwd = recording_path(recording, compilation->process->cwd);
    return g_canonicalize_filename(argument, g_path_is_absolute(cwd) ? cwd : "/");
}

bool compilation_is_probe(const struct recording *recording, const struct compilation *compilation,
                          const char *source)
{
    return path_is_trial(recording_path(recording, compilation->process->cwd)) ||
           path_is_trial(source) || g_str_has_prefix(path_base(source), "conftest");
}
