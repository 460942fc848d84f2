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

#include "analysis/jobs/jobs.h"
#include "model/timeline_sink.h"

/** Draws @recording, whose jobs are @jobs, into @sink. */
void timeline_draw(const struct recording *recording, const struct jobs *jobs,
                   struct timeline_sink *sink);
