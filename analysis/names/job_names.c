/* The command line comes first, so that a name seldom depends on whether files were recorded. */
#include "analysis/names/job_names.h"

#include "analysis/jobs/targets.h"
#include "analysis/names/namesakes.h"
#include "analysis/names/unit_names.h"
#include "analysis/names/unstable_names.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

#include <limits.h>
#include <string.h>

/* A redirection of standard output, but not one that appends or whose target is computed. */
static const char redirection_pattern[] = "(?<![>2-9])>\\s*+[\"']?([^\\s;&|<>()\"'$`]++)(?![$`])";

/* A file that more jobs write is a log, and tells none of them apart. */
#define MAX_WRITERS 2
/* Among more outputs than this, no one stands for the rest. */
#define MAX_OUTPUTS_TO_PICK_FROM 8
/* Nor does one among three or more, unless their names all start with this many like bytes. */
#define KIN_PREFIX 3

#define LEAST_SHELL_WORK_NS 25000000

struct namer {
    const struct jobs *jobs;
    GRegex *redirection;
    const bool *is_helper;   /* by process id, as find_main() has judged */
    const uint32_t *writers; /* by path id: how many jobs have it as an output */
    struct command_view *view;
};

/* How well a program stands for its job. */
static int rank(const struct program *program)
{
    if (program->kind == JOB_LINK || program->links)
        return 6;
    if (program->kind != JOB_OTHER)
        return program->kind == JOB_ARCHIVE ? 5 : 4;
    switch (program->role) {
    case ROLE_RECIPE:
    case ROLE_WRAPPER:
        return 0;
    case ROLE_UTILITY:
        return 1;
    case ROLE_FILTER:
    case ROLE_TOOL_WRAPPER:
        return 2;
    default:
        return 3;
    }
}

/* Whether a compiler or linker works on no file of the build's. */
static bool is_trial(const struct program *program)
{
    const char *subject = program->source ? program->source : program->output;
    if (program->is_probe || program->reads_stdin)
        return true;
    if (!subject || !g_str_has_prefix(path_base(subject), "tmp"))
        return false;
    g_autofree char *stable = unstable_names_strip(path_base(subject));
    return strcmp(stable, path_base(subject)) != 0;
}

/* Returns the shell of @job if that did the work, and @best only passed the result on. */
static uint32_t credit_shell(const struct jobs *jobs, const struct job *job, uint32_t best)
{
    if (rank(&jobs->programs[best]) > 2 || jobs->programs[best].is_shell)
        return best;
    const struct process *busiest = NULL;
    int64_t shell_ns = 0;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        if (!jobs->programs[process->id].is_shell)
            continue;
        shell_ns += process_cpu_ns(process);
        busiest = busiest && process_cpu_ns(busiest) >= process_cpu_ns(process) ? busiest : process;
    }
    return busiest && process_cpu_ns(busiest) >= LEAST_SHELL_WORK_NS && shell_ns > job->cpu_ns / 2
               ? busiest->id
               : best;
}

/* Picks the first of the best, though never the helper of a tool: cc1, the linker of rustc, or
 * the trial build of a configurator. */
static uint32_t find_main(const struct namer *namer, const struct job *job, bool *is_helper)
{
    const struct jobs *jobs = namer->jobs;
    const struct process *processes = jobs->recording->processes;
    uint32_t best = job->root;
    int best_rank = -1;
    for (guint i = 0; i < job->processes->len; i++) {
        uint32_t id = g_array_index(job->processes, uint32_t, i), parent = processes[id].parent;
        enum role above = jobs->job_of[parent] ? jobs->programs[parent].role : ROLE_UNKNOWN;
        is_helper[id] = is_helper[parent] || above >= ROLE_CC || above == ROLE_BUILD_SCRIPT;
        if (best_rank >= 0 && jobs->programs[best].role == ROLE_UNKNOWN)
            is_helper[id] |= is_trial(&jobs->programs[id]);
        int its_rank = processes[id].execed && !is_helper[id] ? rank(&jobs->programs[id]) : -1;
        if (its_rank > best_rank) {
            best = id;
            best_rank = its_rank;
        }
    }
    best = credit_shell(jobs, job, best);
    /* A proxy, such as rustup's rustc, hands over to the real program. */
    for (uint32_t next; processes[best].execed && (next = processes[best].successor); best = next)
        if (strcmp(jobs->programs[next].name, jobs->programs[best].name) != 0)
            break;
    return best;
}

static char *stable_name(const char *path)
{
    size_t length = strlen(path);
    const char *tail = path + length - MIN(length, PATH_MAX);
    g_autofree char *stable = unstable_names_strip(tail);
    return g_strdup(*path_base(stable) ? path_base(stable) : "(unnamed)");
}

static const char *last_argument(const struct program *program)
{
    guint count = g_strv_length(program_args(program));
    return count ? program_args(program)[count - 1] : NULL;
}

/* Whether @path is named like what tools write beside their real output. */
static bool is_side_file(const struct jobs *jobs, const char *path)
{
    return path_is_depfile(path) || path_is_lock(path) ||
           path_has_extension(path, WORDS("log", "pyc")) ||
           (*path_base(path) == '.' && strchr(path, '/')) ||
           path_is_tool_state(path, jobs->recording->start.cwd);
}

static char *last_redirection(const struct namer *namer, const char *recipe)
{
    char *target = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(namer->redirection, recipe, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 1);
        if (path_is_device(word) || is_side_file(namer->jobs, word))
            continue;
        g_free(target);
        target = g_steal_pointer(&word);
    }
    return target;
}

static const struct program *program_at(const struct namer *namer, const struct job *job, guint i)
{
    return &namer->jobs->programs[g_array_index(job->processes, uint32_t, i)];
}

/* Returns what the job's mv, if it has one, makes of @path. */
static const char *after_moves(const struct namer *namer, const struct job *job, const char *path)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct program *program = program_at(namer, job, i);
        guint count = tool_is(program->tool, "mv") ? g_strv_length(program_args(program)) : 0;
        if (count >= 2 && strcmp(program_args(program)[count - 2], path) == 0 &&
            *path_base(program_args(program)[count - 1]))
            path = program_args(program)[count - 1];
    }
    return path;
}

static const char *cmake_verb(const struct program *program)
{
    return tool_is(program->tool, "cmake") ? program_option(program, "-E") : NULL;
}

static bool makes_last_argument(const struct program *program)
{
    const char *verb = cmake_verb(program);
    const char *const *args = (const char *const *)program_args(program);
    if (!verb)
        return tool_has(program->tool, TOOL_MAKES_LAST_ARGUMENT) && !g_strv_contains(args, "-t") &&
               !(tool_is(program->tool, "install") && g_strv_contains(args, "-d"));
    return g_strv_contains(
        WORDS("touch", "copy", "copy_if_different", "create_symlink", "cmake_symlink_library"),
        verb);
}

/* As program_option(), but leaves the arguments packed if none starts with @option. */
static const char *rare_option(const struct namer *namer, const struct program *program,
                               const char *option)
{
    for (char **arg = process_view(program->process, true, namer->view); *arg; arg++)
        if (g_str_has_prefix(*arg, option))
            return program_option(program, option);
    return NULL;
}

/* Returns the file that a generator's command lines say it makes, or NULL. */
static char *declared_output(const struct namer *namer, const struct job *job)
{
    const struct program *program = &namer->jobs->programs[job->main];
    const struct program *root = &namer->jobs->programs[job_command_process(namer->jobs, job)];
    const char *output = rare_option(namer, program, "--output");
    if (!output && program->role != ROLE_UTILITY && program->role != ROLE_RECIPE &&
        !strstr(program->name, "grep"))
        output = rare_option(namer, program, "-o");

    /* A fork of a driver has the driver's text, which is about other jobs too. */
    bool has_recipe = root->recipe_arg && namer->jobs->recording->processes[job->root].execed;
    g_autofree char *redirected = has_recipe ? last_redirection(namer, program_recipe(root)) : NULL;
    output = output ? output : redirected;
    for (guint i = job->processes->len; !output && i-- > 0;) {
        /* A cp that another program runs is a detail of that program's work. */
        uint32_t forker = job_process(namer->jobs, job, i)->forked_by;
        const struct program *above = &namer->jobs->programs[forker];
        bool is_step =
            !namer->jobs->job_of[forker] || above->is_shell || above->role == ROLE_WRAPPER;
        if (is_step && makes_last_argument(program_at(namer, job, i)))
            output = last_argument(program_at(namer, job, i));
    }
    if (!output || path_is_device(output) || !*path_base(output) || *output == '-')
        return NULL;
    return g_strdup(after_moves(namer, job, output));
}

/* Returns @declared (which may be NULL) unless the job's outputs show that it made another file. */
static const char *actual_output(const struct namer *namer, const struct job *job,
                                 const char *declared)
{
    const char *best = NULL;
    guint candidates = 0;
    bool are_kin = true;
    for (guint i = 0; i < job->outputs->len; i++) {
        uint32_t id = job_output(job, i);
        const char *path = jobs_path(namer->jobs, id);
        if (declared && strcmp(path_base(path), path_base(declared)) == 0)
            return declared;
        if (candidates > MAX_OUTPUTS_TO_PICK_FROM || namer->writers[id] > MAX_WRITERS ||
            is_side_file(namer->jobs, path))
            continue;
        candidates++;
        are_kin &= !best || strncmp(path_base(path), path_base(best), KIN_PREFIX) == 0;
        /* By name and not by time, since a job's files may be written in any order. */
        if (!best || strcmp(path, best) < 0)
            best = path;
    }
    return best && candidates <= (are_kin ? MAX_OUTPUTS_TO_PICK_FROM : 2) ? best : declared;
}

/* Returns @made, unless other jobs write that too and this one has a file to itself. */
static const char *telling_output(const struct namer *namer, const struct job *job,
                                  const char *made)
{
    const char *own = NULL;
    bool is_shared = false;
    for (guint i = 0; i < job->outputs->len; i++) {
        uint32_t id = job_output(job, i);
        const char *path = jobs_path(namer->jobs, id);
        if (strcmp(path_base(path), path_base(made)) == 0)
            is_shared = namer->writers[id] > 1;
        else if (namer->writers[id] == 1 && (!own || strcmp(path, own) < 0) &&
                 !is_side_file(namer->jobs, path))
            own = path;
    }
    return is_shared && own ? own : made;
}

/* Returns how many more files of the type of @made the job made, as from a list of inputs. */
static guint count_peers(const struct namer *namer, const struct job *job, const char *made)
{
    const char *type = strrchr(path_base(made), '.');
    guint count = 0;
    for (guint i = 0; type && i < job->outputs->len; i++) {
        const char *path = jobs_path(namer->jobs, job_output(job, i));
        count += strcmp(path, made) != 0 && g_str_has_suffix(path, type) &&
                 namer->writers[job_output(job, i)] == 1;
    }
    return count;
}

/* Cargo keeps a build script in build/PACKAGE-HASH. */
static char *name_build_script(const char *directory, const char *what)
{
    g_autofree char *package = stable_name(directory);
    return g_strdup_printf("%s (%s)", package, what);
}

static char *name_crate(const struct program *rustc, const char *crate)
{
    const char *directory = program_option(rustc, "--out-dir");
    if (g_str_has_prefix(crate, "build_script_") && directory)
        return name_build_script(directory, "compile build script");
    bool is_test = g_strv_contains((const char *const *)program_args(rustc), "--test");
    return g_strconcat(crate, is_test ? " (test)" : "", NULL);
}

/* "a.c +2", be it for one command or for a recipe that runs the compiler three times. */
static GString *name_sources(const struct namer *namer, const struct job *job,
                             const struct program *main, const char *lead)
{
    uint32_t count = main->source_count;
    g_autoptr(GHashTable) seen = NULL;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(namer->jobs, job, i);
        const struct program *other = program_at(namer, job, i);
        if (!process->execed || namer->is_helper[process->id] || !other->source ||
            other->kind != main->kind || other->role != main->role ||
            strcmp(path_base(other->source), path_base(main->source)) == 0)
            continue;
        seen = seen ? seen : g_hash_table_new(g_str_hash, g_str_equal);
        count += g_hash_table_add(seen, (char *)other->source) ? other->source_count : 0;
    }
    g_autofree char *source = stable_name(main->source);
    GString *name = g_string_append(g_string_new(lead), source);
    if (count > 1)
        g_string_append_printf(name, " +%u", count - 1);
    return name;
}

static char *name_compile(const struct namer *namer, const struct job *job,
                          const struct program *program)
{
    const char *crate =
        program->role == ROLE_RUSTC ? program_option(program, "--crate-name") : NULL;
    if (crate)
        return name_crate(program, crate);
    if (program->role == ROLE_GO_TOOL) {
        const char *package = unit_names_go_package(program);
        if (package && strcmp(program->name, "compile") == 0)
            return g_strdup(package);
        package = package ? package : program_option(program, "-importpath");
        bool is_one_file = program->source_count == 1 && strcmp(program->name, "asm") == 0 &&
                           !program_option(program, "-gensymabis");
        if (package && !is_one_file)
            return g_strdup_printf("%s (%s)", package, program->name);
    }

    GString *name = name_sources(namer, job, program, "");
    if (program->links && program->output && !path_is_device(program->output)) {
        g_autofree char *output = stable_name(after_moves(namer, job, program->output));
        g_string_append_printf(name, ", link %s", output);
    }
    return g_string_free(name, FALSE);
}

/* "git describe", "gcc --version": the first argument, if it is a word and so no file's name. */
static char *name_command(const struct namer *namer, const struct job *job,
                          const struct program *program)
{
    if (!namer->jobs->recording->processes[job->main].execed)
        return g_strdup_printf("%s (%s)", job->tool, program->is_shell ? "subshell" : "fork");
    if (program->role == ROLE_RECIPE &&
        (job->processes->len == 1 || process_cpu_ns(program->process) >= LEAST_SHELL_WORK_NS))
        return g_strdup_printf("%s (built-ins)", job->tool);
    if (program->role == ROLE_CC && program->source)
        return g_string_free(name_sources(namer, job, program, "preprocess "), FALSE);
    const char *verb = cmake_verb(program);
    if (verb)
        return g_strconcat("cmake -E ", verb, NULL);
    const char *word = program_args(program)[0] ? program_args(program)[0] : "";
    if (program->role == ROLE_FILTER && *word != '-') /* a pattern or a file */
        return g_strdup(job->tool);
    bool is_question = program->role >= ROLE_CC && *word == '-';
    size_t length = strspn(word, is_question ? G_CSET_a_2_z G_CSET_A_2_Z "-=," : G_CSET_a_2_z "-_");
    bool is_word = length > (is_question ? 1 : 3) && length < 32 && !word[length];
    return is_word ? g_strdup_printf("%s %s", job->tool, word) : g_strdup(job->tool);
}

/* What is compiled from a pipe is a probe if nothing is left of it, and any probe is work if
 * something is. */
static bool is_probe(const struct namer *namer, const struct job *job,
                     const struct program *program)
{
    bool shows_files = namer->jobs->recording->start.file_events;
    return (program->is_probe || (program->reads_stdin && shows_files)) &&
           !actual_output(namer, job, NULL);
}

/* "parser.h" for the line of a recipe that makes its target, and "check (sed)" for any other. */
static char *name_for_target(const struct namer *namer, const struct job *job)
{
    const struct target *target = job_target(namer->jobs, job);
    const struct targets *targets = namer->jobs->targets;
    g_autofree char *name = stable_name(target->declared->name);
    bool makes_it = target->first_run == job->root && !targets->next_run[job->root];
    FOR_ROWS (const uint32_t, output, job->outputs)
        makes_it |= *output == target->path;
    return makes_it ? g_strconcat(path_is_source(name) ? "generate " : "", name, NULL)
                    : g_strdup_printf("%s (%s)", name, job->tool);
}

static char *name_job(const struct namer *namer, const struct job *job)
{
    const struct recording *recording = namer->jobs->recording;
    const struct program *program = &namer->jobs->programs[job->main];
    if (job->kind == JOB_COMPILE)
        return name_compile(namer, job, program);
    if (program->role == ROLE_BUILD_SCRIPT) {
        const char *exe = recording_path(recording, recording->processes[job->main].exe);
        g_autofree char *directory = g_path_get_dirname(exe);
        return name_build_script(directory, "run build script");
    }
    if (job->kind != JOB_OTHER) {
        const char *declared = after_moves(namer, job, program->output ? program->output : "a.out");
        g_autofree char *output = stable_name(actual_output(namer, job, declared));
        return g_strconcat(job->kind == JOB_LINK ? "link " : "archive ", output, NULL);
    }

    if (job->target && namer->jobs->targets->of_run[job->root])
        return name_for_target(namer, job);
    if (is_probe(namer, job, program))
        return g_strdup_printf("%s (probe)", job->tool);

    bool has_command = recording->processes[job->main].execed; /* else it is the driver's */
    g_autofree char *declared = has_command ? declared_output(namer, job) : NULL;
    /* What a failed job left behind is not what it was for. */
    const char *made = declared && job_exit_code(namer->jobs, job) > 0
                           ? declared
                           : actual_output(namer, job, declared);
    /* A depfile does not come alone, unless a compiler was asked for that of one source. */
    const char *only = job->outputs->len == 1 ? jobs_path(namer->jobs, job_output(job, 0)) : "";
    if (!made && path_is_depfile(only) &&
        (!program_is_toolchain(program) || program->source_count > 1))
        made = only;
    if (!made)
        return name_command(namer, job, program);
    /* A generated source must not share its name with the job that compiles it. */
    g_autofree char *output = stable_name(telling_output(namer, job, made));
    bool is_source =
        path_is_source(output) || path_has_extension(output, catalog_merged()->sources);
    bool is_touched = !job->outputs->len && tool_is(program->tool, "touch");
    GString *name = g_string_new(is_touched && (is_source || path_is_header(output)) ? "touch "
                                 : is_source                                         ? "generate "
                                                                                     : "");
    g_string_append(name, output);
    guint peers = made == declared ? 0 : count_peers(namer, job, made);
    if (peers)
        g_string_append_printf(name, " +%u", peers);
    return g_string_free(name, FALSE);
}

/* Prefers the path as it was opened, in which symbolic links are resolved. */
static uint32_t find_source(const struct jobs *jobs, const struct job *job)
{
    const struct recording *recording = jobs->recording;
    const char *source = jobs->programs[job->main].source;
    const char *cwd = recording_path(recording, recording->processes[job->main].cwd);
    g_autofree char *spelled = g_canonicalize_filename(source, *cwd == '/' ? cwd : "/");
    uint32_t id = string_table_find(jobs->paths, spelled);
    /* Bazel's sandbox is made of links, whose names are known from their making. */
    bool may_be_link = !id || tool_is(jobs->programs[job->driver].tool, "bazel");
    for (guint i = 0; may_be_link && i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(jobs, job, i))
            if (access->op == FILE_READ &&
                strcmp(path_base(jobs_path(jobs, access->path)), path_base(source)) == 0)
                return access->path;
    return id ? id : string_table_intern(jobs->paths, spelled);
}

/* A log tells only what a command made. */
static void name_logged_job(const struct jobs *jobs, struct job *job)
{
    static const char *const tools[] = {[JOB_OTHER] = "other",
                                        [JOB_COMPILE] = "compile",
                                        [JOB_LINK] = "link",
                                        [JOB_ARCHIVE] = "archive"};
    const char *output = jobs_path(jobs, job_output(job, 0));
    job->kind = path_has_extension(output, WORDS("o", "obj", "gch", "pch"))      ? JOB_COMPILE
                : path_has_extension(output, WORDS("a"))                         ? JOB_ARCHIVE
                : path_has_extension(output, WORDS("so", "dylib", "dll", "exe")) ? JOB_LINK
                                                                                 : JOB_OTHER;
    job->name = g_path_get_basename(output);
    job->tool = tools[job->kind];
}

static uint32_t *count_writers(const struct jobs *jobs)
{
    uint32_t *writers = g_new0(uint32_t, string_table_end(jobs->paths));
    for (uint32_t id = 1; id <= jobs->count; id++)
        for (guint i = 0; i < jobs->jobs[id].outputs->len; i++)
            writers[job_output(&jobs->jobs[id], i)]++;
    return writers;
}

void job_names_assign(struct jobs *jobs)
{
    g_autoptr(GRegex) redirection =
        g_regex_new(redirection_pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autofree bool *is_helper = g_new0(bool, jobs->recording->process_count + 1);
    g_autofree uint32_t *writers = count_writers(jobs);
    g_auto(command_view) view = {0};
    struct namer namer = {jobs, redirection, is_helper, writers, &view};
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct job *job = &jobs->jobs[id];
        if (jobs->are_from_log) {
            name_logged_job(jobs, job);
            continue;
        }
        job->main = job->own ? job->root : find_main(&namer, job, is_helper);
        g_autofree char *tool = stable_name(jobs->programs[job->main].name);
        job->tool = string_table_get(jobs->tools, string_table_intern(jobs->tools, tool));
        job->kind = jobs->programs[job->main].kind;
        job->source = job->kind == JOB_COMPILE ? find_source(jobs, job) : 0;
        g_autofree char *name = unit_names_find(jobs, job);
        name = name ? name : name_job(&namer, job);
        job->name = g_strdup(name); /* without the room that it was built in */
    }
    namesakes_tell_apart(jobs);
}
