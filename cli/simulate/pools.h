/* What each build system lets one put in a pool, and the lines that do it. */
#pragma once

#include "analysis/metrics/memory_plan.h"

/** Returns the groups for memory_plan_find(), for g_free(). */
uint32_t *pools_group_jobs(const struct graph *graph);

/** Returns why @job cannot be pooled, as a sentence. */
const char *pools_why_not(const struct graph *graph, uint32_t job);

typedef struct pool_advice {
    GPtrArray *sentences; /* char *: where the lines go */
    GPtrArray *lines;     /* char * */
} pool_advice;

struct pool_advice pools_advise(const struct graph *graph, const struct memory_plan *plan);
void pool_advice_clear(struct pool_advice *advice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pool_advice, pool_advice_clear)
