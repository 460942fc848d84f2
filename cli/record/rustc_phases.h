/* The phases of a rustc that could not be asked for its own, from when it wrote which file. */
#pragma once

#include "model/profile/profile.h"
#include "model/recording.h"

/** Returns the profile of @process, placed, for the caller to free; or NULL if it made no crate. */
struct profile *rustc_phases_find(const struct recording *recording, const struct process *process);
