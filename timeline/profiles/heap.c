/* Draws a heap trace, which has order but no time: its operations are evenly spaced. */
#include "base/arrays.h"
#include "base/order.h"
#include "model/profile/heap_replay.h"
#include "timeline/profiles/profile_tracks.h"

#include <inttypes.h>

enum {
    MAX_POINTS = 100000, /* beyond this, a point is the highest of several operations */
};

static void draw_resize(const struct placement *heading, const struct profile_heap_op *op,
                        int64_t ts_ns)
{
    struct timeline_arg args[] = {
        {"size", ARG_UINT, .natural = op->size},
        {"new_size", ARG_UINT, .natural = op->new_size},
    };
    struct timeline_slice slice = {0,
                                   ts_ns,
                                   "buildprof.heap",
                                   op->op == HEAP_GROW ? "grow" : "shrink",
                                   args,
                                   G_N_ELEMENTS(args)};
    track_row_put(heading->track_row, heading, &slice, ts_ns, NULL);
}

/* Applies the operations to @heap as it draws them. */
static void draw_operations(const struct profile_tracks *profile_tracks, struct heap_replay *heap)
{
    const GArray *ops = profile_tracks->profile->heap;
    struct timeline_sink *sink = profile_tracks->tracks->sink;
    uint64_t bytes_track =
        profile_tracks_add(profile_tracks, TRACK_COUNTER, "Live bytes (order, not time)");
    uint64_t blocks_track =
        profile_tracks_add(profile_tracks, TRACK_COUNTER, "Live blocks (order, not time)");
    struct placement heading = profile_tracks_start_row(
        profile_tracks, "Operations (order, not time)",
        "%s: %u operations in order, not time. Sizes may be modulo 256, and resizes reported "
        "twice: click for the notes",
        profile_text(profile_tracks->profile, profile_tracks->profile->source), ops->len);

    guint stride = ops->len / MAX_POINTS + 1, resizes = 0;
    uint64_t bytes = 0, blocks = 0;
    for (guint i = 0; i < ops->len; i++) {
        const struct profile_heap_op *op = &g_array_index(ops, struct profile_heap_op, i);
        int64_t ts_ns = profile_tracks_position(profile_tracks, i, ops->len);
        heap_replay_apply(heap, op);
        if ((op->op == HEAP_GROW || op->op == HEAP_SHRINK) && ++resizes <= MAX_POINTS)
            draw_resize(&heading, op, ts_ns);
        bytes = MAX(bytes, heap->live_bytes);
        blocks = MAX(blocks, heap->live_blocks);
        if ((i + 1) % stride == 0 || i + 1 == ops->len) {
            sink->counter(sink, bytes_track, ts_ns, (double)bytes);
            sink->counter(sink, blocks_track, ts_ns, (double)blocks);
            bytes = blocks = 0;
        }
    }
    sink->counter(sink, bytes_track, profile_tracks->axis_ns, (double)heap->live_bytes);
    sink->counter(sink, blocks_track, profile_tracks->axis_ns, (double)heap->live_blocks);
    track_row_close(heading.track_row);
}

/* One column of the table: the size, and below it its two figures. */
static void draw_size(const struct placement *heading, const struct heap_size *row,
                      int64_t start_ns, int64_t end_ns)
{
    struct timeline_arg args[] = {
        {"size", ARG_UINT, .natural = row->size},
        {"max_load", ARG_UINT, .natural = row->max_live},
        {"total_allocations", ARG_UINT, .natural = row->allocations},
        {"live_at_end", ARG_UINT, .natural = row->live},
    };
    char name[32];
    g_snprintf(name, sizeof name, "%" PRIu32 " B", row->size);
    struct timeline_slice slice = {0,    start_ns, "buildprof.heap_size",
                                   name, args,     G_N_ELEMENTS(args)};
    struct placement placement = track_row_put(heading->track_row, heading, &slice, end_ns, NULL);

    slice = (struct timeline_slice){0, start_ns, "buildprof.profile", name};
    g_snprintf(name, sizeof name, "%" PRIu32, row->max_live);
    placement = track_row_put(heading->track_row, &placement, &slice, end_ns, NULL);
    g_snprintf(name, sizeof name, "%" PRIu32, row->allocations);
    track_row_put(heading->track_row, &placement, &slice, end_ns, NULL);
}

DEFINE_ORDER(compare_sizes, struct heap_size, size, ASCENDING)

static void draw_table(const struct profile_tracks *profile_tracks, const struct heap_replay *heap)
{
    g_autoptr(GArray) table = g_array_copy(heap->sizes);
    g_array_sort(table, compare_sizes);
    double load = 0;
    FOR_ROWS (const struct heap_size, row, table)
        load += (double)row->size * row->max_live;
    guint shown = MIN(table->len, MAX_POINTS);
    struct placement heading = profile_tracks_start_row(
        profile_tracks, "Table by size (counts, not time)",
        "%u of %u sizes. Rows: size, most blocks live at once, allocations. Peak %" PRIu64
        " B; maximum heap load (a pool for each size) %.0f B",
        shown, table->len, heap->peak_bytes, load);
    for (guint i = 0; i < shown; i++)
        draw_size(&heading, &g_array_index(table, struct heap_size, i),
                  profile_tracks_position(profile_tracks, i, shown),
                  profile_tracks_position(profile_tracks, i + 1, shown));
    track_row_close(heading.track_row);
}

void draw_heap(const struct profile_tracks *profile_tracks)
{
    g_auto(heap_replay) blocks = heap_replay_start(profile_tracks->profile);
    draw_operations(profile_tracks, &blocks);
    draw_table(profile_tracks, &blocks);
}
