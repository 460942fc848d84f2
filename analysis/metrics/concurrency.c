#include "analysis/metrics/concurrency.h"

#include "base/order.h"

struct change {
    int64_t ts_ns;
    int16_t running, waiting;
};

DEFINE_ORDER(earliest_first, struct change, ts_ns, ASCENDING)

int64_t concurrency_wait_ns(const struct graph *graph, const struct job *job)
{
    bool is_known = graph->jobs->recording->start.file_events;
    return is_known ? MAX(job->start_ns - graph->nodes[job->id].ready_ns, 0) : 0;
}

static GArray *list_changes(const struct graph *graph, const struct step_times *replayed)
{
    const struct jobs *jobs = graph->jobs;
    GArray *changes = g_array_sized_new(FALSE, FALSE, sizeof(struct change), 3 * jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct step_times times =
            replayed ? replayed[graph->steps->of_job[id]]
                     : (struct step_times){job->start_ns - concurrency_wait_ns(graph, job),
                                           job->start_ns, job->end_ns};
        const struct change own[] = {
            {times.ready_ns, .waiting = 1},
            {times.start_ns, .running = 1, .waiting = -1},
            {times.end_ns, .running = -1},
        };
        g_array_append_vals(changes, own, G_N_ELEMENTS(own));
    }
    g_array_sort(changes, earliest_first);
    return changes;
}

void concurrency_visit_running(const struct graph *graph,
                               void (*visit)(void *data, int64_t ts_ns, uint32_t running),
                               void *data)
{
    const struct job *jobs = graph->jobs->jobs + 1;
    uint32_t count = graph->jobs->count;
    g_autoptr(GArray) endings = g_array_sized_new(FALSE, FALSE, sizeof(struct change), count);
    int64_t ts_ns = INT64_MAX;
    for (uint32_t i = 0; i < count; i++) {
        g_array_append_vals(endings, &(struct change){jobs[i].end_ns}, 1);
        ts_ns = MIN(ts_ns, jobs[i].start_ns - concurrency_wait_ns(graph, &jobs[i]));
    }
    g_array_sort(endings, earliest_first);
    const struct change *ends = (const struct change *)endings->data;
    for (uint32_t started = 0, ended = 0, running = UINT32_MAX; ended < count;) {
        while (started < count && jobs[started].start_ns <= ts_ns)
            started++;
        while (ended < count && ends[ended].ts_ns <= ts_ns)
            ended++;
        if (running != started - ended)
            visit(data, ts_ns, running = started - ended);
        ts_ns = MIN(started < count ? jobs[started].start_ns : INT64_MAX,
                    ended < count ? ends[ended].ts_ns : INT64_MAX);
    }
}

/* Returns @step carried forward to the later time @ts_ns. */
static struct concurrency_step advance(struct concurrency_step step, int64_t ts_ns)
{
    if (step.running)
        step.weighted_ns += (double)(ts_ns - step.ts_ns) / step.running;
    if (step.running == 1 && step.waiting == 0)
        step.blocking_ns += ts_ns - step.ts_ns;
    step.ts_ns = ts_ns;
    return step;
}

struct concurrency *concurrency_of_replay(const struct graph *graph, const struct step_times *times)
{
    struct concurrency *concurrency = g_new0(struct concurrency, 1);
    g_autoptr(GArray) changes = list_changes(graph, times);
    concurrency->steps =
        g_array_sized_new(FALSE, FALSE, sizeof(struct concurrency_step), changes->len);
    struct concurrency_step step = {0};
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        concurrency->work_ns += (double)(change->ts_ns - step.ts_ns) * step.running;
        step = advance(step, change->ts_ns);
        step.running += change->running;
        step.waiting += change->waiting;
        if (i + 1 == changes->len || change[1].ts_ns != change->ts_ns)
            g_array_append_val(concurrency->steps, step);
    }
    return concurrency;
}

struct concurrency *concurrency_measure(const struct graph *graph)
{
    return concurrency_of_replay(graph, NULL);
}

void concurrency_free(struct concurrency *concurrency)
{
    g_array_unref(concurrency->steps);
    g_free(concurrency);
}

static const struct concurrency_step *step_at(const struct concurrency *concurrency, guint index)
{
    return &g_array_index(concurrency->steps, struct concurrency_step, index);
}

static struct concurrency_step state_at(const struct concurrency *concurrency, int64_t ts_ns)
{
    const GArray *steps = concurrency->steps;
    size_t count = steps->len
                       ? order_count_until(&step_at(concurrency, 0)->ts_ns,
                                           sizeof(struct concurrency_step), steps->len, ts_ns)
                       : 0;
    return count ? advance(*step_at(concurrency, count - 1), ts_ns) : (struct concurrency_step){0};
}

int64_t concurrency_weighted_ns(const struct concurrency *concurrency, int64_t start_ns,
                                int64_t end_ns)
{
    return (int64_t)(state_at(concurrency, end_ns).weighted_ns -
                     state_at(concurrency, start_ns).weighted_ns);
}

int64_t concurrency_blocking_ns(const struct concurrency *concurrency, int64_t start_ns,
                                int64_t end_ns)
{
    return state_at(concurrency, end_ns).blocking_ns - state_at(concurrency, start_ns).blocking_ns;
}

uint32_t concurrency_running_at(const struct concurrency *concurrency, int64_t ts_ns)
{
    return state_at(concurrency, ts_ns).running;
}

int64_t concurrency_time_with(const struct concurrency *concurrency, uint32_t running)
{
    int64_t total_ns = 0;
    for (guint i = 0; i + 1 < concurrency->steps->len; i++) {
        const struct concurrency_step *step = step_at(concurrency, i);
        if (step->running >= running)
            total_ns += step[1].ts_ns - step->ts_ns;
    }
    return total_ns;
}

void concurrency_spread(double *means, size_t count, int64_t end_ns, int64_t from_ns, int64_t to_ns,
                        double level)
{
    double parts_per_ns = (double)count / (double)MAX(end_ns, 1);
    double from = (double)CLAMP(from_ns, 0, end_ns) * parts_per_ns;
    double to = (double)CLAMP(to_ns, 0, end_ns) * parts_per_ns;
    for (size_t part = (size_t)from; part < count && (double)part < to; part++)
        means[part] += level * (MIN(to, part + 1.0) - MAX(from, (double)part));
}

void concurrency_resample(const struct concurrency *concurrency, int64_t end_ns, double *means,
                          size_t count)
{
    memset(means, 0, count * sizeof *means);
    for (guint i = 0; i + 1 < concurrency->steps->len; i++) {
        const struct concurrency_step *step = step_at(concurrency, i);
        concurrency_spread(means, count, end_ns, step->ts_ns, step[1].ts_ns, step->running);
    }
}
