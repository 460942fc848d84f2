/*
 * Draws a recording as one group of tracks, which the viewer sorts by name:
 *
 *   Active ...      counters
 *   Build tools     the drivers
 *   Critical path   copies of the jobs on it
 *   Gaps            what the recording may have missed, and when it was interrupted
 *   Jobs            copies of all jobs, when there are too many lanes for one screen
 *   Lane NN         a job, and below it its tools
 *   Profile N ...   imported profiles
 *   Wrappers        the shells and compiler drivers that the lanes leave out
 */
#pragma once

#include "analysis/build.h"
#include "model/timeline_sink.h"

/** Draws @build into @sink. The ids of the paths in the drawing are those of jobs_path(). */
void timeline_draw(struct build *build, struct timeline_sink *sink);
