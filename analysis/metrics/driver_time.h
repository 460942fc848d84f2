/* Where the time went that no recipe used, which is all of a build that has nothing to do. */
#pragma once

#include "analysis/graph/graph.h"

enum driver_use {
    DRIVER_SHELL,        /* a command of $(shell ...) */
    DRIVER_REGENERATING, /* a job that remade a build file */
    DRIVER_RECURSING,    /* a sub-build that built nothing, apart from the uses below it */
    DRIVER_READING,      /* from opening a build file until the next thing that the driver did */
    DRIVER_LISTING,      /* the same for a folder, as for $(wildcard ...) */
    DRIVER_CHECKING,     /* the rest: starting, and comparing the times of files */
    DRIVER_USE_COUNT
};

struct driver_item {
    enum driver_use use;
    char *subject; /* a command, a path or a program */
    int64_t ns;
    uint32_t count;
};

/** Returns the struct driver_item of @graph, the dearest first, for the caller to free. Drivers may
 * run side by side, so the sum can exceed the wall time. */
GArray *driver_time_find(const struct graph *graph);

/** "shell", "regenerating", "recursing", "reading", "listing" or "checking". */
const char *driver_use_name(enum driver_use use);
