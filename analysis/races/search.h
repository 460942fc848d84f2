/* What the files that look for each kind of race share. */
#pragma once

#include "analysis/build.h"
#include "analysis/races/race.h"

struct race_search {
    struct build *build; /* its graph is costly, and most builds have no race to ask it about */
    const struct recording *recording;
    const struct jobs *jobs;
    const struct file_history *history;
    bool *may_race;     /* by path: the build changed it, and it is not bookkeeping */
    bool *was_read;     /* by path, among those; set by races_in_uses() */
    GArray *races;      /* struct race */
    GHashTable *known;  /* path -> 1 + index in races */
    GHashTable *listed; /* the set of path << 32 | job that are in race.jobs */
    bool cleans;        /* a RACE_CLEAN_GOAL explains all deletions */
    guint order_steps;  /* taken in all searches for an order */
};

/** Adds @race, or its job to the like race on the same path. */
void race_search_add(struct race_search *search, struct race race);

static inline const struct job *race_search_job(const struct race_search *search, uint32_t id)
{
    return &search->jobs->jobs[id];
}

/** Whether neither job's driver can have waited for the other, and no lock kept them apart. */
bool race_order_overlap(const struct race_search *search, const struct job *a, const struct job *b);

/** Whether @job failed, and a scheduler went on to @later, which so does not depend on it. */
bool race_order_failed_before(struct race_search *search, const struct job *job,
                              const struct job *later);

/**
 * Whether @later, which ran after @job, waited only for a slot and could have run first.
 * @went_on_without says that @job made its output though it had missed the file.
 */
bool race_order_only_queued(struct race_search *search, const struct job *job,
                            const struct job *later, bool went_on_without);

/* In the order in which they must run, after races_in_goals(). */
void races_in_uses(struct race_search *search);
void races_in_changes(struct race_search *search);
void races_in_folders(struct race_search *search);
