#include "analysis/graph/needs.h"
#include "analysis/graph/step_builder.h"
#include "base/order.h"

/* Drivers within drivers. Deeper down, a need is still an edge but implies no order. */
#define MAX_NESTING 64

/* How many times as long as its stamp the work takes, at least. */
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
        builder->ready_ns[to->member] = MAX(builder->ready_ns[to->member], release_ns);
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
    const struct member *members = builder->driver_tree->members;
    if (members[writer].job && members[reader].job &&
        members[writer].parent == members[reader].parent)
        return;
    for (int i = 0; i < MAX_NESTING && members[writer].parent != members[reader].parent; i++) {
        if (members[writer].depth > members[reader].depth)
            writer = members[writer].parent;
        else
            reader = members[reader].parent;
    }
    uint32_t parent = members[writer].parent;
    if (writer && reader && writer != reader && parent == members[reader].parent &&
        members[parent].kind == MEMBER_SCHEDULER)
        step_builder_add_order(builder, writer, reader);
}

static void add_needs(struct step_builder *builder, const struct graph *graph, const GArray *flows)
{
    const struct driver_tree *driver_tree = builder->driver_tree;
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        const GArray *needs = graph->nodes[id].needs;
        for (guint i = 0; i < needs->len; i++) {
            const struct need *need = &g_array_index(needs, struct need, i);
            uint32_t writer = driver_tree->of_job[need->job], reader = driver_tree->of_job[id];
            const struct member *made = &driver_tree->members[writer];
            int64_t release_ns = CLAMP(need->release_ns, made->start_ns, made->end_ns);
            step_builder_add_edge(builder,
                                  (struct step_edge){builder->last[writer], builder->first[reader],
                                                     made->end_ns - release_ns, true});
            order_ancestors(builder, writer, reader);
        }
    }
    for (guint i = 0; i < flows->len; i++) {
        struct driver_flow flow = g_array_index(flows, struct driver_flow, i);
        order_ancestors(builder, driver_tree->of_process[flow.from],
                        driver_tree->of_process[flow.to]);
    }
}

/* Whether @job makes a file in an instant, right after long work that left none: a stamp. */
static bool is_stamp_for(const struct graph *graph, const struct job *job, const struct job *work)
{
    return job->outputs->len && !work->outputs->len && !graph->nodes[work->id].needed_by->len &&
           job_duration_ns(job) < (work->end_ns - work->start_ns) / STAMP_RATIO;
}

/* With one slot, this is the only sign that two jobs are lines of one recipe. */
static void add_recipe_order(struct step_builder *builder, const struct graph *graph)
{
    const struct driver_tree *driver_tree = builder->driver_tree;
    for (uint32_t id = 1; id < driver_tree->count; id++) {
        const struct member *work = &driver_tree->members[id];
        const struct member *make = &driver_tree->members[work->parent];
        uint32_t stamp = driver_tree->members[work->next_sibling].job;
        if (!work->job || !stamp || make->slots != 1 || !(make->traits & SCHEDULER_IN_PASSES) ||
            !is_stamp_for(graph, &graph->jobs->jobs[stamp], &graph->jobs->jobs[work->job]))
            continue;
        step_builder_add_order(builder, id, work->next_sibling);
        const GArray *needs = graph->nodes[stamp].needs;
        for (guint i = 0; i < needs->len; i++)
            step_builder_add_order(
                builder, driver_tree->of_job[g_array_index(needs, struct need, i).job], id);
    }
}

/* Cargo compiles a package after running its build script, whose answer comes through a pipe. */
static void add_build_script_order(struct step_builder *builder, const struct jobs *jobs)
{
    g_autoptr(GHashTable) scripts = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t root = jobs->jobs[id].root, member = builder->driver_tree->of_job[id];
        char **env = root ? jobs->recording->processes[root].env : NULL;
        const char *package = g_environ_getenv(env, "CARGO_PKG_NAME");
        if (!package)
            continue;
        void *script = g_hash_table_lookup(scripts, package);
        if (jobs->programs[root].role == ROLE_BUILD_SCRIPT)
            g_hash_table_insert(scripts, (char *)package, GUINT_TO_POINTER(member));
        else if (script)
            step_builder_add_order(builder, GPOINTER_TO_UINT(script), member);
    }
}

static int by_start(const void *a, const void *b, void *builder)
{
    int64_t x = step_builder_step(builder, *(const uint32_t *)a)->start_ns;
    int64_t y = step_builder_step(builder, *(const uint32_t *)b)->start_ns;
    return COMPARE(x, y);
}

/* Puts the steps in order of start, which every edge follows, and renumbers the edges. */
static void sort_steps(struct step_graph *step_graph, struct step_builder *builder)
{
    uint32_t count = step_graph->step_count = builder->steps->len;
    g_autofree uint32_t *order = g_new(uint32_t, count), *place = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    /* The end of the build is the last step drafted, and nothing follows it. */
    g_qsort_with_data(order, count - 1, sizeof *order, by_start, builder); /* stable */
    step_graph->steps = g_new(struct step, count);
    for (uint32_t i = 0; i < count; i++) {
        place[order[i]] = i;
        step_graph->steps[i] = *step_builder_step(builder, order[i]);
        step_graph->step_of_job[step_graph_job(step_graph, i)] = i;
    }
    for (guint i = 0; i < builder->edges->len; i++) {
        struct step_edge *edge = &g_array_index(builder->edges, struct step_edge, i);
        edge->from = place[edge->from];
        edge->to = place[edge->to];
    }
}

static struct edge_index index_edges(const GArray *edges, uint32_t step_count, bool by_source)
{
    const struct step_edge *all = (const struct step_edge *)edges->data;
    struct edge_index index = {g_new(struct step_edge, edges->len + 1),
                               g_new0(uint32_t, step_count + 1)};
    for (guint i = 0; i < edges->len; i++)
        index.start[by_source ? all[i].from : all[i].to]++;
    for (uint32_t step = 0; step < step_count; step++)
        index.start[step + 1] += index.start[step];
    for (guint i = edges->len; i-- > 0;)
        index.edges[--index.start[by_source ? all[i].from : all[i].to]] = all[i];
    return index;
}

struct step_graph *step_graph_build(const struct graph *graph, const GArray *flows)
{
    struct step_graph *step_graph = g_new0(struct step_graph, 1);
    const struct driver_tree *driver_tree = step_graph->driver_tree =
        driver_tree_build(graph->jobs);
    step_graph->step_of_job = g_new0(uint32_t, graph->jobs->count + 1);

    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct step_edge));
    g_autofree uint32_t *first = g_new0(uint32_t, driver_tree->count);
    g_autofree uint32_t *last = g_new0(uint32_t, driver_tree->count);
    g_autofree int64_t *ready_ns = g_new0(int64_t, driver_tree->count);
    struct step_builder builder = {driver_tree, steps, edges, first, last, ready_ns};
    order_from_tree(&builder);
    add_needs(&builder, graph, flows);
    add_recipe_order(&builder, graph);
    add_build_script_order(&builder, graph->jobs);
    order_from_idle_slots(&builder);

    sort_steps(step_graph, &builder);
    step_graph->in = index_edges(edges, step_graph->step_count, false);
    step_graph->out = index_edges(edges, step_graph->step_count, true);
    return step_graph;
}

void step_graph_free(struct step_graph *step_graph)
{
    driver_tree_free(step_graph->driver_tree);
    g_free(step_graph->steps);
    g_free(step_graph->step_of_job);
    g_free(step_graph->in.edges);
    g_free(step_graph->in.start);
    g_free(step_graph->out.edges);
    g_free(step_graph->out.start);
    g_free(step_graph);
}

const struct step_edge *step_graph_last_edge(const struct step_graph *step_graph, uint32_t step)
{
    const struct step_edge *last = NULL;
    FOR_EDGES (edge, step_graph->in, step)
        if (!last ||
            step_graph_release_ns(step_graph, edge) > step_graph_release_ns(step_graph, last))
            last = edge;
    return last;
}
