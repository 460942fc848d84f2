/* The conditions under which a build is replayed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct step_graph;

/* All zero replays the recorded build with its CPUs to itself. Arrays are indexed by job id and may
 * be NULL. */
struct scenario {
    uint32_t slots;        /* jobs at once; 0 for simulate_recorded_slots() */
    uint32_t cores;        /* that busy jobs share; 0 for those of the recording */
    const double *speedup; /* 2 halves a job's time, INFINITY leaves none; 0 counts as 1 */
    const bool *only;      /* the jobs that run; the others are up to date */
    const bool *urgent;    /* jobs that, with all they wait for, are first to get a slot */
    const bool
        *pooled; /* jobs of which only pool_depth run at once; one that waits takes no slot */
    uint32_t pool_depth;
    bool share_slots;   /* sub-makes that ran one job at a time get the jobserver back */
    bool keep_queueing; /* with the time in the queue for a CPU, as if that were sleep */
    bool unrecorded;    /* without the time that the recorder held processes stopped */
    const struct step_graph *steps; /* from drop_order(), to replay in place of the graph's own */
};
