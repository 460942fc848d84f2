#include "analysis/metrics/wall_account.h"

#include "base/order.h"

/* A pause this short is a driver's reaction time, whatever CPU time it shows. */
#define REACTION_NS 20000000

/* A time in which no job ran. */
struct pause {
    int64_t start_ns, end_ns;
    int64_t paused_before_ns, idle_before_ns; /* summed over the earlier pauses */
};

struct accounting {
    const struct step_graph *steps;
    GArray *pauses; /* struct pause, in order; the last is empty and at the end of the build */
    struct wall_account *account;
};

/* A longer pause counts as the drivers' for as long as their CPU time lasts. */
static GArray *find_pauses(const struct graph *graph, int64_t wall_ns)
{
    const struct step_graph *steps = graph->steps;
    GArray *pauses = g_array_new(FALSE, FALSE, sizeof(struct pause));
    int64_t cpu_left_ns = MAX(jobs_driver_cpu_ns(graph->jobs), 0);
    struct pause pause = {0};
    for (uint32_t id = 0; id < steps->count; id++) {
        const struct step *step = &steps->all[id];
        bool is_last = id == steps->count - 1;
        if (step->kind != STEP_JOB && !is_last)
            continue;
        pause.end_ns = is_last ? wall_ns : step->start_ns;
        int64_t length_ns = pause.end_ns - pause.start_ns;
        if (length_ns > 0) {
            g_array_append_val(pauses, pause);
            int64_t explained_ns = length_ns > REACTION_NS ? MIN(length_ns, cpu_left_ns) : 0;
            cpu_left_ns -= explained_ns;
            pause.paused_before_ns += length_ns;
            pause.idle_before_ns += MAX(length_ns - explained_ns - REACTION_NS, 0);
        }
        pause.start_ns = MAX(pause.start_ns, step->end_ns);
    }
    pause.start_ns = pause.end_ns = wall_ns;
    return g_array_append_val(pauses, pause);
}

/* Returns the first pause that ends after @ts_ns, or the empty one. */
static const struct pause *pause_from(const struct accounting *accounting, int64_t ts_ns)
{
    const struct pause *pauses = (const struct pause *)accounting->pauses->data;
    return &pauses[order_count_until(&pauses->end_ns, sizeof *pauses, accounting->pauses->len - 1,
                                     ts_ns)];
}

/* Returns for how much of the time up to @ts_ns some job ran. */
static int64_t busy_before(const struct accounting *accounting, int64_t ts_ns)
{
    const struct pause *pause = pause_from(accounting, ts_ns);
    return MIN(ts_ns, pause->start_ns) - pause->paused_before_ns;
}

/* Follows what @step waited for back to @from_ns, and returns the drivers' time on that chain in
 * which other jobs ran. */
static int64_t hidden_driver_ns(const struct accounting *accounting, uint32_t id, int64_t from_ns,
                                int64_t to_ns)
{
    int64_t total_ns = 0;
    while (to_ns > from_ns) {
        const struct step *step = &accounting->steps->all[id];
        int64_t end_ns = MIN(step->kind == STEP_JOB ? step->start_ns : step->end_ns, to_ns);
        to_ns = CLAMP(step->start_ns - step->lead_ns, from_ns, to_ns);
        if (end_ns > to_ns)
            total_ns += busy_before(accounting, end_ns) - busy_before(accounting, to_ns);
        const struct step_edge *edge = step_graph_last_edge(accounting->steps, id);
        if (!edge)
            break;
        id = edge->from;
    }
    return total_ns;
}

static void add_stretch(struct wall_account *account, struct wall_stretch stretch)
{
    if (stretch.end_ns > stretch.start_ns)
        g_array_append_val(account->stretches, stretch);
}

static void add_wait(struct accounting *accounting, uint32_t step, int64_t from_ns, int64_t to_ns)
{
    int64_t part_ns[WALL_USE_COUNT] = {0};
    part_ns[WALL_SLOT] = busy_before(accounting, to_ns) - busy_before(accounting, from_ns) -
                         hidden_driver_ns(accounting, step, from_ns, to_ns);
    part_ns[WALL_IDLE] = pause_from(accounting, to_ns)->idle_before_ns -
                         pause_from(accounting, from_ns)->idle_before_ns;
    part_ns[WALL_DRIVER] = to_ns - from_ns - part_ns[WALL_SLOT] - part_ns[WALL_IDLE];
    enum wall_use most = WALL_SLOT;
    for (enum wall_use use = WALL_SLOT; use < WALL_USE_COUNT; use++) {
        accounting->account->total_ns[use] += part_ns[use];
        most = part_ns[use] > part_ns[most] ? use : most;
    }
    add_stretch(
        accounting->account,
        (struct wall_stretch){from_ns, to_ns, most, step_graph_job(accounting->steps, step)});
}

struct wall_account *wall_account_build(const struct graph *graph)
{
    const struct step_graph *steps = graph->steps;
    struct wall_account *account = g_new0(struct wall_account, 1);
    int64_t wall_ns = graph->jobs->recording->wall_ns;
    account->stretches = g_array_new(FALSE, FALSE, sizeof(struct wall_stretch));
    g_autoptr(GArray) pauses = find_pauses(graph, wall_ns);
    struct accounting accounting = {steps, pauses, account};

    const uint32_t *path = (const uint32_t *)graph->critical_path->data;
    int64_t done_ns = 0;
    for (guint i = 0; i < graph->critical_path->len; i++) {
        const struct step *step = &steps->all[steps->of_job[path[i]]];
        add_wait(&accounting, steps->of_job[path[i]], done_ns, step->start_ns);
        done_ns = step->start_ns + graph->nodes[path[i]].path_ns;
        account->total_ns[WALL_WORKING] += done_ns - step->start_ns;
        add_stretch(account, (struct wall_stretch){step->start_ns, done_ns, WALL_WORKING, path[i]});
    }
    add_wait(&accounting, steps->count - 1, done_ns, wall_ns);
    return account;
}

void wall_account_free(struct wall_account *account)
{
    g_array_unref(account->stretches);
    g_free(account);
}

const char *wall_use_name(enum wall_use use)
{
    static const char *const names[WALL_USE_COUNT] = {
        [WALL_WORKING] = "working",
        [WALL_SLOT] = "waiting for a slot",
        [WALL_DRIVER] = "in the driver",
        [WALL_IDLE] = "idle",
    };
    return names[use];
}
