/* Makes jobs of the commands in an imported .ninja_log, for a build that was never recorded. */
#pragma once

#include "analysis/jobs/jobs.h"

/**
 * Fills the empty @jobs from recording_job_log(). The log knows no CPU time, so a job is taken to
 * have used one CPU throughout. Outputs are spelled as in the log, relative to the build's folder.
 */
void jobs_from_log(struct jobs *jobs, const struct profile *log);
