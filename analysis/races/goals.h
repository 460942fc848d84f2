/* `make -j clean all`: make works on all its goals at once, unless the makefile orders them. */
#pragma once

#include "analysis/races/search.h"

void races_in_goals(struct race_search *search);

/** Returns the goals on the command line of process @make, borrowed, in an array to be freed. */
GPtrArray *race_goals(const struct jobs *jobs, uint32_t make);
