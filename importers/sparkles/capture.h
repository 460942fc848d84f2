/*
 * The events of a Sparkles file, as ticks on tracks, before they are paired into ranges. Clocks,
 * names and starts can all come later in the file than what needs them, so sparkles.c finds the
 * packets, packets.c collects their contents here, and spans.c does the rest.
 */
#pragma once

#include "importers/cursor.h"

enum sparkles_event_kind {
    SPARKLES_INSTANT,
    SPARKLES_START,
    SPARKLES_END,
    SPARKLES_START_OR_END, /* its name, which would tell, did not fit in the table */
    SPARKLES_FOREIGN_END,  /* written by another thread than that of its track */
};

struct sparkles_event {
    uint64_t tick;
    uint32_t track; /* index in capture.tracks */
    uint32_t name;  /* on a thread a string, on a channel one more than a name id; 0 for none */
    uint8_t kind, slot;
};

/* A moment whose tick is known, and either its time or the rate of the clock from then on. */
struct sparkles_point {
    uint64_t tick;
    long double ns, ticks_per_second; /* whose mantissa holds any u64 */
};

/* A thread, or an external channel such as a GPU, which has its own clock. */
struct sparkles_track {
    uint64_t number; /* first, as it is the key */
    uint32_t index, name;
    uint64_t named_at;   /* a tick */
    GArray *points;      /* struct sparkles_point; NULL for a thread */
    GArray *event_names; /* uint32_t strings; NULL for a thread */
};

typedef struct sparkles_capture {
    struct profile *profile;
    bool protocol_0, finished;
    uint32_t pid, process_name;
    GPtrArray *tracks;
    GHashTable *threads, *channels; /* sets of those tracks, by number */
    GArray *events;                 /* struct sparkles_event */
    GArray *rates, *sync_points;    /* struct sparkles_point */
    uint64_t lost_pages, odd_pages;
} sparkles_capture;

struct sparkles_capture sparkles_capture_for(struct profile *profile);
void sparkles_capture_clear(struct sparkles_capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sparkles_capture, sparkles_capture_clear)

/* Each reads the payload of one kind of packet, and leaves any fault in @in. */
typedef void sparkles_reader(struct cursor *in, struct sparkles_capture *capture);
sparkles_reader sparkles_read_machine, sparkles_read_pages, sparkles_read_lost_pages,
    sparkles_read_rate, sparkles_read_sync_point, sparkles_read_shutdown,
    sparkles_read_external_events, sparkles_read_external_names, sparkles_read_external_sync_point;

/** As sparkles_read_pages(), for a payload whose end is missing: reads its whole pages. */
sparkles_reader sparkles_read_cut_pages;

/** Fills the profile's threads and spans. Its time 0 is the earliest event. */
bool sparkles_make_spans(struct sparkles_capture *capture, GError **error);
