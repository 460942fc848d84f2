/* What the drawing of one profile is given: where its tracks go, and an axis for untimed counts. */
#pragma once

#include "model/profile/profile.h"
#include "model/recording.h"
#include "timeline/tracks.h"

struct profile_tracks {
    struct tracks *tracks;
    const struct profile *profile;
    uint64_t group; /* the track that its own go below */
    const char
        *prefix; /* starts the name of each, so that they sort together and after the lanes */
    const struct process *writer;     /* of the profile; or NULL */
    const struct named_stack *stacks; /* of the profile */
    int64_t axis_ns; /* what has no time is spread from 0 to this, which is in use anyway */
    guint detail;    /* the most slices to spend on a list of which the first matter most */
};

/** Declares a track of the profile, and returns its id. */
uint64_t profile_tracks_add(const struct profile_tracks *profile_tracks, enum track_kind kind,
                            const char *name);

/** Returns a track row of the profile, for the caller to close. */
struct track_row *profile_tracks_add_row(const struct profile_tracks *profile_tracks,
                                         const char *name);

/** Returns the place on the axis that has @part of @whole before it. */
int64_t profile_tracks_position(const struct profile_tracks *profile_tracks, double part,
                                double whole);

/** Adds a row to close, headed by a slice across the whole axis that has the profile's notes. */
struct placement profile_tracks_start_row(const struct profile_tracks *profile_tracks,
                                          const char *row_name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/** Returns the name of the profile's thread at @index, for the caller to free. */
char *profile_tracks_thread_name(const struct profile_tracks *profile_tracks, uint32_t index);

/* One for each table that a profile may have filled. Each is in the file of its name. */
void draw_functions(const struct profile_tracks *profile_tracks);
void draw_heap(const struct profile_tracks *profile_tracks);
void draw_samples(const struct profile_tracks *profile_tracks);
void draw_spans(const struct profile_tracks *profile_tracks);

/** As draw_samples(), for a profile that has the trace to itself. It needs no group. */
void draw_samples_alone(const struct profile_tracks *profile_tracks);

/**
 * Draws the spans in the row of the slice at @host. If @inside, that slice was drawn last, covers
 * the spans and has nothing else below it, and so they go on its very track.
 */
void draw_spans_below(const struct profile_tracks *profile_tracks, const struct placement *host,
                      bool inside);
