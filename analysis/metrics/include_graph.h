/*
 * Which file included which in one translation unit. The preprocessor is played again, from the
 * order in which the compiler opened the files and from their outlines. So an include that a guard
 * made needless is an edge too, and one in a branch that was not taken is not, where that shows.
 */
#pragma once

#include "model/recording.h"

enum {
    MAX_UNIT_FILES = 8192,
    NO_DIRECTIVE = UINT16_MAX, /* as for -include, or an include whose name is a macro */
};

struct unit_file {
    uint32_t path;
    uint32_t first_edge; /* its edges end where those of the next file start */
    uint32_t tokens;
    float own_ns; /* to parse it without what it includes; header_times.h sets it */
};

struct unit_edge {
    uint16_t file;      /* the included one */
    uint16_t directive; /* an index in the outline of the includer */
};

struct unit {
    const struct process *compiler;
    uint32_t count;
    struct unit_file *files; /* in the order of opening, so the source is first; and one spare */
    struct unit_edge *edges;
    int64_t first_open_ns, last_open_ns; /* of its headers */
    float share_before_last;             /* of its tokens, those that came before the last open */
    bool is_measured;                    /* the times are from a trace */
    bool has_precompiled;                /* it read a precompiled header */
};

#define FOR_INCLUDES(edge, unit, index)                                                  \
    for (const struct unit_edge *edge = (unit)->edges + (unit)->files[index].first_edge; \
         edge < (unit)->edges + (unit)->files[(index) + 1].first_edge; edge++)

/** Fills in @unit for its compiler. Fails if the source has no outline, or for too many files. */
bool unit_build(struct unit *unit, const struct recording *recording);
void unit_clear(struct unit *unit);

/**
 * Sets @reached, which has an entry for each file, for @from and all that it pulls in, but not by
 * the edge @without (or NULL). It goes no further at files that are set already. Returns the time
 * of those that it set.
 */
double unit_reach(const struct unit *unit, uint32_t from, const struct unit_edge *without,
                  bool *reached);

/** Returns, for each file, its time with all that it pulls in. The caller frees the array. */
double *unit_whole_times(const struct unit *unit);

/** Returns, for each file, the one before it on a shortest way from the source. Likewise. */
uint16_t *unit_includers(const struct unit *unit);
