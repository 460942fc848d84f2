/* Tells from its files when a tool that builds in its own process worked on which module. */
#pragma once

#include "analysis/jobs/jobs.h"

/**
 * Appends to @found (struct job), in order of start, each module or task for which @driver wrote a
 * file. They have no CPU time of the driver's yet. A job that one of them started becomes part of
 * it, and is left with no processes.
 */
void modules_find(struct jobs *jobs, uint32_t driver, GArray *found);
