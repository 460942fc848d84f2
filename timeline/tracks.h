/*
 * What the parts of a drawing share: the sink, its tracks, and track rows. A track row is one named
 * row of the viewer that takes slices whether or not they nest. It keeps those that would cross on
 * further tracks of the same name, which the viewer merges.
 */
#pragma once

#include "model/timeline_sink.h"

#include <glib.h>
#include <stdbool.h>

/* Where a slice was drawn. */
struct placement {
    struct track_row *track_row; /* NULL if it was not */
    uint32_t track;
    uint32_t depth;    /* from 0 */
    uint32_t subtrack; /* which of the track row's tracks */
    uint32_t serial;   /* tells it from other slices at that track and depth */
};

struct tracks {
    struct timeline_sink *sink;
    uint64_t root;               /* the one group's track; 0 if there is no build to draw */
    uint64_t last_track;         /* the highest id so far */
    uint64_t last_flow;          /* the same for the flows of imported profiles */
    struct placement *processes; /* by process id */
};

/** Declares @track under a new id, and returns that. */
uint64_t tracks_add(struct tracks *tracks, struct timeline_track track);

/** Returns an empty track row below the track @parent. It shows only once it has a slice. */
struct track_row *track_row_new(struct tracks *tracks, uint64_t parent, const char *name);

/**
 * Returns an empty track row that the viewer merges with that of @host. With @inside, its first
 * track is that of @host, which must cover all its slices and get nothing else until it is closed.
 */
struct track_row *track_row_new_beside(const struct placement *host, bool inside);

/** Ends the slices that are still open, and frees @row. */
void track_row_close(struct track_row *row);

/**
 * Draws @slice, whatever its track says, until @end_ns: directly below @outer (which may be NULL)
 * if it fits there, else on top of a free track. Slices must come in order of start, the outer
 * first. The flows of @ending, unless it is NULL, go on the slice's end.
 */
struct placement track_row_put(struct track_row *row, const struct placement *outer,
                               const struct timeline_slice *slice, int64_t end_ns,
                               const struct timeline_slice *ending);
