/* From the paths that people type to those of a recording, which are absolute. */
#pragma once

#include "analysis/jobs/jobs.h"

/**
 * Returns the ids (uint32_t) of the recorded paths that @word may mean, for the caller to free:
 * the one that it names from the current directory, else from the build's, else all that end in it.
 */
GArray *path_argument_find(const struct jobs *jobs, const char *word);
