/* Follows a build through its past recordings, and finds where its cost stepped. */
#pragma once

#include "analysis/compare/comparison.h"

struct trend_point {
    const struct snapshot *snapshot;
    bool is_new;
    bool comparable;    /* with the others; if not, it has no steady value and is in no step */
    double measured_ns; /* CPU time, or wall time where there is no other */
    double steady_ns;   /* the same, at the speed of one machine */
    /* Where the cost stepped, the comparison of a few recordings before with a few from here on. */
    const struct comparison *step;
};

typedef struct trend {
    struct trend_point *points; /* the base's, oldest first, then the new ones */
    uint32_t count;
    bool has_cpu;
    struct side baseline; /* the comparable base recordings since the last lasting step */
    /* A recording that would have been the whole baseline but may be an outlier; or NULL. */
    const struct snapshot *doubted;
    GPtrArray *usable; /* const struct snapshot *: those that the baseline is taken from */
    GPtrArray *steps;  /* struct comparison * */
} trend;

/** @set and both sides must outlive the result. */
struct trend *trend_new(const struct snapshot_set *set, struct side base, struct side new);
void trend_free(struct trend *trend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trend, trend_free)

/** Returns the change in the measure that a trend follows. */
const struct interval *trend_change(const struct comparison *step);
