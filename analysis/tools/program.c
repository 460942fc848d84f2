#include "analysis/tools/program.h"

#include "analysis/tools/path_class.h"

#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct {
    enum role role;
    const char *const *names;
} known_programs[] = {
    {ROLE_SCHEDULER,
     WORDS("make", "gmake", "bmake", "pmake", "remake", "ninja", "ninja-build", "samu", "ckati")},
    {ROLE_BUILD_TOOL,
     WORDS("cargo", "go", "cmake", "ctest", "meson", "muon", "configure", "autoreconf", "scons",
           "waf", "bazel", "buck", "tup", "redo", "redo-ifchange", "b2", "bjam", "jam", "xmake",
           "just", "dune", "cabal", "stack", "gradle", "gradlew", "mvn", "ant", "dub", "npm",
           "yarn", "pnpm", "dpkg-buildpackage", "dh", "rpmbuild")},
    {ROLE_WRAPPER, WORDS("env", "timeout", "nice", "ionice", "nohup", "time", "stdbuf", "setsid",
                         "taskset", "chrt", "flock", "fakeroot", "sudo", "xargs", "rustup")},
    {ROLE_FILTER, WORDS("sed", "grep", "egrep", "fgrep", "awk", "gawk", "mawk", "tr", "sort",
                        "uniq", "cut", "head", "tail", "wc", "cat", "tee", "ts")},
    {ROLE_UTILITY,
     WORDS("mkdir", "rmdir", "rm", "mv", "ln", "touch", "chmod", "echo", "printf", "true", "false",
           "test", "expr", "basename", "dirname", "pwd", "cmp", "mktemp", "date", "uname", "ls")},
    {ROLE_BUILD_SCRIPT, WORDS("build-script-build", "build-script-main")},
    {ROLE_TOOL_WRAPPER, WORDS("libtool", "depcomp", "collect", "lto-wrapper", "ranlib", "ccache",
                              "sccache", "distcc", "icecc", "buildcache")},
    {ROLE_CC, WORDS("cc", "c++", "gcc", "g++", "clang", "clang++", "c89", "c99", "tcc", "icc",
                    "icpc", "icx", "icpx", "gfortran", "flang", "gccgo", "gdc", "nvcc", "hipcc",
                    "emcc", "em++", "mpicc", "mpicxx", "mpic++")},
    {ROLE_COMPILER, WORDS("cc1", "cc1plus", "as", "nasm", "yasm", "javac", "ghc", "ocamlc",
                          "ocamlopt", "swiftc", "valac", "ldc", "dmd")},
    {ROLE_RUSTC, WORDS("rustc", "clippy-driver")},
    {ROLE_LINKER, WORDS("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "lld", "mold", "wild")},
    {ROLE_ARCHIVER, WORDS("ar")},
};

/* With one of these arguments, a build tool is a helper that some other build runs. */
static const struct {
    const char *name;
    const char *const *arguments;
} helper_modes[] = {
    {"cmake", WORDS("-E", "-P")},
    {"meson", WORDS("--internal")},
    {"go", WORDS("tool", "env", "list")},
};

static const char *const *const shells = WORDS("sh", "bash", "dash", "ash", "ksh", "mksh", "zsh");
static const char *const *const interpreters = WORDS("python", "pypy", "perl", "ruby", "node");
static const char *const *const compiler_caches =
    WORDS("ccache", "sccache", "distcc", "icecc", "buildcache");
static const char *const *const precompiled_extensions = WORDS("h", "hh", "hpp", "hxx");
static const char *const *const options_with_a_value = WORDS(
    "-o", "-MF", "-MT", "-MQ", "-include", "-imacros", "-include-pch", "-I", "-isystem", "-D", "-x",
    "-Xclang", "-Xlinker", "-dumpbase", "-dumpbase-ext", "-main-file-name", "--param", "-target");
static const char *const *const linker_options_with_a_value = WORDS("-m", "-z", "-L", "-plugin");

const char *program_option(const struct program *program, const char *option)
{
    size_t length = strlen(option);
    for (char **arg = program->args; *arg; arg++) {
        if (strcmp(*arg, option) == 0)
            return arg[1];
        if (strncmp(*arg, option, length) == 0 && (*arg)[length] == '=')
            return *arg + length + 1;
    }
    return NULL;
}

/* Runs for every argument of every process, and most differ from a word by their second byte. */
static bool is_one_of(const char *arg, const char *const *words)
{
    for (; *words; words++)
        if (arg[0] == (*words)[0] && arg[1] == (*words)[1] && strcmp(arg, *words) == 0)
            return true;
    return false;
}

static bool has_argument(const struct program *program, const char *const *words)
{
    for (char **arg = program->args; *arg; arg++)
        if (is_one_of(*arg, words))
            return true;
    return false;
}

/* Whether @name is one of @names, perhaps with a version after it: gcc-12, python3.11. */
static bool is_named(const char *name, const char *const *names)
{
    for (; *names; names++) {
        if (**names != *name || !g_str_has_prefix(name, *names))
            continue;
        const char *rest = name + strlen(*names);
        if (rest[strspn(rest, "0123456789.-")] == '\0')
            return true;
    }
    return false;
}

static enum role role_by_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_programs); i++)
        if (is_named(name, known_programs[i].names))
            return known_programs[i].role;
    return ROLE_UNKNOWN;
}

/* The toolchain also goes by prefixed names: aarch64-linux-gnu-gcc, llvm-ar. */
static enum role role_of_binary(const char *name)
{
    enum role role = role_by_name(name);
    for (const char *at = strchr(name, '-'); at && !role; at = strchr(at + 1, '-')) {
        enum role of_suffix = role_by_name(at + 1);
        role = of_suffix >= ROLE_TOOL_WRAPPER ? of_suffix : ROLE_UNKNOWN;
    }
    return role;
}

static unsigned syntax_of(const char *recipe)
{
    unsigned syntax = 0;
    char quote = 0;
    for (const char *at = recipe; *at; at++) {
        bool escapes = *at == '\\' && at[1] && quote != '\'';
        bool copies_descriptor = !quote && (*at == '>' || *at == '<') && at[1] == '&';
        if (escapes || copies_descriptor) {
            at++;
        } else if (quote) {
            quote = *at == quote ? '\0' : quote;
        } else if (*at == '\'' || *at == '"') {
            quote = *at;
        } else if ((*at == '&' || *at == '|') && at[1] == *at) {
            syntax |= SYNTAX_SEQUENCE;
            at++;
        } else if (*at == '&') {
            syntax |= SYNTAX_BACKGROUND;
        } else if (*at == '|') {
            syntax |= SYNTAX_PIPE;
        } else if (*at == ';' || *at == '\n' || *at == '`' || *at == '(') {
            syntax |= SYNTAX_SEQUENCE;
        }
    }
    return syntax;
}

/* Makes the word at @arg the program, and those after it the arguments. */
static void shift_to(struct program *program, char **arg)
{
    program->name = path_base(*arg);
    program->args = arg + 1;
}

/* Looks past a shell or interpreter, to the script or the text that it was given. */
static void look_past_interpreter(struct program *program)
{
    bool has_text = false;
    char **arg = program->args;
    for (; *arg && (**arg == '-' || **arg == '+'); arg++) {
        if ((*arg)[1] == '-')
            continue;
        char last = (*arg)[strlen(*arg) - 1];
        has_text |= program->is_shell ? strchr(*arg, 'c') != NULL : last == 'c' || last == 'e';
        if (program->is_shell && last == 'o' && arg[1])
            arg++;
    }
    if (*arg && !has_text) {
        shift_to(program, arg);
        program->role = role_by_name(program->name);
    } else if (*arg && program->is_shell) {
        program->role = ROLE_RECIPE;
        program->recipe = *arg;
        program->syntax = syntax_of(*arg);
    }
}

static void find_role(struct program *program, const char *exe, const char *script)
{
    program->is_shell = is_named(path_base(exe), shells);
    if (*script) {
        program->name = path_base(script);
        program->role = role_by_name(program->name);
    } else if (is_named(program->name, shells) || is_named(program->name, interpreters)) {
        program->is_shell = is_named(program->name, shells);
        look_past_interpreter(program);
    } else if (strstr(exe, "/pkg/tool/")) {
        program->role = ROLE_GO_TOOL;
    } else {
        program->role = role_of_binary(program->name);
        if (!program->role && !program->is_shell)
            program->role = role_of_binary(path_base(exe));
    }

    /* A cache stands for its compiler, so that a hit and a miss are the same job. */
    while (is_named(program->name, compiler_caches) && *program->args && **program->args != '-') {
        shift_to(program, program->args);
        program->is_cached = true;
        program->role = MAX(role_of_binary(program->name), ROLE_TOOL_WRAPPER);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(helper_modes); i++)
        if (strcmp(program->name, helper_modes[i].name) == 0 &&
            has_argument(program, helper_modes[i].arguments))
            program->role = ROLE_UTILITY;
    if (program->role == ROLE_SCHEDULER && has_argument(program, WORDS("--version")))
        program->role = ROLE_UTILITY;
}

static bool takes_value(const struct program *program, const char *option)
{
    return is_one_of(option, options_with_a_value) ||
           (program->role == ROLE_LINKER && is_one_of(option, linker_options_with_a_value));
}

static bool is_null_device(const char *path)
{
    return path && strcmp(path, "/dev/null") == 0;
}

/* Notes the sources and the output, and returns how many files it is given, sources included. */
static uint32_t read_operands(struct program *program)
{
    uint32_t operands = 0;
    const char *other = NULL;
    bool has_null = false, has_stdin = false;
    for (char **arg = program->args; *arg; arg++) {
        if (strncmp(*arg, "-o", 2) == 0 && program->role != ROLE_GO_TOOL && !program->output)
            program->output = (*arg)[2] ? *arg + 2 : arg[1];
        if (is_null_device(*arg)) {
            has_null = true;
            continue;
        }
        if (**arg == '-') {
            has_stdin |= !(*arg)[1];
            arg += arg[1] && takes_value(program, *arg);
            continue;
        }
        operands++;
        if (!path_is_source(*arg))
            other = *arg;
        else if (program->source_count++ == 0)
            program->source = *arg;
    }
    /* Beside such an input, what looks like an operand is the value of an unknown option. */
    if (!program->source && (has_null || has_stdin) &&
        has_argument(program, WORDS("-c", "-S", "-E"))) {
        other = NULL;
        operands = 0;
    }
    /* A precompiled header, or a source whose language is given by -x. */
    if (!program->source && other && program->role == ROLE_CC &&
        (path_has_extension(other, precompiled_extensions) ||
         has_argument(program, WORDS("-c", "-S")))) {
        program->source = other;
        program->source_count = 1;
    }
    /* An option is also tried by giving it along with a request for the version. */
    bool tries_option = !operands && program->args[0] && program->args[1] &&
                        has_argument(program, WORDS("-v", "-V", "--version"));
    program->reads_stdin = has_stdin && !program->source;
    program->is_probe = !program->source && ((has_null && !operands) || tries_option ||
                                             is_null_device(program->output));
    return operands;
}

static void read_cc_request(struct program *program)
{
    uint32_t operands = read_operands(program);
    if (has_argument(program, WORDS("-E", "-M", "-MM", "--version", "-###", "--print-prog-name",
                                    "--print-file-name")))
        return;
    bool stops_early = has_argument(program, WORDS("-c", "-S", "-fsyntax-only", "-cc1")) ||
                       (program->source && !path_is_source(program->source));
    if (program->source) {
        program->kind = JOB_COMPILE;
        program->links = !stops_early;
    } else if (operands > 0 && !stops_early && !program->is_probe) {
        program->kind = JOB_LINK;
    }
}

static void read_archiver_request(struct program *program)
{
    char **arg = program->args;
    while (*arg && g_str_has_prefix(*arg, "--"))
        arg += strcmp(*arg, "--plugin") == 0 && arg[1] ? 2 : 1;
    if (!*arg || !strpbrk(*arg, "rq"))
        return;
    for (arg++; *arg && **arg == '-'; arg++)
        arg += strcmp(*arg, "--plugin") == 0 && arg[1];
    program->output = *arg;
    program->kind = *arg ? JOB_ARCHIVE : JOB_OTHER;
}

static void read_request(struct program *program)
{
    if (program->role == ROLE_CC) {
        read_cc_request(program);
    } else if (program->role == ROLE_ARCHIVER) {
        read_archiver_request(program);
    } else if (program->role > ROLE_CC) {
        uint32_t operands = read_operands(program);
        bool links = program->role == ROLE_LINKER;
        if (program->role == ROLE_GO_TOOL) {
            program->output = program_option(program, "-o");
            links = strcmp(program->name, "link") == 0;
        }
        if (links && operands > 0 && !program->is_probe)
            program->kind = JOB_LINK;
        else if (program->source)
            program->kind = JOB_COMPILE;
    }
}

static struct program identify(const struct recording *recording, const struct process *process)
{
    const char *exe = recording_path(recording, process->exe);
    char **argv = process_arguments(process);
    struct program program = {
        .name = path_base(argv[0] && *path_base(argv[0]) ? argv[0] : exe),
        .args = argv + (argv[0] != NULL),
    };
    find_role(&program, exe, recording_path(recording, process->script));
    read_request(&program);
    if (!*program.name)
        program.name = "(unknown)";
    return program;
}

struct program *programs_identify(const struct recording *recording)
{
    struct program *programs = g_new0(struct program, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        bool inherits = !process->execed && process->parent;
        programs[id] = inherits ? programs[process->parent] : identify(recording, process);
    }
    return programs;
}
