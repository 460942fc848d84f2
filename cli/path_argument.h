/* Between the paths of a recording, which are absolute, and the paths that people type and read. */
#pragma once

#include "model/recording.h"

/**
 * Returns the ids (uint32_t) of the recorded paths that @word may mean, for the caller to free:
 * the one that it names from the current directory, else from the build's, else all that end in it.
 */
GArray *path_argument_find(const struct recording *recording, const char *word);

/** Returns the text of @path, without the build's directory if it is below that. */
const char *path_shown(const struct recording *recording, uint32_t path);
