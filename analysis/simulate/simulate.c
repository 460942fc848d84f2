/*
 * A discrete-event replay. Ready steps get slots in the order in which they were recorded. There
 * are two clocks: the wall clock, and a work clock for the jobs that compute, which falls behind
 * while they want more cores than there are.
 */
#include "analysis/simulate/simulate.h"

#include "analysis/simulate/queueing.h"
#include "analysis/simulate/step_costs.h"
#include "base/priority_queue.h"

#include <math.h>

/* A job that uses less of a core than this is mostly waiting, and others do not slow it. */
#define COMPUTING 0.25

/* An item on a clock is an index times ALARM_KINDS, plus one of these. */
enum alarm {
    ALARM_FINISH,  /* of a step */
    ALARM_RELEASE, /* of an edge in steps.out that is met before its step ends */
    ALARM_LAUNCH,  /* of a step, after its lead */
    ALARM_KINDS
};

struct driver_state {
    int64_t free_ns;  /* it starts one child at a time */
    uint32_t running; /* children */
    GArray *held;     /* heap of the steps that wait for one of its own slots, or NULL */
};

struct replay {
    const struct step_graph *steps;
    const struct scenario *scenario;
    const struct cost *costs;
    struct step_times *times;     /* by step; or NULL */
    uint32_t *unmet;              /* by step: edges */
    struct driver_state *drivers; /* by node */
    GArray *ready, *wall_alarms, *work_alarms;
    int64_t wall_ns, work_ns;
    uint32_t free_slots, pooled_running;
    GArray *pool_queue; /* heap of the steps that wait for room in the pool */
    double cores, wanted_cores;
    bool in_passes;
    int64_t position; /* how far make has come: passes times steps, plus a step */
};

static bool starts_node(const struct step *step)
{
    return step->node && (step->kind == STEP_JOB || step->kind == STEP_BEGIN);
}

static uint32_t parent_of(const struct replay *replay, const struct step *step)
{
    return replay->steps->tree->nodes[step->node].parent;
}

static void set_alarm(GArray *clock, int64_t ts_ns, enum alarm alarm, uint64_t index)
{
    priority_queue_push(clock, ts_ns, index * ALARM_KINDS + alarm);
}

/* Make goes on down its list of targets, and comes back for those that have become ready. */
static int64_t key_of(const struct replay *replay, uint32_t step)
{
    int64_t count = replay->steps->count;
    if (replay->costs[step].urgent)
        return step - count;
    if (!replay->in_passes)
        return replay->costs[step].rank;
    int64_t key = replay->position - replay->position % count + step;
    return key < replay->position ? key + count : key;
}

/* A sub-make with a -j of its own, or without the jobserver, keeps its limit. */
static bool is_held_back(struct replay *replay, uint32_t id)
{
    const struct step *step = &replay->steps->all[id];
    const struct tree_node *driver = &replay->steps->tree->nodes[parent_of(replay, step)];
    struct driver_state *state = &replay->drivers[parent_of(replay, step)];
    if (!starts_node(step) || driver->kind != NODE_SCHEDULER || replay->scenario->share_slots ||
        driver->slots >= driver->most_slots || state->running < driver->slots)
        return false;
    state->held = state->held ? state->held : priority_queue_new();
    priority_queue_push(state->held, id, id);
    return true;
}

static bool is_pooled(const struct replay *replay, uint32_t step)
{
    return replay->scenario->pooled && replay->steps->all[step].takes_slot &&
           replay->scenario->pooled[step_graph_job(replay->steps, step)];
}

static bool waits_for_pool(struct replay *replay, uint32_t step)
{
    if (!is_pooled(replay, step) || replay->pooled_running < replay->scenario->pool_depth)
        return false;
    priority_queue_push(replay->pool_queue, step, step);
    return true;
}

static void dispatch(struct replay *replay, uint32_t id)
{
    const struct step *step = &replay->steps->all[id];
    int64_t launch_ns = replay->wall_ns;
    if (starts_node(step)) {
        struct driver_state *driver = &replay->drivers[parent_of(replay, step)];
        driver->running++;
        launch_ns = driver->free_ns = MAX(driver->free_ns, launch_ns) + replay->costs[id].lead_ns;
        if (replay->steps->tree->nodes[step->node].is_shell_function)
            driver->free_ns += replay->costs[id].work_ns;
    }
    set_alarm(replay->wall_alarms, launch_ns, ALARM_LAUNCH, id);
}

static void make_ready(struct replay *replay, uint32_t step)
{
    if (replay->steps->all[step].takes_slot)
        priority_queue_push(replay->ready, key_of(replay, step), step);
    else
        dispatch(replay, step);
}

/* Make picks its next target before it waits for a slot. With none left, it begins a new pass. */
static void look_ahead(struct replay *replay)
{
    int64_t count = replay->steps->count;
    int64_t next_pass = replay->position - replay->position % count + count;
    replay->position =
        MAX(replay->position, MIN(priority_queue_first_key(replay->ready), next_pass));
}

static void fill_slots(struct replay *replay)
{
    bool started = false;
    while (replay->free_slots && replay->ready->len) {
        struct priority_queue_entry next = priority_queue_pop(replay->ready);
        if (is_held_back(replay, next.item) || waits_for_pool(replay, next.item))
            continue;
        replay->pooled_running += is_pooled(replay, next.item);
        replay->free_slots--;
        replay->position = MAX(replay->position, next.key);
        dispatch(replay, next.item);
        started = true;
    }
    if (started && replay->in_passes)
        look_ahead(replay);
}

static void release(struct replay *replay, const struct step_edge *edge)
{
    if (--replay->unmet[edge->to])
        return;
    if (replay->times)
        replay->times[edge->to].ready_ns = replay->wall_ns;
    make_ready(replay, edge->to);
}

static void launch(struct replay *replay, uint32_t id)
{
    const struct step_graph *steps = replay->steps;
    const struct cost *cost = &replay->costs[id];
    bool computes = cost->cores >= COMPUTING;
    GArray *clock = computes ? replay->work_alarms : replay->wall_alarms;
    int64_t end_ns = (computes ? replay->work_ns : replay->wall_ns) + cost->work_ns;
    replay->wanted_cores += cost->cores;
    if (replay->times)
        replay->times[id].start_ns = replay->wall_ns;
    set_alarm(clock, end_ns, ALARM_FINISH, id);
    FOR_EDGES (edge, steps->out, id) {
        if (!edge->overlap_ns)
            continue;
        double part = (double)edge->overlap_ns / (steps->all[id].end_ns - steps->all[id].start_ns);
        set_alarm(clock, end_ns - (int64_t)(part * cost->work_ns), ALARM_RELEASE,
                  edge - steps->out.edges);
    }
}

static void finish(struct replay *replay, uint32_t id)
{
    const struct step *step = &replay->steps->all[id];
    replay->wanted_cores -= replay->costs[id].cores;
    replay->free_slots += step->takes_slot;
    replay->pooled_running -= is_pooled(replay, id);
    if (replay->pool_queue->len && replay->pooled_running < replay->scenario->pool_depth)
        make_ready(replay, priority_queue_pop(replay->pool_queue).item);
    if (replay->times)
        replay->times[id].end_ns = replay->wall_ns;
    FOR_EDGES (edge, replay->steps->out, id)
        if (!edge->overlap_ns)
            release(replay, edge);
    if (!step->node || (step->kind != STEP_JOB && step->kind != STEP_END))
        return;
    struct driver_state *driver = &replay->drivers[parent_of(replay, step)];
    driver->running--;
    if (driver->held && driver->held->len)
        make_ready(replay, priority_queue_pop(driver->held).item);
}

/* Moves both clocks on to the next alarm, and returns that. */
static uint64_t advance(struct replay *replay)
{
    double pace = replay->wanted_cores > replay->cores ? replay->cores / replay->wanted_cores : 1;
    double until_wall = (double)(priority_queue_first_key(replay->wall_alarms) - replay->wall_ns);
    double until_work =
        (double)(priority_queue_first_key(replay->work_alarms) - replay->work_ns) / pace;
    bool by_work =
        !replay->wall_alarms->len || (replay->work_alarms->len && until_work < until_wall);
    struct priority_queue_entry alarm =
        priority_queue_pop(by_work ? replay->work_alarms : replay->wall_alarms);
    double elapsed_ns = MAX(by_work ? until_work : until_wall, 0);
    /* Whatever times a recording claims, the clocks stay clear of overflow. */
    replay->wall_ns = (int64_t)MIN(replay->wall_ns + elapsed_ns + 0.5, 0x1p61);
    replay->work_ns = (int64_t)MIN(replay->work_ns + elapsed_ns * pace + 0.5, 0x1p61);
    return alarm.item;
}

static void run(struct replay *replay)
{
    const struct step_graph *steps = replay->steps;
    for (uint32_t step = 0; step < steps->count; step++)
        if (!(replay->unmet[step] = steps->in.start[step + 1] - steps->in.start[step]))
            make_ready(replay, step);
    for (fill_slots(replay); replay->wall_alarms->len || replay->work_alarms->len;
         fill_slots(replay)) {
        uint64_t alarm = advance(replay), index = alarm / ALARM_KINDS;
        if (alarm % ALARM_KINDS == ALARM_LAUNCH)
            launch(replay, index);
        else if (alarm % ALARM_KINDS == ALARM_FINISH)
            finish(replay, index);
        else
            release(replay, &steps->out.edges[index]);
    }
}

int64_t simulate_schedule(const struct graph *graph, const struct scenario *scenario,
                          struct step_times *times)
{
    const struct step_graph *steps = scenario->steps ? scenario->steps : graph->steps;
    g_autofree struct cost *costs = step_costs_of(graph, scenario);
    g_autofree uint32_t *unmet = g_new(uint32_t, steps->count);
    g_autofree struct driver_state *drivers = g_new0(struct driver_state, steps->tree->count);
    g_autoptr(GArray) ready = priority_queue_new(), wall_alarms = priority_queue_new(),
                      work_alarms = priority_queue_new(), pool_queue = priority_queue_new();
    struct replay replay = {
        .steps = steps,
        .scenario = scenario,
        .costs = costs,
        .times = times,
        .unmet = unmet,
        .drivers = drivers,
        .ready = ready,
        .pool_queue = pool_queue,
        .wall_alarms = wall_alarms,
        .work_alarms = work_alarms,
        .free_slots = scenario->slots ? scenario->slots : graph->tree->slots,
        .cores = scenario->keep_queueing ? INFINITY
                 : scenario->cores       ? scenario->cores
                                         : simulate_recorded_cores(graph),
        .in_passes = steps->tree->traits & TOOL_WORKS_IN_PASSES,
    };
    run(&replay);
    for (uint32_t id = 0; id < steps->tree->count; id++)
        g_clear_pointer(&drivers[id].held, g_array_unref);
    return replay.wall_ns;
}

int64_t simulate_wall_ns(const struct graph *graph, const struct scenario *scenario)
{
    return simulate_schedule(graph, scenario, NULL);
}

double simulate_recorded_cores(const struct graph *graph)
{
    uint32_t millicores = graph->jobs->recording->start.cpu_millicores;
    return millicores ? millicores / 1000.0 : INFINITY;
}

int64_t simulate_lost_ns(const struct graph *graph)
{
    const struct recording *recording = graph->jobs->recording;
    struct contention contention = queueing_contention(recording);
    /* The build can have lost no more than others took. */
    double most_ns = MIN((double)contention.other_cpu_ns + (double)contention.throttled_ns,
                         (double)recording->wall_ns);
    if (!(recording->start.facts & FACT_QUEUED) || most_ns <= (double)recording->wall_ns / 100)
        return 0;
    int64_t lost_ns = simulate_wall_ns(graph, &(struct scenario){.keep_queueing = true}) -
                      simulate_wall_ns(graph, &(struct scenario){0});
    return CLAMP(lost_ns, 0, (int64_t)most_ns);
}
