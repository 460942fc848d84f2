/*
 * Times a small fixed piece of work while the build runs, so that a comparison can tell a slower
 * machine from a slower build. A thread of the writer does it, each time on a CPU that the build is
 * using: an idle one has other caches and another clock rate.
 */
#pragma once

#include "recorder/pace/thread_board.h"
#include "recorder/recorder.h"

struct pace_timer;

/** @start_ns is the recording's time 0. Where no thread can be had, there are no samples. */
struct pace_timer *pace_timer_start(const struct thread_board *board, int64_t start_ns,
                                    const struct recorder_sink *sink);

/** Gives the sink an EVENT_PACE for each sample since the last call. */
void pace_timer_collect(struct pace_timer *timer);

/** Does that for the last time, and frees @timer. */
void pace_timer_finish(struct pace_timer *timer);
