/*
 * Tells apart the runs of Ninja in a .ninja_log. The log has no separators, and times that restart
 * with each run; now and then Ninja also rewrites it in no order at all.
 */
#pragma once

#include "importers/ninja/entry.h"

struct ninja_runs {
    uint32_t count;
    uint32_t rewritten; /* so many of the first runs were pieced together from a rewritten log */
    GArray
        *doubtful; /* uint32_t, for the caller to free: runs that may be part of the one before */
};

/** Sets the run of each of @entries, and orders them by it and then by their end. */
struct ninja_runs ninja_runs_find(GArray *entries, int log_version);
