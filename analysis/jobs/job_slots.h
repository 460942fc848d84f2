/* How many jobs a driver was allowed to run at once, by its flags, environment or jobserver. */
#pragma once

#include "analysis/jobs/jobs.h"

#define SLOTS_UNLIMITED UINT32_MAX

struct slot_limit {
    bool is_scheduler; /* it is known to take -j */
    bool is_throttled; /* it was told to hold jobs back while the machine is loaded */
    bool is_shared;    /* it takes its slots from a jobserver that it was given */
    uint32_t slots;    /* 0 if they are unknown, or only its parent knows */
};

/** @peak is the most children that @process ran at once, which rules some limits out. */
struct slot_limit job_slots_limit(const struct jobs *jobs, uint32_t process, uint32_t peak);

/** Whether a program of @job can take further slots from the jobserver, as rustc's threads do. */
bool job_slots_takes_more(const struct jobs *jobs, const struct job *job);

/** Returns the number of slots that the command line of @program asks for, or 0. */
uint32_t job_slots_requested(const struct program *program);

/** Whether @program is a make that was given -B, itself or through the make above it. */
bool job_slots_forces_all(const struct program *program);

/** Whether @process was started with a MAKEFLAGS that allows more than one job at a time. */
bool job_slots_inherits_parallelism(const struct process *process);

/**
 * Whether GNU make ran @process for $(shell ...) rather than for a recipe, if that shows. Make does
 * nothing else until such a process has ended.
 */
bool job_slots_is_shell_function(const struct jobs *jobs, uint32_t process);

/** Returns the package whose script @process is, as a child of npm or its kin; or NULL. */
const char *job_slots_package(const struct recording *recording, uint32_t process);
