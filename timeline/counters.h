/* Draws how many jobs ran, and the CPU and memory that they used, over time. */
#pragma once

#include "analysis/jobs/jobs.h"
#include "timeline/tracks.h"

void draw_counters(struct tracks *tracks, const struct jobs *jobs);
