#include "analysis/metrics/driver_time.h"

#include "analysis/graph/rebuild.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/shell_quote.h"

#include <string.h>

enum {
    MAX_COMMAND_BYTES = 80,
};

struct account {
    const struct graph *graph;
    const struct jobs *jobs;
    GArray *items;
    GHashTable *places[DRIVER_USE_COUNT]; /* subject -> 1 + index in items */
    bool *is_read;                        /* by path: a scheduler read it */
    bool *builds;                         /* by node: a job at or below it made a file */
};

const char *driver_use_name(enum driver_use use)
{
    static const char *const names[DRIVER_USE_COUNT] = {
        [DRIVER_SHELL] = "shell",         [DRIVER_REGENERATING] = "regenerating",
        [DRIVER_RECURSING] = "recursing", [DRIVER_READING] = "reading",
        [DRIVER_LISTING] = "listing",     [DRIVER_CHECKING] = "checking",
    };
    return names[use];
}

static void charge(struct account *account, enum driver_use use, const char *subject, int64_t ns,
                   uint32_t count)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(account->places[use], subject));
    if (!place) {
        struct driver_item item = {use, g_strdup(subject)};
        place = g_array_append_val(account->items, item)->len;
        g_hash_table_insert(account->places[use], item.subject, GUINT_TO_POINTER(place));
    }
    struct driver_item *item = &g_array_index(account->items, struct driver_item, place - 1);
    item->ns += MAX(ns, 0);
    item->count += count;
}

/* The files that a JVM opens say nothing of where its time goes, so its pauses count whole. */
static bool is_whole(const struct jobs *jobs, const struct job *pause)
{
    return tool_is(jobs->programs[pause->driver].exe, "java");
}

/* Goes through a driver's life, leaving out the times when it had a child running. */
struct walk {
    const struct jobs *jobs;
    const struct tree_node *nodes;
    uint32_t child;
    int64_t at_ns, busy_until_ns;
};

/* Moves on to @ts_ns, or with @stops only as far as the next child, and returns the driver's own
 * time. */
static int64_t advance(struct walk *walk, int64_t ts_ns, bool stops)
{
    int64_t own_ns = 0;
    for (; walk->child && walk->nodes[walk->child].start_ns <= ts_ns;
         walk->child = walk->nodes[walk->child].next_sibling) {
        const struct tree_node *child = &walk->nodes[walk->child];
        const struct job *job = &walk->jobs->jobs[child->job];
        if (job_is_own(job, OWN_PAUSE) && !is_whole(walk->jobs, job))
            continue;
        own_ns += MAX(child->start_ns - MAX(walk->at_ns, walk->busy_until_ns), 0);
        walk->at_ns = MAX(walk->at_ns, child->start_ns);
        if (stops && !child->is_shell_function)
            return own_ns;
        walk->busy_until_ns = MAX(walk->busy_until_ns, child->end_ns);
    }
    own_ns += MAX(ts_ns - MAX(walk->at_ns, walk->busy_until_ns), 0);
    walk->at_ns = MAX(walk->at_ns, ts_ns);
    return own_ns;
}

static bool is_build_input(const struct jobs *jobs, const struct file_access *access)
{
    return access->op == FILE_READ && !(access->flags & (FILE_EXECUTED | FILE_SPECIAL)) &&
           !path_is_installed(jobs_path(jobs, access->path), jobs->recording);
}

/* A file's end of reading is not recorded, so the time after the last one counts as checking. */
static void charge_driver(struct account *account, uint32_t id)
{
    const struct jobs *jobs = account->jobs;
    const struct tree_node *nodes = account->graph->tree->nodes, *node = &nodes[id];
    const struct process *process = &jobs->recording->processes[node->process];
    struct walk walk = {jobs, nodes, node->first_child, node->start_ns};
    struct file_access last = {0};
    int64_t rest_ns = 0;
    FOR_ACCESSES (access, process) {
        if (!is_build_input(jobs, access) && !(last.path && access->op == FILE_WRITE))
            continue;
        int64_t ns = advance(&walk, access->ts_ns, true);
        const char *path = jobs_short_path(jobs, last.path);
        if (last.path)
            charge(account, last.flags & FILE_DIRECTORY ? DRIVER_LISTING : DRIVER_READING,
                   path_is_generated_dependencies(path) ? "the compiler's lists of dependencies"
                                                        : path,
                   ns, 1);
        rest_ns += (last.path ? 0 : ns) + advance(&walk, access->ts_ns, false);
        last = access->op == FILE_READ ? *access : (struct file_access){0};
    }
    rest_ns += advance(&walk, MIN(process->end_ns, node->end_ns), false);
    uint32_t inside = nodes[node->first_child].process;
    inside = inside ? inside : node->process;
    const char *directory = program_option(&jobs->programs[node->process], "-C");
    directory = directory && !node->first_child
                    ? directory
                    : jobs_short_path(jobs, jobs->recording->processes[inside].cwd);
    g_autofree char *subject =
        g_strdup_printf("%s in %s", jobs->programs[node->process].name, directory);
    g_autofree char *file =
        last.path && !(last.flags & FILE_DIRECTORY) &&
                !path_is_generated_dependencies(jobs_path(jobs, last.path))
            ? g_strdup_printf("%s, after opening %s", subject, jobs_short_path(jobs, last.path))
            : NULL;
    if (node->is_scheduled && !account->builds[id])
        charge(account, DRIVER_RECURSING, subject, rest_ns, 1);
    else
        charge(account, DRIVER_CHECKING, file ? file : subject, rest_ns, 1);
}

static void charge_helper(struct account *account, const struct job *job)
{
    const struct program *main = &account->jobs->programs[job->main];
    const char *verb = program_option(main, "-E");
    g_autofree char *subject = verb ? g_strdup_printf("%s -E %s", main->name, verb) : NULL;
    charge(account, DRIVER_CHECKING, subject ? subject : main->name, job_duration_ns(job), 1);
}

/* Returns a build file that a job or driver at or below @id wrote, or 0. */
static uint32_t find_remade(const struct account *account, const struct tree_node *node)
{
    if (node->job) {
        FOR_ROWS (const uint32_t, output, account->jobs->jobs[node->job].outputs)
            if (account->is_read[*output])
                return *output;
        return 0;
    }
    FOR_ACCESSES (access, &account->jobs->recording->processes[node->process]) {
        uint32_t path = access->op == FILE_RENAME  ? access->to
                        : access->op == FILE_WRITE ? access->path
                                                   : 0;
        if (account->is_read[path])
            return path;
    }
    return 0;
}

static void survey(const struct account *account)
{
    const struct driver_tree *tree = account->graph->tree;
    const struct jobs *jobs = account->jobs;
    for (uint32_t id = tree->count - 1; id > 0; id--) {
        const struct tree_node *node = &tree->nodes[id];
        account->builds[id] |= node->job && jobs->jobs[node->job].outputs->len &&
                               !rebuild_is_housekeeping(jobs, &jobs->jobs[node->job]);
        account->builds[node->parent] |= account->builds[id];
        if (node->job || jobs->programs[node->process].role != ROLE_SCHEDULER)
            continue;
        FOR_ACCESSES (access, &jobs->recording->processes[node->process])
            account->is_read[access->path] |=
                is_build_input(jobs, access) && !(access->flags & FILE_DIRECTORY) &&
                !account->graph->is_bookkeeping[access->path] &&
                !path_is_generated_dependencies(jobs_path(jobs, access->path));
    }
}

static void clear_item(void *item)
{
    g_free(((struct driver_item *)item)->subject);
}

DEFINE_ORDER(dearest_first, struct driver_item, ns, DESCENDING)

GArray *driver_time_find(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    const struct driver_tree *tree = graph->tree;
    g_autofree bool *is_read = g_new0(bool, string_table_end(jobs->paths));
    g_autofree bool *builds = g_new0(bool, tree->count), *is_charged = g_new0(bool, tree->count);
    struct account account = {graph, jobs, g_array_new(FALSE, FALSE, sizeof(struct driver_item)),
                              .is_read = is_read, .builds = builds};
    g_array_set_clear_func(account.items, clear_item);
    for (int use = 0; use < DRIVER_USE_COUNT; use++)
        account.places[use] = g_hash_table_new(g_str_hash, g_str_equal);
    survey(&account);
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        const struct program *program = &jobs->programs[node->process];
        uint32_t remade = node->process && node->is_scheduled && program->role != ROLE_SCHEDULER
                              ? find_remade(&account, node)
                              : 0;
        is_charged[id] = is_charged[node->parent] || node->is_shell_function || remade;
        const struct job *job = &jobs->jobs[node->job];
        if (!is_charged[node->parent] && job_is_own(job, OWN_PAUSE) && is_whole(jobs, job))
            charge(&account, DRIVER_CHECKING, job->name, job_duration_ns(job), 1);
        if (is_charged[node->parent] || !node->process)
            continue;
        if (node->is_shell_function) {
            const char *recipe = program_recipe(program);
            g_autofree char *command =
                recipe ? g_strdup_printf("%.*s%s", MAX_COMMAND_BYTES, recipe,
                                         strlen(recipe) > MAX_COMMAND_BYTES ? "…" : "")
                       : shell_quote_command(process_argv(program->process), MAX_COMMAND_BYTES);
            charge(&account, DRIVER_SHELL, command, node->end_ns - node->start_ns, 1);
        } else if (remade) {
            charge(&account, DRIVER_REGENERATING, jobs_short_path(jobs, remade),
                   node->end_ns - node->start_ns, 1);
        } else if (node->job && rebuild_is_housekeeping(jobs, &jobs->jobs[node->job])) {
            charge_helper(&account, &jobs->jobs[node->job]);
        } else if (!node->job &&
                   (program->role == ROLE_SCHEDULER || program->role == ROLE_BUILD_TOOL)) {
            charge_driver(&account, id);
        }
    }
    for (int use = 0; use < DRIVER_USE_COUNT; use++)
        g_hash_table_unref(account.places[use]);
    g_array_sort(account.items, dearest_first);
    return account.items;
}
