/* The steps of comparison_new(), in its order. */
#pragma once

#include "analysis/compare/result.h"
#include "base/statistics.h"

#include <math.h>

/** Fills in the jobs, with their costs and causes (pair_jobs.c). */
void comparison_pair_jobs(struct comparison *self);

/** Decides how far the sides can be compared, and adds warnings (comparability.c). */
void comparison_check(struct comparison *self);

/** Measures the machine by the jobs that do not count towards the total (machine_speed.c). */
void comparison_measure_machine(struct comparison *self);

/** Decides which changed input each job is put down to; needs the machine (blame_files.c). */
void comparison_blame_files(struct comparison *self);

/** Judges each job's work, and returns the change in all of it (judge_work.c). */
struct interval comparison_judge_work(struct comparison *self);

/** Judges each job's waiting and the build's length; needs the medians (judge_wall.c). */
void comparison_judge_time(struct comparison *self);

/** Sorts the jobs and makes the groups (group_by_cause.c). */
void comparison_group(struct comparison *self);
void cause_group_free(void *group);

/** Fills in the schedule's causes; needs the statuses (schedule_causes.c). */
void comparison_explain_schedule(struct comparison *self);

/** Returns an array of arrays of the jobs that @chosen accepts, one for each first cause. */
GPtrArray *comparison_split_by_cause(const struct comparison *self,
                                     bool (*chosen)(const struct job_change *job));

static inline bool job_change_is_matched(const struct job_change *job)
{
    return job->base && job->new;
}

/** Start-up costs swamp a short job, so it says less about the machine. */
static inline double job_change_weight(const struct job_change *job)
{
    double work_ns = MIN(job->base_cost.work_ns, job->new_cost.work_ns);
    return work_ns * work_ns / (work_ns * work_ns + 20e6 * 20e6);
}

/** The log of a ratio of two times, either of which may be 0. */
static inline double log_ratio(double new_ns, double base_ns)
{
    return log((new_ns + 1e5) / (base_ns + 1e5));
}

/** The recordings of the smaller side, which bound how far noise averages out. */
static inline double comparison_repeats(const struct comparison *self)
{
    return MIN(self->base.count, self->new.count);
}

/** The interval of a share, from the log of a ratio and its standard error. */
static inline struct interval interval_of_log(double value, double error)
{
    return (struct interval){expm1(value), expm1(value - Z_95 * error),
                             expm1(value + Z_95 * error)};
}
