/* How many jobs ran, and how many could have, at each moment of a build. */
#pragma once

#include "analysis/simulate/simulate.h"

/* Holds from its time until that of the next step. */
struct concurrency_step {
    int64_t ts_ns;
    uint32_t running;
    uint32_t waiting;    /* ready, but not started */
    double weighted_ns;  /* the integral of 1 / running, up to ts_ns */
    int64_t blocking_ns; /* the time, up to ts_ns, in which one job ran and none was waiting */
};

struct concurrency {
    GArray *steps;  /* struct concurrency_step, in order of time; in the last nothing runs */
    double work_ns; /* the lengths of all jobs, summed */
};

/** Returns how long @job was ready before it started; 0 if its needs were not recorded. */
int64_t concurrency_wait_ns(const struct graph *graph, const struct job *job);

/**
 * Calls @visit for the first step that concurrency_measure() would make, and for each later one at
 * which the number of running jobs changes. It takes a small part of the memory that those do.
 */
void concurrency_visit_running(const struct graph *graph,
                               void (*visit)(void *data, int64_t ts_ns, uint32_t running),
                               void *data);

struct concurrency *concurrency_measure(const struct graph *graph);

/** The same for a replay, whose @times are by step. */
struct concurrency *concurrency_of_replay(const struct graph *graph,
                                          const struct step_times *times);
void concurrency_free(struct concurrency *concurrency);

/**
 * Returns the share of the wall time that falls to one job running from @start_ns to @end_ns: a
 * second shared by four jobs counts a quarter. The shares of all jobs add up to the busy time.
 */
int64_t concurrency_weighted_ns(const struct concurrency *concurrency, int64_t start_ns,
                                int64_t end_ns);

/** Returns for how much of a time one job ran alone, with no other ready to run. */
int64_t concurrency_blocking_ns(const struct concurrency *concurrency, int64_t start_ns,
                                int64_t end_ns);

uint32_t concurrency_running_at(const struct concurrency *concurrency, int64_t ts_ns);

/** Returns how long at least @running jobs ran at once. */
int64_t concurrency_time_with(const struct concurrency *concurrency, uint32_t running);

/** Fills @means with the mean number of running jobs in @count equal parts of 0 to @end_ns. */
void concurrency_resample(const struct concurrency *concurrency, int64_t end_ns, double *means,
                          size_t count);

/** Adds to each of @count equal parts of 0 to @end_ns its mean of a level held for a time. */
void concurrency_spread(double *means, size_t count, int64_t end_ns, int64_t from_ns, int64_t to_ns,
                        double level);
