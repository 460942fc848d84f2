#include "analysis/check/check.h"

#include "analysis/check/checker.h"
#include "base/hash.h"
#include "base/order.h"
#include "model/blind_spots.h"

const char *const problem_kind_names[PROBLEM_KIND_COUNT] = {
    [PROBLEM_MISSING_ORDER] = "missing-order",         [PROBLEM_MISSING_INPUT] = "missing-input",
    [PROBLEM_UNDECLARED_OUTPUT] = "undeclared-output", [PROBLEM_SHARED_OUTPUT] = "shared-output",
    [PROBLEM_UNNEEDED_ORDER] = "unneeded-order",
};

static void problem_free(void *data)
{
    struct problem *problem = data;
    g_array_unref(problem->affected);
    g_free(problem->message);
    g_free(problem->fix);
    g_free(problem->common_fix);
    g_free(problem);
}

static int by_path(const void *a, const void *b, void *data)
{
    const struct target *all = data;
    return strcmp(all[((const struct affected *)a)->target].declared->path,
                  all[((const struct affected *)b)->target].declared->path);
}

/* Also puts the targets in an order that does not depend on the run. */
static void drop_accepted(struct checker *checker, check_filter *accepts, void *data)
{
    GPtrArray *problems = checker->result->problems;
    for (guint i = problems->len; i-- > 0;) {
        struct problem *problem = problems->pdata[i];
        const char *path = jobs_path(checker->jobs, problem->path);
        for (guint k = problem->affected->len; accepts && k-- > 0;) {
            uint32_t target = g_array_index(problem->affected, struct affected, k).target;
            if (accepts(data, problem->kind, path, checker->targets->all[target].declared->path))
                g_array_remove_index_fast(problem->affected, k);
        }
        g_array_sort_with_data(problem->affected, by_path, checker->targets->all);
        checker->result->ignored += !problem->affected->len;
        if (!problem->affected->len)
            g_ptr_array_remove_index_fast(problems, i);
    }
}

static int by_rank(const void *a, const void *b, void *jobs)
{
    const struct problem *x = *(struct problem *const *)a, *y = *(struct problem *const *)b;
    if (x->kind != y->kind || x->cause != y->cause)
        return x->kind != y->kind ? COMPARE(x->kind, y->kind) : COMPARE(x->cause, y->cause);
    if (x->cost_ns != y->cost_ns)
        return COMPARE(y->cost_ns, x->cost_ns);
    if (x->affected->len != y->affected->len)
        return COMPARE(y->affected->len, x->affected->len);
    return strcmp(jobs_path(jobs, x->path), jobs_path(jobs, y->path));
}

/* A cause ranks as its worst problem does. */
static void sort_problems(const struct checker *checker)
{
    GPtrArray *problems = checker->result->problems;
    g_autoptr(GHashTable) causes = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    g_ptr_array_sort_with_data(problems, by_rank, (void *)checker->jobs);
    FOR_ITEMS (struct problem, problem, problems) {
        char *key = g_strconcat(problem_kind_names[problem->kind], problem->common_fix, NULL);
        uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(causes, key));
        problem->cause = known ? known : g_hash_table_size(causes) + 1;
        g_hash_table_insert(causes, key, GUINT_TO_POINTER(problem->cause));
    }
    g_ptr_array_sort_with_data(problems, by_rank, (void *)checker->jobs);
}

static uint32_t *find_recipes(const struct checker *checker)
{
    uint32_t *recipe_of = g_new0(uint32_t, checker->graph->tree->count);
    for (uint32_t id = 1; id < checker->graph->tree->count; id++) {
        const struct tree_node *node = &checker->nodes[id];
        const struct declared_graph *graph = checker_graph(checker, node->parent);
        bool is_recipe = graph && graph != checker_graph(checker, id) && !node->is_shell_function;
        recipe_of[id] = is_recipe ? id : recipe_of[node->parent];
    }
    return recipe_of;
}

static void find_problems(struct checker *checker, check_filter *accepts, void *data)
{
    g_autofree bool *is_projects = project_find_files(checker->graph);
    g_autofree bool *is_read = g_new0(bool, string_table_end(checker->jobs->paths));
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL), listed = hash_pairs_new();
    checker->is_projects = is_projects;
    checker->is_read = is_read;
    checker->known = known;
    checker->listed = listed;
    g_autoptr(GHashTable) languages = g_hash_table_new(NULL, NULL);
    checker->languages = languages;
    g_autoptr(GHashTable) depfiles = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    checker->depfiles = depfiles;
    g_autofree char *sources = advice_find_sources(checker->jobs);
    checker->sources = sources;
    checker->walks = walks_new(checker->jobs, checker->graph->history);
    check_writers(checker);
    check_readers(checker);
    check_folders(checker);
    check_unneeded(checker);
    if (!walks_spend(checker->walks, 0))
        texts_add(checker->result->unchecked, "The declared graph is so deep that the search was "
                                              "cut short, and problems may be missing.");
    drop_accepted(checker, accepts, data);
    check_price(checker);
    FOR_ITEMS (struct problem, problem, checker->result->problems) {
        evidence_describe(checker, problem);
        advice_describe(checker, problem);
    }
    sort_problems(checker);
    walks_free(checker->walks);
}

static bool has_askable_driver(const struct jobs *jobs)
{
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (jobs->is_driver[id] &&
            (tool_is(jobs->programs[id].tool, "make") || tool_is(jobs->programs[id].tool, "ninja")))
            return true;
    return jobs->are_from_log;
}

struct check *check_run(struct build *build, check_filter *accepts, void *data)
{
    const struct graph *graph = build_graph(build);
    const struct jobs *jobs = graph->jobs;
    struct check *result = g_new(struct check, 1);
    *result = (struct check){jobs, g_ptr_array_new_with_free_func(problem_free),
                             g_ptr_array_new_with_free_func(g_free)};
    struct checker checker = {result, graph, jobs, jobs->targets, graph->tree->nodes};
    g_autofree char *spot = blind_spot(build->recording, ASPECT_FILES);
    if (spot)
        texts_add(result->unchecked, "The recording may lack what some jobs read: %s.", spot);
    if (!jobs->targets && has_askable_driver(jobs)) {
        texts_add(result->unchecked, "The recording has no declared graph. Record the build with "
                                     "'buildprof check -- COMMAND'.");
        return result;
    }
    g_autofree uint32_t *recipe_of = jobs->targets ? find_recipes(&checker) : NULL;
    checker.recipe_of = recipe_of;
    unchecked_list_jobs(&checker);
    if (!jobs->targets || !build->has_files) {
        if (!result->unchecked->len)
            texts_add(result->unchecked, "Neither GNU make nor Ninja ran.");
        return result;
    }
    result->is_judged = result->checked_jobs || !result->unchecked->len;
    FOR_ITEMS (const struct declared_graph, declared, build->recording->declared)
        result->is_judged |=
            !declared->failure && !jobs->recording->processes[declared->process].first_child;
    unchecked_list_targets(&checker);
    find_problems(&checker, accepts, data);
    return result;
}

void check_free(struct check *check)
{
    g_ptr_array_unref(check->problems);
    g_ptr_array_unref(check->unchecked);
    g_free(check);
}

bool check_fails(const struct check *check)
{
    return check->problems->len &&
           ((const struct problem *)check->problems->pdata[0])->kind != PROBLEM_UNNEEDED_ORDER;
}
