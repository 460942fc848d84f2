/* How many jobs a driver was allowed to run at once, by its command line and by MAKEFLAGS. */
#pragma once

#include "analysis/jobs/jobs.h"

#define SLOTS_UNLIMITED UINT32_MAX

struct slot_limit {
    bool is_scheduler; /* it is known to take -j */
    bool is_throttled; /* it was told to hold jobs back while the machine is loaded */
    uint32_t slots;    /* 0 if it takes its parent's, or if they are unknown */
};

struct slot_limit job_slots_limit(const struct jobs *jobs, uint32_t process);

/** Returns the number of slots that the command line of @program asks for, or 0. */
uint32_t job_slots_requested(const struct program *program);

/** Whether @process was started with a MAKEFLAGS that allows more than one job at a time. */
bool job_slots_inherits_parallelism(const struct process *process);

/**
 * Whether GNU make ran @process for $(shell ...) rather than for a recipe, if that shows. Such a
 * process runs while the makefile is read, and cannot be reordered.
 */
bool job_slots_is_shell_function(const struct jobs *jobs, uint32_t process);
