/*
 * The targets of all the declared graphs of a recording under one numbering, and which process ran
 * for which. A recording that `buildprof check` did not make has none.
 */
#pragma once

#include "analysis/jobs/jobs.h"
#include "model/declared_graph.h"

struct target {
    const struct declared_graph *graph;
    const struct declared_target *declared;
    uint32_t base;       /* add it to a number in that graph to get one in this table */
    uint32_t first_edge; /* the edges of all targets are numbered too, from 0 */
    uint32_t path;       /* for jobs_path(); a phony target has the one that it would name */
    uint32_t real_path;  /* the same unless it is a symbolic link */
    uint32_t next_alike; /* another target with that real path, or 0 */
    uint32_t first_run;  /* the first child of its driver that ran for it, or 0 */
    bool comes_first;    /* a build file needs it, so it is made before the goals */
};

struct targets {
    struct target *all; /* from 1 to count; [0] is unused */
    uint32_t count, edge_count;
    uint32_t *order; /* all of them, each after its prerequisites unless they form a cycle */

    /* By process. */
    const struct declared_graph **graph_of; /* of a driver that was asked, and of its restarts */
    uint32_t *of_run;                       /* the target that such a driver ran it for, or 0 */
    uint32_t *next_run;                     /* the next line of the same recipe, or 0 */

    GHashTable *source_of; /* path of Python bytecode -> path of the module that it stands for */
    GHashTable *by_path;   /* private */
};

/** Returns the targets of the recording of @jobs, or NULL. Adds their paths to those of @jobs. */
struct targets *targets_find(struct jobs *jobs);
void targets_free(struct targets *targets);

/** Returns the first target whose real path is @path, or 0. */
static inline uint32_t targets_at(const struct targets *targets, uint32_t path)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(targets->by_path, GUINT_TO_POINTER(path)));
}

/** Returns the target that has the recipe of @id. */
static inline uint32_t targets_first(const struct targets *targets, uint32_t id)
{
    const struct target *target = &targets->all[id];
    return target->base + declared_graph_first(target->graph, id - target->base);
}

/** Whether @id has one of @flags, of enum target_flag. */
static inline bool target_has(const struct targets *targets, uint32_t id, uint32_t flags)
{
    return id && targets->all[id].declared->flags & flags;
}

/** Returns the nearest target whose recipe @job is part of, or NULL. */
static inline const struct target *job_target(const struct jobs *jobs, const struct job *job)
{
    return job->target ? &jobs->targets->all[job->target] : NULL;
}

/** Returns the name of that target, as its driver spells it; or NULL. */
static inline const char *job_target_name(const struct jobs *jobs, const struct job *job)
{
    return job->target ? job_target(jobs, job)->declared->name : NULL;
}

/** Returns a name of target @id for people, which tells it from those of other drivers. */
const char *target_title(const struct jobs *jobs, uint32_t id);

/** Returns the program that the make @process restarted itself as, or 0. */
uint32_t targets_restart_of(const struct jobs *jobs, uint32_t process);

/** Loops @edge over the prerequisites of @target. Their numbers are target->base + edge->target. */
#define FOR_PREREQUISITES(edge, target) \
    FOR_ROWS (const struct declared_edge, edge, (target)->declared->edges)
