/* What a recording does not show, so that no gate passes for want of looking. */
#pragma once

#include "model/gap_kinds.h"
#include "model/recording.h"

/**
 * Returns why @recording may lack part of @aspect and what to do about it, for the caller to free;
 * or NULL if it shows all of it. What hides work hides every aspect.
 */
char *blind_spot(const struct recording *recording, enum aspect aspect);
