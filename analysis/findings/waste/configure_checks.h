/* The checks of Autoconf's configure scripts whose answers a cache can keep. */
#pragma once

#include "analysis/findings/context.h"

/* One run of the compiler on a test program. */
struct configure_check {
    uint32_t script; /* the process of the innermost configure that ran it */
    uint64_t key;    /* equal for checks with the same flags, system headers, length and result */
};

typedef struct configure_checks {
    GArray *all;      /* struct configure_check, in order of start; [0] is unused */
    uint32_t *of_job; /* by job id: the check that it ran, wrote or cleaned up after; or 0 */
} configure_checks;

struct configure_checks *configure_checks_find(const struct finding_context *context);
void configure_checks_free(struct configure_checks *checks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(configure_checks, configure_checks_free)

/** Whether process @id runs a configure script that Autoconf made. */
bool configure_is_autoconf(const struct finding_context *context, uint32_t id);
