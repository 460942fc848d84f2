#include "cli/simulate/pools.h"

#include "analysis/findings/build_rules.h"
#include "base/arrays.h"
#include "base/priority_queue.h"

#include <string.h>

enum language {
    LANGUAGE_NONE,
    LANGUAGE_CMAKE,
    LANGUAGE_CMAKE_FOR_MAKE,
    LANGUAGE_MESON,
    LANGUAGE_NINJA,
    LANGUAGE_MAKE,
    LANGUAGE_COUNT
};

/* Returns the node of the make or Ninja that ran @job, or 0. */
static uint32_t scheduler_of(const struct graph *graph, uint32_t job)
{
    const struct driver_tree *tree = graph->tree;
    uint32_t parent = tree->nodes[tree->of_job[job]].parent;
    return tree->nodes[parent].kind == NODE_SCHEDULER ? parent : 0;
}

static const struct program *program_of(const struct graph *graph, uint32_t node)
{
    const struct jobs *jobs = graph->jobs;
    return &jobs->programs[jobs->recording->processes[graph->tree->nodes[node].process]
                               .last_successor];
}

/* Returns the name of the target whose folder @job's command line or outputs mention, or NULL. */
static char *find_owner(const struct jobs *jobs, const struct job *job, const char *suffix)
{
    const char *output = jobs->programs[job->main].output;
    char *owner = output ? build_rules_owner(output, suffix) : NULL;
    for (guint i = 0; !owner && job->kind == JOB_LINK && i < job->processes->len; i++)
        for (char **arg = process_arguments(job_process(jobs, job, i)); *arg && !owner; arg++)
            owner = g_str_has_suffix(*arg, ".o") ? build_rules_owner(*arg, suffix) : NULL;
    return owner;
}

/* Returns the language of each driver, by node. Generators are known by where objects go. */
static uint8_t *find_languages(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    uint8_t *languages = g_new0(uint8_t, graph->tree->count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t node = scheduler_of(graph, id);
        const struct tool *tool = program_of(graph, node)->tool;
        bool is_make = tool_is(tool, "make");
        if (!node || !(is_make || tool_is(tool, "ninja")))
            continue;
        const char *output = jobs->programs[jobs->jobs[id].main].output;
        enum language language = is_make ? LANGUAGE_MAKE : LANGUAGE_NINJA;
        if (output && strstr(output, "CMakeFiles/"))
            language = is_make ? LANGUAGE_CMAKE_FOR_MAKE : LANGUAGE_CMAKE;
        else if (output && !is_make && strstr(output, ".p/"))
            language = LANGUAGE_MESON;
        languages[node] = languages[node] ? MIN(languages[node], language) : language;
    }
    return languages;
}

/* Returns CMake's line for @job, or NULL if it is no compile or link of a target. */
static char *cmake_line(const struct jobs *jobs, const struct job *job)
{
    g_autofree char *owner = find_owner(jobs, job, ".dir/");
    if (!owner || (job->kind != JOB_COMPILE && job->kind != JOB_LINK))
        return NULL;
    return g_strdup_printf("set_property(TARGET %s PROPERTY JOB_POOL_%s large)", owner,
                           job->kind == JOB_LINK ? "LINK" : "COMPILE");
}

/* Returns a text that jobs share if they can only be pooled together; NULL if @job cannot be. */
static char *group_of(const struct graph *graph, enum language language, const struct job *job)
{
    if (language == LANGUAGE_CMAKE || language == LANGUAGE_CMAKE_FOR_MAKE)
        return cmake_line(graph->jobs, job);
    if (language == LANGUAGE_MESON)
        return job->kind == JOB_LINK || job->kind == JOB_ARCHIVE ? g_strdup("links") : NULL;
    return language ? g_strdup_printf("%u", job->id) : NULL;
}

uint32_t *pools_group_jobs(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree uint8_t *languages = find_languages(graph);
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint32_t *groups = g_new0(uint32_t, jobs->count + 1);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        char *group = group_of(graph, languages[scheduler_of(graph, id)], &jobs->jobs[id]);
        if (!group)
            continue;
        uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, group));
        groups[id] = first ? first : id;
        g_hash_table_insert(firsts, group, GUINT_TO_POINTER(groups[id]));
    }
    return groups;
}

const char *pools_why_not(const struct graph *graph, uint32_t job)
{
    g_autofree uint8_t *languages = find_languages(graph);
    enum language language = languages[scheduler_of(graph, job)];
    return language == LANGUAGE_MESON ? "Meson has a pool only for links."
           : language ? "It is no compile or link; for Ninja, add_custom_command() takes JOB_POOL."
                      : "Only the jobs of make and Ninja were tried in a pool.";
}

static void advise_cmake(const struct graph *graph, const GArray *ids, uint32_t depth,
                         struct pool_advice *advice)
{
    texts_add(advice->sentences, "Add these lines to the end of the top CMakeLists.txt.");
    texts_add(advice->lines, "set_property(GLOBAL APPEND PROPERTY JOB_POOLS large=%u)", depth);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_ROWS (const uint32_t, id, ids) {
        char *line = cmake_line(graph->jobs, &graph->jobs->jobs[*id]);
        if (g_hash_table_add(seen, line))
            texts_add(advice->lines, "%s", line);
    }
}

static void advise_cmake_for_make(const struct graph *graph, const GArray *ids, uint32_t depth,
                                  struct pool_advice *advice)
{
    texts_add(advice->sentences, "CMake has pools only for Ninja, so use 'cmake -G Ninja'.");
    advise_cmake(graph, ids, depth, advice);
}

static void advise_meson(const struct graph *graph, const GArray *ids, uint32_t depth,
                         struct pool_advice *advice)
{
    (void)graph, (void)ids;
    texts_add(advice->sentences, "Run this in the build's folder.");
    texts_add(advice->lines, "meson configure -Dbackend_max_links=%u", depth);
}

static void advise_ninja(const struct graph *graph, const GArray *ids, uint32_t depth,
                         struct pool_advice *advice)
{
    texts_add(advice->sentences, "Declare the pool at the top of build.ninja, and name it under "
                                 "each of these build statements.");
    texts_add(advice->lines, "pool large");
    texts_add(advice->lines, "  depth = %u", depth);
    FOR_ROWS (const uint32_t, id, ids) {
        g_autofree char *target = build_rules_target(graph, *id);
        texts_add(advice->lines, "build %s: ...", target);
        texts_add(advice->lines, "  pool = large");
    }
}

static int ascending(const void *left, const void *right)
{
    const uint32_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* The jobs are dealt out to @depth chains in the order in which they ran, which makes no cycle.
 * Order cannot reach from one make into another, so there each chain is a lock. */
static void advise_make(const struct graph *graph, const GArray *ids, uint32_t depth,
                        struct pool_advice *advice)
{
    g_autoptr(GArray) order = g_array_copy((GArray *)ids);
    g_array_sort(order, ascending);
    uint32_t first = scheduler_of(graph, g_array_index(order, uint32_t, 0));
    bool has_one_make = true;
    FOR_ROWS (const uint32_t, id, order)
        has_one_make &= scheduler_of(graph, *id) == first;
    if (has_one_make)
        texts_add(advice->sentences, "make has no pools, so chain the jobs at the end of %s.",
                  build_rules_file(graph->jobs, program_of(graph, first)->process->id));
    else
        texts_add(advice->sentences,
                  "make has no pools, so give the jobs locks at the end of their makefiles. A job "
                  "that waits for a lock keeps its slot, so expect less gain.");
    g_autoptr(GArray) chains = priority_queue_new();
    for (uint32_t chain = 0; chain < depth; chain++)
        priority_queue_push(chains, 0, chain);
    g_autofree uint32_t *last = g_new0(uint32_t, depth);
    g_autoptr(GHashTable) placed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_ROWS (const uint32_t, id, order) {
        g_autofree char *target = build_rules_target(graph, *id);
        uint32_t make = program_of(graph, scheduler_of(graph, *id))->process->id;
        /* Each line of a recipe is a job, and a target in two places would wait for itself. */
        if (!g_hash_table_add(placed, g_strdup_printf("%u %s", make, target)))
            continue;
        struct priority_queue_entry chain = priority_queue_pop(chains);
        priority_queue_push(chains, chain.key + job_duration_ns(&graph->jobs->jobs[*id]),
                            chain.item);
        if (!has_one_make) {
            texts_add(advice->lines,
                      "%s: private SHELL := flock $(HOME)/.large-%u.lock $(SHELL)# in %s", target,
                      (uint32_t)chain.item + 1, build_rules_file(graph->jobs, make));
        } else if (last[chain.item]) {
            g_autofree char *before = build_rules_target(graph, last[chain.item]);
            texts_add(advice->lines, "%s: | %s", target, before);
        }
        last[chain.item] = *id;
    }
}

struct pool_advice pools_advise(const struct graph *graph, const struct memory_plan *plan)
{
    static void (*const advisers[LANGUAGE_COUNT])(const struct graph *, const GArray *, uint32_t,
                                                  struct pool_advice *) = {
        [LANGUAGE_CMAKE] = advise_cmake, [LANGUAGE_CMAKE_FOR_MAKE] = advise_cmake_for_make,
        [LANGUAGE_MESON] = advise_meson, [LANGUAGE_NINJA] = advise_ninja,
        [LANGUAGE_MAKE] = advise_make,
    };
    struct pool_advice advice = {g_ptr_array_new_with_free_func(g_free),
                                 g_ptr_array_new_with_free_func(g_free)};
    g_autofree uint8_t *languages = find_languages(graph);
    for (enum language language = LANGUAGE_NONE + 1; language < LANGUAGE_COUNT; language++) {
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        FOR_ROWS (const uint32_t, id, plan->pool)
            if (languages[scheduler_of(graph, *id)] == language)
                g_array_append_val(ids, *id);
        if (ids->len)
            advisers[language](graph, ids, plan->pool_depth, &advice);
    }
    return advice;
}

void pool_advice_clear(struct pool_advice *advice)
{
    g_ptr_array_unref(advice->sentences);
    g_ptr_array_unref(advice->lines);
}
