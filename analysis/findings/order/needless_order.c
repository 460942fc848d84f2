/* Order along which no data flows. Each driver's is priced by itself, as one file can mend it. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/order/order_text.h"
#include "base/hash.h"
#include "base/order.h"

enum {
    MAX_DRIVERS = 8, /* that are replayed */
    MAX_CHORES = 16, /* that are passed over to find the job that really waited */
};

struct suspect {
    uint32_t driver;
    int64_t awaited_ns; /* the lengths of the children that others followed */
};

static bool matters(const struct finding_context *context, int64_t saving_ns)
{
    return context_matters(context, saving_ns, MINOR_PERCENT, 100 * NS_PER_MS);
}

static int64_t length_ns(const struct tree_node *node)
{
    return node->end_ns - node->start_ns;
}

static uint32_t driver_at(const struct step_graph *steps, uint32_t edge)
{
    return steps->tree->nodes[steps->all[steps->in.edges[edge].to].node].parent;
}

/* Returns the node that @step ends. For a join, it is the last of those that it waited for. */
static uint32_t awaited_at(const struct step_graph *steps, uint32_t step)
{
    for (int i = 0; i < MAX_NESTING && steps->all[step].kind == STEP_JOIN; i++) {
        const struct step_edge *last = step_graph_last_edge(steps, step);
        step = last ? last->from : step;
    }
    return steps->all[step].kind == STEP_JOIN ? 0 : steps->all[step].node;
}

DEFINE_ORDER(most_awaited_first, struct suspect, awaited_ns, DESCENDING)

static GArray *find_suspects(const struct step_graph *steps, const struct order_choice *all)
{
    const struct driver_tree *tree = steps->tree;
    g_autofree bool *is_awaited = g_new0(bool, tree->count);
    g_autofree int64_t *awaited_ns = g_new0(int64_t, tree->count);
    for (uint32_t i = 0; i < step_graph_edge_count(steps); i++)
        if (all->edges[i])
            is_awaited[awaited_at(steps, steps->in.edges[i].from)] = true;
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        if (is_awaited[id] || (all->loops[node->parent] && node->next_sibling))
            awaited_ns[node->parent] += length_ns(node);
    }
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    for (uint32_t id = 1; id < tree->count; id++)
        if (awaited_ns[id])
            g_array_append_vals(suspects, (&(struct suspect){id, awaited_ns[id]}), 1);
    g_array_sort(suspects, most_awaited_first);
    return suspects;
}

/* Returns the part of @all that is of the drivers for which @is_chosen, by node, holds. */
static struct fix *fix_for(const struct graph *graph, const struct order_choice *all,
                           const bool *is_chosen)
{
    struct order_choice *choice = order_choice_new(graph);
    for (uint32_t id = 1; id < graph->tree->count; id++)
        choice->loops[id] = all->loops[id] && is_chosen[id];
    for (uint32_t i = 0; i < step_graph_edge_count(graph->steps); i++)
        choice->edges[i] = all->edges[i] && is_chosen[driver_at(graph->steps, i)];
    return fix_new((struct fix){.order = choice});
}

/* The replay of one driver without its order. */
struct trial {
    const struct step_graph *steps;
    uint32_t driver;
    const struct fix *fix;
    struct step_times *of_node; /* from when its first step was ready until its last ended */
    GHashTable *listed;
};

static struct step_times *replay_nodes(struct finding_context *context, const struct fix *fix)
{
    const struct step_graph *steps = context->graph->steps;
    g_autofree struct step_times *times = g_new0(struct step_times, steps->count);
    struct step_times *of_node = g_new0(struct step_times, steps->tree->count);
    fix_replay(context, fix, times);
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        if (step->kind == STEP_JOB || step->kind == STEP_BEGIN)
            of_node[step->node] = times[id];
        if (step->kind == STEP_END)
            of_node[step->node].end_ns = times[id].end_ns;
    }
    return of_node;
}

/* An echo that ends one recipe or starts the next only passes the wait on. */
static uint32_t skip_chores(const struct step_graph *steps, uint32_t step)
{
    const struct driver_tree *tree = steps->tree;
    for (int i = 0; i < MAX_CHORES; i++) {
        const struct tree_node *node = &tree->nodes[steps->all[step].node];
        if (!drop_order_is_chore(tree->jobs, node) || length_ns(node) > 10 * PROMPT_NS ||
            !node->next_sibling)
            break;
        uint32_t next = tree->nodes[node->next_sibling].job;
        if (!next)
            return node->next_sibling;
        step = steps->of_job[next];
    }
    return steps->all[step].node;
}

/* CMake runs two sub-makes for each target, and prints its progress between them. */
static void add_wait(const struct trial *trial, GArray *waits, struct wait wait)
{
    const struct driver_tree *tree = trial->steps->tree;
    g_autofree char *first = order_text_cmake_target(tree, wait.earlier),
                    *then = order_text_cmake_target(tree, wait.later);
    if (!wait.earlier ||
        trial->of_node[wait.later].ready_ns >= trial->of_node[wait.earlier].end_ns ||
        drop_order_is_chore(tree->jobs, &tree->nodes[wait.earlier]) ||
        (trial->fix->order->splits_sub_builds && !tree->nodes[wait.later].is_sub_build) ||
        ((first || then) && (!first || !then || g_str_equal(first, then))))
        return;
    if (!(*hash_pairs_at(trial->listed, then ? (uint64_t)hash_text(then) << 32 : wait.later, 0))++)
        g_array_append_val(waits, wait);
}

static int longest_first(const void *a, const void *b, void *data)
{
    const struct tree_node *nodes = data;
    return COMPARE(length_ns(&nodes[((const struct wait *)b)->earlier]),
                   length_ns(&nodes[((const struct wait *)a)->earlier]));
}

/* Some of the dropped order is implied by what stays. This returns the rest, once for each waiter.
 */
static GArray *find_waits(const struct trial *trial)
{
    const struct step_graph *steps = trial->steps;
    const struct tree_node *nodes = steps->tree->nodes;
    g_autoptr(GArray) dropped = g_array_new(FALSE, FALSE, sizeof(struct wait));
    for (uint32_t i = 0; i < step_graph_edge_count(steps); i++) {
        const struct step_edge *edge = &steps->in.edges[i];
        if (trial->fix->order->edges[i])
            g_array_append_vals(
                dropped,
                (&(struct wait){awaited_at(steps, edge->from), skip_chores(steps, edge->to)}), 1);
    }
    uint32_t previous = 0;
    for (uint32_t id = nodes[trial->driver].first_child; id; id = nodes[id].next_sibling) {
        if (!nodes[id].is_sub_build || !trial->fix->order->loops[trial->driver])
            continue;
        if (previous)
            g_array_append_vals(dropped, (&(struct wait){previous, id}), 1);
        previous = id;
    }
    g_array_sort_with_data(dropped, longest_first, steps->tree->nodes);
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
    FOR_ROWS (const struct wait, wait, dropped)
        add_wait(trial, waits, *wait);
    return waits;
}

static GArray *find_kept(const struct finding_context *context, const struct trial *trial)
{
    g_autoptr(step_graph) steps = drop_order(context->graph, context->ties, trial->fix->order);
    const struct tree_node *nodes = steps->tree->nodes;
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(struct wait));
    for (uint32_t i = 0; i < step_graph_edge_count(steps); i++) {
        const struct step *from = &steps->all[steps->in.edges[i].from],
                          *to = &steps->all[steps->in.edges[i].to];
        if (from->kind == STEP_END && to->kind == STEP_BEGIN && nodes[from->node].is_sub_build &&
            nodes[to->node].is_sub_build && nodes[from->node].parent == trial->driver &&
            nodes[to->node].parent == trial->driver &&
            !(*hash_pairs_at(trial->listed, to->node, from->node))++)
            g_array_append_vals(kept, (&(struct wait){from->node, to->node}), 1);
    }
    return kept;
}

/* Returns, by job id, whether it is within the earlier node of one of @waits, or if @both either.
 */
static bool *jobs_within(const struct driver_tree *tree, const GArray *waits, bool both)
{
    g_autofree bool *is_within = g_new0(bool, tree->count);
    bool *by_job = g_new0(bool, tree->jobs->count + 1);
    FOR_ROWS (const struct wait, wait, waits) {
        is_within[wait->earlier] = true;
        is_within[wait->later] |= both;
    }
    for (uint32_t id = 1; id < tree->count; id++)
        by_job[tree->nodes[id].job] = is_within[id] |= is_within[tree->nodes[id].parent];
    return by_job;
}

static bool has_sub_build(const struct driver_tree *tree, uint32_t driver)
{
    uint32_t id = tree->nodes[driver].first_child;
    while (id && !tree->nodes[id].is_sub_build)
        id = tree->nodes[id].next_sibling;
    return id;
}

/* Returns how long sub-build @id took until its first recipe, in a replay with the times @of_node.
 */
static int64_t startup_ns(const struct driver_tree *tree, const struct step_times *of_node,
                          uint32_t id)
{
    uint32_t first = id;
    while (tree->nodes[first].first_child)
        for (first = tree->nodes[first].first_child;
             tree->nodes[first].is_shell_function && tree->nodes[first].next_sibling;)
            first = tree->nodes[first].next_sibling;
    return MAX(of_node[first].ready_ns - of_node[id].start_ns, 0);
}

/* To split a sub-build is the harder change, so it is advised only if it saves twice as much. */
static void examine(struct finding_context *context, const struct order_choice *all,
                    uint32_t driver)
{
    const struct step_graph *steps = context->graph->steps;
    g_autofree bool *is_chosen = g_new0(bool, steps->tree->count);
    is_chosen[driver] = true;
    g_autoptr(fix) fix = fix_for(context->graph, all, is_chosen);
    int64_t saving_ns = fix_saving_ns(context, fix);
    if (has_sub_build(steps->tree, driver)) {
        fix->order->splits_sub_builds = true;
        int64_t split_ns = fix_saving_ns(context, fix);
        fix->order->splits_sub_builds = !matters(context, saving_ns) || split_ns > 2 * saving_ns;
        saving_ns = fix->order->splits_sub_builds ? split_ns : saving_ns;
    }
    if (!matters(context, saving_ns))
        return;
    g_autofree struct step_times *of_node = replay_nodes(context, fix);
    g_autoptr(GHashTable) listed = hash_pairs_new();
    struct trial trial = {steps, driver, fix, of_node, listed};
    g_autoptr(GArray) waits = find_waits(&trial), kept = find_kept(context, &trial);
    if (!waits->len)
        return;
    /* The awaited make keeps the slot that it was started with, which a replay would hand on. The
     * one that is split starts twice, and the second start still waits. */
    uint32_t later = g_array_index(waits, struct wait, 0).later;
    g_autofree char *cmake_target = order_text_cmake_target(steps->tree, later);
    if (fix->order->splits_sub_builds && !cmake_target) {
        fix->urgent = jobs_within(steps->tree, waits, false);
        saving_ns = fix_saving_ns(context, fix) - startup_ns(steps->tree, of_node, later);
    }
    if (!matters(context, saving_ns))
        return;
    struct finding *finding = order_text_report(
        context, saving_ns,
        &(struct needless_order){driver, waits, kept, fix->order->splits_sub_builds});
    g_autofree bool *is_concerned = jobs_within(steps->tree, waits, true);
    for (uint32_t id = 1; id <= context->jobs->count; id++)
        finding_add_job(finding, is_concerned[id] ? id : 0);
    finding->fix = g_steal_pointer(&fix);
}

/* Whether the order of the drivers that were not examined is worth a finding as a whole. */
static bool rest_matters(struct finding_context *context, const struct order_choice *all,
                         const GArray *suspects)
{
    if (suspects->len <= MAX_DRIVERS)
        return false;
    g_autofree bool *is_chosen = g_new0(bool, context->graph->tree->count);
    for (guint i = MAX_DRIVERS; i < suspects->len; i++)
        is_chosen[g_array_index(suspects, struct suspect, i).driver] = true;
    g_autoptr(fix) fix = fix_for(context->graph, all, is_chosen);
    return matters(context, fix_saving_ns(context, fix));
}

static void find(struct finding_context *context)
{
    g_autofree char *obstacle = ties_obstacle(context->recording);
    if (obstacle)
        return;
    g_autoptr(fix) bound =
        fix_new((struct fix){.order = order_choice_needless(context->graph, NULL)});
    if (!matters(context, fix_saving_ns(context, bound)))
        return;
    context->ties = ties_find(context->graph);
    g_autoptr(order_choice) all = order_choice_needless(context->graph, context->ties);
    g_autoptr(GArray) suspects = find_suspects(context->graph->steps, all);
    FOR_FIRST_ROWS (const struct suspect, suspect, suspects, MAX_DRIVERS)
        if (matters(context, suspect->awaited_ns))
            examine(context, all, suspect->driver);
    if (!context->ties->is_complete || rest_matters(context, all, suspects))
        context_note_limit(context);
}

const struct finding_kind needless_order_finding = {
    "needless-order", find, .needs = ASPECT_MISSES, .facts = FACT_MKDIR,
    .limit = "Not all order could be priced, so a needless-order finding may be missing; "
             "'simulate --drop-order' prices it as a whole."};
