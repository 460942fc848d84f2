/*
 * Finds what a build really cost over time, from two kinds of evidence. Its measured cost is off by
 * the machine's speed, but those errors do not add up. Its change from the build before is free of
 * the machine, but those errors do. This is the least-squares fit to both (a Kalman smoother).
 * All values are logs. docs/internals/history.md has the method.
 */
#pragma once

#include "analysis/compare/result.h"

#define LEVEL_UNKNOWN_ERROR 0.25 /* of a change that was not worked out */

struct level_point {
    double measured;
    const char *machine;         /* each kind of machine may be slower or faster for good */
    double change, change_error; /* from the point before; the error is a standard one */

    /* The result. */
    double level;
    double jump_error; /* of the difference from the level before */
};

/** Sets the change of @point from @interval, a share of the point before. */
void level_set_change(struct level_point *point, struct interval interval);

/** Fits the levels, at the speed of the last point's machine. Returns the error of last - first. */
double levels_fit(struct level_point *points, size_t count);

/**
 * Whether the level moves at @at, which is not 0, by the share @smallest or more, beyond doubt, and
 * for more than one point.
 */
bool levels_step_at(const struct level_point *points, size_t count, size_t at, double smallest);
