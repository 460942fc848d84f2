/* What the files that look for each kind of problem share. Nodes are those of the driver tree. */
#pragma once

#include "analysis/check/problem.h"
#include "analysis/check/walk.h"
#include "analysis/graph/graph.h"
#include "base/arrays.h"

struct checker {
    struct check *result;
    const struct graph *graph;
    const struct jobs *jobs;
    const struct targets *targets;
    const struct tree_node *nodes;
    struct walks *walks;
    uint32_t *recipe_of; /* by node: the nearest at or above it that a declared driver ran, or 0 */
    bool *is_projects;   /* by path: a file of the project, and no build file */
    bool *is_read;       /* by path: some job read it */
    const char *sources; /* the top of CMake's or Meson's sources, or NULL */
    GHashTable *known;   /* kind and path -> 1 + index in result->problems */
    GHashTable *languages; /* what advice.c has found out about each graph */
    GHashTable *depfiles;  /* likewise */
    GHashTable *listed;    /* the pairs of such an index and a target */
};

/** Adds @affected to the problem of that @kind with @path, unless its target is there. */
void checker_add(struct checker *checker, enum problem_kind kind, uint32_t path,
                 struct affected affected);

/** Whether that problem has @target, or with a @target of 0 whether there is one at all. */
bool checker_has(const struct checker *checker, enum problem_kind kind, uint32_t path,
                 uint32_t target);

/** Returns the node of @job, or for 0 that of @process. */
static inline uint32_t checker_node(const struct checker *checker, uint32_t process, uint32_t job)
{
    return job ? checker->graph->tree->of_job[job] : checker->graph->tree->of_process[process];
}

/** Returns the nearest target whose recipe @node is part of, or 0. */
static inline uint32_t checker_target(const struct checker *checker, uint32_t node)
{
    return checker->nodes[checker->recipe_of[node]].target;
}

/** Returns the graph of the driver @node, or NULL if it has none. */
static inline const struct declared_graph *checker_graph(const struct checker *checker,
                                                         uint32_t node)
{
    const struct declared_graph *graph = checker->targets->graph_of[checker->nodes[node].process];
    return graph && !graph->failure && !checker->nodes[node].job ? graph : NULL;
}

/* The two targets, of one driver, between which an order is missing. */
struct order_gap {
    uint32_t earlier, later;
};

/**
 * Whether it is known that nothing makes the node @later wait for the node @earlier. If so, sets
 * @gap. If not, marks the declared edges that do as used.
 */
bool order_is_missing(struct checker *checker, uint32_t earlier, uint32_t later,
                      struct order_gap *gap);

/** The same for @target, which did not run, in place of an earlier node. */
bool order_is_missing_for(struct checker *checker, uint32_t target, uint32_t later,
                          struct order_gap *gap);

/** Whether @target did not run, though its goals led to it and it has a recipe. */
bool checker_is_idle(const struct checker *checker, uint32_t target);

/** Returns is_projects, for the caller to free. */
bool *project_find_files(const struct graph *graph);

/* In the order in which they must run. */
void check_writers(struct checker *checker);
void check_readers(struct checker *checker);
void check_folders(struct checker *checker);
void check_unneeded(struct checker *checker);
void check_price(struct checker *checker); /* of the problems that the user did not accept */

/** Add to the result the jobs that no graph speaks for, and the targets that did not run. */
void unchecked_list_jobs(const struct checker *checker);
void unchecked_list_targets(const struct checker *checker);

/** Returns the value of checker.sources, for the caller to free. */
char *advice_find_sources(const struct jobs *jobs);

/** Sets the texts of @problem. */
void evidence_describe(const struct checker *checker, struct problem *problem);
void advice_describe(struct checker *checker, struct problem *problem);
