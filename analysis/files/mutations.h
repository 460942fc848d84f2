/*
 * The accesses that changed a file or a name, in order of time. outputs.c replays them to learn
 * where each file ended up, and file_history.c to learn what each name held at every moment.
 */
#pragma once

#include "analysis/jobs/jobs.h"

struct mutation {
    int64_t ts_ns;
    const struct process *process;
    const struct file_access *access;
    uint32_t job; /* as by file_access_job() */
};

/** Whether @access only looked: a read or a miss. */
static inline bool file_access_is_use(const struct file_access *access)
{
    return access->op == FILE_READ || access->op == FILE_MISS;
}

/** Returns a struct mutation for every other access, for the caller to free. Ties go by process. */
GArray *mutations_in_order(const struct jobs *jobs);
