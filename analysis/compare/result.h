/*
 * What a comparison of builds finds. A "change" is the difference that is left once the speed of
 * the two machines is allowed for, expressed at the speed of the base's machine.
 */
#pragma once

#include "analysis/compare/causes.h"

enum change_status {
    CHANGE_SAME,
    CHANGE_SLOWER, /* for memory: larger */
    CHANGE_FASTER,
    CHANGE_INCONCLUSIVE, /* not of a job */
    CHANGE_ADDED,        /* only of a job */
    CHANGE_REMOVED,
};

struct interval {
    double estimate, low, high; /* at 95% */
};

/* Medians over the recordings of one side, as measured. */
struct job_cost {
    double cpu_ns, wall_ns;
    double own_ns; /* the wall time, less the time in the queue for a CPU if both sides have that */
    double work_ns;   /* what is compared: CPU time, or wall time where there is no other */
    struct pace pace; /* with the samples of all runs; zero unless they all timed the same work */
};

struct job_change {
    const char *name, *tool;
    const struct snapshot_job *base, *new; /* its latest usual runs; NULL on a side that lacks it */
    struct job_cost base_cost, new_cost;
    bool is_drivers; /* the stand-in for make, ninja and the like */
    enum change_status status;
    struct interval work_ns; /* the change in work */
    double wait_ns;          /* the change in time spent without the CPU, if it stands out */
    struct causes causes;

    GArray *edits;      /* uint32_t string ids of the changed inputs that may matter; or NULL */
    double pace_offset; /* a log: how far the machines' speeds differed more for it than for all */
    double own_error;   /* of the log of its work's ratio, as its repeated runs tell; or 0 */
    bool counts;        /* towards the total: there is reason to think that its change is real */
    bool is_suspect;    /* moved too far for noise, yet not far enough to be sure without a cause */
};

/* Jobs that changed for one reason. */
struct cause_group {
    GPtrArray *jobs; /* struct job_change *, the largest change first */
    GArray *causes;  /* struct cause: those that all of the jobs have; at least one */
    double work_ns, wait_ns;
};

enum metric_kind {
    METRIC_CPU,
    METRIC_WALL,
    METRIC_CRITICAL_PATH,
    METRIC_PARALLELISM, /* jobs running, on average; a fall is CHANGE_SLOWER */
    METRIC_PEAK_MEMORY,
    METRIC_LARGEST_PROCESS,
    METRIC_COUNT
};

struct measured {
    double median, min, max;
};

struct metric {
    bool known;
    struct measured base, new;
    struct interval change; /* as a share of the base: 0.05 is 5% more */
    enum change_status status;
    /* Why a side may lack part of what is measured, and what to do about it; or NULL. */
    char *base_blind_spot, *new_blind_spot;
};

#define SUFFICIENT_WEIGHT 3.0 /* so many unchanged jobs measure the machine by themselves */

/* How the new side's machine ran the same work. */
struct machine_speed {
    double log_factor, error; /* the log of new time over base time, and its standard error */
    double noise;             /* the standard deviation of that log from job to job */
    double weight;            /* the unchanged jobs behind it; a short one counts for less than 1 */
    uint32_t job_count, tool_count;
    bool is_timed;    /* both sides timed the same fixed work */
    double timed_log; /* log_factor by that work alone; else 0 */
};

/* A reason why more or fewer jobs ran at once. */
struct schedule_cause {
    const char *kind; /* "slots", "jobserver", "order" or "start" */
    char *text;       /* a clause, with names in backquotes */
};

struct side {
    const struct snapshot *const *snapshots; /* oldest first */
    uint32_t count;
};

typedef struct comparison {
    const struct snapshot_set *set;
    struct side base, new;                               /* borrowed */
    bool has_cpu, has_files, has_versions, has_queueing; /* in every recording */
    bool comparable;     /* if not, the first warning says why and no metric is slower or faster */
    GPtrArray *warnings; /* char * */
    double base_work_ns, new_work_ns; /* of all jobs, as measured */
    struct machine_speed machine;
    double wall_factor; /* as machine.log_factor for the jobs' wall time, and not a log */
    /* Of all jobs, as a share. Unlike METRIC_CPU, it is there for wall times alone too. */
    struct interval work_change;
    double unproven_ns; /* a change in work that may be real or the machine; not in the estimate */
    struct metric metrics[METRIC_COUNT];
    enum change_status verdict;
    struct job_change *jobs; /* those that changed first, and by the size of the change */
    uint32_t job_count;
    GPtrArray *groups;       /* struct cause_group *, the largest first */
    GArray *schedule_causes; /* struct schedule_cause; none unless parallelism surely changed */
} comparison;

static inline const struct snapshot *side_latest(struct side side)
{
    return side.snapshots[side.count - 1];
}

/** Returns the snapshot at @index when those of @new are counted on from those of @base. */
static inline const struct snapshot *sides_at(struct side base, struct side new, uint32_t index)
{
    return index < base.count ? base.snapshots[index] : new.snapshots[index - base.count];
}
