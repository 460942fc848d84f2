#include "analysis/tools/program.h"

#include "analysis/tools/path_class.h"
#include "model/compiler_args.h"

#include <string.h>

static const char *find_option(char **args, const char *option)
{
    size_t length = strlen(option);
    for (char **arg = args; *arg; arg++) {
        if (strcmp(*arg, option) == 0)
            return arg[1];
        if (strncmp(*arg, option, length) == 0 && (*arg)[length] == '=')
            return *arg + length + 1;
    }
    return NULL;
}

const char *program_option(const struct program *program, const char *option)
{
    return find_option(program_args(program), option);
}

/* Runs for every argument of every process, and most differ from a word by their second byte. */
static bool is_one_of(const char *arg, const char *const *words)
{
    for (; *words; words++)
        if (arg[0] == (*words)[0] && arg[1] == (*words)[1] && strcmp(arg, *words) == 0)
            return true;
    return false;
}

/* Makes the word at @arg the program, and those after it the arguments. */
static void shift_to(struct program *program, char **argv, char **arg)
{
    program->name = path_base(*arg);
    program->first_arg = arg + 1 - argv;
}

static void set_tool(struct program *program, const struct tool *tool)
{
    program->tool = tool;
    program->role = tool ? tool->role : ROLE_UNKNOWN;
}

/* Looks past a shell or interpreter, to the script or the text that it was given. */
static void look_past_interpreter(struct program *program, char **argv)
{
    bool has_text = false;
    char **arg = argv + program->first_arg;
    for (; *arg && (**arg == '-' || **arg == '+'); arg++) {
        if ((*arg)[1] == '-')
            continue;
        char last = (*arg)[strlen(*arg) - 1];
        has_text |= program->is_shell ? strchr(*arg, 'c') != NULL : last == 'c' || last == 'e';
        if (program->is_shell && last == 'o' && arg[1])
            arg++;
    }
    if (*arg && !has_text) {
        shift_to(program, argv, arg);
        set_tool(program, catalog_find(program->name));
    } else if (*arg && program->is_shell) {
        program->role = ROLE_RECIPE;
        program->recipe_arg = arg - argv;
    } else if (*arg && strstr(*arg, "<pip-setuptools-caller>")) {
        shift_to(program, argv, arg);
        program->name = "setup.py";
        set_tool(program, catalog_find(program->name));
    }
}

/* Looks past a JVM's options, to the class or the jar that it runs. */
static void look_past_jvm(struct program *program, char **argv)
{
    char **arg = argv + program->first_arg;
    for (; *arg && (**arg == '-' || **arg == '@'); arg++)
        arg += arg[1] && g_strv_contains(program->exe->valued_flags, *arg);
    if (!*arg)
        return;
    shift_to(program, argv, arg);
    const struct tool *tool = catalog_find(program->name);
    set_tool(program, tool && tool->role == ROLE_BUILD_TOOL ? tool : NULL);
    const char *dot = strrchr(program->name, '.');
    if (program->tool)
        program->name = program->tool->names[0];
    else if (dot && g_ascii_isupper(dot[1])) /* a class goes without its package */
        program->name = dot + 1;
}

static void find_role(struct program *program, char **argv, const char *exe, const char *script)
{
    program->exe = catalog_find_binary(path_base(exe));
    program->is_shell = tool_has(program->exe, TOOL_SHELL);
    program->name = *script ? path_base(script) : program->name;
    set_tool(program, (*script ? catalog_find : catalog_find_binary)(program->name));
    if (!*script && tool_has(program->tool, TOOL_SHELL | TOOL_INTERPRETER)) {
        program->is_shell = tool_has(program->tool, TOOL_SHELL);
        look_past_interpreter(program, argv);
    } else if (!*script && tool_is(program->exe, "java")) {
        look_past_jvm(program, argv);
    } else if (!*script && strstr(exe, "/pkg/tool/")) {
        set_tool(program, catalog_find("go tool"));
    }

    /* A cache is known by its compiler, so that a hit and a miss are the same job. */
    while (tool_has(program->tool, TOOL_LAUNCHER) && argv[program->first_arg] &&
           *argv[program->first_arg] != '-') {
        shift_to(program, argv, argv + program->first_arg);
        set_tool(program, catalog_find_binary(program->name));
        program->role = MAX(program->role, ROLE_TOOL_WRAPPER);
        program->is_launched = true;
    }
    /* A link may give a program any name. */
    if (!program->tool && !*script && !program->is_launched &&
        !tool_has(program->exe, TOOL_SHELL | TOOL_INTERPRETER))
        set_tool(program, program->exe);
    for (char **arg = argv + program->first_arg;
         program->tool && program->tool->helper_modes && *arg; arg++)
        if (is_one_of(*arg, program->tool->helper_modes))
            program->role = ROLE_UTILITY;
}

/* What a compiler or linker was given, apart from what struct program keeps. */
struct request {
    uint32_t operands;        /* files, sources included */
    const char *last_other;   /* the last of those that is not named like a source */
    bool has_null, has_stdin; /* /dev/null or "-" is an input */
    bool compiles_only, preprocesses_only, skips_link, asks_question, asks_version;
};

static void read_flag(struct request *request, const char *flag)
{
    request->has_stdin |= !flag[1];
    if (!flag[1] || !strchr("cSEMvVf#-", flag[1]))
        return;
    request->compiles_only |= is_one_of(flag, WORDS("-c", "-S"));
    request->preprocesses_only |= is_one_of(flag, WORDS("-E"));
    request->skips_link |= is_one_of(flag, WORDS("-c", "-S", "-fsyntax-only", "-cc1"));
    request->asks_version |= is_one_of(flag, WORDS("-v", "-V", "--version"));
    request->asks_question |= is_one_of(
        flag, WORDS("-M", "-MM", "--version", "-###", "--print-prog-name", "--print-file-name"));
}

static bool is_null_device(const char *path)
{
    return path && strcmp(path, "/dev/null") == 0;
}

/* Sets the sources and the output of @program, and whether it is a probe. */
static struct request read_arguments(struct program *program, char **argv)
{
    struct request request = {0};
    for (char **arg = argv + program->first_arg; *arg; arg++) {
        if (strncmp(*arg, "-o", 2) == 0 && program->role != ROLE_GO_TOOL && !program->output)
            program->output = (*arg)[2] ? *arg + 2 : arg[1];
        if (**arg == '-') {
            read_flag(&request, *arg);
            arg += arg[1] && compiler_args_takes_value(program->tool->valued_flags, *arg);
        } else if (is_null_device(*arg)) {
            request.has_null = true;
        } else {
            request.operands++;
            if (!path_is_source(*arg) && !path_has_extension(*arg, program->tool->sources))
                request.last_other = *arg;
            else if (program->source_count++ == 0)
                program->source = *arg;
        }
    }
    /* Beside such an input, what looks like an operand is the value of an unknown option. */
    if (!program->source && (request.has_null || request.has_stdin) &&
        (request.compiles_only || request.preprocesses_only)) {
        request.last_other = NULL;
        request.operands = 0;
    }
    /* A precompiled header, or a source whose language is given by -x. */
    if (!program->source && request.last_other && program->role == ROLE_CC &&
        (request.compiles_only ||
         path_has_extension(request.last_other, WORDS("h", "hh", "hpp", "hxx")))) {
        program->source = request.last_other;
        program->source_count = 1;
        request.skips_link = true;
    }
    /* An option is also tried by giving it along with a request for the version. */
    bool tries_option = request.asks_version && argv[program->first_arg + 1];
    program->reads_stdin = request.has_stdin && !program->source;
    program->is_probe =
        !program->source && (is_null_device(program->output) ||
                             (!request.operands && (request.has_null || tries_option)));
    return request;
}

static void read_cc_request(struct program *program, char **argv)
{
    struct request request = read_arguments(program, argv);
    if (request.preprocesses_only || request.asks_question)
        return;
    if (program->source) {
        program->kind = JOB_COMPILE;
        program->links = !request.skips_link;
    } else if (request.operands > 0 && !request.skips_link && !program->is_probe) {
        program->kind = JOB_LINK;
    }
}

static void read_archiver_request(struct program *program, char **argv)
{
    char **arg = argv + program->first_arg;
    while (*arg && g_str_has_prefix(*arg, "--"))
        arg += strcmp(*arg, "--plugin") == 0 && arg[1] ? 2 : 1;
    if (!*arg || !strpbrk(*arg, "rq"))
        return;
    for (arg++; *arg && **arg == '-'; arg++)
        arg += strcmp(*arg, "--plugin") == 0 && arg[1];
    program->output = *arg;
    program->kind = *arg ? JOB_ARCHIVE : JOB_OTHER;
}

static void read_request(struct program *program, char **argv)
{
    if (program->role == ROLE_CC) {
        read_cc_request(program, argv);
    } else if (program->role == ROLE_ARCHIVER) {
        read_archiver_request(program, argv);
    } else if (program->role > ROLE_CC) {
        struct request request = read_arguments(program, argv);
        bool links = program->role == ROLE_LINKER;
        if (program->role == ROLE_GO_TOOL) {
            program->output = find_option(argv + program->first_arg, "-o");
            links = strcmp(program->name, "link") == 0;
        }
        if (links && request.operands > 0 && !program->is_probe)
            program->kind = JOB_LINK;
        else if (program->source && !request.preprocesses_only)
            program->kind = JOB_COMPILE;
    }
}

static struct program identify(const struct recording *recording, const struct process *process,
                               char **argv)
{
    const char *exe = recording_path(recording, process->exe);
    struct program program = {
        .name = path_base(argv[0] && *path_base(argv[0]) ? argv[0] : exe),
        .process = process,
        .first_arg = argv[0] != NULL,
    };
    find_role(&program, argv, exe, recording_path(recording, process->script));
    read_request(&program, argv);
    if (!*program.name)
        program.name = "(unknown)";
    return program;
}

/* Leaves the arguments packed, unless the program points into a word that unpacking makes. */
static struct program identify_briefly(const struct recording *recording,
                                       const struct process *process, struct command_view *view)
{
    struct program program = identify(recording, process, process_view(process, true, view));
    if (command_view_owns(view, program.name) || command_view_owns(view, program.source) ||
        command_view_owns(view, program.output))
        return identify(recording, process, process_arguments(process));
    return program;
}

struct program *programs_identify(const struct recording *recording)
{
    struct program *programs = g_new0(struct program, recording->process_count + 1);
    programs[0].process = &recording->processes[0];
    g_auto(command_view) view = {0};
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        bool inherits = !process->execed && process->forked_by;
        programs[id] =
            inherits ? programs[process->forked_by] : identify_briefly(recording, process, &view);
    }
    return programs;
}

bool program_builds_modules(const struct program *program)
{
    const struct module_layout *layout = program->tool ? program->tool->modules : NULL;
    if (!layout || program->is_shell)
        return false;
    for (char **arg = program_args(program); layout->modes && *arg; arg++)
        if (g_strv_contains(layout->modes, *arg))
            return true;
    return !layout->modes;
}

bool program_compiles(const struct program *program)
{
    if (!tool_has(program->exe, TOOL_COMPILES_ITSELF))
        return false;
    char **args = program_args(program);
    if (program->exe->role != ROLE_RUSTC)
        return !g_strv_contains((const char *const *)args, "-E");
    return program->source && !program_option(program, "--print") &&
           g_strcmp0(program_option(program, "--emit"), "dep-info") != 0;
}
