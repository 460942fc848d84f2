/* Where the wall time went, seen from the critical path. */
#pragma once

#include "analysis/graph/graph.h"

enum wall_use {
    WALL_WORKING, /* a job of the critical path ran */
    WALL_SLOT,    /* only other jobs ran: the path waited for a job slot */
    WALL_DRIVER,  /* a driver was starting, deciding or finishing */
    WALL_IDLE,    /* no job ran, and the drivers' CPU time does not explain it */
    WALL_USE_COUNT
};

/* One job of the critical path, or the whole wait between two of them. */
struct wall_stretch {
    int64_t start_ns, end_ns;
    enum wall_use use; /* for a wait, what most of it was */
    uint32_t job;      /* the job that ran or was waited for; 0 after the last */
};

typedef struct wall_account {
    int64_t total_ns[WALL_USE_COUNT]; /* add up to the build's wall time */
    GArray *stretches; /* struct wall_stretch: in order, none empty, covering all of it */
} wall_account;

struct wall_account *wall_account_build(const struct graph *graph);
void wall_account_free(struct wall_account *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wall_account, wall_account_free)

/** "working", "waiting for a slot", "in the driver" or "idle". */
const char *wall_use_name(enum wall_use use);
