/* Puts the builds of a series on one scale: what a whole build would have cost on one machine. */
#pragma once

#include "history/levels.h"
#include "history/series.h"

/* Builds and their levels, index for index, oldest first. */
struct placed_builds {
    GPtrArray *builds; /* struct history_build * */
    GArray *points;    /* struct level_point */
    double growth_error;
};

typedef struct placing {
    struct placed_builds cpu;  /* those that are like the latest */
    struct placed_builds wall; /* the whole ones among those */
    uint32_t strangers;        /* builds that have few jobs in common with those */
} placing;

/** Places the first @count builds of @series, and sets the family and time factor of each. */
struct placing *placing_new(const struct series *series, guint count);
void placing_free(struct placing *placing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(placing, placing_free)

struct placed_builds placed_builds_new(void);
void placed_builds_clear(struct placed_builds *placed);
void placed_builds_add(struct placed_builds *placed, const struct history_build *build,
                       struct level_point point);

static inline struct level_point *placed_point(const struct placed_builds *placed, guint index)
{
    return &g_array_index(placed->points, struct level_point, index);
}

/** Returns a point that measured @ns on the machine of @build, and whose change is unknown. */
struct level_point placing_point(const struct history_build *build, double ns);
