/* Decides which files count as a job's outputs. */
#pragma once

#include "analysis/files/file_history.h"

/**
 * Fills in every job's outputs, in order of writing and by the names that the files ended up with.
 * A file that was deleted is a temporary, and is left out. One that a job wrote and another renamed
 * is an output of both.
 */
void outputs_assign(struct jobs *jobs, const struct file_history *history);
