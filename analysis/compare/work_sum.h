/* Adds up the work of jobs at the speed of the base's machine, with its uncertainty. */
#pragma once

#include "analysis/compare/result.h"

/* Starts as {0}. */
struct work_sum {
    double base_ns, new_ns; /* both at the base's speed */
    double variance;        /* from each job's own noise */
    double machine_ns;      /* the standard error from the machine's, which all jobs share */
};

/** The machine must have been measured. */
void work_sum_add(struct work_sum *sum, const struct comparison *self,
                  const struct job_change *job);

void work_sum_merge(struct work_sum *sum, const struct work_sum *other);

struct work_sum work_sum_of(const struct comparison *self, const struct job_change *job);
struct work_sum work_sum_of_all(const struct comparison *self, const GPtrArray *jobs);

/** Returns the standard error of the log of the ratio of the new work to the old. */
double work_sum_error(const struct work_sum *sum);

/** The same for the noise of one job alone. */
double work_sum_job_error(const struct comparison *self, const struct job_change *job);

/** Returns the change in nanoseconds, give or take @z standard errors. */
struct interval work_sum_change(const struct work_sum *sum, double z);

/** Returns CHANGE_SAME unless that is sure, and more than @smallest_share of the old work. */
enum change_status work_sum_status(const struct work_sum *sum, double z, double smallest_share);
