/* Decides, job by job, whether it ran for a reason of its own, and for which. */
#pragma once

#include "analysis/causes/cause.h"
#include "analysis/causes/earlier.h"

/* A job read what another had made in this build. */
struct handover {
    uint32_t from, to, path;
};

/**
 * Adds to @causes each struct root_cause, with its direct jobs alone, and to @handovers each struct
 * handover. @earlier may be NULL.
 */
void roots_find(const struct evidence *evidence, const struct earlier *earlier, GPtrArray *causes,
                GArray *handovers);
