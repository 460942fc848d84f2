/* Lines up a build tool's own profile, whose clock is not known, by the processes that it ran. */
#pragma once

#include "model/profile/profile.h"
#include "model/recording.h"

/**
 * A tool has a span around each command that it runs, and a little longer. Returns the offset near
 * the profile's present one at which most time of its writer's children lies in such spans. That is
 * the present one if no other is clearly better.
 */
int64_t fit_to_children(const struct recording *recording, const struct profile *profile);
