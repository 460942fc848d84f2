#include "timeline/counters.h"

#include "analysis/metrics/concurrency.h"

#include <math.h>

/* CPU time is counted in ticks, so its rate over a shorter interval is mostly noise. */
#define MIN_CPU_INTERVAL_NS 50000000

static uint64_t add_counter(struct tracks *tracks, const char *name)
{
    return tracks_add(tracks, (struct timeline_track){
                                  .parent = tracks->root, .kind = TRACK_COUNTER, .name = name});
}

static void plot(struct tracks *tracks, uint64_t track, int64_t ts_ns, double value)
{
    tracks->sink->counter(tracks->sink, track, ts_ns, round(value * 100) / 100);
}

struct job_counter {
    struct tracks *tracks;
    uint64_t track;
    bool has_begun;
};

static void plot_job_count(void *data, int64_t ts_ns, uint32_t running)
{
    struct job_counter *counter = data;
    if (!counter->has_begun && ts_ns > 0)
        plot(counter->tracks, counter->track, 0, 0);
    counter->has_begun = true;
    plot(counter->tracks, counter->track, ts_ns, running);
}

static void draw_job_count(struct tracks *tracks, const struct graph *graph)
{
    struct job_counter counter = {tracks, add_counter(tracks, "Active jobs")};
    concurrency_visit_running(graph, plot_job_count, &counter);
    if (!counter.has_begun)
        plot_job_count(&counter, 0, 0);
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

void counters_draw(struct tracks *tracks, const struct graph *graph)
{
    const struct recording *recording = graph->jobs->recording;
    draw_job_count(tracks, graph);
    if (!recording->process_count)
        return;
    draw_cpu(tracks, recording);
    draw_memory(tracks, recording);
}
