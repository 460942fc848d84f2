/* Names jobs for what they make, the same way in every run of a build. */
#pragma once

#include "analysis/jobs/jobs.h"

/** Sets the name, tool, kind, main process and source of each job, whose outputs are known. */
void job_names_assign(struct jobs *jobs);
