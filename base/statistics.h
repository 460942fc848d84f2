/* Estimates that a few wild values do not disturb. */
#pragma once

#include <glib.h>

#define Z_95 1.96 /* standard errors on each side of a 95% interval */

struct observation {
    double value, weight;
};

/** Returns an empty array of struct observation. The functions below reorder it. */
GArray *observations_new(void);
void observations_add(GArray *observations, double value, double weight);
double observations_weight(const GArray *observations);

/** Sorts them, and returns the weighted median, or 0 if there are none. */
double observations_median(GArray *observations);

/** Returns the weighted mean, with each value pulled in to within @reach of @centre. */
double observations_mean(const GArray *observations, double centre, double reach);

/**
 * Returns the standard deviation about @centre, leaving out the furthest tenth and any further than
 * @limit. Few observations say little, so @prior counts as two more.
 */
double observations_spread(GArray *observations, double centre, double limit, double prior);

/**
 * Returns how many standard deviations one of @tests normal values must be from 0, for the chance
 * that any is so far by luck to be @risk (Bonferroni).
 */
double statistics_threshold(double risk, double tests);
