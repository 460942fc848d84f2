/* Follows each file that a job wrote to where it was when the recording ended. */
#pragma once

#include "analysis/jobs/jobs.h"

/**
 * Fills every job's outputs, in order of writing. A file that was deleted is a temporary, and left
 * out. One that a job wrote and another renamed is an output of both.
 */
void outputs_find(struct jobs *jobs);
