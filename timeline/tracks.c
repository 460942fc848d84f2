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

struct shelf {
    struct canvas *canvas;
    uint64_t parent;
    char *name;
    struct lanes *lanes; /* picks a tier */
    GArray *tiers;       /* struct tier */
    uint64_t last_serial;
};

uint64_t canvas_add_track(struct canvas *canvas, struct timeline_track track)
{
    track.id = ++canvas->last_track;
    canvas->sink->track(canvas->sink, &track);
    return track.id;
}

struct shelf *shelf_new(struct canvas *canvas, uint64_t parent, const char *name)
{
    struct shelf *shelf = g_new(struct shelf, 1);
    *shelf = (struct shelf){canvas, parent, g_strdup(name), lanes_new(),
                            g_array_new(FALSE, FALSE, sizeof(struct tier))};
    return shelf;
}

struct shelf *shelf_new_beside(const struct placement *host, bool inside)
{
    struct shelf *shelf = shelf_new(host->shelf->canvas, host->shelf->parent, host->shelf->name);
    if (inside && host->depth < MAX_HOST_DEPTH) {
        struct tier tier = {host->track, g_array_new(FALSE, FALSE, sizeof(struct open_slice))};
        g_array_append_val(shelf->tiers, tier);
    }
    return shelf;
}

static struct open_slice *open_at(const struct tier *tier, guint depth)
{
    return &g_array_index(tier->open, struct open_slice, depth);
}

/* Ends the slices of @tier from @depth down. */
static void end_from(struct shelf *shelf, struct tier *tier, guint depth)
{
    struct timeline_sink *sink = shelf->canvas->sink;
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

void shelf_close(struct shelf *shelf)
{
    for (guint i = 0; i < shelf->tiers->len; i++) {
        struct tier *tier = &g_array_index(shelf->tiers, struct tier, i);
        end_from(shelf, tier, 0);
        g_array_unref(tier->open);
    }
    g_array_unref(shelf->tiers);
    lanes_free(shelf->lanes);
    g_free(shelf->name);
    g_free(shelf);
}

static bool fits_below(const struct shelf *shelf, const struct placement *outer, int64_t start_ns,
                       int64_t end_ns)
{
    if (!outer || outer->shelf != shelf || outer->depth + 1 >= MAX_DEPTH)
        return false;
    const struct tier *tier = &g_array_index(shelf->tiers, struct tier, outer->tier);
    if (outer->depth >= tier->open->len)
        return false;
    const struct open_slice *open = open_at(tier, outer->depth);
    bool has_sibling = outer->depth + 1 < tier->open->len;
    return open->serial == outer->serial && end_ns <= open->end_ns &&
           (!has_sibling || open_at(tier, outer->depth + 1)->end_ns <= start_ns);
}

static uint32_t take_tier(struct shelf *shelf, int64_t start_ns, int64_t end_ns)
{
    uint32_t index = lanes_take(shelf->lanes, start_ns, end_ns);
    if (index == shelf->tiers->len) {
        struct timeline_track track = {.parent = shelf->parent, .name = shelf->name};
        struct tier tier = {canvas_add_track(shelf->canvas, track),
                            g_array_new(FALSE, FALSE, sizeof(struct open_slice))};
        g_array_append_val(shelf->tiers, tier);
    }
    return index;
}

struct placement shelf_put(struct shelf *shelf, const struct placement *outer,
                           const struct timeline_slice *slice, int64_t end_ns,
                           const struct timeline_slice *ending)
{
    struct placement place = {.shelf = shelf, .serial = ++shelf->last_serial};
    if (fits_below(shelf, outer, slice->ts_ns, end_ns)) {
        place.tier = outer->tier;
        place.depth = outer->depth + 1;
    } else {
        place.tier = take_tier(shelf, slice->ts_ns, end_ns);
    }
    struct tier *tier = &g_array_index(shelf->tiers, struct tier, place.tier);
    end_from(shelf, tier, place.depth);

    struct timeline_slice placed = *slice;
    placed.track = place.track = tier->track;
    shelf->canvas->sink->begin(shelf->canvas->sink, &placed);
    struct open_slice open = {end_ns, place.serial};
    if (ending) {
        open.flows_in = g_memdup2(ending->flows_in, ending->flows_in_count * sizeof(uint64_t));
        open.flows_in_count = ending->flows_in_count;
    }
    g_array_append_val(tier->open, open);
    return place;
}
