#include "timeline/tracks.h"

#include "base/lanes.h"

#include <stdbool.h>

/* Perfetto drops slices that are nested more than 255 deep. */
#define MAX_DEPTH 200
#define MAX_HOST_DEPTH 50

struct open_slice {
    int64_t end_ns;
    uint32_t serial;
    uint64_t *flows_in; /* owned */
    size_t flows_in_count;
};

struct subtrack {
    uint64_t track;
    GArray *open; /* struct open_slice, the outermost first */
};

struct track_row {
    struct tracks *tracks;
    uint64_t parent;
    char *name;
    struct lanes *lanes; /* picks a subtrack */
    GArray *subtracks;   /* struct subtrack */
    uint32_t last_serial;
};

uint64_t tracks_add(struct tracks *tracks, struct timeline_track track)
{
    track.id = ++tracks->last_track;
    tracks->sink->track(tracks->sink, &track);
    return track.id;
}

struct track_row *track_row_new(struct tracks *tracks, uint64_t parent, const char *name)
{
    struct track_row *row = g_new(struct track_row, 1);
    *row = (struct track_row){tracks, parent, g_strdup(name), lanes_new(),
                              g_array_new(FALSE, FALSE, sizeof(struct subtrack))};
    return row;
}

struct track_row *track_row_new_beside(const struct placement *host, bool inside)
{
    struct track_row *row =
        track_row_new(host->track_row->tracks, host->track_row->parent, host->track_row->name);
    if (inside && host->depth < MAX_HOST_DEPTH) {
        struct subtrack subtrack = {host->track,
                                    g_array_new(FALSE, FALSE, sizeof(struct open_slice))};
        g_array_append_val(row->subtracks, subtrack);
    }
    return row;
}

static struct open_slice *open_at(const struct subtrack *subtrack, guint depth)
{
    return &g_array_index(subtrack->open, struct open_slice, depth);
}

/* Ends the slices of @subtrack from @depth down. */
static void end_from(struct track_row *row, struct subtrack *subtrack, guint depth)
{
    struct timeline_sink *sink = row->tracks->sink;
    for (guint i = subtrack->open->len; i-- > depth;) {
        struct open_slice *open = open_at(subtrack, i);
        sink->end(sink, &(struct timeline_slice){.track = subtrack->track,
                                                 .ts_ns = open->end_ns,
                                                 .flows_in = open->flows_in,
                                                 .flows_in_count = open->flows_in_count});
        g_free(open->flows_in);
    }
    g_array_set_size(subtrack->open, depth);
}

void track_row_close(struct track_row *row)
{
    for (guint i = 0; i < row->subtracks->len; i++) {
        struct subtrack *subtrack = &g_array_index(row->subtracks, struct subtrack, i);
        end_from(row, subtrack, 0);
        g_array_unref(subtrack->open);
    }
    g_array_unref(row->subtracks);
    lanes_free(row->lanes);
    g_free(row->name);
    g_free(row);
}

static bool fits_below(const struct track_row *row, const struct placement *outer, int64_t start_ns,
                       int64_t end_ns)
{
    if (!outer || outer->track_row != row || outer->depth + 1 >= MAX_DEPTH)
        return false;
    const struct subtrack *subtrack =
        &g_array_index(row->subtracks, struct subtrack, outer->subtrack);
    if (outer->depth >= subtrack->open->len)
        return false;
    const struct open_slice *open = open_at(subtrack, outer->depth);
    bool has_sibling = outer->depth + 1 < subtrack->open->len;
    return open->serial == outer->serial && end_ns <= open->end_ns &&
           (!has_sibling || open_at(subtrack, outer->depth + 1)->end_ns <= start_ns);
}

static uint32_t take_subtrack(struct track_row *row, int64_t start_ns, int64_t end_ns)
{
    uint32_t index = lanes_take(row->lanes, start_ns, end_ns);
    if (index == row->subtracks->len) {
        struct timeline_track track = {.parent = row->parent, .name = row->name};
        struct subtrack subtrack = {tracks_add(row->tracks, track),
                                    g_array_new(FALSE, FALSE, sizeof(struct open_slice))};
        g_array_append_val(row->subtracks, subtrack);
    }
    return index;
}

struct placement track_row_put(struct track_row *row, const struct placement *outer,
                               const struct timeline_slice *slice, int64_t end_ns,
                               const struct timeline_slice *ending)
{
    struct placement place = {.track_row = row, .serial = ++row->last_serial};
    if (fits_below(row, outer, slice->ts_ns, end_ns)) {
        place.subtrack = outer->subtrack;
        place.depth = outer->depth + 1;
    } else {
        place.subtrack = take_subtrack(row, slice->ts_ns, end_ns);
    }
    struct subtrack *subtrack = &g_array_index(row->subtracks, struct subtrack, place.subtrack);
    end_from(row, subtrack, place.depth);

    struct timeline_slice placed = *slice;
    placed.track = place.track = subtrack->track;
    row->tracks->sink->begin(row->tracks->sink, &placed);
    struct open_slice open = {end_ns, place.serial};
    if (ending) {
        open.flows_in = g_memdup2(ending->flows_in, ending->flows_in_count * sizeof(uint64_t));
        open.flows_in_count = ending->flows_in_count;
    }
    g_array_append_val(subtrack->open, open);
    return place;
}
