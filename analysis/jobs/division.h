/*
 * Divides a recording's processes into drivers, which schedule work, and the jobs that they start.
 * A recipe's shell is one job unless it starts a driver. A recording that has no processes but an
 * imported .ninja_log gets the commands of that log as its jobs.
 */
#pragma once

#include "analysis/jobs/jobs.h"

/** Returns the jobs of @recording, which must outlive them. Later stages fill in the rest. */
struct jobs *division_find_jobs(const struct recording *recording, enum own_scope scope);
