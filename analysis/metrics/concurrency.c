#include "analysis/metrics/concurrency.h"

#include "base/order.h"

struct change {
    int64_t ts_ns;
    int16_t running, waiting;
};

static int earliest_first(gconstpointer a, gconstpointer b)
{
    const struct change *left = a, *right = b;
    return COMPARE(left->ts_ns, right->ts_ns);
}

int64_t activity_wait_ns(const struct graph *graph, const struct job *job)
{
    bool is_known = graph->jobs->recording->start.file_events;
    return is_known ? MAX(job->start_ns - graph->nodes[job->id].ready_ns, 0) : 0;
}

static GArray *list_changes(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    GArray *changes = g_array_sized_new(FALSE, FALSE, sizeof(struct change), 3 * jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        const struct change own[] = {
            {job->start_ns - activity_wait_ns(graph, job), .waiting = 1},
            {job->start_ns, .running = 1, .waiting = -1},
            {job->end_ns, .running = -1},
        };
        g_array_append_vals(changes, own, G_N_ELEMENTS(own));
    }
    g_array_sort(changes, earliest_first);
    return changes;
}

/* Returns @step carried forward to the later time @ts_ns. */
static struct activity_step advance(struct activity_step step, int64_t ts_ns)
{
    if (step.running)
        step.weighted_ns += (double)(ts_ns - step.ts_ns) / step.running;
    if (step.running == 1 && step.waiting == 0)
        step.blocking_ns += ts_ns - step.ts_ns;
    step.ts_ns = ts_ns;
    return step;
}

struct activity *activity_measure(const struct graph *graph)
{
    struct activity *activity = g_new0(struct activity, 1);
    activity->steps = g_array_new(FALSE, FALSE, sizeof(struct activity_step));
    g_autoptr(GArray) changes = list_changes(graph);
    struct activity_step step = {0};
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        activity->work_ns += (double)(change->ts_ns - step.ts_ns) * step.running;
        step = advance(step, change->ts_ns);
        step.running += change->running;
        step.waiting += change->waiting;
        if (i + 1 == changes->len || change[1].ts_ns != change->ts_ns)
            g_array_append_val(activity->steps, step);
    }
    return activity;
}

void activity_free(struct activity *activity)
{
    g_array_unref(activity->steps);
    g_free(activity);
}

static const struct activity_step *step_at(const struct activity *activity, guint index)
{
    return &g_array_index(activity->steps, struct activity_step, index);
}

static struct activity_step state_at(const struct activity *activity, int64_t ts_ns)
{
    guint low = 0, high = activity->steps->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (step_at(activity, middle)->ts_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? advance(*step_at(activity, low - 1), ts_ns) : (struct activity_step){0};
}

int64_t activity_weighted_ns(const struct activity *activity, int64_t start_ns, int64_t end_ns)
{
    return (int64_t)(state_at(activity, end_ns).weighted_ns -
                     state_at(activity, start_ns).weighted_ns);
}

int64_t activity_blocking_ns(const struct activity *activity, const struct job *job)
{
    return state_at(activity, job->end_ns).blocking_ns -
           state_at(activity, job->start_ns).blocking_ns;
}

uint32_t activity_running_at(const struct activity *activity, int64_t ts_ns)
{
    return state_at(activity, ts_ns).running;
}

int64_t activity_time_with(const struct activity *activity, uint32_t running)
{
    int64_t total_ns = 0;
    for (guint i = 0; i + 1 < activity->steps->len; i++) {
        const struct activity_step *step = step_at(activity, i);
        if (step->running >= running)
            total_ns += step[1].ts_ns - step->ts_ns;
    }
    return total_ns;
}

void activity_spread(double *means, size_t count, int64_t end_ns, int64_t from_ns, int64_t to_ns,
                     double level)
{
    double parts_per_ns = (double)count / (double)MAX(end_ns, 1);
    double from = (double)CLAMP(from_ns, 0, end_ns) * parts_per_ns;
    double to = (double)CLAMP(to_ns, 0, end_ns) * parts_per_ns;
    for (size_t part = (size_t)from; part < count && (double)part < to; part++)
        means[part] += level * (MIN(to, part + 1.0) - MAX(from, (double)part));
}

void activity_resample(const struct activity *activity, int64_t end_ns, double *means, size_t count)
{
    memset(means, 0, count * sizeof *means);
    for (guint i = 0; i + 1 < activity->steps->len; i++) {
        const struct activity_step *step = step_at(activity, i);
        activity_spread(means, count, end_ns, step->ts_ns, step[1].ts_ns, step->running);
    }
}
