/* Writes an imported profile as records of the journal, none much larger than its longest string.
 */
#pragma once

#include "model/profile/profile.h"
#include "tracefmt/container.h"

/** Adds the records of @profile to @chunks, and closes each chunk that they fill. */
void profile_write(struct chunk_writer *chunks, const struct profile *profile);
