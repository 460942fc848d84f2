/* Draws ranges and instants, one row for each thread. A range is never shortened to make it nest.
 */
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "timeline/profiles/profile_tracks.h"

/* A drawn span that later ones may go below. */
struct outer {
    int64_t end_ns;
    struct placement placement;
};

/* A span to draw, with the ids of the flows that leave it and reach it. */
struct drawn_span {
    struct profile_span span;
    GArray *flows[2]; /* uint64_t; NULL for none */
};

/* Includes nest only among themselves, so they make a row of their own. */
static uint64_t row_of(const struct profile_span *span)
{
    return (uint64_t)span->thread << 1 | (span->kind == SPAN_INCLUDE);
}

static int compare_rows(const void *a, const void *b)
{
    if (row_of(a) != row_of(b))
        return row_of(a) < row_of(b) ? -1 : 1;
    return profile_span_compare(a, b);
}

static const uint64_t *ids_of(const GArray *flows)
{
    return flows ? (const uint64_t *)flows->data : NULL;
}

static struct placement put_span(const struct profile *profile, const struct drawn_span *drawn,
                                 struct track_row *track_row, const struct placement *outer)
{
    const struct profile_span *span = &drawn->span;
    struct timeline_arg args[5];
    size_t count = 0;
    if (span->detail)
        args[count++] =
            (struct timeline_arg){"detail", ARG_TEXT, .text = profile_text(profile, span->detail)};
    if (span->location)
        args[count++] = (struct timeline_arg){"location", ARG_TEXT,
                                              .text = profile_text(profile, span->location)};
    if (span->category)
        args[count++] = (struct timeline_arg){"category", ARG_TEXT,
                                              .text = profile_text(profile, span->category)};
    if (span->kind == SPAN_UNCLOSED)
        args[count++] = (struct timeline_arg){"never_ended", ARG_BOOL, .integer = true};
    if (!outer)
        args[count++] = (struct timeline_arg){"source", ARG_TEXT,
                                              .text = profile_text(profile, profile->source)};
    /* A row of slices that are all called "Source" would say nothing. */
    const char *name = profile_text(profile, span->name);
    g_autofree char *include = NULL;
    if (profile_shape(profile) == SHAPE_PHASES && span->detail && strcmp(name, "Source") == 0)
        name = include = g_strconcat("Source ", path_base(args[0].text), NULL);
    struct timeline_slice slice = {
        .ts_ns = MAX(span->start_ns + profile->offset_ns, 0),
        .category = "buildprof.span",
        .name = name,
        .args = args,
        .arg_count = count,
        .flows_out = ids_of(drawn->flows[0]),
        .flows_in = ids_of(drawn->flows[1]),
        .flows_out_count = drawn->flows[0] ? drawn->flows[0]->len : 0,
        .flows_in_count = drawn->flows[1] ? drawn->flows[1]->len : 0,
    };
    return track_row_put(track_row, outer, &slice, span->end_ns + profile->offset_ns, NULL);
}

/* Draws the row that starts at @first of the sorted @spans, and returns where the next one does. */
static guint draw_row(const struct profile *profile, const GArray *spans, guint first,
                      struct track_row *track_row)
{
    const struct drawn_span *all = (const struct drawn_span *)spans->data;
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct outer));
    guint depth = 0, i = first;
    for (; i < spans->len && row_of(&all[i].span) == row_of(&all[first].span); i++) {
        const struct profile_span *span = &all[i].span;
        if (span->end_ns + profile->offset_ns < 0)
            continue;
        if (profile_shape(profile) == SHAPE_COMMANDS)
            depth = 0;
        while (depth && g_array_index(open, struct outer, depth - 1).end_ns < span->end_ns)
            depth--;
        const struct placement *outer =
            depth ? &g_array_index(open, struct outer, depth - 1).placement : NULL;
        struct outer drawn = {span->end_ns, put_span(profile, &all[i], track_row, outer)};
        g_array_set_size(open, depth++);
        g_array_append_val(open, drawn);
    }
    track_row_close(track_row);
    return i;
}

static void clear_drawn(void *element)
{
    struct drawn_span *drawn = element;
    for (size_t end = 0; end < G_N_ELEMENTS(drawn->flows); end++)
        g_clear_pointer(&drawn->flows[end], g_array_unref);
}

static GArray *sort_into_rows(const struct profile_tracks *profile_tracks)
{
    const struct profile *profile = profile_tracks->profile;
    GArray *spans = g_array_sized_new(FALSE, FALSE, sizeof(struct drawn_span), profile->spans->len);
    g_array_set_clear_func(spans, clear_drawn);
    FOR_ROWS (const struct profile_span, span, profile->spans)
        g_array_append_vals(spans, &(struct drawn_span){*span}, 1);
    FOR_ROWS (const struct profile_flow, flow, profile->flows) {
        struct drawn_span *ends[] = {&g_array_index(spans, struct drawn_span, flow->from),
                                     &g_array_index(spans, struct drawn_span, flow->to)};
        /* The flows between jobs have ids of 2^32 and above. */
        uint64_t id = ++profile_tracks->tracks->last_flow;
        bool is_drawn = MIN(ends[0]->span.end_ns, ends[1]->span.end_ns) + profile->offset_ns >= 0;
        for (size_t end = 0; is_drawn && end < G_N_ELEMENTS(ends); end++) {
            GArray **ids = &ends[end]->flows[end];
            *ids = g_array_append_val(*ids ? *ids : g_array_new(FALSE, FALSE, sizeof id), id);
        }
    }
    g_array_sort(spans, compare_rows);
    return spans;
}

static void draw_readings(const struct profile_tracks *profile_tracks)
{
    const struct profile *profile = profile_tracks->profile;
    struct timeline_sink *sink = profile_tracks->tracks->sink;
    uint64_t track = 0;
    FOR_ROWS (const struct profile_reading, reading, profile->readings) {
        if (!track || reading->name != reading[-1].name)
            track = profile_tracks_add(profile_tracks, TRACK_COUNTER,
                                       profile_text(profile, reading->name));
        sink->counter(sink, track, MAX(reading->ts_ns + profile->offset_ns, 0), reading->value);
    }
}

void draw_spans(const struct profile_tracks *profile_tracks)
{
    g_autoptr(GArray) spans = sort_into_rows(profile_tracks);
    for (guint i = 0; i < spans->len;) {
        const struct profile_span *span = &g_array_index(spans, struct drawn_span, i).span;
        g_autofree char *thread = profile_tracks_thread_name(profile_tracks, span->thread);
        g_autofree char *name =
            g_strconcat(thread, span->kind == SPAN_INCLUDE ? ": includes" : "", NULL);
        i = draw_row(profile_tracks->profile, spans, i,
                     profile_tracks_add_row(profile_tracks, name));
    }
    draw_readings(profile_tracks);
}

void draw_spans_below(const struct profile_tracks *profile_tracks, const struct placement *host,
                      bool inside)
{
    g_autoptr(GArray) spans = sort_into_rows(profile_tracks);
    /* The main thread is that of the first span, which covers the whole run. */
    uint32_t main_thread =
        spans->len ? g_array_index(profile_tracks->profile->spans, struct profile_span, 0).thread
                   : 0;
    for (guint i = 0; i < spans->len;) {
        const struct profile_span *span = &g_array_index(spans, struct drawn_span, i).span;
        bool is_main = span->thread == main_thread && span->kind != SPAN_INCLUDE;
        i = draw_row(profile_tracks->profile, spans, i,
                     track_row_new_beside(host, inside && is_main));
    }
}
