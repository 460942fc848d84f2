/*
 * A drawing of a recording, in terms that any trace viewer has: tracks, slices, counters, flows.
 * The analysis draws into a sink and tracefmt implements one, so a timeline of millions of
 * arguments is never held in memory. Everything passed is borrowed for the call, and text may hold
 * any bytes but NUL.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum track_kind {
    TRACK_SLICES,
    TRACK_COUNTER,
    TRACK_PROCESS, /* a group; has a pid */
    TRACK_THREAD,  /* has a pid and a tid */
};

struct timeline_track {
    uint64_t id;     /* chosen by the caller; unique and not 0 */
    uint64_t parent; /* declared earlier; 0 for a root */
    enum track_kind kind;
    const char *name;
    int32_t pid, tid;
};

enum arg_kind {
    ARG_TEXT,
    ARG_INT,
    ARG_UINT,
    ARG_DOUBLE,
    ARG_BOOL,
    ARG_PATHS, /* an array of ids in the table of paths that the sink was made with */
};

struct timeline_arg {
    const char *name;
    enum arg_kind kind;
    union {
        const char *text;
        int64_t integer; /* also for ARG_BOOL */
        uint64_t natural;
        double real;
        struct {
            const uint32_t *ids;
            size_t count;
        } paths;
    };
};

struct timeline_slice {
    uint64_t track;
    int64_t ts_ns;
    const char *category, *name;
    const struct timeline_arg *args;
    size_t arg_count;
    const uint64_t *flows_out, *flows_in; /* one id an edge, on exactly two slices */
    size_t flows_out_count, flows_in_count;
};

/* The slices of one track must nest, and be drawn in order of time and depth first. */
struct timeline_sink {
    void (*track)(struct timeline_sink *sink, const struct timeline_track *track);
    void (*begin)(struct timeline_sink *sink, const struct timeline_slice *slice);
    /** Ends the newest open slice of @slice->track. Uses only its track, time and flows. */
    void (*end)(struct timeline_sink *sink, const struct timeline_slice *slice);
    void (*instant)(struct timeline_sink *sink, const struct timeline_slice *slice);
    void (*counter)(struct timeline_sink *sink, uint64_t track, int64_t ts_ns, double value);
    /**
     * A sampled call stack, root first. Its process and thread tracks were declared before. *@memo
     * starts as 0 and is the sink's to change; one for each stack saves it looking at the frames.
     */
    void (*stack)(struct timeline_sink *sink, int64_t ts_ns, int32_t pid, int32_t tid,
                  const char *const *frames, size_t frame_count, uint32_t *memo);
};
