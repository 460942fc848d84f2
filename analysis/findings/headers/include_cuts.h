/*
 * Finds includes that could go. One can if its file mentions no name that is then no longer
 * declared in time. The few other files that do mention one are to have the include themselves.
 */
#pragma once

#include "analysis/files/file_history.h"
#include "analysis/metrics/header_parse.h"

enum {
    MAX_CUTS = 5,
    MAX_NEEDERS = 4,
};

struct include_cut {
    uint32_t includer, included;                 /* path ids */
    uint32_t directive;                          /* in the includer's outline */
    uint32_t needers[MAX_NEEDERS], needer_count; /* path ids */
    uint32_t units;                              /* that would parse less */
    double saved_ns;                             /* by them, after the cuts before it */
};

struct include_cuts {
    struct include_cut all[MAX_CUTS]; /* they can be made together */
    guint count;
    double *saved_ns; /* by index of unit, with all of them; the caller frees it */
    bool is_cut_short;
};

/** Returns cuts that each save at least @least_ns of parsing. */
struct include_cuts include_cuts_find(const struct jobs *jobs, const struct file_history *history,
                                      const struct header_parse *parse, double least_ns);
