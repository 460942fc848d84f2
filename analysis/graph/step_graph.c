#include "analysis/graph/needs.h"
#include "analysis/graph/step_builder.h"
#include "base/order.h"

/* Drivers within drivers. Deeper down, a need is still an edge but implies no order. */
#define MAX_NESTING 64

/* How many times as long as its stamp the work takes, at least. */
#define STAMP_RATIO 4

void draft_add_edge(struct plan_draft *draft, struct plan_edge edge)
{
    const struct step *from = draft_step(draft, edge.from), *to = draft_step(draft, edge.to);
    int64_t release_ns = from->end_ns - edge.overlap_ns;
    bool is_forward =
        from->start_ns < to->start_ns || (from->start_ns == to->start_ns && edge.from < edge.to);
    if (!is_forward || release_ns > to->start_ns)
        return;
    g_array_append_val(draft->edges, edge);
    if (to->kind == STEP_JOB || to->kind == STEP_BEGIN)
        draft->ready_ns[to->member] = MAX(draft->ready_ns[to->member], release_ns);
}

void draft_add_order(struct plan_draft *draft, uint32_t earlier, uint32_t later)
{
    draft_add_edge(draft, (struct plan_edge){draft->last[earlier], draft->first[later]});
}

/*
 * A scheduler cannot see into a sub-make. So if anything in one child took a file from anything in
 * another, it kept the two children in order as wholes.
 */
static void order_ancestors(struct plan_draft *draft, uint32_t writer, uint32_t reader)
{
    const struct member *members = draft->outline->members;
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
        draft_add_order(draft, writer, reader);
}

static void add_needs(struct plan_draft *draft, const struct graph *graph, const GArray *flows)
{
    const struct outline *outline = draft->outline;
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        const GArray *needs = graph->nodes[id].needs;
        for (guint i = 0; i < needs->len; i++) {
            const struct need *need = &g_array_index(needs, struct need, i);
            uint32_t writer = outline->of_job[need->job], reader = outline->of_job[id];
            const struct member *made = &outline->members[writer];
            int64_t release_ns = CLAMP(need->release_ns, made->start_ns, made->end_ns);
            draft_add_edge(draft, (struct plan_edge){draft->last[writer], draft->first[reader],
                                                     made->end_ns - release_ns, true});
            order_ancestors(draft, writer, reader);
        }
    }
    for (guint i = 0; i < flows->len; i++) {
        struct driver_flow flow = g_array_index(flows, struct driver_flow, i);
        order_ancestors(draft, outline->of_process[flow.from], outline->of_process[flow.to]);
    }
}

/* Whether @job makes a file in an instant, right after long work that left none: a stamp. */
static bool is_stamp_for(const struct graph *graph, const struct job *job, const struct job *work)
{
    return job->outputs->len && !work->outputs->len && !graph->nodes[work->id].needed_by->len &&
           job_duration_ns(job) < (work->end_ns - work->start_ns) / STAMP_RATIO;
}

/* With one slot, this is the only sign that two jobs are lines of one recipe. */
static void add_recipe_order(struct plan_draft *draft, const struct graph *graph)
{
    const struct outline *outline = draft->outline;
    for (uint32_t id = 1; id < outline->count; id++) {
        const struct member *work = &outline->members[id];
        const struct member *make = &outline->members[work->parent];
        uint32_t stamp = outline->members[work->next_sibling].job;
        if (!work->job || !stamp || make->slots != 1 || !(make->traits & SCHEDULER_IN_PASSES) ||
            !is_stamp_for(graph, &graph->jobs->jobs[stamp], &graph->jobs->jobs[work->job]))
            continue;
        draft_add_order(draft, id, work->next_sibling);
        const GArray *needs = graph->nodes[stamp].needs;
        for (guint i = 0; i < needs->len; i++)
            draft_add_order(draft, outline->of_job[g_array_index(needs, struct need, i).job], id);
    }
}

/* Cargo compiles a package after running its build script, whose answer comes through a pipe. */
static void add_build_script_order(struct plan_draft *draft, const struct jobs *jobs)
{
    g_autoptr(GHashTable) scripts = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t root = jobs->jobs[id].root, member = draft->outline->of_job[id];
        char **env = root ? jobs->recording->processes[root].env : NULL;
        const char *package = g_environ_getenv(env, "CARGO_PKG_NAME");
        if (!package)
            continue;
        void *script = g_hash_table_lookup(scripts, package);
        if (jobs->programs[root].role == ROLE_BUILD_SCRIPT)
            g_hash_table_insert(scripts, (char *)package, GUINT_TO_POINTER(member));
        else if (script)
            draft_add_order(draft, GPOINTER_TO_UINT(script), member);
    }
}

static int by_start(const void *a, const void *b, void *draft)
{
    int64_t x = draft_step(draft, *(const uint32_t *)a)->start_ns;
    int64_t y = draft_step(draft, *(const uint32_t *)b)->start_ns;
    return COMPARE(x, y);
}

/* Puts the steps in order of start, which every edge follows, and renumbers the edges. */
static void sort_steps(struct plan *plan, struct plan_draft *draft)
{
    uint32_t count = plan->step_count = draft->steps->len;
    g_autofree uint32_t *order = g_new(uint32_t, count), *place = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    /* The end of the build is the last step drafted, and nothing follows it. */
    g_qsort_with_data(order, count - 1, sizeof *order, by_start, draft); /* stable */
    plan->steps = g_new(struct step, count);
    for (uint32_t i = 0; i < count; i++) {
        place[order[i]] = i;
        plan->steps[i] = *draft_step(draft, order[i]);
        plan->step_of_job[plan_job(plan, i)] = i;
    }
    for (guint i = 0; i < draft->edges->len; i++) {
        struct plan_edge *edge = &g_array_index(draft->edges, struct plan_edge, i);
        edge->from = place[edge->from];
        edge->to = place[edge->to];
    }
}

static struct edge_index index_edges(const GArray *edges, uint32_t step_count, bool by_source)
{
    const struct plan_edge *all = (const struct plan_edge *)edges->data;
    struct edge_index index = {g_new(struct plan_edge, edges->len + 1),
                               g_new0(uint32_t, step_count + 1)};
    for (guint i = 0; i < edges->len; i++)
        index.start[by_source ? all[i].from : all[i].to]++;
    for (uint32_t step = 0; step < step_count; step++)
        index.start[step + 1] += index.start[step];
    for (guint i = edges->len; i-- > 0;)
        index.edges[--index.start[by_source ? all[i].from : all[i].to]] = all[i];
    return index;
}

struct plan *plan_build(const struct graph *graph, const GArray *flows)
{
    struct plan *plan = g_new0(struct plan, 1);
    const struct outline *outline = plan->outline = outline_build(graph->jobs);
    plan->step_of_job = g_new0(uint32_t, graph->jobs->count + 1);

    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct plan_edge));
    g_autofree uint32_t *first = g_new0(uint32_t, outline->count);
    g_autofree uint32_t *last = g_new0(uint32_t, outline->count);
    g_autofree int64_t *ready_ns = g_new0(int64_t, outline->count);
    struct plan_draft draft = {outline, steps, edges, first, last, ready_ns};
    draft_add_steps(&draft);
    add_needs(&draft, graph, flows);
    add_recipe_order(&draft, graph);
    add_build_script_order(&draft, graph->jobs);
    draft_watch_schedulers(&draft);

    sort_steps(plan, &draft);
    plan->in = index_edges(edges, plan->step_count, false);
    plan->out = index_edges(edges, plan->step_count, true);
    return plan;
}

void plan_free(struct plan *plan)
{
    outline_free(plan->outline);
    g_free(plan->steps);
    g_free(plan->step_of_job);
    g_free(plan->in.edges);
    g_free(plan->in.start);
    g_free(plan->out.edges);
    g_free(plan->out.start);
    g_free(plan);
}

const struct plan_edge *plan_last_edge(const struct plan *plan, uint32_t step)
{
    const struct plan_edge *last = NULL;
    FOR_EDGES (edge, plan->in, step)
        if (!last || plan_release_ns(plan, edge) > plan_release_ns(plan, last))
            last = edge;
    return last;
}
