/*
 * Divides a recording's processes into drivers, which schedule work, and the jobs they start.
 * A recipe's shell is one job unless it starts a driver. A recording with no processes but an
 * imported .ninja_log has that log's commands as its jobs.
 */
#pragma once

#include "analysis/tools/program.h"
#include "model/recording.h"

struct job {
    uint32_t id; /* from 1, in order of start */
    char *name;  /* for what it makes: "parser.c", "link app", a crate's name; not unique */
    char *tool;  /* base name of the program that stands for it: "gcc", "rustc", "sed" */
    enum job_kind kind;
    uint32_t
        root; /* its first process (a pipeline has siblings); 0 for a job from an imported log */
    uint32_t main;   /* the process whose command line stands for it, below any wrappers; or 0 */
    uint32_t driver; /* the driver process that started it; 0 if the command itself is the job */
    uint32_t source; /* path id of the file it compiles, or 0 */
    uint32_t lane;   /* from 0: the lowest that was free at its start */
    int64_t start_ns, end_ns; /* of all its processes, but for any it left running for good */
    int64_t cpu_ns;           /* of all its processes */
    uint64_t max_rss_bytes;   /* of its largest process */
    GArray *processes;        /* uint32_t ids, ascending */
    GArray *outputs; /* uint32_t path ids: final names, after renames; no temporary files */
};

typedef struct jobs {
    const struct recording *recording; /* borrowed */
    struct job *jobs;                  /* indexed by id, from 1 to count; [0] is unused */
    uint32_t count;
    uint32_t lane_count; /* the most jobs that ran at once */
    /* By process id: its job, or 0 for a driver and for a wrapper that leads to one. */
    uint32_t *job_of;
    bool *is_driver;          /* by process id */
    struct program *programs; /* by process id */
} jobs;

/**
 * Returns the jobs of @recording, which must outlive them. It may add to the recording's paths: a
 * source that was not seen opened, or a file whose directory was renamed.
 */
struct jobs *jobs_find(struct recording *recording);
void jobs_free(struct jobs *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jobs, jobs_free)

/** Returns the ids (uint32_t) of all processes in order of start, for the caller to free. */
GArray *processes_by_start(const struct recording *recording);

/** Returns the CPU time of the processes that are in no job. */
int64_t jobs_driver_cpu_ns(const struct jobs *jobs);

static inline int64_t job_duration_ns(const struct job *job)
{
    return job->end_ns - job->start_ns;
}

/** Orders a GPtrArray of struct job, the longest first. */
int job_compare_longest(const void *left, const void *right);

/** Returns the exit code of @job's first process or of what that became by exec; -1 if unknown. */
int job_exit_code(const struct jobs *jobs, const struct job *job);

/** Whether @job was running when the build was interrupted or the recording was cut. */
bool job_was_interrupted(const struct jobs *jobs, const struct job *job);

/** Whether @job failed, and its driver then did too: a probe that fails is no failure. */
bool job_failed(const struct jobs *jobs, const struct job *job);
