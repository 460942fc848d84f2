/* How many jobs a driver was allowed to run at once, as far as its command line tells. */
#pragma once

#include "analysis/jobs/jobs.h"

#define SLOTS_UNLIMITED UINT32_MAX

enum scheduler_trait {
    /* Walks its targets in passes, and may leave a ready one for the next pass. */
    SCHEDULER_IN_PASSES = 1 << 0,
    /* Slots can be taken by what is no job: a compiler's threads, or the driver's own work. */
    SCHEDULER_HIDES_WORK = 1 << 1,
    /* Was told to hold jobs back while the machine is loaded. */
    SCHEDULER_THROTTLED = 1 << 2,
};

struct slot_limit {
    bool is_scheduler; /* is known to take -j */
    uint32_t slots;    /* 0 if it takes its parent's, or if they are unknown */
    unsigned traits;   /* enum scheduler_trait */
};

struct slot_limit slot_limit_of(const struct jobs *jobs, uint32_t process);

/** Whether make ran its child @process for $(shell ...) rather than for a recipe, if that shows. */
bool job_slots_is_shell_function(const struct jobs *jobs, uint32_t process);

/** The same for any job. Such a job runs while the makefile is read, and cannot be reordered. */
bool job_slots_is_shell_function_job(const struct jobs *jobs, const struct job *job);
