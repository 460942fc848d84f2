#include "analysis/graph/step_builder.h"

#include "analysis/graph/needs.h"
#include "analysis/jobs/targets.h"
#include "analysis/names/unit_names.h"
#include "base/arrays.h"
#include "base/order.h"

/* A job takes at least this many times as long as the one that then writes its stamp file. */
#define STAMP_RATIO 4

void step_builder_add_edge(struct step_builder *builder, struct step_edge edge)
{
    const struct step *from = step_builder_step(builder, edge.from),
                      *to = step_builder_step(builder, edge.to);
    int64_t release_ns = from->end_ns - edge.overlap_ns;
    bool is_forward =
        from->start_ns < to->start_ns || (from->start_ns == to->start_ns && edge.from < edge.to);
    if (!is_forward || release_ns > to->start_ns)
        return;
    g_array_append_val(builder->edges, edge);
    if (to->kind == STEP_JOB || to->kind == STEP_BEGIN)
        builder->ready_ns[to->node] = MAX(builder->ready_ns[to->node], release_ns);
}

void step_builder_add_order(struct step_builder *builder, uint32_t earlier, uint32_t later)
{
    step_builder_add_edge(builder,
                          (struct step_edge){builder->last[earlier], builder->first[later]});
}

/*
 * A scheduler cannot see into a sub-make. So if anything in one child took a file from anything in
 * another, it kept the two children in order as wholes.
 */
static void order_ancestors(struct step_builder *builder, uint32_t writer, uint32_t reader)
{
    const struct tree_node *nodes = builder->tree->nodes;
    if (nodes[writer].job && nodes[reader].job && nodes[writer].parent == nodes[reader].parent)
        return;
    if (driver_tree_lift(builder->tree, &writer, &reader) &&
        nodes[nodes[writer].parent].kind == NODE_SCHEDULER)
        step_builder_add_order(builder, writer, reader);
}

static void add_needs(struct step_builder *builder, const struct graph_node *job_nodes,
                      const GArray *flows)
{
    const struct driver_tree *tree = builder->tree;
    for (uint32_t id = 1; id <= tree->jobs->count; id++) {
        const GArray *needs = job_nodes[id].needs;
        for (guint i = 0; i < needs->len; i++) {
            const struct need *need = &g_array_index(needs, struct need, i);
            uint32_t writer = tree->of_job[need->job], reader = tree->of_job[id];
            if (!need->is_awaited)
                continue;
            const struct tree_node *made = &tree->nodes[writer];
            int64_t release_ns = CLAMP(need->release_ns, made->start_ns, made->end_ns);
            step_builder_add_edge(builder,
                                  (struct step_edge){builder->last[writer], builder->first[reader],
                                                     made->end_ns - release_ns, true});
            order_ancestors(builder, writer, reader);
        }
    }
    for (guint i = 0; i < flows->len; i++) {
        struct driver_flow flow = g_array_index(flows, struct driver_flow, i);
        order_ancestors(builder, tree->of_process[flow.from], tree->of_process[flow.to]);
    }
}

/* Whether @job looks like the `touch done` after a `run-tests`: it is short and makes a file,
 * while @work was long and left none. */
static bool is_stamp_for(const struct graph_node *job_nodes, const struct job *job,
                         const struct job *work)
{
    return job->outputs->len && !work->outputs->len && !job_nodes[work->id].needed_by->len &&
           job_duration_ns(job) < job_duration_ns(work) / STAMP_RATIO;
}

/* With one slot, this is the only sign that two jobs are lines of one recipe. */
static void add_recipe_order(struct step_builder *builder, const struct graph_node *job_nodes)
{
    const struct driver_tree *tree = builder->tree;
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *work = &tree->nodes[id];
        const struct tree_node *make = &tree->nodes[work->parent];
        uint32_t stamp = tree->nodes[work->next_sibling].job;
        if (!work->job || !stamp || work->target || make->slots != 1 ||
            !(make->traits & TOOL_WORKS_IN_PASSES) ||
            !is_stamp_for(job_nodes, &tree->jobs->jobs[stamp], &tree->jobs->jobs[work->job]))
            continue;
        step_builder_add_order(builder, id, work->next_sibling);
        const GArray *needs = job_nodes[stamp].needs;
        for (guint i = 0; i < needs->len; i++)
            step_builder_add_order(builder, tree->of_job[g_array_index(needs, struct need, i).job],
                                   id);
    }
}

/* A $(shell ...) in a recipe runs once the recipe is ready, and holds up the recipe's first line.
 */
static void add_expansion_order(struct step_builder *builder, const struct graph_node *job_nodes)
{
    const struct driver_tree *tree = builder->tree;
    for (uint32_t id = 1; id < tree->count; id++) {
        uint32_t line = tree->nodes[id].next_sibling;
        if (!tree->nodes[id].is_shell_function || !line)
            continue;
        step_builder_add_order(builder, id, line);
        if (tree->nodes[line].job && !tree->nodes[line].is_shell_function)
            FOR_ROWS (const struct need, need, job_nodes[tree->nodes[line].job].needs)
                step_builder_add_order(builder, tree->of_job[need->job], id);
    }
}

/* Cargo compiles a package after running its build script, whose answer comes through a pipe. */
static void add_build_script_order(struct step_builder *builder, const struct jobs *jobs)
{
    g_autoptr(GHashTable) scripts = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t root = jobs->jobs[id].root, node = builder->tree->of_job[id];
        char **env = root ? jobs->recording->processes[root].context->env : NULL;
        const char *package = g_environ_getenv(env, "CARGO_PKG_NAME");
        if (!package)
            continue;
        void *script = g_hash_table_lookup(scripts, package);
        if (jobs->programs[root].role == ROLE_BUILD_SCRIPT)
            g_hash_table_insert(scripts, (char *)package, GUINT_TO_POINTER(node));
        else if (script)
            step_builder_add_order(builder, GPOINTER_TO_UINT(script), node);
    }
}

/* A converted recording has no environments, and lacks the link by which Cargo names a build
 * script. Folders tell instead: a script is in that of its compile, and runs in that of its
 * package. */
static void add_build_script_order_by_folders(struct step_builder *builder, const struct jobs *jobs)
{
    g_autoptr(GHashTable) makers = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct program *main = &jobs->programs[jobs->jobs[id].main];
        const char *cwd = jobs_path(jobs, main->process->cwd);
        const char *source = jobs_path(jobs, jobs->jobs[id].source),
                   *end = g_strrstr(source, "/src/");
        bool is_script = main->role == ROLE_BUILD_SCRIPT;
        if (!is_script && main->role != ROLE_RUSTC)
            continue;
        g_autofree char *folder = is_script
                                      ? g_path_get_dirname(jobs_path(jobs, main->process->exe))
                                  : end ? g_strndup(source, end - source)
                                        : g_strdup(cwd);
        uint32_t node = builder->tree->of_job[id];
        uint32_t before = GPOINTER_TO_UINT(g_hash_table_lookup(makers, folder));
        bool makes_script = g_str_has_suffix(source, "/build.rs");
        const char *made = is_script      ? cwd
                           : makes_script ? program_option(main, "--out-dir")
                                          : NULL;
        if (before && !makes_script)
            step_builder_add_order(builder, before, node);
        if (made)
            g_hash_table_insert(makers, (char *)made, GUINT_TO_POINTER(node));
    }
}

/* Go asks a tool for its version only when the first action that needs the tool is ready. */
static void add_question_order(struct step_builder *builder)
{
    const struct driver_tree *tree = builder->tree;
    g_autofree uint32_t *last_ended = g_new0(uint32_t, tree->count);
    FOR_ROWS (const struct tree_event, event, tree->events) {
        const struct tree_node *node = &tree->nodes[event->node];
        const struct job *job = &tree->jobs->jobs[node->job];
        const struct program *main = &tree->jobs->programs[job->main];
        if (event->is_end)
            last_ended[node->parent] = event->node;
        else if (last_ended[node->parent] && main->role == ROLE_GO_TOOL &&
                 program_option(main, "-V"))
            step_builder_add_order(builder, last_ended[node->parent], event->node);
    }
}

static const char *package_of(const struct driver_tree *tree, const struct tree_node *node)
{
    return tree->nodes[node->parent].traits & TOOL_RUNS_SCRIPTS && node->process
               ? job_slots_package(tree->jobs->recording, node->process)
               : unit_names_go_action(tree->jobs, &tree->jobs->jobs[node->job]);
}

/* Go runs the commands for a package in turn: cgo, the C compiler for each file, and its own. So
 * does npm, from prebuild to postbuild. */
static void add_package_order(struct step_builder *builder)
{
    const struct driver_tree *tree = builder->tree;
    g_autoptr(GHashTable) last_ended = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_ROWS (const struct tree_event, event, tree->events) {
        const struct tree_node *node = &tree->nodes[event->node];
        const char *package = package_of(tree, node);
        uint32_t before = package ? GPOINTER_TO_UINT(g_hash_table_lookup(last_ended, package)) : 0;
        if (package && event->is_end)
            g_hash_table_insert(last_ended, (char *)package, GUINT_TO_POINTER(event->node));
        else if (before && tree->nodes[before].parent == node->parent)
            step_builder_add_order(builder, before, event->node);
    }
}

DEFINE_ID_ORDER(by_start, struct step, start_ns, ASCENDING)

/* Puts the steps in order of start, which every edge follows, and renumbers the edges. */
static void sort_steps(struct step_graph *steps, struct step_builder *builder)
{
    uint32_t count = steps->count = builder->steps->len;
    g_autofree uint32_t *order = g_new(uint32_t, count), *place = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    /* Nothing follows the end of the build. */
    order[count - 1] = builder->last[0];
    for (uint32_t i = builder->last[0]; i + 1 < count; i++)
        order[i] = i + 1;
    g_qsort_with_data(order, count - 1, sizeof *order, by_start, builder->steps->data); /* stable */
    steps->all = g_new(struct step, count);
    for (uint32_t i = 0; i < count; i++) {
        place[order[i]] = i;
        steps->all[i] = *step_builder_step(builder, order[i]);
        steps->of_job[step_graph_job(steps, i)] = i;
    }
    for (guint i = 0; i < builder->edges->len; i++) {
        struct step_edge *edge = &g_array_index(builder->edges, struct step_edge, i);
        edge->from = place[edge->from];
        edge->to = place[edge->to];
    }
    for (uint32_t id = 1; steps->done && id <= builder->tree->jobs->targets->count; id++)
        steps->done[id] = place[steps->done[id]];
}

struct step_graph *step_builder_run(const struct driver_tree *tree,
                                    const struct graph_node *job_nodes, const GArray *flows)
{
    struct step_graph *steps = g_new0(struct step_graph, 1);
    steps->tree = tree;
    steps->of_job = g_new0(uint32_t, tree->jobs->count + 1);

    steps->done = tree->jobs->targets ? g_new0(uint32_t, tree->jobs->targets->count + 1) : NULL;

    g_autoptr(GArray) unsorted = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct step_edge));
    g_autofree uint32_t *first = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *last = g_new0(uint32_t, tree->count);
    g_autofree int64_t *ready_ns = g_new0(int64_t, tree->count);
    struct step_builder builder = {tree, unsorted, edges, first, last, steps->done, ready_ns};
    order_from_tree(&builder);
    add_needs(&builder, job_nodes, flows);
    order_from_targets(&builder, job_nodes);
    add_recipe_order(&builder, job_nodes);
    add_expansion_order(&builder, job_nodes);
    if (recording_is_converted(tree->jobs->recording))
        add_build_script_order_by_folders(&builder, tree->jobs);
    else
        add_build_script_order(&builder, tree->jobs);
    add_question_order(&builder);
    add_package_order(&builder);
    order_from_idle_slots(&builder);

    sort_steps(steps, &builder);
    g_clear_pointer(&unsorted, g_array_unref); /* here a large build needs the most memory */
    step_graph_set_edges(steps, edges);
    return steps;
}
