/*
 * Files do not show every dependency: phony and order-only prerequisites, stamps that are only
 * checked for their date, the lines of one recipe. But a scheduler gives them away. If it left a
 * slot empty until some child ended, then whatever it started later was not waiting for a slot.
 */
#include "analysis/graph/step_builder.h"

/* A slot must be empty for this long before that means anything, plus a multiple of the longest
 * that the driver was seen to take over starting a child, as it does on a loaded machine. */
#define MIN_PATIENCE_NS 50000000
#define PATIENCE_PER_REACTION 3
#define MAX_REACTION_NS 200000000

/* A scheduler that ran this many children of PROMPT_NS or more, and never two at once, was told to.
 */
#define SERIAL_CHILDREN 4

/* The last end of a child that a driver awaited with a slot to spare. */
struct idle_period {
    uint32_t awaited;      /* that child, or 0 */
    int64_t since_ns;      /* by when a child had to be ready to have been passed over */
    int64_t pass_start_ns; /* when make last began to look at all its targets before that */
    int64_t last_start_ns; /* of any child before that */
};

struct driver_state {
    uint32_t running;    /* children */
    int64_t patience_ns; /* how long a slot must be empty to count as idle */
    int64_t last_start_ns, last_event_ns;
    /* The last two times at which a child's end woke the driver from a long wait. */
    int64_t wake_ns, earlier_wake_ns;
    struct idle_period idle;
    bool is_serial;
    uint32_t previous; /* if so: its last child, if a slot was free for all of that */
};

struct sweep {
    struct step_builder *builder;
    struct driver_state *states; /* by node */
    uint32_t busy;               /* slots in use: nodes that run and have no child running */
    uint32_t token_takers;       /* running jobs that may hold more slots than one */
    int64_t tokens_until_ns;     /* when the last of those ended */
    int64_t *busy_until_ns;      /* by count: when that many slots were last in use */
};

static void measure_patience(const struct driver_tree *tree, struct driver_state *states)
{
    int64_t previous_ns = 0;
    for (guint i = 0; i < tree->events->len; i++) {
        struct tree_event event = g_array_index(tree->events, struct tree_event, i);
        uint32_t driver = tree->nodes[event.node].parent;
        int64_t now_ns = driver_tree_event_ns(tree, event), reaction_ns = 0;
        if (!event.is_end && event.node != tree->nodes[driver].first_child)
            reaction_ns = MIN(now_ns - previous_ns, MAX_REACTION_NS);
        states[driver].patience_ns =
            MAX(states[driver].patience_ns, MIN_PATIENCE_NS + PATIENCE_PER_REACTION * reaction_ns);
        previous_ns = now_ns;
    }
}

static bool is_serial(const struct driver_tree *tree, const struct tree_node *driver)
{
    uint32_t count = 0;
    int64_t end_ns = 0;
    for (uint32_t id = driver->first_child; id; id = tree->nodes[id].next_sibling) {
        const struct tree_node *child = &tree->nodes[id];
        if (child->start_ns < end_ns)
            return false;
        end_ns = child->end_ns;
        count += child->next_sibling && !child->is_shell_function &&
                 end_ns - child->start_ns >= PROMPT_NS;
    }
    return count >= SERIAL_CHILDREN && tree->jobs->programs[driver->process].role == ROLE_SCHEDULER;
}

/* Returns when all of @driver's slots were last in use, or INT64_MAX if they are now. */
static int64_t full_until(const struct sweep *sweep, const struct tree_node *driver)
{
    if (sweep->busy >= driver->slots || sweep->token_takers)
        return INT64_MAX;
    bool can_fill = driver->slots <= sweep->builder->tree->count;
    return MAX(can_fill ? sweep->busy_until_ns[driver->slots] : 0, sweep->tokens_until_ns);
}

/* Cargo's own crates are left to shows_empty_slots(), which knows more. */
static bool takes_tokens(const struct driver_tree *tree, const struct tree_node *child)
{
    return child->job && !(tree->nodes[child->parent].traits & TOOL_HIDES_WORK) &&
           job_slots_takes_more(tree->jobs, &tree->jobs->jobs[child->job]);
}

static bool was_passed_over(const struct tree_node *driver, const struct idle_period *idle,
                            int64_t ready_ns)
{
    if (!idle->awaited || ready_ns > idle->since_ns)
        return false;
    /* Make 4.3 ends a pass by waiting for a child, even if a target has become ready meanwhile. */
    return !(driver->traits & TOOL_WORKS_IN_PASSES) || ready_ns <= idle->pass_start_ns ||
           ready_ns > idle->last_start_ns;
}

static void child_started(struct sweep *sweep, uint32_t id)
{
    struct step_builder *builder = sweep->builder;
    const struct tree_node *child = &builder->tree->nodes[id];
    const struct tree_node *driver = &builder->tree->nodes[child->parent];
    struct driver_state *state = &sweep->states[child->parent];
    /* Make has no reason to wait but those that it declared. Ninja does not tell of its pools. */
    bool is_explained = child->target && driver->traits & TOOL_WORKS_IN_PASSES;
    if (state->previous && !is_explained)
        step_builder_add_order(builder, state->previous, id);
    else if (!is_explained && was_passed_over(driver, &state->idle, builder->ready_ns[id]))
        step_builder_add_order(builder, state->idle.awaited, id);

    int64_t could_ns = MAX(state->last_event_ns, builder->ready_ns[id]);
    if (driver->kind == NODE_SCHEDULER && state->running) {
        /* It may have waited for the jobserver, or for something that does not show. */
        could_ns = MAX(could_ns, MIN(full_until(sweep, driver), child->start_ns));
        could_ns = MAX(could_ns, child->start_ns - state->patience_ns);
    }
    step_builder_step(builder, builder->first[id])->lead_ns = MAX(child->start_ns - could_ns, 0);

    if (id == driver->first_child)
        state->wake_ns = state->earlier_wake_ns = child->start_ns;
    state->last_start_ns = state->last_event_ns = child->start_ns;
    sweep->busy += state->running++ > 0;
    sweep->token_takers += takes_tokens(builder->tree, child);
}

static bool shows_empty_slots(const struct driver_tree *tree, const struct tree_node *driver,
                              const struct tree_node *child)
{
    if (driver->kind != NODE_SCHEDULER || driver->is_throttled || child->is_shell_function ||
        job_is_own(&tree->jobs->jobs[child->job], OWN_MODULE))
        return false;
    return !(driver->traits & TOOL_HIDES_WORK) || !child->job ||
           tree->jobs->jobs[child->job].kind == JOB_OTHER;
}

static void child_ended(struct sweep *sweep, uint32_t id)
{
    const struct driver_tree *tree = sweep->builder->tree;
    const struct tree_node *child = &tree->nodes[id], *driver = &tree->nodes[child->parent];
    struct driver_state *state = &sweep->states[child->parent];
    int64_t since_ns = child->end_ns - state->patience_ns;
    if (shows_empty_slots(tree, driver, child) && state->last_start_ns <= since_ns &&
        full_until(sweep, driver) <= since_ns) {
        if (state->last_event_ns <= since_ns) {
            state->earlier_wake_ns = state->wake_ns;
            state->wake_ns = child->end_ns;
        }
        int64_t pass_ns = state->wake_ns <= since_ns ? state->wake_ns : state->earlier_wake_ns;
        state->idle = (struct idle_period){id, since_ns, pass_ns, state->last_start_ns};
    }
    bool had_slot =
        shows_empty_slots(tree, driver, child) && full_until(sweep, driver) <= child->start_ns;
    state->previous = state->is_serial && had_slot ? id : 0;
    state->last_event_ns = child->end_ns;
    if (takes_tokens(tree, child)) {
        sweep->token_takers--;
        sweep->tokens_until_ns = child->end_ns;
    }
    if (--state->running > 0)
        sweep->busy_until_ns[sweep->busy--] = child->end_ns;
}

void order_from_idle_slots(struct step_builder *builder)
{
    const struct driver_tree *tree = builder->tree;
    g_autofree struct driver_state *states = g_new0(struct driver_state, tree->count);
    g_autofree int64_t *busy_until_ns = g_new0(int64_t, tree->count + 1);
    struct sweep sweep = {builder, states, 1, .busy_until_ns = busy_until_ns};
    measure_patience(tree, states);
    for (uint32_t id = 1; id < tree->count; id++)
        states[id].is_serial = is_serial(tree, &tree->nodes[id]);
    for (guint i = 0; i < tree->events->len; i++) {
        struct tree_event event = g_array_index(tree->events, struct tree_event, i);
        (event.is_end ? child_ended : child_started)(&sweep, event.node);
    }
}
