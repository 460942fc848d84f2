/*
 * What the processes of each job held together, over time. It comes from the recorder's samples,
 * and from each process's exact peak, which may fall between two of them. Without FACT_RESIDENT, a
 * job is taken to hold the peak of its largest process throughout.
 */
#pragma once

#include "analysis/jobs/jobs.h"

/* From @ts_ns until the next level or its end, a job held @bytes. */
struct memory_level {
    int64_t ts_ns;
    uint64_t bytes;
};

typedef struct memory_use {
    GArray *levels;      /* struct memory_level, by job and then by time */
    uint32_t *first;     /* by job id, and one more: the index of its first level */
    uint64_t *of_job;    /* by job id: the highest of its levels */
    uint64_t *of_driver; /* by process id: the most that one in no job held */
} memory_use;

struct memory_use *memory_use_measure(const struct jobs *jobs);
void memory_use_free(struct memory_use *use);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(memory_use, memory_use_free)

/** Sets the peak_rss_bytes of each job. */
void memory_use_assign(struct jobs *jobs);
