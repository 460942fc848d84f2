#include "analysis/findings/fixes.h"

#include <math.h>

struct fix *fix_new(struct fix fields)
{
    return g_memdup2(&fields, sizeof fields);
}

struct fix *fix_from_cuts(const struct finding_context *context, const int64_t *cut_ns)
{
    double *speedup = g_new0(double, context->jobs->count + 1);
    for (uint32_t id = 1; id <= context->jobs->count; id++) {
        int64_t length_ns = job_duration_ns(&context->jobs->jobs[id]);
        if (cut_ns[id] > 0)
            speedup[id] = cut_ns[id] >= length_ns
                              ? INFINITY
                              : (double)length_ns / (double)(length_ns - cut_ns[id]);
    }
    return fix_new((struct fix){.speedup = speedup});
}

void fix_free(struct fix *fix)
{
    g_free(fix->speedup);
    g_free(fix->urgent);
    g_free(fix->only);
    g_clear_pointer(&fix->order, order_choice_free);
    g_free(fix);
}

int64_t fix_replay(struct finding_context *context, const struct fix *fix, struct step_times *times)
{
    g_autoptr(step_graph) steps =
        fix->order ? drop_order(context->graph, context->ties, fix->order) : NULL;
    struct scenario scenario = {.slots = fix->slots,
                                .speedup = fix->speedup,
                                .urgent = fix->urgent,
                                .only = fix->only,
                                .share_slots = fix->share_slots,
                                .steps = steps};
    return MAX(context->replay_ns - context_replay_ns(context, &scenario, times), 0);
}

int64_t fix_saving_ns(struct finding_context *context, const struct fix *fix)
{
    return fix_replay(context, fix, NULL);
}

struct finding *fix_report_cuts(struct finding_context *context, const int64_t *cut_ns,
                                struct threshold threshold, const char *format, ...)
{
    g_autoptr(fix) fix = fix_from_cuts(context, cut_ns);
    int64_t saving_ns = fix_saving_ns(context, fix);
    if (!context_matters(context, saving_ns, threshold.percent, threshold.least_ns))
        return NULL;
    struct finding *finding = context_add(context, saving_ns);
    va_list args;
    va_start(args, format);
    finding->message = g_strdup_vprintf(format, args);
    va_end(args);
    for (uint32_t id = 1; id <= context->jobs->count; id++)
        finding_add_job(finding, cut_ns[id] > 0 ? id : 0);
    finding->fix = g_steal_pointer(&fix);
    return finding;
}

static void join_flags(bool *all, const bool *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        all[i] |= more[i];
}

/* Two cuts in one job may be of the same work, so only the larger counts. */
static void join(const struct graph *graph, struct fix *all, const struct fix *more)
{
    uint32_t count = graph->jobs->count + 1;
    all->slots = more->slots ? more->slots : all->slots;
    all->share_slots |= more->share_slots;
    if (more->speedup && !all->speedup)
        all->speedup = g_new0(double, count);
    for (uint32_t id = 1; more->speedup && id < count; id++)
        all->speedup[id] = MAX(all->speedup[id], more->speedup[id]);
    if (more->urgent) {
        all->urgent = all->urgent ? all->urgent : g_new0(bool, count);
        join_flags(all->urgent, more->urgent, count);
    }
    if (more->only && !all->only)
        all->only = g_memdup2(more->only, count * sizeof *all->only);
    for (uint32_t id = 1; more->only && id < count; id++)
        all->only[id] &= more->only[id];
    if (more->order) {
        all->order = all->order ? all->order : order_choice_new(graph);
        all->order->splits_sub_builds |= more->order->splits_sub_builds;
        join_flags(all->order->loops, more->order->loops, graph->tree->count);
        join_flags(all->order->edges, more->order->edges, step_graph_edge_count(graph->steps));
    }
}

struct fix *fixes_so_far(const struct finding_context *context)
{
    struct fix *all = fix_new((struct fix){0});
    FOR_ITEMS (const struct finding, finding, context->findings)
        if (finding->fix)
            join(context->graph, all, finding->fix);
    all->slots = 0;
    return all;
}

int64_t fixes_price_together(struct finding_context *context)
{
    g_autoptr(fix) all = fix_new((struct fix){0});
    int64_t total_ns = 0, replayed_ns = 0;
    guint count = 0;
    FOR_ITEMS (struct finding, finding, context->findings) {
        if (!finding->fix || finding->is_upper_bound || finding->is_minor)
            continue;
        join(context->graph, all, finding->fix);
        bool needs_replay = count++ || finding->fix->is_overrated;
        int64_t added_ns =
            needs_replay ? MAX(fix_saving_ns(context, all) - replayed_ns, 0) : finding->cost_ns;
        replayed_ns += added_ns;
        if (finding->fix->is_overrated)
            added_ns = MIN(added_ns, finding->cost_ns);
        if (added_ns < finding->cost_ns / 4 * 3)
            finding_evidence(finding, "after the fixes above, it saves only %s",
                             units_duration(added_ns).text);
        total_ns += added_ns;
    }
    context->pricing->fix_count = count;
    return total_ns;
}
