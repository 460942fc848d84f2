/*
 * Draws sampled stacks as a flame chart for each thread, and as a flame graph. The viewer makes the
 * flame graph itself from samples of real processes, but each of those is a group, and a second
 * group would close the build's. Beside anything else it is therefore drawn as slices.
 */
#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"
#include "timeline/profiles/profile_tracks.h"

enum {
    MAX_DEPTH = 250,     /* Perfetto drops slices that are nested deeper than 255 */
    MAX_CHARTED = 50000, /* samples; of more, the charts use every Nth */
    USUAL_PERIOD_NS = NS_PER_MS,
};

/* One track of nested frames. A frame stays open for as long as the stacks share it. */
struct flames {
    const struct profile_tracks *profile_tracks;
    uint64_t track;
    const char *category;
    uint32_t depth;
    const char *const *open; /* the stack that is shown */
};

/* Shows @stack from @ts_ns on. The empty stack ends all frames. */
static void flames_show(struct flames *flames, uint32_t stack, int64_t ts_ns)
{
    const struct profile_tracks *profile_tracks = flames->profile_tracks;
    struct timeline_sink *sink = profile_tracks->tracks->sink;
    const char *const *frames = profile_tracks->stacks[stack].frames;
    uint32_t depth = MIN(profile_tracks->stacks[stack].depth, MAX_DEPTH), shared = 0;
    while (shared < MIN(depth, flames->depth) && flames->open[shared] == frames[shared])
        shared++;

    struct timeline_slice slice = {flames->track, ts_ns, flames->category};
    for (; flames->depth > shared; flames->depth--)
        sink->end(sink, &slice);
    for (; flames->depth < depth; flames->depth++) {
        slice.name = frames[flames->depth];
        sink->begin(sink, &slice);
    }
    flames->open = frames;
}

DEFINE_ORDER(compare_times, struct profile_sample, ts_ns, ASCENDING)

static guint chart_stride(const struct profile *profile)
{
    return profile->samples->len / (MAX_CHARTED + 1) + 1;
}

static char *chart_name(const struct profile *profile, const char *thread)
{
    guint stride = chart_stride(profile);
    return stride > 1 ? g_strdup_printf("%s (1 sample in %u)", thread, stride) : g_strdup(thread);
}

/* Returns, for each thread, an array of the samples to chart, in order of time. */
static GPtrArray *pick_samples(const struct profile *profile)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree guint *seen = g_new0(guint, profile->threads->len);
    for (guint i = 0; i < profile->threads->len; i++)
        g_ptr_array_add(threads, g_array_new(FALSE, FALSE, sizeof(struct profile_sample)));
    guint stride = chart_stride(profile);
    for (guint i = 0; i < profile->samples->len; i++) {
        struct profile_sample sample = g_array_index(profile->samples, struct profile_sample, i);
        sample.ts_ns += profile->offset_ns;
        if (sample.ts_ns >= 0 && seen[sample.thread]++ % stride == 0)
            g_array_append_val(threads->pdata[sample.thread], sample);
    }
    for (guint i = 0; i < threads->len; i++)
        g_array_sort(threads->pdata[i], compare_times);
    return threads;
}

/* A sample lasts until the next, unless that is so late that the thread must have slept. */
static void draw_chart(const struct profile_tracks *profile_tracks, const GArray *samples,
                       uint64_t track)
{
    struct flames flames = {profile_tracks, track, "buildprof.frame"};
    for (guint i = 0; i < samples->len; i++) {
        const struct profile_sample *sample = &g_array_index(samples, struct profile_sample, i);
        bool last = i + 1 == samples->len;
        if (!last && sample[1].ts_ns == sample->ts_ns)
            continue;
        bool weighs_time = profile_tracks->profile->weight_unit == WEIGHT_NS && sample->weight > 0;
        int64_t period_ns = weighs_time ? MIN(sample->weight, INT32_MAX) : USUAL_PERIOD_NS;
        period_ns *= chart_stride(profile_tracks->profile);
        flames_show(&flames, sample->stack, sample->ts_ns);
        if (last || sample[1].ts_ns - sample->ts_ns > 2 * period_ns)
            flames_show(&flames, 0, sample->ts_ns + period_ns);
    }
}

static int compare_stacks(const void *left, const void *right, void *data)
{
    const struct named_stack *stacks = data;
    struct named_stack a = stacks[*(const uint32_t *)left], b = stacks[*(const uint32_t *)right];
    for (uint32_t i = 0; i < MIN(a.depth, b.depth); i++)
        if (a.frames[i] != b.frames[i])
            return strcmp(a.frames[i], b.frames[i]);
    return COMPARE(b.depth, a.depth);
}

static void draw_graph(const struct profile_tracks *profile_tracks)
{
    const struct profile *profile = profile_tracks->profile;
    g_autofree guint *samples = g_new0(guint, profile->stacks->len);
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    FOR_ROWS (const struct profile_sample, sample, profile->samples)
        if (samples[sample->stack]++ == 0)
            g_array_append_val(stacks, sample->stack);
    g_array_sort_with_data(stacks, compare_stacks, (void *)profile_tracks->stacks);

    struct placement heading =
        profile_tracks_start_row(profile_tracks, "Flame graph (counts, not time)",
                                 "%s: flame graph. Counts, not time: the whole width is %u samples",
                                 profile_text(profile, profile->source), profile->samples->len);
    struct flames flames = {profile_tracks, heading.track, "buildprof.flame_graph"};
    guint before = 0, next = 0;
    FOR_ROWS (const uint32_t, stack, stacks) {
        /* In a large profile, stacks too narrow to see are covered by the one before. */
        if (before + samples[*stack] > next) {
            flames_show(&flames, *stack,
                        profile_tracks_position(profile_tracks, before, profile->samples->len));
            next = before + chart_stride(profile);
        }
        before += samples[*stack];
    }
    flames_show(&flames, 0, profile_tracks->axis_ns);
    track_row_close(heading.track_row);
}

void draw_samples(const struct profile_tracks *profile_tracks)
{
    draw_graph(profile_tracks);
    g_autoptr(GPtrArray) threads = pick_samples(profile_tracks->profile);
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *thread = profile_tracks_thread_name(profile_tracks, i);
        g_autofree char *name = chart_name(profile_tracks->profile, thread);
        draw_chart(profile_tracks, threads->pdata[i],
                   profile_tracks_add(profile_tracks, TRACK_SLICES, name));
    }
}

/* Perfetto's ids are positive and have 31 bits, and no two threads may share one. Returns @wanted
 * if that allows it. */
static int32_t take_id(GHashTable *taken, uint64_t wanted)
{
    int32_t id = wanted <= INT32_MAX ? (int32_t)wanted : 0;
    for (guint spare = g_hash_table_size(taken);
         id == 0 || !g_hash_table_add(taken, GINT_TO_POINTER(id)); spare++)
        id = INT32_MAX - (int32_t)spare;
    return id;
}

/* Returns the track of each thread. */
static struct timeline_track *declare_threads(const struct profile_tracks *profile_tracks)
{
    const struct profile *profile = profile_tracks->profile;
    struct timeline_track *tracks = g_new(struct timeline_track, profile->threads->len);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        struct timeline_track *process =
            g_hash_table_lookup(processes, GUINT_TO_POINTER(thread->pid));
        if (!process) {
            process = g_new(struct timeline_track, 1);
            *process = (struct timeline_track){
                .kind = TRACK_PROCESS,
                .name = profile_text(profile, thread->process_name),
                .pid = take_id(taken, thread->pid),
            };
            process->id = tracks_add(profile_tracks->tracks, *process);
            g_hash_table_insert(processes, GUINT_TO_POINTER(thread->pid), process);
        }
        g_autofree char *name = chart_name(profile, profile_text(profile, thread->name));
        tracks[i] = (struct timeline_track){
            .parent = process->id,
            .kind = TRACK_THREAD,
            .name = name,
            .pid = process->pid,
            .tid = take_id(taken, thread->tid),
        };
        tracks[i].id = tracks_add(profile_tracks->tracks, tracks[i]);
        tracks[i].name = NULL;
    }
    return tracks;
}

static void draw_stacks(const struct profile_tracks *profile_tracks,
                        const struct timeline_track *threads)
{
    const struct profile *profile = profile_tracks->profile;
    struct timeline_sink *sink = profile_tracks->tracks->sink;
    g_autofree uint32_t *memos = g_new0(uint32_t, profile->stacks->len);
    FOR_ROWS (const struct profile_sample, sample, profile->samples) {
        if (sample->ts_ns + profile->offset_ns < 0)
            continue;
        struct named_stack stack = profile_tracks->stacks[sample->stack];
        sink->stack(sink, sample->ts_ns + profile->offset_ns, threads[sample->thread].pid,
                    threads[sample->thread].tid, stack.frames, stack.depth, &memos[sample->stack]);
    }
}

void draw_samples_alone(const struct profile_tracks *profile_tracks)
{
    g_autofree struct timeline_track *tracks = declare_threads(profile_tracks);
    draw_stacks(profile_tracks, tracks);
    g_autoptr(GPtrArray) threads = pick_samples(profile_tracks->profile);
    for (guint i = 0; i < threads->len; i++)
        draw_chart(profile_tracks, threads->pdata[i], tracks[i].id);
}
