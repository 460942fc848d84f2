/* The process tree with each job shrunk to a leaf: who started what, and in which manner. */
#pragma once

#include "analysis/jobs/job_slots.h"

/* Drivers within drivers. Deeper down, a need is still an edge but implies no order. */
#define MAX_NESTING 64

enum node_kind {
    NODE_JOB,
    NODE_SEQUENCE,  /* a script or wrapper: what it starts after a child's end waited for it */
    NODE_SCHEDULER, /* starts what is ready when it has a slot */
};

struct tree_node {
    enum node_kind kind;
    uint32_t job;                               /* 0 for a driver */
    uint32_t process;                           /* 0 for the root and an imported job */
    uint32_t parent, first_child, next_sibling; /* children are in order of start; 0 is none */
    uint32_t depth;
    uint32_t target; /* that its parent is known to have run it for, as in jobs/targets.h; or 0 */
    int64_t start_ns, end_ns; /* a driver's end is that of the last program it replaced itself by */
    uint32_t slots;           /* that a scheduler had */
    uint32_t most_slots;      /* that it or any scheduler above it had */
    unsigned traits;          /* a scheduler's enum tool_trait */
    bool is_throttled;        /* as in struct slot_limit */
    bool is_scheduled;        /* is below a scheduler */
    bool is_shell_function;   /* make ran it for $(shell ...) */
    bool is_setup;            /* runs whatever has changed: that, or a part of configuring */
    bool is_sub_build;        /* is a scheduler, or a shell that leads to one */
};

/* A node starts or ends. */
struct tree_event {
    uint32_t node;
    bool is_end;
};

struct driver_tree {
    const struct jobs *jobs;
    struct tree_node *nodes; /* [0] is the root, the whole recording; parents precede children */
    uint32_t count;
    uint32_t *of_job, *of_process; /* the node of each; 0 for a process that is in none */
    GArray *events;                /* struct tree_event, in order of time, without the root */
    uint32_t slots;                /* of the schedulers that did most of the work */
    unsigned traits;               /* theirs too */
};

struct driver_tree *driver_tree_build(const struct jobs *jobs);
void driver_tree_free(struct driver_tree *tree);

/**
 * Replaces two nodes by the two children of one driver that they are, or are below. Returns false
 * if one is below the other, or if they are nested too deeply.
 */
bool driver_tree_lift(const struct driver_tree *tree, uint32_t *one, uint32_t *other);

/**
 * Returns, by node, the process of the make at or above it that lost the jobserver, or 0. The
 * caller frees the result.
 */
uint32_t *driver_tree_find_serial_makes(const struct driver_tree *tree);

/** Whether @node is CMake, Meson or their like, run to configure a folder and not to build it. */
bool driver_tree_generates(const struct driver_tree *tree, const struct tree_node *node);

static inline int64_t driver_tree_event_ns(const struct driver_tree *tree, struct tree_event event)
{
    const struct tree_node *node = &tree->nodes[event.node];
    return event.is_end ? node->end_ns : node->start_ns;
}
