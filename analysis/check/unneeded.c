/*
 * Finds declared order that no data flows along. First every reason that one part of the build has
 * to follow another marks the edges that keep it so. What stays unmarked can be dropped, and is a
 * problem if it makes real work wait for real work.
 */
#include "analysis/check/checker.h"
#include "analysis/simulate/drop_order.h"
#include "analysis/simulate/simulate.h"
#include "base/order.h"
#include "base/units.h"

/* To wait for less is not worth a word, and such a prerequisite is often a file of flags. */
#define LEAST_WAIT_NS (20 * NS_PER_MS)
/* A shorter recipe that reads nothing may be there only to say that its prerequisites are done. */
#define LEAST_WORK_NS (100 * NS_PER_MS)
/* All replays together take about this many steps. */
#define REPLAY_BUDGET 4000000

/* What ran for a target, with all that its sub-builds did. */
struct work {
    int64_t duration_ns;
    bool makes_files, reads_files;
    bool is_unknown; /* some of it did not run, or may have an effect that no file shows */
};

struct finder {
    struct checker *checker;
    struct work *work;  /* by target */
    uint32_t *seen_for; /* by target: the last search that got there */
    uint32_t *kept_for; /* by target: the last one that waits for it in any case */
    uint32_t searches;
    GArray *stack;
};

DEFINE_ORDER(by_later, struct tie, later, ASCENDING)

static void mark_reasons(struct checker *checker, struct ties *ties)
{
    const struct driver_tree *tree = checker->graph->tree;
    g_autoptr(GArray) reasons = g_array_copy(ties->all);
    for (uint32_t id = 1; id <= checker->jobs->count; id++)
        FOR_ROWS (const struct need, need, checker->graph->nodes[id].needs)
            g_array_append_vals(reasons, (&(struct tie){tree->of_job[need->job], tree->of_job[id]}),
                                1);
    g_array_sort(reasons, by_later);
    struct order_gap gap;
    FOR_ROWS (const struct tie, tie, reasons)
        order_is_missing(checker, tie->earlier, tie->later, &gap);
}

static void add_work(const struct checker *checker, struct work *all, uint32_t node,
                     struct work work)
{
    for (node = checker->recipe_of[node]; node;
         node = checker->recipe_of[checker->nodes[node].parent]) {
        struct work *sum = &all[checker->nodes[node].target];
        sum->duration_ns += work.duration_ns;
        sum->makes_files |= work.makes_files;
        sum->reads_files |= work.reads_files;
        sum->is_unknown |= work.is_unknown;
    }
}

static struct work work_of(const struct checker *checker, const struct ties *ties,
                           const struct job *job)
{
    struct work work = {job_duration_ns(job), job->outputs->len > 0};
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(checker->jobs, job, i);
        work.duration_ns -= process->usage.queued_ns;
        FOR_ACCESSES (access, process)
            work.reads_files |= access->op == FILE_READ && checker->is_projects[access->path] &&
                                !(access->flags & FILE_DIRECTORY);
    }
    work.duration_ns = MAX(work.duration_ns, 0);
    work.is_unknown = order_may_hide_effect(checker->jobs, ties, job);
    return work;
}

static struct work *sum_work(const struct checker *checker, const struct ties *ties)
{
    const struct targets *targets = checker->targets;
    struct work *all = g_new0(struct work, targets->count + 1);
    for (uint32_t id = 1; id <= checker->jobs->count; id++)
        add_work(checker, all, checker_node(checker, 0, id),
                 work_of(checker, ties, &checker->jobs->jobs[id]));
    for (uint32_t id = 1; id <= targets->count; id++) {
        if (!checker_is_idle(checker, id))
            continue;
        all[id].is_unknown = true;
        add_work(checker, all, checker_node(checker, targets->all[id].graph->process, 0),
                 (struct work){.is_unknown = true});
    }
    return all;
}

static uint32_t pop(GArray *stack)
{
    uint32_t top = g_array_index(stack, uint32_t, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    return top;
}

/* Pushes the prerequisites of @id that order it, or only those by edges that are used. */
static void push_prerequisites(struct finder *finder, uint32_t id, bool only_used)
{
    const struct target *target = &finder->checker->targets->all[id];
    uint32_t number = target->first_edge;
    walks_spend(finder->checker->walks, 1 + target->declared->edges->len);
    FOR_PREREQUISITES (edge, target) {
        if (edge->kind & EDGE_ORDERS && (!only_used || walks_used(finder->checker->walks, number)))
            g_array_append_vals(finder->stack, &(uint32_t){target->base + edge->target}, 1);
        number++;
    }
}

/* Marks all that @id waits for through its edges that are used. */
static void mark_kept(struct finder *finder, uint32_t id)
{
    for (push_prerequisites(finder, id, true); finder->stack->len;) {
        uint32_t next = pop(finder->stack);
        if (finder->kept_for[next] != id)
            push_prerequisites(finder, next, false);
        finder->kept_for[next] = id;
    }
}

/* Whether @id waits for real work, and for nothing unknown, only because of @prerequisite. */
static bool waits_in_vain(struct finder *finder, uint32_t id, uint32_t prerequisite)
{
    struct work sum = {0};
    finder->searches++;
    for (g_array_append_val(finder->stack, prerequisite); finder->stack->len;) {
        uint32_t next = pop(finder->stack);
        if (finder->kept_for[next] == id || finder->seen_for[next] == finder->searches ||
            finder->checker->targets->all[next].comes_first || sum.is_unknown)
            continue;
        finder->seen_for[next] = finder->searches;
        sum.duration_ns += finder->work[next].duration_ns;
        sum.makes_files |= finder->work[next].makes_files;
        sum.is_unknown |= finder->work[next].is_unknown;
        push_prerequisites(finder, next, false);
    }
    return sum.makes_files && !sum.is_unknown && sum.duration_ns >= LEAST_WAIT_NS;
}

static void check_target(struct finder *finder, uint32_t id)
{
    struct checker *checker = finder->checker;
    const struct targets *targets = checker->targets;
    const struct target *target = &targets->all[id];
    const struct work *work = &finder->work[id];
    if (!work->makes_files || work->is_unknown || target->comes_first || target->graph->is_serial ||
        (!work->reads_files && work->duration_ns < LEAST_WORK_NS))
        return;
    bool is_marked = false;
    uint32_t number = target->first_edge;
    FOR_PREREQUISITES (edge, target) {
        uint32_t other = target->base + edge->target;
        if (walks_used(checker->walks, number++) || !(edge->kind & EDGE_ORDERS) ||
            !target_has(targets, other, TARGET_HAS_RULE) ||
            target_has(targets, other, TARGET_BARRIER))
            continue;
        if (!is_marked)
            mark_kept(finder, id);
        is_marked = true;
        if (waits_in_vain(finder, id, other))
            checker_add(checker, PROBLEM_UNNEEDED_ORDER, targets->all[other].path,
                        (struct affected){id, checker->jobs->job_of[target->first_run], other, 0,
                                          id, other, USE_NONE});
    }
}

void check_unneeded(struct checker *checker)
{
    const struct recording *recording = checker->jobs->recording;
    g_autofree char *obstacle =
        recording->end.exit_code ? g_strdup("the build failed") : ties_obstacle(recording);
    g_autoptr(ties) ties = obstacle ? NULL : ties_find(checker->graph);
    if (!ties || !ties->is_complete) {
        texts_add(checker->result->unchecked, "Unneeded order was not looked for, because %s.",
                  obstacle ? obstacle : "the build is too large");
        return;
    }
    mark_reasons(checker, ties);
    uint32_t count = checker->targets->count;
    g_autofree struct work *work = sum_work(checker, ties);
    g_autofree uint32_t *seen_for = g_new0(uint32_t, count + 1),
                        *kept_for = g_new0(uint32_t, count + 1);
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct finder finder = {checker, work, seen_for, kept_for, .stack = stack};
    for (uint32_t id = 1; id <= count && walks_spend(checker->walks, 0); id++)
        check_target(&finder, id);
}

/* Chooses the edges of @problem, and returns whether one of them held a step back. */
static bool choose_edges(const struct checker *checker, const struct problem *problem,
                         const struct step_times *times, struct order_choice *choice)
{
    const struct step_graph *steps = checker->graph->steps;
    bool holds_back = false;
    FOR_ROWS (const struct affected, affected, problem->affected) {
        uint32_t from = steps->done[affected->prerequisite];
        uint32_t node = checker_node(checker, checker->targets->all[affected->rule].first_run, 0);
        FOR_EDGES (edge, steps->out, from) {
            if (!from || steps->all[edge->to].node != node || edge->is_file)
                continue;
            holds_back |= times[from].end_ns >= times[edge->to].ready_ns;
            FOR_EDGES (same, steps->in, edge->to)
                choice->edges[same - steps->in.edges] |= same->from == from;
        }
    }
    return holds_back;
}

void check_price(struct checker *checker)
{
    const struct graph *graph = checker->graph;
    /* With one slot no order costs anything, so that is priced for the cores that there were. */
    struct scenario scenario = {
        .slots = graph->tree->slots > 1 ? 0 : MAX(recording_cores(checker->jobs->recording), 2)};
    checker->result->slots = scenario.slots ? scenario.slots : graph->tree->slots;
    g_autofree struct step_times *times = NULL;
    int64_t wall_ns = 0, budget = REPLAY_BUDGET;
    FOR_ITEMS (struct problem, problem, checker->result->problems) {
        if (problem->kind != PROBLEM_UNNEEDED_ORDER)
            continue;
        if (!times) {
            times = g_new0(struct step_times, graph->steps->count);
            wall_ns = simulate_schedule(graph, &scenario, times);
        }
        g_autoptr(order_choice) choice = order_choice_new(graph);
        if (!choose_edges(checker, problem, times, choice))
            continue;
        problem->cost_ns = -1;
        if (budget <= 0)
            continue;
        budget -= graph->steps->count;
        g_autoptr(step_graph) steps = drop_order(graph, NULL, choice);
        struct scenario without = {.slots = scenario.slots, .steps = steps};
        problem->cost_ns = MAX(wall_ns - simulate_wall_ns(graph, &without), 0);
    }
}
