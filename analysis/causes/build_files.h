/* The files that a driver read for itself, whose change may make any of its jobs run. */
#pragma once

#include "analysis/causes/evidence.h"

struct build_file {
    uint32_t path;
    const struct file_state *state;
    uint32_t source; /* if this build generated it anew, the newer file that it did so from; or 0 */
};

/** Returns the newest two of process @driver, for g_free(): an ordinary one, and then a record of
 * commands. One that is not there has the path 0. */
struct build_file *build_files_find(const struct evidence *evidence, uint32_t driver);
