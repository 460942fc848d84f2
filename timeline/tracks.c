#include "timeline/tracks.h"

#include "base/lanes.h"

#include <stdbool.h>

/* Perfetto drops slices that are nested more than 255 deep. */
#define MAX_DEPTH 200
#define MAX_HOST_DEPTH 50

struct open_slice {
    int64_t end_ns;
    uint64_t serial;
    uint64_t *flows_in; /* owned */
    size_t flows_in_count;
};

struct tier {
    uint64_t track;
    GArray *open; /* struct open_slice, the outermost first */
};

struct track_row {
    struct tracks *tracks;
    uint64_t parent;
    char *name;
    struct lanes *lanes; /* picks a tier */
    GArray *tiers;       /* struct tier */
    uint64_t last_serial;
};

uint64_t tracks_add(struct tracks *tracks, struct timeline_track track)
{
    track.id = ++tracks->last_track;
    tracks->sink->track(tracks->sink, &track);
    return track.id;
}

struct track_row *track_row_new(struct tracks *tracks, uint64_t parent, const char *name)
{
    struct track_row *track_row = g_new(struct track_row, 1);
    *track_row = (struct track_row){tracks, parent, g_strdup(name), lanes_new(),
                                    g_array_new(FALSE, FALSE, sizeof(struct tier))};
    return track_row;
}

struct track_row *track_row_new_beside(const struct placement *host, bool inside)
{
    struct track_row *track_row =
        track_row_new(host->track_row->tracks, host->track_row->parent, host->track_row->name);
    if (inside && host->depth < MAX_HOST_DEPTH) {
        struct tier tier = {host->track, g_array_new(FALSE, FALSE, sizeof(struct open_slice))};
        g_array_append_val(track_row->tiers, tier);
    }
    return track_row;
}

static struct open_slice *open_at(const struct tier *tier, guint depth)
{
    return &g_array_index(tier->open, struct open_slice, depth);
}

/* Ends the slices of @tier from @depth down. */
static void end_from(struct track_row *track_row, struct tier *tier, guint depth)
{
    struct timeline_sink *sink = track_row->tracks->sink;
    for (guint i = tier->open->len; i-- > depth;) {
        struct open_slice *open = open_at(tier, i);
        sink->end(sink, &(struct timeline_slice){.track = tier->track,
                                                 .ts_ns = open->end_ns,
                                                 .flows_in = open->flows_in,
                                                 .flows_in_count = open->flows_in_count});
        g_free(open->flows_in);
    }
    g_array_set_size(tier->open, depth);
}

void track_row_close(struct track_row *track_row)
{
    for (guint i = 0; i < track_row->tiers->len; i++) {
        struct tier *tier = &g_array_index(track_row->tiers, struct tier, i);
        end_from(track_row, tier, 0);
        g_array_unref(tier->open);
    }
    g_array_unref(track_row->tiers);
    lanes_free(track_row->lanes);
    g_free(track_row->name);
    g_free(track_row);
}

static bool fits_below(const struct track_row *track_row, const struct placement *outer,
                       int64_t start_ns, int64_t end_ns)
{
    if (!outer || outer->track_row != track_row || outer->depth + 1 >= MAX_DEPTH)
        return false;
    const struct tier *tier = &g_array_index(track_row->tiers, struct tier, outer->tier);
    if (outer->depth >= tier->open->len)
        return false;
    const struct open_slice *open = open_at(tier, outer->depth);
    bool has_sibling = outer->depth + 1 < tier->open->len;
    return open->serial == outer->serial && end_ns <= open->end_ns &&
           (!has_sibling || open_at(tier, outer->depth + 1)->end_ns <= start_ns);
}

static uint32_t take_tier(struct track_row *track_row, int64_t start_ns, int64_t end_ns)
{
    uint32_t index = lanes_take(track_row->lanes, start_ns, end_ns);
    if (index == track_row->tiers->len) {
        struct timeline_track track = {.parent = track_row->parent, .name = track_row->name};
        struct tier tier = {tracks_add(track_row->tracks, track),
                            g_array_new(FALSE, FALSE, sizeof(struct open_slice))};
        g_array_append_val(track_row->tiers, tier);
    }
    return index;
}

struct placement track_row_put(struct track_row *track_row, const struct placement *outer,
                               const struct timeline_slice *slice, int64_t end_ns,
                               const struct timeline_slice *ending)
{
    struct placement place = {.track_row = track_row, .serial = ++track_row->last_serial};
    if (fits_below(track_row, outer, slice->ts_ns, end_ns)) {
        place.tier = outer->tier;
        place.depth = outer->depth + 1;
    } else {
        place.tier = take_tier(track_row, slice->ts_ns, end_ns);
    }
    struct tier *tier = &g_array_index(track_row->tiers, struct tier, place.tier);
    end_from(track_row, tier, place.depth);

    struct timeline_slice placed = *slice;
    placed.track = place.track = tier->track;
    track_row->tracks->sink->begin(track_row->tracks->sink, &placed);
    struct open_slice open = {end_ns, place.serial};
    if (ending) {
        open.flows_in = g_memdup2(ending->flows_in, ending->flows_in_count * sizeof(uint64_t));
        open.flows_in_count = ending->flows_in_count;
    }
    g_array_append_val(tier->open, open);
    return place;
}
