/*
 * The processes of a running build that still matter. They are analysed as a small recording of
 * their own, after which those of the jobs that have ended are dropped. The cost of following a
 * build therefore does not grow with its length.
 */
#pragma once

#include "analysis/jobs/jobs.h"

/* What the user of a window may note about one process. */
struct window_notes {
    uint32_t id;             /* in the whole build */
    uint64_t resident_bytes; /* as last sampled; 0 once it has ended */
    uint32_t match;          /* as the root of a job: from forecast_match() */
    bool is_counted;         /* likewise: its end has been taken in */
};

struct window *window_new(void);
void window_free(struct window *window);

/** Takes in a PATH, SPAWN, EXEC, EXIT or RESIDENT, and ignores others and what makes no sense. */
void window_add(struct window *window, const struct event *event);

/** Whether so many processes have come that it is time to drop some. */
bool window_is_full(const struct window *window);

/** Returns the processes as a recording that ends at @now_ns, for the caller to free. */
struct recording *window_recording(struct window *window, const struct build_start *start,
                                   int64_t now_ns);

/** Returns the notes on @process of the last such recording. */
struct window_notes *window_notes(struct window *window, uint32_t process);

/** Whether a process that @job's driver waits for has yet to end. */
bool window_job_runs(const struct jobs *jobs, const struct job *job);

/** Drops all that is over. @jobs are those of the last recording. */
void window_drop_ended(struct window *window, const struct jobs *jobs);
