/* Draws ranges and instants, one row for each thread. A range is never shortened to make it nest.
 */
#include "analysis/tools/path_class.h"
#include "timeline/profiles/profile_tracks.h"

/* A drawn span that later ones may go below. */
struct outer {
    int64_t end_ns;
    struct placement placement;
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

static struct placement put_span(const struct profile *profile, const struct profile_span *span,
                                 struct track_row *track_row, const struct placement *outer)
{
    struct timeline_arg args[4];
    size_t count = 0;
    if (span->detail)
        args[count++] =
            (struct timeline_arg){"detail", ARG_TEXT, .text = profile_text(profile, span->detail)};
    if (span->location)
        args[count++] = (struct timeline_arg){"location", ARG_TEXT,
                                              .text = profile_text(profile, span->location)};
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
    };
    return track_row_put(track_row, outer, &slice, span->end_ns + profile->offset_ns, NULL);
}

/* Draws the row that starts at @first of the sorted @spans, and returns where the next one does. */
static guint draw_row(const struct profile *profile, const GArray *spans, guint first,
                      struct track_row *track_row)
{
    const struct profile_span *all = (const struct profile_span *)spans->data;
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct outer));
    guint depth = 0, i = first;
    for (; i < spans->len && row_of(&all[i]) == row_of(&all[first]); i++) {
        const struct profile_span *span = &all[i];
        if (span->end_ns + profile->offset_ns < 0)
            continue;
        if (profile_shape(profile) == SHAPE_COMMANDS)
            depth = 0;
        while (depth && g_array_index(open, struct outer, depth - 1).end_ns < span->end_ns)
            depth--;
        const struct placement *outer =
            depth ? &g_array_index(open, struct outer, depth - 1).placement : NULL;
        struct outer drawn = {span->end_ns, put_span(profile, span, track_row, outer)};
        g_array_set_size(open, depth++);
        g_array_append_val(open, drawn);
    }
    track_row_close(track_row);
    return i;
}

static GArray *sort_into_rows(const struct profile *profile)
{
    GArray *spans = g_array_copy(profile->spans);
    g_array_sort(spans, compare_rows);
    return spans;
}

void draw_spans(const struct profile_tracks *profile_tracks)
{
    g_autoptr(GArray) spans = sort_into_rows(profile_tracks->profile);
    for (guint i = 0; i < spans->len;) {
        const struct profile_span *span = &g_array_index(spans, struct profile_span, i);
        g_autofree char *thread = profile_tracks_thread_name(profile_tracks, span->thread);
        g_autofree char *name =
            g_strconcat(thread, span->kind == SPAN_INCLUDE ? ": includes" : "", NULL);
        i = draw_row(profile_tracks->profile, spans, i,
                     profile_tracks_add_row(profile_tracks, name));
    }
}

void draw_spans_below(const struct profile_tracks *profile_tracks, const struct placement *host,
                      bool inside)
{
    g_autoptr(GArray) spans = sort_into_rows(profile_tracks->profile);
    /* The main thread is that of the first span, which covers the whole run. */
    uint32_t main_thread =
        spans->len ? g_array_index(profile_tracks->profile->spans, struct profile_span, 0).thread
                   : 0;
    for (guint i = 0; i < spans->len;) {
        const struct profile_span *span = &g_array_index(spans, struct profile_span, i);
        bool is_main = span->thread == main_thread && span->kind != SPAN_INCLUDE;
        i = draw_row(profile_tracks->profile, spans, i,
                     track_row_new_beside(host, inside && is_main));
    }
}
