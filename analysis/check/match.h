/* Tells which child of a driver ran for which target, by its command and by the files that it made.
 */
#pragma once

#include "analysis/jobs/jobs.h"
#include "model/declared_graph.h"

/**
 * Fills in the runs of @graph, whose targets have their paths. @commands has the struct
 * declared_command of all recipes, each in the order of its lines. A child that fits none gets no
 * run. Several threads may call this at once.
 */
void match_runs(const struct jobs *jobs, struct declared_graph *graph, const GArray *commands);
