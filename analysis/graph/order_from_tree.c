/* Walks the driver tree depth first, making the steps and the order within each driver. */
#include "analysis/graph/step_builder.h"
#include "base/order.h"

#include <string.h>

/* A driver whose children are being visited. */
struct visit {
    uint32_t node;
    uint32_t child;          /* the next to visit */
    uint32_t previous;       /* the child before it, or 0 */
    uint32_t gate;           /* the step that its next child has to wait for */
    GArray *by_end;          /* uint32_t: its children in order of end */
    guint passed;            /* how many of those the gate waits for */
    int64_t busy_until_ns;   /* the latest end of the children visited */
    bool previous_alone;     /* no other child overlapped the previous one */
    int64_t recipes_from_ns; /* when it had prepared the build, if it ran commands for that */
};

static uint32_t add_step(struct step_builder *builder, enum step_kind kind, uint32_t node,
                         int64_t start_ns, int64_t end_ns)
{
    struct step step = {kind, node, start_ns, MAX(start_ns, end_ns), 0, kind != STEP_JOIN};
    g_array_append_val(builder->steps, step);
    return builder->steps->len - 1;
}

DEFINE_ID_ORDER(by_end, struct tree_node, end_ns, ASCENDING)

/* Cargo, Go, Bazel and SCons question and try the compiler, in turn, before they build with it. */
static int64_t find_end_of_trials(const struct driver_tree *tree, const struct tree_node *driver)
{
    const struct tree_node *nodes = tree->nodes;
    int64_t end_ns = -1;
    for (uint32_t id = driver->first_child; id; id = nodes[id].next_sibling) {
        const struct job *job = &tree->jobs->jobs[nodes[id].job];
        bool is_question = job->kind == JOB_OTHER && !job->own && nodes[id].job &&
                           tree->jobs->programs[job->main].role >= ROLE_CC && !job->outputs->len;
        if (is_question || job_is_trial(tree->jobs, job))
            end_ns = nodes[id].next_sibling ? nodes[nodes[id].next_sibling].start_ns : INT64_MAX;
        else if (job->kind != JOB_OTHER)
            break;
    }
    return end_ns;
}

static int64_t find_first_recipe(const struct driver_tree *tree, const struct tree_node *make)
{
    const struct tree_node *nodes = tree->nodes;
    if (make->traits & (TOOL_HIDES_WORK | TOOL_MAKES_FILES))
        return find_end_of_trials(tree, make);
    if (!(make->traits & TOOL_WORKS_IN_PASSES))
        return -1;
    for (uint32_t child = make->first_child; child; child = nodes[child].next_sibling)
        if (!nodes[child].is_shell_function)
            return child == make->first_child ? -1 : nodes[child].start_ns;
    return INT64_MAX;
}

static struct visit begin_driver(struct step_builder *builder, uint32_t id)
{
    struct tree_node *nodes = builder->tree->nodes, *driver = &nodes[id];
    int64_t up_ns = driver->first_child ? nodes[driver->first_child].start_ns : driver->end_ns;
    builder->first[id] =
        add_step(builder, STEP_BEGIN, id, driver->start_ns, MIN(up_ns, driver->end_ns));
    struct visit visit = {
        .node = id,
        .child = driver->first_child,
        .gate = builder->first[id],
        .by_end = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .recipes_from_ns = find_first_recipe(builder->tree, driver),
    };
    for (uint32_t child = driver->first_child; child; child = nodes[child].next_sibling)
        g_array_append_val(visit.by_end, child);
    g_array_sort_with_data(visit.by_end, by_end, nodes);
    return visit;
}

/* Makes the gate wait for every visited child that had ended by @ts_ns. */
static void close_gate(struct step_builder *builder, struct visit *visit, int64_t ts_ns)
{
    const struct tree_node *nodes = builder->tree->nodes;
    const uint32_t *children = (const uint32_t *)visit->by_end->data;
    guint from = visit->passed;
    bool implies_old_gate = false;
    for (; visit->passed < visit->by_end->len; visit->passed++) {
        uint32_t child = children[visit->passed];
        if (nodes[child].end_ns > ts_ns || !builder->last[child])
            break;
        implies_old_gate |= builder->first[child] > visit->gate;
    }
    if (visit->passed == from)
        return;
    uint32_t latest = children[visit->passed - 1];
    if (visit->passed == from + 1 && implies_old_gate) {
        visit->gate = builder->last[latest];
        return;
    }
    int64_t join_ns = MAX(nodes[latest].end_ns, step_builder_step(builder, visit->gate)->end_ns);
    uint32_t join = add_step(builder, STEP_JOIN, visit->node, join_ns, join_ns);
    if (!implies_old_gate)
        step_builder_add_edge(builder, (struct step_edge){visit->gate, join});
    for (guint i = from; i < visit->passed; i++)
        step_builder_add_edge(builder, (struct step_edge){builder->last[children[i]], join});
    visit->gate = join;
}

static bool is_barrier(const struct driver_tree *tree, uint32_t node)
{
    const struct own_work *own = tree->jobs->jobs[tree->nodes[node].job].own;
    return own && own->is_barrier;
}

/* Whether @child started only once all that had ended before it was done. */
static bool is_next_step(const struct driver_tree *tree, const struct visit *visit, uint32_t child)
{
    const struct tree_node *driver = &tree->nodes[visit->node];
    const struct process *processes = tree->jobs->recording->processes;
    if (driver->kind == NODE_SEQUENCE || tree->nodes[child].start_ns <= visit->recipes_from_ns ||
        is_barrier(tree, child) || is_barrier(tree, visit->previous))
        return true;
    return driver->process && processes[driver->process].successor &&
           processes[driver->process].successor == tree->nodes[child].process;
}

/* CMake and Kbuild run a sub-make for each target, and the files tell which need which. */
static bool are_separate_targets(const struct driver_tree *tree, const struct tree_node *earlier,
                                 const struct tree_node *later)
{
    const char *before = program_option(&tree->jobs->programs[earlier->process], "-f");
    const char *now = program_option(&tree->jobs->programs[later->process], "-f");
    if (!before || !now)
        return false;
    return g_str_has_suffix(now, "/Makefile.build") ||
           (g_str_has_suffix(now, "/build.make") && strcmp(before, now) != 0);
}

/*
 * A make with a slot to spare that ran a sub-make on its own was keeping an order. With one slot
 * nothing tells order from waiting, so assume what is usual: sub-makes follow each other.
 */
static bool follows_sub_build(const struct driver_tree *tree, const struct visit *visit,
                              const struct tree_node *child)
{
    const struct tree_node *driver = &tree->nodes[visit->node];
    const struct tree_node *previous = &tree->nodes[visit->previous];
    if (!visit->previous || !visit->previous_alone || !previous->is_sub_build ||
        !(driver->traits & TOOL_WORKS_IN_PASSES) || (previous->target && child->target))
        return false;
    if (driver->slots > 1 && !driver->is_scheduled)
        return true;
    return child->is_sub_build && !are_separate_targets(tree, previous, child);
}

/* Adds the edges into @child, whose first step exists. */
static void attach(struct step_builder *builder, struct visit *visit, uint32_t id)
{
    const struct driver_tree *tree = builder->tree;
    const struct tree_node *child = &tree->nodes[id];
    bool overlaps = visit->previous && child->start_ns < visit->busy_until_ns;
    step_builder_add_edge(builder, (struct step_edge){visit->gate, builder->first[id]});
    if (!overlaps && follows_sub_build(tree, visit, child))
        step_builder_add_order(builder, visit->previous, id);
    if (overlaps && tree->nodes[visit->node].kind == NODE_SEQUENCE)
        step_builder_step(builder, builder->first[id])->takes_slot = false;
    visit->previous = id;
    visit->previous_alone = !overlaps;
    visit->busy_until_ns = MAX(visit->busy_until_ns, child->end_ns);
}

static void end_driver(struct step_builder *builder, struct visit *visit)
{
    const struct tree_node *driver = &builder->tree->nodes[visit->node];
    close_gate(builder, visit, driver->end_ns);
    int64_t start_ns = step_builder_step(builder, visit->gate)->end_ns;
    builder->last[visit->node] = add_step(builder, STEP_END, visit->node, start_ns, driver->end_ns);
    step_builder_add_edge(builder, (struct step_edge){visit->gate, builder->last[visit->node]});
    g_array_unref(visit->by_end);
}

void order_from_tree(struct step_builder *builder)
{
    const struct driver_tree *tree = builder->tree;
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct visit));
    struct visit root = begin_driver(builder, 0);
    g_array_append_val(stack, root);
    while (stack->len) {
        struct visit *visit = &g_array_index(stack, struct visit, stack->len - 1);
        uint32_t id = visit->child;
        if (!id) {
            end_driver(builder, visit);
            g_array_set_size(stack, stack->len - 1);
            continue;
        }
        const struct tree_node *child = &tree->nodes[id];
        visit->child = child->next_sibling;
        if (is_next_step(tree, visit, id))
            close_gate(builder, visit, child->start_ns);
        if (child->job) {
            builder->first[id] = builder->last[id] =
                add_step(builder, STEP_JOB, id, child->start_ns, child->end_ns);
            attach(builder, visit, id);
        } else {
            struct visit inner = begin_driver(builder, id);
            attach(builder, visit, id);
            g_array_append_val(stack, inner);
        }
    }
}
