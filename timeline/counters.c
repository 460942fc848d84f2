#include "timeline/counters.h"

#include "base/order.h"

#include <math.h>

/* CPU time is counted in ticks, so its rate over a shorter interval is mostly noise. */
#define MIN_CPU_INTERVAL_NS 50000000

struct step {
    int64_t ts_ns;
    int change;
};

static uint64_t add_counter(struct tracks *tracks, const char *name)
{
    return tracks_add(tracks, (struct timeline_track){
                                  .parent = tracks->root, .kind = TRACK_COUNTER, .name = name});
}

static void plot(struct tracks *tracks, uint64_t track, int64_t ts_ns, double value)
{
    tracks->sink->counter(tracks->sink, track, ts_ns, round(value * 100) / 100);
}

static int by_time(const void *a, const void *b)
{
    const struct step *x = a, *y = b;
    return COMPARE(x->ts_ns, y->ts_ns);
}

static void draw_job_count(struct tracks *tracks, const struct jobs *jobs)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_array_append_vals(steps, &(struct step){0, 0}, 1);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct step ends[] = {{jobs->jobs[id].start_ns, 1}, {jobs->jobs[id].end_ns, -1}};
        g_array_append_vals(steps, ends, 2);
    }
    g_array_sort(steps, by_time);

    uint64_t track = add_counter(tracks, "Active jobs");
    int64_t active = 0;
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        active += step->change;
        if (i + 1 == steps->len || step[1].ts_ns != step->ts_ns)
            plot(tracks, track, step->ts_ns, (double)active);
    }
}

/* A build that is over before the first sample still shows its average. */
static struct load_point last_load(const struct recording *recording)
{
    return (struct load_point){recording->end_ns, {.cpu_ns = recording_cpu_ns(recording)}};
}

static void draw_cpu(struct tracks *tracks, const struct recording *recording)
{
    uint64_t track = add_counter(tracks, "Active CPU (cores)");
    struct load_point from = {0}, last = last_load(recording);
    for (guint i = 0; i <= recording->load->len; i++) {
        bool is_last = i == recording->load->len;
        struct load_point to =
            is_last ? last : g_array_index(recording->load, struct load_point, i);
        int64_t interval_ns = to.ts_ns - from.ts_ns;
        if (is_last ? interval_ns <= 0
                    : MIN(interval_ns, last.ts_ns - to.ts_ns) < MIN_CPU_INTERVAL_NS)
            continue;
        double used_ns = (double)to.sample.cpu_ns - (double)from.sample.cpu_ns;
        plot(tracks, track, from.ts_ns, MAX(used_ns, 0) / (double)interval_ns);
        from = to;
    }
    plot(tracks, track, recording->end_ns, 0);
}

static void draw_memory(struct tracks *tracks, const struct recording *recording)
{
    uint64_t track = add_counter(tracks, "Active memory (MB)");
    plot(tracks, track, 0, 0);
    for (guint i = 0; i < recording->load->len; i++) {
        const struct load_point *point = &g_array_index(recording->load, struct load_point, i);
        plot(tracks, track, point->ts_ns, (double)point->sample.rss_bytes / 1e6);
    }
    plot(tracks, track, recording->end_ns, 0);
}

void draw_counters(struct tracks *tracks, const struct jobs *jobs)
{
    draw_job_count(tracks, jobs);
    if (jobs->recording->process_count == 0)
        return;
    draw_cpu(tracks, jobs->recording);
    draw_memory(tracks, jobs->recording);
}
