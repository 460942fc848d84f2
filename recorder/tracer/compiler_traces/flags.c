#include "recorder/tracer/compiler_traces/flags.h"

#include "model/compiler_args.h"

#include <fnmatch.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Harmless if it is ever really opened, and spelled so that it is no other file of the build. */
#define TRACE_PATH "/dev/./null"

enum {
    FIRST_CLANG = 9,
    FIRST_LLD = 11,
    FIRST_WITH_PATH = 16, /* from then on, both can be told where to put the trace */
};

static bool is_named_lld(const char *path)
{
    return g_regex_match_simple("[/.-]lld(-[0-9.]+)?$", path, G_REGEX_RAW, 0);
}

bool trace_tool_is_likely(const char *path)
{
    const char *name = strrchr(path, '/');
    if (g_strcmp0(name, "/rustc") == 0)
        return true;
    if (!name || !(strstr(name, "clang") || strstr(name, "lld")))
        return false;
    return is_named_lld(name) ||
           g_regex_match_simple("[/-]clang(\\+\\+)?(-[0-9.]+)?(\\.real)?$", name, G_REGEX_RAW, 0);
}

static const char *find(const char *start, const char *end, const char *text)
{
    return memmem(start, (size_t)(end - start), text, strlen(text));
}

/* Finds a library such as libLLVM-14.so, libLLVM.so.19.1 or libLLVMSupport.so.17. */
static long shared_llvm_version(const char *at, const char *end)
{
    for (; (at = find(at, end, "libLLVM")); at++) {
        g_autofree char *name = g_strndup(at, (size_t)MIN(end - at, 64));
        const char *number = name[strlen("libLLVM")] == '-' ? name : strstr(name, ".so.");
        if (number)
            return strtol(number + strcspn(number, "0123456789"), NULL, 10);
    }
    return 0;
}

/* The content decides, since a wrapper may have the same name. A program that is linked statically
 * has the text of its options in it. */
enum trace_tool trace_tool_identify(const char *path, int fd)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    const char *start = file ? g_mapped_file_get_contents(file) : NULL;
    if (!start)
        return TOOL_NONE;
    const char *end = start + g_mapped_file_get_length(file);
    if (g_str_has_suffix(path, "/rustc"))
        return !find(start, end, "librustc_driver-")  ? TOOL_NONE
               : strstr(path, "/toolchains/nightly-") ? TOOL_NIGHTLY_RUSTC
                                                      : TOOL_RUSTC;
    long version = shared_llvm_version(start, end);
    if (is_named_lld(path))
        return version >= FIRST_WITH_PATH || find(start, end, "time-trace=") ? TOOL_LLD
               : version >= FIRST_LLD || find(start, end, ".time-trace")     ? TOOL_OLD_LLD
                                                                             : TOOL_NONE;
    if (version)
        return version >= FIRST_WITH_PATH ? TOOL_CLANG
               : version >= FIRST_CLANG   ? TOOL_OLD_CLANG
                                          : TOOL_NONE;
    if (!find(start, end, "ExecuteCompiler")) /* the root of a trace */
        return TOOL_NONE;
    return find(start, end, "ftime-trace=") ? TOOL_CLANG : TOOL_OLD_CLANG;
}

static bool matches(const char *word, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, word, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static bool has(char **words, const char *const *patterns)
{
    while (*words && !matches(*words, patterns))
        words++;
    return *words != NULL;
}

static struct trace_plan plan_linker(enum trace_tool tool, char **argv, char **args, char **env)
{
    bool flavored = g_strcmp0(argv[1], "-flavor") == 0;
    bool is_elf = flavored ? g_strcmp0(argv[2], "gnu") == 0
                           : matches(argv[0], LIST("ld", "*[/-]ld", "*ld.lld", "*ld.lld-[0-9]*"));
    if (has(args + 1, LIST("-time-trace", "-time-trace[=-]*", "--time-trace", "--time-trace=*",
                           "--time-trace-file*")))
        return (struct trace_plan){.is_own = true};
    /* The emulations for Windows select a driver with other options. */
    if (!is_elf || has(env, LIST("LLD_REPRODUCE=*")) ||
        has(args + 1, LIST("@*", "*-reproduce*", "*i386pe*", "*thumb2pe", "*arm64*pe")))
        return (struct trace_plan){0};
    return (struct trace_plan){
        .index = flavored ? 3 : 1,
        .words = {tool == TOOL_LLD ? "--time-trace=" TRACE_PATH : "--time-trace"},
        .ending = tool == TOOL_LLD ? TRACE_PATH : ".time-trace"};
}

/* Puts the flag of the compiler proper at @index, after the word @passer unless that is NULL. */
static struct trace_plan plan_flag(enum trace_tool tool, unsigned index, const char *passer)
{
    struct trace_plan plan = {
        .index = index, .words = {passer}, .ending = tool == TOOL_CLANG ? TRACE_PATH : ".json"};
    plan.words[passer != NULL] = tool == TOOL_CLANG ? "-ftime-trace=" TRACE_PATH : "-ftime-trace";
    return plan;
}

/* Whether the output would hold the flag, or a file of the build could be taken for the trace. */
static bool rules_out_flag(enum trace_tool tool, char **args)
{
    return has(args, LIST("@*", "-gcodeview", "-fembed-bitcode*")) ||
           (tool == TOOL_OLD_CLANG && has(args, LIST("*.json")));
}

static struct trace_plan plan_cc1(enum trace_tool tool, char **args)
{
    if (rules_out_flag(tool, args) || !has(args, LIST("-emit-obj", "-S", "-emit-llvm*", "-emit-pch",
                                                      "-emit-*module-interface", "-fsyntax-only")))
        return (struct trace_plan){0};
    return plan_flag(tool, 2, NULL);
}

/* Without an input that Clang itself compiles, the driver would warn that the flag is unused. */
static bool has_source(char **args)
{
    for (char **word = args + 1; *word; word++) {
        if (**word != '-' &&
            matches(*word, LIST("*.[cCimM]", "*.cc", "*.cpp", "*.cxx", "*.c++", "*.ii", "*.mm")))
            return true;
        word += word[1] && compiler_args_takes_value(NULL, *word);
    }
    return false;
}

/* Whether the driver might store or show its arguments, or get further ones from elsewhere. */
static bool is_unusual_driver(char **args, char **env)
{
    return has(args, LIST("-[fg]record-*", "-MJ*", "-gen-*", "--config*", "*windows*", "*mingw*",
                          "assembler*", "-xassembler*")) ||
           has(env, LIST("CCC_OVERRIDE_OPTIONS=*", "CC_PRINT_OPTIONS=*"));
}

/* A driver with one job compiles in its own process. One with several starts `clang -cc1`, which
 * gets a plan of its own. */
static struct trace_plan plan_driver(enum trace_tool tool, char **args, char **env)
{
    /* From Clang 13, these make it start `clang -cc1` even for one job. */
    static const char *const separate_cc1[] = {"CC_PRINT_PROC_STAT=1",
                                               "CC_PRINT_PROC_STAT_FILE=/dev/null", NULL};
    if (matches(args[0], LIST("*cl", "*-cl-[0-9]*", "*cpp", "*-cpp-[0-9]*", "*dxc", "*flang")) ||
        !has(args, LIST("-c", "-S", "-fsyntax-only", "--precompile", "c*-header", "-xc*-header")) ||
        has(args, LIST("-E", "-M", "-MM", "-###", "-v", "--verbose", "-cc1*", "--driver-mode=c*",
                       "-fproc-stat-report*", "-fno-integrated-cc1")) ||
        has(env, LIST("CC_PRINT_PROC_STAT*")))
        return (struct trace_plan){0};
    if (!has_source(args) || rules_out_flag(tool, args) || is_unusual_driver(args, env))
        return (struct trace_plan){.variables = separate_cc1};
    /* Not the driver's own flag, with which a failed compile deletes any x.json beside x.o. */
    return plan_flag(tool, 1, "-Xclang");
}

/* The flag is no part of a crate's hash. RUSTC_BOOTSTRAP, without which a stable rustc refuses it,
 * is, so we never set that. The profile's name is in /proc so that it cannot really be made. */
static struct trace_plan plan_rustc(enum trace_tool tool, char **args, char **env)
{
    bool takes_flag = has(env, LIST("RUSTC_BOOTSTRAP=1")) ||
                      (tool == TOOL_NIGHTLY_RUSTC && !has(env, LIST("RUSTC_BOOTSTRAP=-1")));
    if (!takes_flag || !has(args, LIST("*.rs")) ||
        has(args, LIST("@*", "--print*", "*self-profile*", "*windows-msvc*")))
        return (struct trace_plan){0};
    return (struct trace_plan){
        .index = 1,
        .words = {"-Zself-profile-events=generic-activity", "-Zself-profile=/proc"},
        .ending = ".mm_profdata"};
}

struct trace_plan trace_plan_make(enum trace_tool tool, char **argv, char **args, char **env)
{
    if (tool == TOOL_NONE || !argv[0] || !argv[1])
        return (struct trace_plan){0};
    if (tool == TOOL_RUSTC || tool == TOOL_NIGHTLY_RUSTC)
        return plan_rustc(tool, args, env);
    if (tool == TOOL_LLD || tool == TOOL_OLD_LLD)
        return plan_linker(tool, argv, args, env);
    if (has(args, LIST("-ftime-trace", "-ftime-trace=*")))
        return (struct trace_plan){.is_own = true};
    return strcmp(argv[1], "-cc1") == 0 ? plan_cc1(tool, args) : plan_driver(tool, args, env);
}
