/* Draws how many jobs ran, and the CPU and memory that they used, over time. */
#pragma once

#include "analysis/graph/graph.h"
#include "timeline/tracks.h"

void counters_draw(struct tracks *tracks, const struct graph *graph);
