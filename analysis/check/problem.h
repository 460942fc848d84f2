/* The ways in which what a build declares differs from what it did. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* In the order in which they are listed. All but the last make a build wrong. */
enum problem_kind {
    PROBLEM_MISSING_ORDER,
    PROBLEM_MISSING_INPUT,
    PROBLEM_UNDECLARED_OUTPUT,
    PROBLEM_SHARED_OUTPUT,
    PROBLEM_UNNEEDED_ORDER,
    PROBLEM_KIND_COUNT
};

/* As users write them. */
extern const char *const problem_kind_names[PROBLEM_KIND_COUNT];

/* What a job did with the file. */
enum file_use_kind {
    USE_READ,
    USE_RAN,
    USE_READ_EARLY, /* before the other job made it or made it again */
    USE_MISSED,     /* and then it failed */
    USE_FOLDER,     /* it put a file in it */
    USE_WROTE,
    USE_WOULD_WRITE, /* its rule makes it too, but the other job came first */
    USE_NONE,
};

/*
 * One target that has the problem. Targets are those of jobs/targets.h. Where a make starts
 * another, the rule to mend may be that of the outer target which starts it.
 */
struct affected {
    uint32_t target, job;      /* job is 0 if the target did not run */
    uint32_t other, other_job; /* what makes the file, or 0; for an undeclared output, a user */
    uint32_t rule;             /* the target whose rule is to be mended */
    uint32_t prerequisite;     /* the target to add to that rule or take from it; 0 for the file */
    enum file_use_kind use;
};

/* All that one file causes. Its texts quote names, so they may hold any bytes. */
struct problem {
    enum problem_kind kind;
    uint32_t path;    /* for jobs_path() */
    GArray *affected; /* struct affected; at least one, and each target once */
    int64_t cost_ns;  /* what dropping an unneeded order saves, or -1 if that was not worked out */
    char *message, *fix;
    char *common_fix; /* the edit that mends it together with the like problems of other files */
    uint32_t cause;   /* from 1; the same for all that have one common_fix */
};

typedef struct check {
    const struct jobs *jobs; /* borrowed */
    GPtrArray *problems;     /* struct problem *, by kind; those with one cause are adjacent */
    GPtrArray *unchecked;    /* char *: whole sentences */
    uint32_t checked_jobs, idle_targets; /* the latter have a recipe, and were up to date */
    uint32_t ignored;                    /* problems that were accepted for all their targets */
    uint32_t slots;                      /* with which an unneeded order is priced */
    bool is_judged;                      /* false if nothing at all could be checked */
} check;
