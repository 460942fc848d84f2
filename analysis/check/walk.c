#include "analysis/check/walk.h"

#include "base/arrays.h"

/* A job is asked about at each level of a recursive make in turn, so several searches stay open. */
#define OPEN_WALKS 8
/* Of all searches together; the largest real builds take a few tens of millions. */
#define MAX_STEPS 500000000
#define NO_EDGE UINT32_MAX

struct visit {
    uint32_t search; /* the last that got here */
    uint32_t from, edge;
};

struct walk {
    uint32_t start, search;
    enum edge_kind kind;
    uint64_t used_at;
    struct visit *visits; /* by target */
    uint32_t *queue;
    uint32_t queued, taken;
    GHashTable *paths; /* for EDGE_RERUNS: path -> the first target that was reached there */
};

struct walks {
    const struct targets *targets;
    struct walk open[OPEN_WALKS];
    uint32_t *maker; /* by target: the one in any graph whose recipe made its file, or 0 */
    bool *is_used;   /* by edge */
    uint32_t searches;
    uint64_t questions, steps;
};

static uint32_t find_maker(const struct jobs *jobs, const struct file_history *history, uint32_t id)
{
    const struct targets *targets = jobs->targets;
    const struct target *target = &targets->all[id];
    const struct file_version *made = file_history_final(history, target->real_path);
    if (made && jobs->jobs[made->job].target)
        return jobs->jobs[made->job].target;
    return 0;
}

struct walks *walks_new(const struct jobs *jobs, const struct file_history *history)
{
    const struct targets *targets = jobs->targets;
    struct walks *walks = g_new0(struct walks, 1);
    walks->targets = targets;
    walks->is_used = g_new0(bool, targets->edge_count + 1);
    walks->maker = g_new0(uint32_t, targets->count + 1);
    for (uint32_t id = 1; id <= targets->count; id++) {
        if (targets_at(targets, targets->all[id].real_path) != id)
            continue;
        /* A file that was up to date has its rule in the last driver that has one. */
        uint32_t maker = find_maker(jobs, history, id);
        for (uint32_t alike = id; alike && !maker; alike = targets->all[alike].next_alike)
            if (target_has(targets, alike, TARGET_HAS_RECIPE | TARGET_SIBLING) &&
                !target_has(targets, alike, TARGET_PHONY))
                maker = alike;
        for (uint32_t alike = id; alike; alike = targets->all[alike].next_alike)
            walks->maker[alike] = target_has(targets, alike, TARGET_PHONY) ? 0 : maker;
    }
    return walks;
}

void walks_free(struct walks *walks)
{
    for (struct walk *walk = walks->open; walk < walks->open + OPEN_WALKS; walk++) {
        g_free(walk->visits);
        g_free(walk->queue);
        g_clear_pointer(&walk->paths, g_hash_table_unref);
    }
    g_free(walks->maker);
    g_free(walks->is_used);
    g_free(walks);
}

static bool has_reached(const struct walk *walk, uint32_t target)
{
    return target && walk->visits[target].search == walk->search;
}

static void reach(const struct walks *walks, struct walk *walk, uint32_t target, struct visit visit)
{
    if (!target || has_reached(walk, target))
        return;
    walk->visits[target] = visit;
    walk->queue[walk->queued++] = target;
    void *path = GUINT_TO_POINTER(walks->targets->all[target].real_path);
    if (walk->kind == EDGE_RERUNS && !g_hash_table_contains(walk->paths, path))
        g_hash_table_insert(walk->paths, path, GUINT_TO_POINTER(target));
}

static struct walk *open_walk(struct walks *walks, uint32_t start, enum edge_kind kind)
{
    struct walk *walk = walks->open;
    for (struct walk *each = walks->open; each < walks->open + OPEN_WALKS; each++) {
        if (each->start == start && each->kind == kind) {
            each->used_at = ++walks->questions;
            return each;
        }
        walk = each->used_at < walk->used_at ? each : walk;
    }
    if (!walk->visits) {
        walk->visits = g_new0(struct visit, walks->targets->count + 1);
        walk->queue = g_new(uint32_t, walks->targets->count + 1);
        walk->paths = g_hash_table_new(NULL, NULL);
    }
    g_hash_table_remove_all(walk->paths);
    *walk = (struct walk){start,       ++walks->searches,   kind, ++walks->questions, walk->visits,
                          walk->queue, .paths = walk->paths};
    reach(walks, walk, start, (struct visit){walk->search, 0, NO_EDGE});
    return walk;
}

bool walks_spend(struct walks *walks, uint32_t steps)
{
    return (walks->steps += steps) <= MAX_STEPS;
}

/* Returns false if there is nothing left to visit. */
static bool go_on(struct walks *walks, struct walk *walk)
{
    if (walk->taken == walk->queued || !walks_spend(walks, 1))
        return false;
    uint32_t id = walk->queue[walk->taken++];
    const struct target *target = &walks->targets->all[id];
    uint32_t number = target->first_edge;
    walks_spend(walks, target->declared->edges->len);
    FOR_PREREQUISITES (edge, target) {
        if (edge->kind & walk->kind)
            reach(walks, walk, target->base + edge->target,
                  (struct visit){walk->search, id, number});
        number++;
    }
    if (walk->kind == EDGE_RERUNS && id != walk->start)
        reach(walks, walk, walks->maker[id], (struct visit){walk->search, id, NO_EDGE});
    return true;
}

/* A way that this search has marked before is cut off, so that no edge is gone over twice. */
static bool mark_way(struct walks *walks, struct walk *walk, uint32_t target)
{
    while (target) {
        struct visit *visit = &walk->visits[target];
        if (visit->edge != NO_EDGE)
            walks->is_used[visit->edge] = true;
        target = visit->from;
        visit->from = 0;
    }
    return true;
}

bool walks_orders(struct walks *walks, uint32_t later, uint32_t earlier)
{
    struct walk *walk = open_walk(walks, later, EDGE_ORDERS);
    while (!has_reached(walk, earlier))
        if (!go_on(walks, walk))
            return !walks_spend(walks, 0);
    return mark_way(walks, walk, earlier);
}

bool walks_reruns(struct walks *walks, uint32_t target, uint32_t path, uint32_t maker)
{
    if (!maker && !targets_at(walks->targets, path))
        return false;
    struct walk *walk = open_walk(walks, target, EDGE_RERUNS);
    do {
        uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(walk->paths, GUINT_TO_POINTER(path)));
        if (found || has_reached(walk, maker))
            return mark_way(walks, walk, found ? found : maker);
    } while (go_on(walks, walk));
    return !walks_spend(walks, 0);
}

bool walks_used(const struct walks *walks, uint32_t edge)
{
    return walks->is_used[edge];
}
