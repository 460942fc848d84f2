#include "analysis/findings/build_rules.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/shell_quote.h"

#include <string.h>

enum {
    MAX_TARGETS = 3,
};

char *build_rules_spell(const struct recording *recording, const char *folder, const char *path)
{
    bool is_near = recording_shorten(recording, path) != path ||
                   (g_str_has_prefix(path, folder) && path[strlen(folder)] == '/');
    return is_near ? path_relative(folder, path) : g_strdup(path);
}

void build_rules_escape(GString *text, const char *name, bool is_make)
{
    for (; *name; name++) {
        if (strchr(is_make ? " #:$|*?[" : " :$", *name))
            g_string_append_c(text, is_make && *name != '$' ? '\\' : '$');
        /* With a plain '=', make would take the line for an assignment. */
        if (is_make && *name == '=')
            g_string_append(text, "$(strip =)");
        else if (is_make && *name == ';') /* it is looked for twice, before and after expansion */
            g_string_append(text, "\\\\\\;");
        else if (is_make && *name == '\n') /* only a wildcard can stand for it */
            g_string_append_c(text, '?');
        else
            g_string_append_c(text, *name);
    }
}

static const struct program *last_program(const struct jobs *jobs, const struct job *job)
{
    guint count = job->processes->len;
    return &jobs->programs[count ? job_process(jobs, job, count - 1)->id : job->main];
}

/* Returns the file that @job's command line says that it makes, for the caller to free; or NULL. */
static char *find_intended_output(const struct jobs *jobs, const struct job *job)
{
    const struct program *program = &jobs->programs[job->main];
    const char *cwd = recording_path(jobs->recording, program->process->cwd);
    g_autofree char *name = g_strdup(program->output);
    if (!name && program->kind == JOB_COMPILE && !program->links &&
        strchr(path_base(program->source), '.')) {
        const char *base = path_base(program->source);
        name = g_strdup_printf("%.*s.o", (int)(strrchr(base, '.') - base), base);
    }
    /* A recipe that failed at mv or cp was to leave its target there. */
    const struct program *last = last_program(jobs, job);
    if (tool_has(last->tool, TOOL_MAKES_LAST_ARGUMENT) && process_exit_code(last->process) > 0) {
        g_clear_pointer(&name, g_free);
        program = last;
        cwd = recording_path(jobs->recording, last->process->cwd);
    }
    guint count = tool_has(program->tool, TOOL_MAKES_LAST_ARGUMENT)
                      ? g_strv_length(program_args(program))
                      : 0;
    if (count && !name)
        name = g_strdup(program_args(program)[count - 1]);
    for (guint i = 0; !name && i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(jobs, job, i))
            if (access->op == FILE_MISS && access->flags & FILE_CREATED)
                return g_strdup(recording_path(jobs->recording, access->path));
    return name && *cwd == '/' ? g_canonicalize_filename(name, cwd) : NULL;
}

/* Whether the last thing that @job did was to rename a file to @path. */
static bool ends_by_renaming_to(const struct jobs *jobs, const struct job *job, uint32_t path)
{
    FOR_ACCESSES (access, last_program(jobs, job)->process)
        if (access->op == FILE_RENAME && access->to == path)
            return true;
    return false;
}

/* Returns the path of the target that @job is the recipe of, for the caller to free; or NULL. It is
 * not @other. */
static char *find_target_but(const struct graph *graph, uint32_t id, uint32_t other)
{
    const struct jobs *jobs = graph->jobs;
    const struct job *job = &jobs->jobs[id];
    g_autofree char *intended = find_intended_output(jobs, job);
    const char *last = NULL;
    bool is_renamed = false;
    if (other && g_strcmp0(intended, jobs_path(jobs, other)) == 0)
        g_clear_pointer(&intended, g_free);
    FOR_ROWS (const uint32_t, output, job->outputs) {
        if (*output == other)
            continue;
        if (g_strcmp0(jobs_path(jobs, *output), intended) == 0)
            return g_steal_pointer(&intended);
        if (!graph->is_bookkeeping[*output] && !is_renamed) {
            last = jobs_path(jobs, *output);
            is_renamed = job->main && ends_by_renaming_to(jobs, job, *output);
        }
    }
    if (!last && !intended) /* another job may have deleted it */
        FOR_ACCESSES (access, &jobs->recording->processes[job->root]) {
            const struct file_change *end =
                file_history_at(graph->history, access->path, INT64_MAX);
            if (access->op == FILE_WRITE && end && end->job != id)
                last = jobs_path(jobs, access->path);
        }
    return last && !(intended && job_exit_code(jobs, job) > 0) ? g_strdup(last)
                                                               : g_steal_pointer(&intended);
}

static char *find_target(const struct graph *graph, uint32_t id)
{
    return find_target_but(graph, id, 0);
}

/* The scheduler that ran the jobs, and its language. */
struct rules {
    const struct graph *graph;
    const struct process *recipe; /* which starts in the folder that names are relative to */
    bool is_make;
};

static void append_name(GString *text, const struct rules *rules, const char *path)
{
    const struct recording *recording = rules->graph->jobs->recording;
    g_autofree char *name =
        build_rules_spell(recording, recording_path(recording, rules->recipe->cwd), path);
    build_rules_escape(text, name, rules->is_make);
}

/* `make -C` and `ninja -C` change their folder after they start, so the jobs know it better. */
static struct rules rules_of(const struct graph *graph, const struct job *job)
{
    const struct jobs *jobs = graph->jobs;
    return (struct rules){graph, &jobs->recording->processes[job->root],
                          !tool_is(jobs->programs[job->driver].tool, "ninja") &&
                              !tool_is(jobs->programs[job->driver].tool, "samu")};
}

char *build_rules_target(const struct graph *graph, uint32_t job)
{
    struct rules rules = rules_of(graph, &graph->jobs->jobs[job]);
    g_autofree char *target = find_target(graph, job);
    GString *text = g_string_new(NULL);
    if (target) {
        append_name(text, &rules, target);
    } else {
        g_autofree char *command =
            build_rules_command(graph->jobs, &graph->tree->nodes[graph->tree->of_job[job]]);
        g_string_printf(text, "'%s'", command);
    }
    return g_string_free(text, FALSE);
}

const char *build_rules_file(const struct jobs *jobs, uint32_t driver)
{
    const char *given = program_option(&jobs->programs[driver], "-f");
    uint32_t file = 0;
    bool is_automakes = false;
    FOR_ACCESSES (access, &jobs->recording->processes[driver]) {
        const char *path = jobs_path(jobs, access->path), *name = path_base(path);
        is_automakes |= strstr(path, "/.deps/") && path_has_extension(path, WORDS("Po", "Plo"));
        if (!file && access->op == FILE_READ &&
            (given ? strcmp(name, path_base(given)) == 0
                   : g_strv_contains(WORDS("Makefile", "makefile", "GNUmakefile", "build.ninja"),
                                     name)))
            file = access->path;
    }
    g_autofree char *template = g_strconcat(jobs_path(jobs, file), ".in", NULL);
    const char *ending = is_automakes                               ? ".am"
                         : string_table_find(jobs->paths, template) ? ".in"
                                                                    : "";
    g_autofree char *name = g_strconcat(jobs_short_path(jobs, file), ending, NULL);
    return file ? g_intern_string(name) : "the build file";
}

char *build_rules_owner(const char *path, const char *suffix)
{
    const char *end = path ? g_strrstr(path, suffix) : NULL, *start = end;
    while (start && start > path && start[-1] != '/')
        start--;
    return end ? g_strndup(start, end - start) : NULL;
}

/* An edit to a generated build file would be lost. */
static char *advise_generator(const struct graph *graph, struct missing_order order,
                              const struct job *user)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree char *target = find_target(graph, user->id);
    const char *path = jobs_short_path(jobs, order.path);
    g_autofree char *owner =
        target && strstr(target, "/CMakeFiles/") ? build_rules_owner(target, ".dir/") : NULL;
    if (!order.path || order.is_folder)
        return NULL;
    if (owner)
        return g_strdup_printf("In CMakeLists.txt, add 'add_dependencies(%s TARGET)', where TARGET "
                               "is the one that makes %s.",
                               owner, path);
    owner = rules_of(graph, user).is_make ? NULL : build_rules_owner(target, ".p/");
    if (owner)
        return g_strdup_printf(
            "In meson.build, add the custom_target that makes %s to the sources of %s.", path,
            owner);
    const char *depfile = program_option(&jobs->programs[user->main], "-MF");
    if (depfile && strstr(depfile, ".deps/") && path_is_header(path))
        return g_strdup_printf("In Makefile.am, add 'BUILT_SOURCES += %s'.", path_base(path));
    return NULL;
}

/* Returns how many users have a target that could be named, which may be more than it lists. */
static guint append_targets(GString *text, const struct rules *rules, struct missing_order order,
                            uint32_t driver)
{
    guint count = 0;
    FOR_ROWS (const uint32_t, id, order.users) {
        g_autofree char *target =
            rules->graph->jobs->jobs[*id].driver == driver ? find_target(rules->graph, *id) : NULL;
        if (!target || ++count > (rules->is_make ? MAX_TARGETS : 1))
            continue;
        g_string_append(text, count > 1 ? " " : "");
        append_name(text, rules, target);
    }
    return count;
}

/*
 * Returns the target to wait for to have @path, for the caller to free. A file that a recipe makes
 * on the side has no rule, so this is what the recipe touches or renames last, or what follows its
 * -o.
 */
static char *find_prerequisite(const struct jobs *jobs, const struct job *maker, uint32_t path)
{
    const struct program *last = last_program(jobs, maker);
    const char *name = program_option(&jobs->programs[maker->main], "-o");
    const struct process *process = jobs->programs[maker->main].process;
    guint count = g_strv_length(program_args(last));
    bool moves = tool_is(last->tool, "mv") && count == 2;
    if (moves || (tool_is(last->tool, "touch") && count == 1)) {
        name = program_args(last)[count - 1];
        process = last->process;
    }
    const char *cwd = recording_path(jobs->recording, process->cwd);
    g_autofree char *target = name && *cwd == '/' ? g_canonicalize_filename(name, cwd) : NULL;
    /* A folder that it renamed into place, and not one that it only moved the file into. */
    FOR_ACCESSES (access, process)
        if (moves && access->op == FILE_RENAME &&
            g_strcmp0(jobs_path(jobs, access->to), target) == 0)
            return g_steal_pointer(&target);
    FOR_ROWS (const uint32_t, output, maker->outputs)
        if (g_strcmp0(jobs_path(jobs, *output), target) == 0)
            return g_steal_pointer(&target);
    return g_strdup(jobs_path(jobs, path));
}

/* Whether the command that @job's driver ran has the name of the file @path in it. */
static bool mentions(const struct jobs *jobs, const struct job *job, const char *path)
{
    for (char **word = process_argv(&jobs->recording->processes[job->root]); *word; word++)
        if (strstr(*word, path_base(path)))
            return true;
    return false;
}

static char *advise_line(const struct graph *graph, struct missing_order order,
                         const struct job *user)
{
    const struct jobs *jobs = graph->jobs;
    struct rules rules = rules_of(graph, user);
    g_autoptr(GString) targets = g_string_new(NULL), needed = g_string_new(NULL);
    guint count = append_targets(targets, &rules, order, user->driver);
    const struct job *maker = &jobs->jobs[order.maker];
    g_autofree char *made = order.is_folder ? g_strdup(jobs_path(jobs, order.path))
                            : order.path    ? find_prerequisite(jobs, maker, order.path)
                                            : find_target(graph, order.maker);
    if (made)
        append_name(needed, &rules, made);
    else
        g_string_printf(needed, "the target that runs %s", jobs->jobs[order.maker].name);
    const char *file = build_rules_file(jobs, user->driver);
    g_autofree char *command =
        shell_quote_command(process_argv(jobs->programs[user->main].process), 60);
    g_autofree char *subject =
        count ? g_strdup(targets->str) : g_strdup_printf("the target that runs %s", command);
    GString *text = g_string_new(NULL);
    if (order.is_folder && rules.is_make && count)
        g_string_printf(text,
                        "In %s, start the recipe of %s with 'mkdir -p %s', or add '%s: | %s' and a "
                        "rule that makes the folder.",
                        file, subject, needed->str, subject, needed->str);
    else if (order.is_folder)
        g_string_printf(text, "In %s, start the command of %s with 'mkdir -p %s'.", file, subject,
                        needed->str);
    else if (!count || !made)
        g_string_printf(text, "In %s, make %s a prerequisite of %s.", file, needed->str, subject);
    else if (rules.is_make)
        g_string_printf(text, "In %s, add the line '%s: %s%s'.", file, subject,
                        order.path ? "" : "| ", needed->str);
    else
        g_string_printf(text, "In %s, add '%s %s' to the line 'build %s:'.", file,
                        order.path ? "|" : "||", needed->str, subject);
    guint named = MIN(MAX(count, 1), rules.is_make ? MAX_TARGETS : 1);
    if (order.users->len > named)
        g_string_append_printf(text, " Do the same for %u more.", order.users->len - named);
    if (order.path && !order.is_folder && !mentions(jobs, maker, made)) {
        g_autofree char *recipe =
            shell_quote_command(process_argv(jobs->programs[maker->main].process), 60);
        g_string_append_printf(text, " If %s has no rule, use the target that runs %s instead.",
                               needed->str, recipe);
    }
    return g_string_free(text, FALSE);
}

char *build_rules_command(const struct jobs *jobs, const struct tree_node *node)
{
    const struct job *job = &jobs->jobs[node->job];
    const struct process *process = node->job ? recording_last_exec(jobs->recording, job->root)
                                              : &jobs->recording->processes[node->process];
    if (node->job && !process->execed) /* a subshell has no command line of its own */
        return g_strdup(job->name);
    /* $(MAKE) may be a long path, which would crowd out the arguments. */
    g_auto(GStrv) words = g_strdupv(process_argv(process));
    if (words[0] && words[0][0] == '/')
        memmove(words[0], path_base(words[0]), strlen(path_base(words[0])) + 1);
    return shell_quote_command(words, 60);
}

/* The order belongs to the driver that both are below. */
static char *advise_common_driver(const struct graph *graph, const struct job *user, uint32_t maker)
{
    const struct jobs *jobs = graph->jobs;
    const struct tree_node *nodes = graph->tree->nodes;
    const struct tree_node *later = &nodes[graph->tree->of_job[user->id]],
                           *earlier = &nodes[graph->tree->of_job[maker]];
    while (later->parent != earlier->parent) {
        const struct tree_node **deeper = later->depth > earlier->depth ? &later : &earlier;
        *deeper = &nodes[(*deeper)->parent];
    }
    uint32_t driver = nodes[later->parent].process;
    g_autofree char *first = build_rules_command(jobs, earlier),
                    *then = build_rules_command(jobs, later);
    if (jobs->programs[driver].role == ROLE_SCHEDULER)
        return g_strdup_printf(
            "In %s, make the target that runs '%s' a prerequisite of the one that runs '%s'.",
            build_rules_file(jobs, driver), first, then);
    if (jobs->programs[driver].is_shell)
        return g_strdup_printf("In the script, start '%s' first, and put 'wait' before '%s'.",
                               first, then);
    return g_strdup_printf("Have %s finish '%s' before it starts '%s'.",
                           driver ? jobs->programs[driver].name : "the build", first, then);
}

char *build_rules_advise_order(const struct graph *graph, struct missing_order order)
{
    const struct jobs *jobs = graph->jobs;
    const struct job *user = &jobs->jobs[g_array_index(order.users, uint32_t, 0)];
    char *advice = advise_generator(graph, order, user);
    if (advice)
        return advice;
    bool is_scheduled = jobs->programs[user->driver].role == ROLE_SCHEDULER;
    if (is_scheduled && (order.is_folder || user->driver == jobs->jobs[order.maker].driver))
        return advise_line(graph, order, user);
    return advise_common_driver(graph, user, order.maker);
}

/* Returns the other files that both jobs made, as `a b` in the language of @rules. */
static char *list_shared_outputs(const struct rules *rules, const struct job *first,
                                 const struct job *second)
{
    g_autoptr(GHashTable) made = g_hash_table_new(NULL, NULL);
    FOR_ROWS (const uint32_t, output, first->outputs)
        g_hash_table_add(made, GUINT_TO_POINTER(*output));
    GString *text = g_string_new(NULL);
    guint count = 0;
    FOR_ROWS (const uint32_t, output, second->outputs) {
        if (rules->graph->is_bookkeeping[*output] ||
            !g_hash_table_contains(made, GUINT_TO_POINTER(*output)))
            continue;
        g_string_append(text, count++ ? " " : "");
        if (count > 2 * MAX_TARGETS)
            return g_string_free(g_string_append(text, "..."), FALSE);
        append_name(text, rules, jobs_path(rules->graph->jobs, *output));
    }
    return g_string_free(text, count < 2);
}

char *build_rules_advise_one_maker(const struct graph *graph, uint32_t path, uint32_t first_id,
                                   uint32_t second_id)
{
    const struct jobs *jobs = graph->jobs;
    const struct job *first = &jobs->jobs[first_id], *second = &jobs->jobs[second_id];
    const char *name = jobs_short_path(jobs, path), *file = build_rules_file(jobs, first->driver);
    struct rules rules = rules_of(graph, first);
    bool is_scheduled = jobs->programs[first->driver].role == ROLE_SCHEDULER;
    bool is_repeated =
        g_strv_equal((const char *const *)process_argv(&jobs->recording->processes[first->root]),
                     (const char *const *)process_argv(&jobs->recording->processes[second->root]));
    if (is_scheduled && is_repeated && first->driver != second->driver)
        return g_strdup_printf("Two sub-builds each make %s. Build it once, as a prerequisite of "
                               "the targets that start them.",
                               name);
    g_autofree char *shared =
        is_scheduled && rules.is_make ? list_shared_outputs(&rules, first, second) : NULL;
    if (shared && first->driver == second->driver)
        return g_strdup_printf("One recipe ran once for each of its targets. In %s, group them as "
                               "'%s &:', which needs GNU make 4.3.",
                               file, shared);
    g_autofree char *a = find_target_but(graph, first_id, path),
                    *b = find_target_but(graph, second_id, path);
    /* If a job left nothing but the shared file, its target is not known. */
    if (!is_scheduled || !a || !b || g_str_equal(a, b) || g_str_equal(a, jobs_path(jobs, path)) ||
        g_str_equal(b, jobs_path(jobs, path)))
        return g_strdup_printf(
            "Give each job a file of its own in place of %s, or have only one of them make it.",
            name);
    g_autoptr(GString) targets = g_string_new(NULL);
    append_name(targets, &rules, a);
    append_name(g_string_append(targets, " and "), &rules, b);
    return g_strdup_printf("In %s, have the recipes of %s each use a file of its own, such as "
                           "'%s.tmp', in place of %s.",
                           file, targets->str, rules.is_make ? "$@" : "$out", name);
}
