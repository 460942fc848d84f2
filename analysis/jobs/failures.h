/* What made a build fail, as far as exit statuses and the drivers' next moves show it. */
#pragma once

#include "analysis/jobs/jobs.h"

/* From the surest cause to the least. */
enum failure_standing {
    FAILURE_CAUSE,
    FAILURE_LIKELY,    /* nothing else explains its driver's failure, but that went on after it */
    FAILURE_DOUBTFUL,  /* its driver may have ignored it, and failed for another reason */
    FAILURE_CANCELLED, /* a signal ended it after another had failed */
};

struct failure {
    uint32_t job;     /* 0 for a driver that failed by itself */
    uint32_t process; /* the one that its driver started */
    enum failure_standing standing;
    /* The failed build tool above it whose status a script or a pipe dropped; or 0. */
    uint32_t hidden_driver;
};

/**
 * Returns the struct failure of a build, the one that stopped it first, for the caller to free.
 * Probes and ignored errors are left out. There are none if it was interrupted or has not ended.
 */
GArray *failures_find(const struct jobs *jobs);

/** Returns the name of the job or driver; borrowed. */
const char *failure_name(const struct jobs *jobs, const struct failure *failure);

/** Returns the process of @job, which may be 0, or else @process, that a signal killed; or NULL. */
const struct process *failure_victim(const struct jobs *jobs, uint32_t job, uint32_t process);

/** Returns how that job or process ended, as "exited with status 1", for the caller to free. */
char *failure_describe_end(const struct jobs *jobs, uint32_t job, uint32_t process);

/** Whether @job failed, and nothing shows that its driver ignored that, as it does a probe. */
bool job_failed(const struct jobs *jobs, const struct job *job);
