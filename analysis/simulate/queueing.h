/*
 * The time that a build lost in the queue for a CPU, and who held the CPUs meanwhile. It is all 0
 * for a recording without FACT_QUEUED.
 */
#pragma once

#include "analysis/graph/graph.h"

/** Returns how long the processes of @job were ready and had no CPU, summed over their threads. */
int64_t queueing_of_job_ns(const struct jobs *jobs, const struct job *job);

/** Returns the share of its length that @job would have taken with the CPUs to itself. */
double queueing_own_share(const struct jobs *jobs, const struct job *job);

/** Returns the length of the critical path if no job had queued. */
int64_t queueing_critical_path_ns(const struct graph *graph);

/** Returns the contention of the whole build. */
struct contention queueing_contention(const struct recording *recording);
