/*
 * Finds jobs that used one file with nothing to order them, so that the result depends on the
 * schedule. docs/internals/races.md gives the rules.
 */
#pragma once

#include "analysis/build.h"
#include "analysis/races/race.h"

/** Returns the struct race of @build, with those of failed jobs first, for the caller to free. */
GArray *races_find(struct build *build);

/** Returns one sentence about @race, with no full stop, for the caller to free. */
char *race_describe(const struct jobs *jobs, const struct race *race);
