#include "analysis/simulate/drop_order.h"

#include "analysis/jobs/targets.h"
#include "base/arrays.h"

struct order_choice *order_choice_new(const struct graph *graph)
{
    struct order_choice *choice = g_new0(struct order_choice, 1);
    choice->edges = g_new0(bool, step_graph_edge_count(graph->steps) + 1);
    choice->loops = g_new0(bool, graph->tree->count);
    return choice;
}

void order_choice_free(struct order_choice *choice)
{
    g_free(choice->edges);
    g_free(choice->loops);
    g_free(choice);
}

/* Whether all that @job runs is in the catalog, and so does nothing that its files do not show. */
static bool runs_known_programs(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct program *program = &jobs->programs[job_process(jobs, job, i)->id];
        if ((!program->tool && program->role != ROLE_RECIPE) ||
            tool_has(program->tool, TOOL_INTERPRETER))
            return false;
    }
    return true;
}

static bool leaves_only_stamps(const struct ties *ties, const struct job *job)
{
    FOR_ROWS (const uint32_t, path, job->outputs)
        if (!ties->is_stamp[*path])
            return false;
    return true;
}

bool order_may_hide_effect(const struct jobs *jobs, const struct ties *ties, const struct job *job)
{
    return leaves_only_stamps(ties, job) && !runs_known_programs(jobs, job);
}

static bool only_touches(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        enum role role = jobs->programs[job_process(jobs, job, i)->id].role;
        if (role != ROLE_UTILITY && role != ROLE_RECIPE)
            return false;
    }
    return true;
}

/*
 * A job that leaves nothing is there for something else, such as a check or a server. A stamp may
 * stand for that too, or for the work before it, of which @later may be a user.
 */
static bool stands_for_more(const struct graph *graph, const struct ties *ties, uint32_t id,
                            uint32_t later)
{
    const struct job *job = &graph->jobs->jobs[id];
    if (graph->nodes[id].needed_by->len && job->kind != JOB_OTHER)
        return false;
    if (!job->outputs->len)
        return true;
    return ties && leaves_only_stamps(ties, job) &&
           (!runs_known_programs(graph->jobs, job) || only_touches(graph->jobs, job) ||
            (later && graph->nodes[later].needs->len));
}

/* Whether job @id makes a stamp, through which others may wait for what they use of @earlier. */
static bool passes_on(const struct graph *graph, const struct ties *ties, uint32_t id,
                      uint32_t earlier)
{
    const struct job *job = &graph->jobs->jobs[id];
    return ties && id && job->outputs->len && leaves_only_stamps(ties, job) &&
           graph->nodes[earlier].needed_by->len;
}

/* Whether the child of @driver that ends with @step may be waited for needlessly by job @later. */
static bool is_dispensable(const struct graph *graph, const struct ties *ties, uint32_t driver,
                           const struct step *step, uint32_t later)
{
    const struct tree_node *earlier = &graph->tree->nodes[step->node];
    if ((step->kind != STEP_JOB && step->kind != STEP_END) || earlier->parent != driver ||
        earlier->is_shell_function || (ties && ties->is_heeded[step->node]))
        return false;
    return !earlier->job || (!stands_for_more(graph, ties, earlier->job, later) &&
                             !passes_on(graph, ties, later, earlier->job));
}

/* Returns, by step, whether it is a declared target with no recipe that stands only for such. */
static bool *find_loose_joins(const struct graph *graph, const struct ties *ties)
{
    const struct step_graph *steps = graph->steps;
    bool *is_loose = g_new0(bool, steps->count);
    for (uint32_t id = 1; steps->done && id <= graph->jobs->targets->count; id++)
        is_loose[steps->done[id]] = steps->all[steps->done[id]].kind == STEP_JOIN;
    for (uint32_t id = 0; steps->done && id < steps->count; id++) {
        FOR_EDGES (edge, steps->in, id) {
            uint32_t job = step_graph_job(steps, edge->from);
            bool is_stamp = job && ties && leaves_only_stamps(ties, &graph->jobs->jobs[job]);
            is_loose[id] = is_loose[id] && !is_stamp &&
                           (is_loose[edge->from] || is_dispensable(graph, ties, steps->all[id].node,
                                                                   &steps->all[edge->from], 0));
        }
    }
    return is_loose;
}

static bool is_needless(const struct graph *graph, const struct ties *ties, const bool *is_loose,
                        const struct step_edge *edge)
{
    const struct step *to = &graph->steps->all[edge->to];
    const struct tree_node *later = &graph->tree->nodes[to->node];
    uint32_t driver = graph->tree->nodes[later->parent].process;
    if (edge->is_file || (to->kind != STEP_JOB && to->kind != STEP_BEGIN) ||
        graph->jobs->programs[driver].role != ROLE_SCHEDULER || later->is_shell_function ||
        graph->jobs->recording->processes[driver].successor == later->process)
        return false;
    if (is_loose[edge->from]) /* a stamp passes on all that the join stands for */
        return !later->job || !ties || !leaves_only_stamps(ties, &graph->jobs->jobs[later->job]);
    return is_dispensable(graph, ties, later->parent, &graph->steps->all[edge->from], later->job);
}

/* Whether a script ran several sub-builds, and all its steps one at a time. */
static bool is_loop(const struct driver_tree *tree, const struct tree_node *script)
{
    uint32_t sub_builds = 0;
    int64_t end_ns = 0;
    if (script->kind != NODE_SEQUENCE || !tree->jobs->programs[script->process].is_shell)
        return false;
    for (uint32_t id = script->first_child; id; id = tree->nodes[id].next_sibling) {
        if (tree->nodes[id].start_ns < end_ns)
            return false;
        end_ns = tree->nodes[id].end_ns;
        sub_builds += tree->nodes[id].is_sub_build;
    }
    return sub_builds > 1;
}

struct order_choice *order_choice_needless(const struct graph *graph, const struct ties *ties)
{
    const struct step_graph *steps = graph->steps;
    struct order_choice *choice = order_choice_new(graph);
    choice->splits_sub_builds = true;
    if (ties && !ties->is_complete)
        return choice;
    g_autofree bool *is_loose = find_loose_joins(graph, ties);
    for (uint32_t i = 0; i < step_graph_edge_count(steps); i++)
        choice->edges[i] = is_needless(graph, ties, is_loose, &steps->in.edges[i]);
    for (uint32_t id = 1; id < graph->tree->count; id++)
        choice->loops[id] = is_loop(graph->tree, &graph->tree->nodes[id]);
    return choice;
}

struct rewiring {
    const struct graph *graph;
    const struct ties *ties;
    const struct order_choice *choice;
    uint32_t *first, *last; /* by node: its step, or its begin and end steps */
    bool *is_loosened;      /* by node: some order among its children is dropped */
    GArray *edges;          /* struct step_edge */
};

static void add_edge(struct rewiring *rewiring, uint32_t from, uint32_t to)
{
    if (from < to)
        g_array_append_vals(rewiring->edges, (&(struct step_edge){from, to}), 1);
}

/* Returns the driver among whose children @step waits: its own for a join or an end. */
static uint32_t driver_of(const struct step_graph *steps, uint32_t step)
{
    const struct step *row = &steps->all[step];
    return row->kind == STEP_JOIN || row->kind == STEP_END ? row->node
                                                           : steps->tree->nodes[row->node].parent;
}

static void copy_edges(struct rewiring *rewiring)
{
    const struct step_graph *steps = rewiring->graph->steps;
    for (uint32_t i = 0; i < step_graph_edge_count(steps); i++) {
        const struct step_edge *edge = &steps->in.edges[i];
        uint32_t driver = driver_of(steps, edge->to);
        if (!edge->is_file && (rewiring->choice->edges[i] || rewiring->choice->loops[driver]))
            rewiring->is_loosened[driver] = true;
        else
            g_array_append_vals(rewiring->edges, edge, 1);
    }
}

bool drop_order_is_chore(const struct jobs *jobs, const struct tree_node *node)
{
    return node->job && jobs->jobs[node->job].kind == JOB_OTHER &&
           !jobs->jobs[node->job].outputs->len && runs_known_programs(jobs, &jobs->jobs[node->job]);
}

/* Any other step of the script still waits for all before it, and all after it wait for it. */
static void unroll_loop(struct rewiring *rewiring, uint32_t script)
{
    const struct driver_tree *tree = rewiring->graph->tree;
    uint32_t gate = rewiring->first[script], unawaited = tree->nodes[script].first_child;
    for (uint32_t id = unawaited; id; id = tree->nodes[id].next_sibling) {
        const struct tree_node *node = &tree->nodes[id];
        add_edge(rewiring, gate, rewiring->first[id]);
        if (node->is_sub_build && !(rewiring->ties && rewiring->ties->is_heeded[id]))
            continue;
        gate = rewiring->last[id];
        if (!drop_order_is_chore(tree->jobs, node))
            for (; unawaited != id; unawaited = tree->nodes[unawaited].next_sibling)
                add_edge(rewiring, rewiring->last[unawaited], rewiring->first[id]);
    }
}

/* Keeps the sub-builds that two nodes are in, as wholes, in the order that they had. */
static void keep_wholes(struct rewiring *rewiring, uint32_t earlier, uint32_t later)
{
    const struct tree_node *nodes = rewiring->graph->tree->nodes;
    if (!driver_tree_lift(rewiring->graph->tree, &earlier, &later))
        return;
    uint32_t driver = nodes[later].parent;
    if (rewiring->is_loosened[driver] && nodes[earlier].end_ns <= nodes[later].start_ns)
        add_edge(rewiring, rewiring->last[earlier], rewiring->first[later]);
}

static void keep_data(struct rewiring *rewiring)
{
    const struct step_graph *steps = rewiring->graph->steps;
    bool keeps_wholes = !rewiring->choice->splits_sub_builds;
    for (uint32_t i = 0; keeps_wholes && i < step_graph_edge_count(steps); i++) {
        const struct step_edge *edge = &steps->in.edges[i];
        if (edge->is_file)
            keep_wholes(rewiring, steps->all[edge->from].node, steps->all[edge->to].node);
    }
    if (!rewiring->ties)
        return;
    FOR_ROWS (const struct tie, tie, rewiring->ties->all) {
        add_edge(rewiring, rewiring->last[tie->earlier], rewiring->first[tie->later]);
        if (keeps_wholes)
            keep_wholes(rewiring, tie->earlier, tie->later);
    }
}

struct step_graph *drop_order(const struct graph *graph, const struct ties *ties,
                              const struct order_choice *choice)
{
    const struct step_graph *steps = graph->steps;
    const struct driver_tree *tree = graph->tree;
    g_autofree uint32_t *first = g_new0(uint32_t, tree->count),
                        *last = g_new0(uint32_t, tree->count);
    g_autofree bool *is_loosened = g_new0(bool, tree->count);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct step_edge));
    struct rewiring rewiring = {graph, ties, choice, first, last, is_loosened, edges};
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        if (step->kind == STEP_JOB || step->kind == STEP_BEGIN)
            first[step->node] = id;
        if (step->kind == STEP_JOB || step->kind == STEP_END)
            last[step->node] = id;
    }
    copy_edges(&rewiring);
    for (uint32_t id = 1; id < tree->count; id++) {
        uint32_t driver = tree->nodes[id].parent;
        if (choice->loops[id])
            unroll_loop(&rewiring, id);
        if (!is_loosened[driver])
            continue;
        add_edge(&rewiring, first[driver], first[id]);
        if (tree->nodes[id].end_ns <= tree->nodes[driver].end_ns)
            add_edge(&rewiring, last[id], last[driver]);
    }
    keep_data(&rewiring);

    struct step_graph *loose = g_new(struct step_graph, 1);
    *loose = (struct step_graph){
        .tree = tree,
        .all = g_memdup2(steps->all, steps->count * sizeof *steps->all),
        .count = steps->count,
        .of_job = g_memdup2(steps->of_job, (graph->jobs->count + 1) * sizeof *steps->of_job),
    };
    step_graph_set_edges(loose, edges);
    return loose;
}
