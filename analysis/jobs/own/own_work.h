/* Makes jobs of what drivers did in their own processes. docs/internals/jobs.md has the rules. */
#pragma once

#include "analysis/jobs/jobs.h"

/** Adds those jobs to @jobs, which has the others with their ends, and numbers all anew. */
void own_work_add(struct jobs *jobs, enum own_scope scope);
