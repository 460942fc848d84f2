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

/* The last end of a child that a driver awaited with a slot to spare. */
struct idle_period {
    uint32_t awaited;      /* that child, or 0 */
    int64_t since_ns;      /* by when a child had to be ready to have been passed over */
    int64_t pass_start_ns; /* when make last began to look at all its targets before that */
    int64_t last_start_ns; /* of any child before that */
};

struct watch {
    uint32_t running; /* children */
    int64_t patience_ns;
    int64_t last_start_ns, last_event_ns;
    int64_t wake_ns,
        earlier_wake_ns; /* the last two ends of idle periods that a quiet time led up to */
    struct idle_period idle_period;
};

struct sweep {
    struct step_builder *builder;
    struct watch *watches;  /* by member */
    uint32_t busy;          /* slots in use: members that run and have no child running */
    int64_t *busy_until_ns; /* by count: when that many slots were last in use */
};

static void measure_patience(const struct driver_tree *driver_tree, struct watch *watches)
{
    int64_t previous_ns = 0;
    for (guint i = 0; i < driver_tree->events->len; i++) {
        struct member_event event = g_array_index(driver_tree->events, struct member_event, i);
        uint32_t driver = driver_tree->members[event.member].parent;
        int64_t now_ns = driver_tree_event_ns(driver_tree, event), reaction_ns = 0;
        if (!event.is_end && event.member != driver_tree->members[driver].first_child)
            reaction_ns = MIN(now_ns - previous_ns, MAX_REACTION_NS);
        watches[driver].patience_ns =
            MAX(watches[driver].patience_ns, MIN_PATIENCE_NS + PATIENCE_PER_REACTION * reaction_ns);
        previous_ns = now_ns;
    }
}

/* Returns when all of @driver's slots were last in use, or INT64_MAX if they are now. */
static int64_t full_until(const struct sweep *sweep, const struct member *driver)
{
    if (sweep->busy >= driver->slots)
        return INT64_MAX;
    return driver->slots <= sweep->builder->driver_tree->count ? sweep->busy_until_ns[driver->slots]
                                                               : 0;
}

static bool was_passed_over(const struct member *driver, const struct idle_period *idle_period,
                            int64_t ready_ns)
{
    if (!idle_period->awaited || ready_ns > idle_period->since_ns)
        return false;
    /* Make 4.3 ends a pass by waiting for a child, even if a target has become ready meanwhile. */
    return !(driver->traits & SCHEDULER_IN_PASSES) || ready_ns <= idle_period->pass_start_ns ||
           ready_ns > idle_period->last_start_ns;
}

static void child_started(struct sweep *sweep, uint32_t id)
{
    struct step_builder *builder = sweep->builder;
    const struct member *child = &builder->driver_tree->members[id];
    const struct member *driver = &builder->driver_tree->members[child->parent];
    struct watch *watch = &sweep->watches[child->parent];
    if (was_passed_over(driver, &watch->idle_period, builder->ready_ns[id]))
        step_builder_add_order(builder, watch->idle_period.awaited, id);

    int64_t could_ns = MAX(watch->last_event_ns, builder->ready_ns[id]);
    if (driver->kind == MEMBER_SCHEDULER && watch->running) {
        /* It may have waited for the jobserver, or for something that does not show. */
        could_ns = MAX(could_ns, MIN(full_until(sweep, driver), child->start_ns));
        could_ns = MAX(could_ns, child->start_ns - watch->patience_ns);
    }
    step_builder_step(builder, builder->first[id])->lead_ns = MAX(child->start_ns - could_ns, 0);

    if (id == driver->first_child)
        watch->wake_ns = watch->earlier_wake_ns = child->start_ns;
    watch->last_start_ns = watch->last_event_ns = child->start_ns;
    sweep->busy += watch->running++ > 0;
}

static bool shows_empty_slots(const struct driver_tree *driver_tree, const struct member *driver,
                              const struct member *child)
{
    if (driver->kind != MEMBER_SCHEDULER || (driver->traits & SCHEDULER_THROTTLED))
        return false;
    return !(driver->traits & SCHEDULER_HIDES_WORK) || !child->job ||
           driver_tree->jobs->jobs[child->job].kind == JOB_OTHER;
}

static void child_ended(struct sweep *sweep, uint32_t id)
{
    const struct driver_tree *driver_tree = sweep->builder->driver_tree;
    const struct member *child = &driver_tree->members[id],
                        *driver = &driver_tree->members[child->parent];
    struct watch *watch = &sweep->watches[child->parent];
    int64_t since_ns = child->end_ns - watch->patience_ns;
    if (shows_empty_slots(driver_tree, driver, child) && watch->last_start_ns <= since_ns &&
        full_until(sweep, driver) <= since_ns) {
        if (watch->last_event_ns <= since_ns) {
            watch->earlier_wake_ns = watch->wake_ns;
            watch->wake_ns = child->end_ns;
        }
        int64_t pass_ns = watch->wake_ns <= since_ns ? watch->wake_ns : watch->earlier_wake_ns;
        watch->idle_period = (struct idle_period){id, since_ns, pass_ns, watch->last_start_ns};
    }
    watch->last_event_ns = child->end_ns;
    if (--watch->running > 0)
        sweep->busy_until_ns[sweep->busy--] = child->end_ns;
}

void order_from_idle_slots(struct step_builder *builder)
{
    const struct driver_tree *driver_tree = builder->driver_tree;
    g_autofree struct watch *watches = g_new0(struct watch, driver_tree->count);
    g_autofree int64_t *busy_until_ns = g_new0(int64_t, driver_tree->count + 1);
    struct sweep sweep = {builder, watches, 1, busy_until_ns};
    measure_patience(driver_tree, watches);
    for (guint i = 0; i < driver_tree->events->len; i++) {
        struct member_event event = g_array_index(driver_tree->events, struct member_event, i);
        (event.is_end ? child_ended : child_started)(&sweep, event.member);
    }
}
