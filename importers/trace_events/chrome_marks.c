#include "importers/trace_events/chrome_marks.h"

#include "base/arrays.h"
#include "base/order.h"

#define NONE UINT32_MAX
/* A flow that starts deeper than this below the span it belongs to is left out. */
#define MAX_CLIMB 1024

static int by_key_and_time(const void *a, const void *b)
{
    const struct range_mark *x = a, *y = b;
    return x->key != y->key ? COMPARE(x->key, y->key) : COMPARE(x->span.start_ns, y->span.start_ns);
}

static void join_ranges(GArray *marks, struct profile *profile)
{
    int64_t first_ns, last_ns;
    last_ns = profile_extent(profile, &first_ns, &last_ns) ? last_ns : INT64_MIN;
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
    size_t stray = 0;
    g_array_sort(marks, by_key_and_time); /* stable */
    FOR_ROWS (struct range_mark, mark, marks) {
        last_ns = MAX(last_ns, mark->span.start_ns);
        if ((char *)mark != marks->data && mark[-1].key != mark->key)
            g_array_set_size(open, 0);
        if (mark->is_begin) {
            mark->span.kind = SPAN_UNCLOSED;
            g_array_append_val(open, profile->spans->len);
            g_array_append_val(profile->spans, mark->span);
        } else if (open->len) {
            struct profile_span *span = &g_array_index(profile->spans, struct profile_span,
                                                       g_array_index(open, guint, open->len - 1));
            g_array_set_size(open, open->len - 1);
            span->kind = SPAN_RANGE;
            span->end_ns = mark->span.start_ns;
            span->detail = span->detail ? span->detail : mark->span.detail;
        } else {
            stray++;
        }
    }
    FOR_ROWS (struct profile_span, span, profile->spans)
        span->end_ns = span->kind == SPAN_UNCLOSED ? last_ns : span->end_ns;
    if (stray)
        profile_note(profile, "left out %zu ends of ranges that had no beginning", stray);
}

/* Returns, by span, the nearest earlier one of its thread that had not ended when it began. */
static uint32_t *find_outers(const GArray *spans)
{
    const struct profile_span *all = (const struct profile_span *)spans->data;
    uint32_t *outers = g_new(uint32_t, spans->len + 1);
    for (uint32_t i = 0; i < spans->len; i++) {
        uint32_t outer = i && all[i - 1].thread == all[i].thread ? i - 1 : NONE;
        while (outer != NONE && all[outer].end_ns < all[i].start_ns)
            outer = outers[outer];
        outers[i] = outer;
    }
    return outers;
}

/* Returns how many spans are of an earlier thread than @thread, or of it and start by @ts_ns. */
static uint32_t count_until(const GArray *spans, uint32_t thread, int64_t ts_ns)
{
    const struct profile_span *all = (const struct profile_span *)spans->data;
    uint32_t low = 0, high = spans->len;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (all[middle].thread < thread ||
            (all[middle].thread == thread && all[middle].start_ns <= ts_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A flow that leaves at the instant when one span ends and the next starts is the first one's. */
static uint32_t find_span(const GArray *spans, const uint32_t *outers, const struct flow_mark *mark)
{
    const struct profile_span *all = (const struct profile_span *)spans->data;
    uint32_t before = count_until(spans, mark->thread, mark->ts_ns - 1);
    uint32_t until = count_until(spans, mark->thread, mark->ts_ns);
    if (!mark->is_enclosed || (mark->arrives && until > before))
        return before < spans->len && all[before].thread == mark->thread ? before : NONE;
    uint32_t at = before && all[before - 1].thread == mark->thread ? before - 1 : NONE;
    for (int i = 0; at != NONE && (all[at].end_ns < mark->ts_ns || all[at].kind == SPAN_INSTANT);
         i++)
        at = i < MAX_CLIMB ? outers[at] : NONE;
    bool ends_now = at != NONE && all[at].end_ns == mark->ts_ns;
    return until > before && !ends_now ? before : at;
}

static int by_flow_and_time(const void *a, const void *b)
{
    const struct flow_mark *x = a, *y = b;
    if (x->key != y->key)
        return COMPARE(x->key, y->key);
    return x->ts_ns != y->ts_ns ? COMPARE(x->ts_ns, y->ts_ns) : COMPARE(x->arrives, y->arrives);
}

static void join_flows(GArray *marks, struct profile *profile)
{
    const struct profile_span *all = (const struct profile_span *)profile->spans->data;
    g_autofree uint32_t *outers = find_outers(profile->spans);
    uint32_t from = NONE;
    g_array_sort(marks, by_flow_and_time);
    FOR_ROWS (const struct flow_mark, mark, marks) {
        uint32_t at = find_span(profile->spans, outers, mark);
        from = (const char *)mark != marks->data && mark[-1].key == mark->key ? from : NONE;
        if (mark->arrives && from != NONE && at != NONE && at != from &&
            all[from].start_ns <= all[at].start_ns)
            g_array_append_vals(profile->flows, (&(struct profile_flow){from, at}), 1);
        from = mark->goes_on ? at : from;
    }
}

void chrome_marks_join(struct chrome_marks *marks, struct profile *profile)
{
    join_ranges(marks->ranges, profile);
    GArray *sorted = profile_spans_by_thread(profile);
    g_array_unref(profile->spans);
    profile->spans = sorted;
    join_flows(marks->flows, profile);
}
