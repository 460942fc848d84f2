/* Turns the ticks of a Sparkles capture into times, and pairs its starts and ends. */
#include "base/arrays.h"
#include "base/error.h"
#include "base/order.h"
#include "base/units.h"
#include "importers/sparkles/capture.h"

#include <inttypes.h>
#include <math.h>

struct pairing {
    struct profile *profile;
    /* Each slot has a stack of open spans, since one can be reused while it is still open. Spans
     * are counted from 1 here, and 0 is none. */
    GHashTable *newest; /* track and slot -> span */
    GArray *beneath;    /* uint32_t: for each span, the one that was newest when it started */
    uint64_t unmatched_ends;
};

DEFINE_ORDER(compare_points, struct sparkles_point, tick, ASCENDING)

static long double ns_after(const struct sparkles_point *point, uint64_t tick)
{
    return point->ns + ((long double)tick - point->tick) * NS_PER_S / point->ticks_per_second;
}

/* Makes a clock of @rates: sorted points that have both a time and a rate. */
static void clock_from_rates(GArray *rates)
{
    g_array_sort(rates, compare_points);
    struct sparkles_point *points = (struct sparkles_point *)rates->data;
    for (guint i = 1; i < rates->len; i++)
        points[i].ns = ns_after(&points[i - 1], points[i].tick);
}

/* Makes a clock of @times. It is empty unless two of them advance. */
static void clock_from_times(GArray *times)
{
    g_array_sort(times, compare_points);
    struct sparkles_point *points = (struct sparkles_point *)times->data;
    guint last = 0;
    for (guint i = 1; i < times->len; i++) {
        if (points[i].tick == points[last].tick || points[i].ns <= points[last].ns)
            continue;
        points[last].ticks_per_second = (points[i].tick - points[last].tick) *
                                        (long double)NS_PER_S / (points[i].ns - points[last].ns);
        points[++last] = points[i];
    }
    g_array_set_size(times, last); /* the one before the last point extends past it */
}

static long double ns_at(const GArray *clock, uint64_t tick)
{
    const struct sparkles_point *points = (const struct sparkles_point *)clock->data;
    guint low = 0, high = clock->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (points[middle].tick <= tick)
            low = middle;
        else
            high = middle;
    }
    return ns_after(&points[low], tick);
}

/* Returns the clock of the threads, which may be empty, and makes that of each channel. */
static const GArray *make_clocks(struct sparkles_capture *capture)
{
    if (capture->protocol_0 && capture->rates->len == 0) {
        profile_note(capture->profile, "the file gives no clock frequency, so times assume 1 GHz");
        g_array_append_vals(capture->rates, &(struct sparkles_point){.ticks_per_second = NS_PER_S},
                            1);
    }
    clock_from_rates(capture->rates);
    clock_from_times(capture->sync_points);
    FOR_ITEMS (struct sparkles_track, track, capture->tracks)
        if (track->points)
            clock_from_times(track->points);
    return capture->sync_points->len ? capture->sync_points : capture->rates;
}

static void add_threads(struct sparkles_capture *capture)
{
    FOR_ITEMS (const struct sparkles_track, track, capture->tracks) {
        struct profile_thread thread = {track->points ? 0 : track->number, capture->pid,
                                        track->name, capture->process_name};
        if (!*profile_text(capture->profile, thread.name)) {
            thread.name = profile_printf(capture->profile, "%s %" PRIu64,
                                         track->points ? "Channel" : "Thread", track->number);
        }
        g_array_append_val(capture->profile->threads, thread);
    }
}

static uint32_t external_name(struct profile *profile, const struct sparkles_track *channel,
                              uint32_t id)
{
    if (id < channel->event_names->len)
        return g_array_index(channel->event_names, uint32_t, id);
    return profile_printf(profile, "(name %" PRIu32 ")", id);
}

static void add_event(struct pairing *pairing, const struct sparkles_event *event, int64_t ns)
{
    GArray *spans = pairing->profile->spans;
    void *slot = GUINT_TO_POINTER(event->track << 8 | event->slot);
    uint32_t open = GPOINTER_TO_UINT(g_hash_table_lookup(pairing->newest, slot));
    bool ends = event->kind == SPARKLES_END || event->kind == SPARKLES_FOREIGN_END ||
                (event->kind == SPARKLES_START_OR_END && open);
    if (!ends) {
        struct profile_span span = {ns, ns, event->track, event->name};
        span.kind = event->kind == SPARKLES_INSTANT ? SPAN_INSTANT : SPAN_UNCLOSED;
        g_array_append_val(spans, span);
        g_array_append_val(pairing->beneath, open);
        if (span.kind == SPAN_UNCLOSED)
            g_hash_table_insert(pairing->newest, slot, GUINT_TO_POINTER(spans->len));
    } else if (open) {
        struct profile_span *span = &g_array_index(spans, struct profile_span, open - 1);
        span->kind = SPAN_RANGE;
        span->end_ns = MAX(ns, span->start_ns); /* rounding can differ across a clock point */
        span->detail = event->name;
        g_hash_table_insert(pairing->newest, slot,
                            GUINT_TO_POINTER(g_array_index(pairing->beneath, uint32_t, open - 1)));
    } else {
        pairing->unmatched_ends++;
    }
}

static void end_unclosed_spans(struct profile *profile, int64_t last_ns)
{
    guint count = 0;
    FOR_ROWS (struct profile_span, span, profile->spans) {
        if (span->kind == SPAN_UNCLOSED) {
            span->end_ns = last_ns;
            count++;
        }
    }
    if (count)
        profile_note(profile, "ranges that never end, drawn up to the last event: %u", count);
}

/* By tick. The sort is stable, so only another thread's end needs putting after its start. */
static int compare_events(const void *left, const void *right)
{
    const struct sparkles_event *a = left, *b = right;
    if (a->tick != b->tick)
        return COMPARE(a->tick, b->tick);
    return (a->kind == SPARKLES_FOREIGN_END) - (b->kind == SPARKLES_FOREIGN_END);
}

/* Returns the time of @event, or NAN if it is on a channel that has no clock. */
static long double time_of(const struct sparkles_capture *capture, const GArray *clock,
                           const struct sparkles_event *event)
{
    const struct sparkles_track *track = capture->tracks->pdata[event->track];
    clock = track->points ? track->points : clock;
    return clock->len ? ns_at(clock, event->tick) : NAN;
}

static void pair_events(struct sparkles_capture *capture, const GArray *clock, long double first)
{
    g_autoptr(GHashTable) newest = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) beneath = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct pairing pairing = {capture->profile, newest, beneath};
    guint untimed = 0;
    for (guint i = 0; i < capture->events->len; i++) {
        struct sparkles_event event = g_array_index(capture->events, struct sparkles_event, i);
        const struct sparkles_track *track = capture->tracks->pdata[event.track];
        long double ns = time_of(capture, clock, &event);
        if (track->event_names && event.name)
            event.name = external_name(capture->profile, track, event.name - 1);
        if (isnan(ns))
            untimed++;
        else
            add_event(&pairing, &event, (int64_t)(ns - first));
    }
    if (untimed)
        profile_note(capture->profile,
                     "events left out, since their channel has under two sync points: %u", untimed);
    if (pairing.unmatched_ends)
        profile_note(capture->profile, "ends left out, since their start is missing: %" PRIu64,
                     pairing.unmatched_ends);
}

bool sparkles_make_spans(struct sparkles_capture *capture, GError **error)
{
    const GArray *clock = make_clocks(capture);
    if (clock->len == 0 && g_hash_table_size(capture->threads))
        return error_set(error, "the events have no clock, which takes a TimestampFreq packet or "
                                "two SyncPoints; capture again, and let the program exit normally");
    long double first = INFINITY, last = -INFINITY;
    for (guint i = 0; i < capture->events->len; i++) {
        long double ns =
            time_of(capture, clock, &g_array_index(capture->events, struct sparkles_event, i));
        first = ns < first ? ns : first;
        last = ns > last ? ns : last;
    }
    if (last - first > PROFILE_MAX_NS)
        return error_set(error, "the events span over 70 years; the file is damaged, so capture "
                                "it again");
    add_threads(capture);
    g_array_sort(capture->events, compare_events);
    pair_events(capture, clock, first);
    if (last >= first)
        end_unclosed_spans(capture->profile, (int64_t)(last - first));
    return true;
}
