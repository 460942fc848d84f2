#include "analysis/metrics/memory_plan.h"

#include "analysis/metrics/memory_peak.h"
#include "base/arrays.h"
#include "base/order.h"

#define AS_FAST 1.01      /* a time within this factor of another is no slower */
#define WORTH_A_POOL 0.97 /* of the time without one */
#define POOL_STEP 0.7     /* each pool that is tried takes in jobs this much smaller */

enum {
    MAX_POOLS_TRIED = 8,
    EXACT_SLOTS = 64, /* above this, not every number is tried */
};

struct change {
    int64_t ts_ns, bytes, worst_bytes;
};

static void hold(GArray *changes, int64_t start_ns, int64_t end_ns, int64_t bytes)
{
    const struct change pair[] = {{start_ns, bytes, bytes}, {end_ns, -bytes, -bytes}};
    g_array_append_vals(changes, pair, G_N_ELEMENTS(pair));
}

/* Stretches the levels of @job over its time in the replay. */
static void add_job(GArray *changes, const struct memory_use *use, const struct job *job,
                    struct step_times times)
{
    double length_ns = (double)(times.end_ns - times.start_ns);
    int64_t held = 0, peak = (int64_t)use->of_job[job->id];
    g_array_append_vals(changes, &(struct change){times.start_ns, 0, peak}, 1);
    for (uint32_t i = use->first[job->id]; i < use->first[job->id + 1]; i++) {
        const struct memory_level *level = &g_array_index(use->levels, struct memory_level, i);
        double part = (double)(level->ts_ns - job->start_ns) / (double)MAX(job_duration_ns(job), 1);
        int64_t ts_ns = times.start_ns + (int64_t)(CLAMP(part, 0, 1) * length_ns);
        struct change change = {MIN(ts_ns, times.end_ns - 1), (int64_t)level->bytes - held};
        g_array_append_val(changes, change);
        held += change.bytes;
    }
    g_array_append_vals(changes, &(struct change){times.end_ns, -held, -peak}, 1);
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(a->ts_ns, b->ts_ns);
}

static GArray *list_changes(const struct step_graph *steps, const struct memory_use *use,
                            const struct step_times *times)
{
    const struct jobs *jobs = steps->tree->jobs;
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autofree int64_t *began_ns = g_new0(int64_t, steps->tree->count);
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        uint32_t job = step_graph_job(steps, id), driver = steps->tree->nodes[step->node].process;
        if (job && times[id].end_ns > times[id].start_ns)
            add_job(changes, use, &jobs->jobs[job], times[id]);
        else if (step->kind == STEP_BEGIN)
            began_ns[step->node] = times[id].start_ns;
        else if (step->kind == STEP_END && driver)
            hold(changes, began_ns[step->node], times[id].end_ns,
                 (int64_t)use->of_driver[recording_last_exec(jobs->recording, driver)->id]);
    }
    g_array_sort(changes, by_time);
    return changes;
}

struct memory_replay memory_replay(const struct graph *graph, const struct memory_use *use,
                                   const struct scenario *scenario)
{
    const struct step_graph *steps = scenario->steps ? scenario->steps : graph->steps;
    g_autofree struct step_times *times = g_new0(struct step_times, steps->count);
    struct memory_replay replay = {simulate_schedule(graph, scenario, times)};
    g_autoptr(GArray) changes = list_changes(steps, use, times);
    int64_t bytes = 0, worst_bytes = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        bytes += change->bytes;
        worst_bytes += change->worst_bytes;
        if (i + 1 < changes->len && change[1].ts_ns == change->ts_ns)
            continue;
        replay.peak_bytes = MAX(replay.peak_bytes, (uint64_t)MAX(bytes, 0));
        replay.worst_bytes = MAX(replay.worst_bytes, (uint64_t)MAX(worst_bytes, 0));
    }
    return replay;
}

struct search {
    const struct graph *graph;
    const struct memory_use *use;
    struct scenario scenario;
    struct memory_plan *plan;
};

static struct memory_choice try(const struct search *search, uint32_t slots)
{
    struct scenario scenario = search->scenario;
    scenario.slots = slots;
    return (struct memory_choice){slots, memory_replay(search->graph, search->use, &scenario)};
}

static bool fits(const struct search *search, struct memory_choice choice)
{
    return choice.replay.worst_bytes <= search->plan->limit_bytes;
}

static bool is_faster(struct memory_choice choice, struct memory_choice than)
{
    return !than.slots || (double)choice.replay.wall_ns * AS_FAST < (double)than.replay.wall_ns;
}

static void choose_slots(const struct search *search)
{
    struct memory_plan *plan = search->plan;
    double least_ns = (double)try(search, SLOTS_UNLIMITED).replay.wall_ns;
    bool all_fit = true;
    for (uint32_t slots = 1;; slots += slots < EXACT_SLOTS ? 1 : slots / 8) {
        struct memory_choice choice = try(search, slots);
        all_fit &= fits(search, choice);
        if (slots == 1)
            plan->serial = choice;
        if (all_fit && is_faster(choice, plan->plain))
            plan->plain = choice;
        if (is_faster(choice, plan->free))
            plan->free = choice;
        if ((double)choice.replay.wall_ns <= least_ns * AS_FAST ||
            slots >= search->graph->jobs->count)
            return;
    }
}

/* Returns the deepest pool that fits with @slots, and leaves its depth in the scenario. */
static struct memory_choice deepest_pool(struct search *search, uint32_t slots)
{
    struct memory_choice best = {0};
    uint32_t low = 0, high = slots;
    while (low + 1 < high) {
        search->scenario.pool_depth = low + (high - low) / 2;
        struct memory_choice choice = try(search, slots);
        if (fits(search, choice)) {
            best = choice;
            low = search->scenario.pool_depth;
        } else {
            high = search->scenario.pool_depth;
        }
    }
    search->scenario.pool_depth = low;
    return best;
}

static void try_pool(struct search *search, const GArray *largest)
{
    struct memory_plan *plan = search->plan;
    for (uint32_t slots = plan->free.slots; slots > plan->plain.slots; slots = slots * 2 / 3) {
        struct memory_choice choice = deepest_pool(search, slots);
        if (!choice.slots || !is_faster(choice, plan->pooled) ||
            (double)choice.replay.wall_ns > WORTH_A_POOL * (double)plan->plain.replay.wall_ns)
            continue;
        plan->pooled = choice;
        plan->pool_depth = search->scenario.pool_depth;
        g_array_set_size(plan->pool, 0);
        FOR_ROWS (const uint32_t, id, largest)
            if (search->scenario.pooled[*id])
                g_array_append_val(plan->pool, *id);
    }
}

static void choose_pool(struct search search, const uint32_t *groups)
{
    const struct jobs *jobs = search.graph->jobs;
    g_autoptr(GArray) largest = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (groups[id] && (!search.scenario.only || search.scenario.only[id]))
            g_array_append_val(largest, id);
    memory_peak_sort_jobs(jobs, largest);
    g_autofree bool *is_chosen = g_new0(bool, jobs->count + 1);
    g_autofree bool *pooled = g_new0(bool, jobs->count + 1);
    search.scenario.pooled = pooled;
    const uint32_t *ids = (const uint32_t *)largest->data;
    for (guint next = 0, tried = 0; next < largest->len && tried < MAX_POOLS_TRIED; tried++) {
        double least = POOL_STEP * (double)search.use->of_job[ids[next]];
        for (; next < largest->len &&
               (is_chosen[groups[ids[next]]] || (double)search.use->of_job[ids[next]] >= least);
             next++)
            is_chosen[groups[ids[next]]] = true;
        FOR_ROWS (const uint32_t, id, largest)
            pooled[*id] = is_chosen[groups[*id]];
        try_pool(&search, largest);
    }
}

struct memory_plan *memory_plan_find(const struct graph *graph, const struct memory_use *use,
                                     const struct scenario *scenario, const uint32_t *groups,
                                     uint64_t limit_bytes)
{
    struct memory_plan *plan = g_new(struct memory_plan, 1);
    *plan = (struct memory_plan){limit_bytes, .pool = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    struct search search = {graph, use, *scenario, plan};
    choose_slots(&search);
    if (plan->plain.slots && plan->plain.slots < plan->free.slots)
        choose_pool(search, groups);
    return plan;
}

void memory_plan_free(struct memory_plan *plan)
{
    g_array_unref(plan->pool);
    g_free(plan);
}
