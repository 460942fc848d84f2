/* The recorder's clock. */
#pragma once

#include "base/units.h"

#include <stdint.h>
#include <time.h>

/** Returns the time of @clock in nanoseconds, or -1 if it cannot be read. */
static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * NS_PER_S + time.tv_nsec : -1;
}

static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}
