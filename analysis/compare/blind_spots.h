/* What a recording does not show, so that no gate passes for want of looking. */
#pragma once

#include "model/recording.h"

enum aspect {
    ASPECT_WORK,   /* every job, with its time */
    ASPECT_FILES,  /* what each job read and wrote, and so what it needs */
    ASPECT_MISSES, /* look-ups that failed */
    ASPECT_MEMORY,
    ASPECT_COUNT
};

/**
 * Returns why @recording may lack part of @aspect and what to do about it, for the caller to free;
 * or NULL if it shows all of it. What hides work hides every aspect.
 */
char *blind_spot(const struct recording *recording, enum aspect aspect);
