/* Finds the pipelines of a recording, from where each program's standard streams led. */
#pragma once

#include "analysis/tools/program.h"

enum plumbing {
    PLUMBING_NONE,
    PLUMBING_STAGE, /* it reads what the sibling before it writes, as in `a | b` */
    PLUMBING_SINK, /* it takes the output of its parent or of later siblings: `exec > >(tee log)` */
};

/**
 * Returns the enum plumbing of each process, by id, for g_free(). All are PLUMBING_NONE if the
 * recording has no standard streams.
 */
uint8_t *pipelines_find(const struct recording *recording, const struct program *programs);
