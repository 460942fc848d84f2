/* Names jobs for what they make, the same way in every run of a build. */
#pragma once

#include "analysis/jobs/jobs.h"

/** Sets the name, tool, kind, main process and source of each job that has processes. */
void job_names_describe(struct jobs *jobs);
