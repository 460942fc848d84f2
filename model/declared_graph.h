/*
 * What one run of make or Ninja says of its own build: its targets, what each depends on, and which
 * of its processes ran for which target. `buildprof check` asks for it after the build, and stores
 * it in the recording. The numbers of the enumerations are stored in files, so they never change.
 *
 * The graph is the same for both tools. Where one recipe makes several targets, the first has the
 * recipe and the edges, and each of the others has one edge to the first.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum declared_tool {
    DECLARED_MAKE = 0,
    DECLARED_NINJA = 1,
    DECLARED_TOOL_COUNT
};

enum target_flag {
    TARGET_HAS_RULE = 1 << 0,      /* it is more than a name among prerequisites */
    TARGET_HAS_RECIPE = 1 << 1,    /* and one that is not empty */
    TARGET_PHONY = 1 << 2,         /* it names no file */
    TARGET_ALWAYS_RUNS = 1 << 3,   /* it is out of date in every build */
    TARGET_WANTED = 1 << 4,        /* the goals of this run led to it */
    TARGET_SIBLING = 1 << 5,       /* the recipe of its one prerequisite makes it too */
    TARGET_BUILD_FILE = 1 << 6,    /* it is brought up to date before all else */
    TARGET_TAKES_ALL = 1 << 7,     /* its recipe has make's $^, so a new prerequisite changes it */
    TARGET_INTERMEDIATE = 1 << 8,  /* make deletes it, and does not miss it afterwards */
    TARGET_BARRIER = 1 << 9,       /* it stands for a .WAIT */
    TARGET_MAKES_MORE = 1 << 10,   /* it may have declared outputs that the tool does not name */
    TARGET_WRITTEN = 1 << 11,      /* it has a rule, and some job of the build wrote its file */
    TARGET_ABANDONED = 1 << 12,    /* this build wanted it, but the next will not even look at it */
    TARGET_DOUBLE_COLON = 1 << 13, /* each of its rules has prerequisites of its own */
};

/* An ordinary prerequisite is both. An order-only one only orders, and one from a depfile only
 * reruns, since a clean build does not have it. */
enum edge_kind {
    EDGE_ORDERS = 1 << 0, /* it is finished before the target starts */
    EDGE_RERUNS = 1 << 1, /* when it changes, the target is made again */
    EDGE_BOTH = EDGE_ORDERS | EDGE_RERUNS,
};

struct declared_edge {
    uint32_t target : 30;
    uint32_t kind : 2; /* enum edge_kind */
};

/* The texts belong to the graph. */
struct declared_target {
    const char *name;      /* as the tool spells it */
    const char *path;      /* absolute, with the links among its folders resolved */
    const char *real_path; /* what it leads to if it is a symbolic link; else NULL */
    const char *rule_file; /* absolute; NULL if the tool does not say, or the rule is built in */
    uint32_t rule_line;
    uint32_t flags; /* enum target_flag */
    GArray *edges;  /* struct declared_edge: its prerequisites */
};

/* A child of the driver, and the target whose recipe it is a line of. */
struct declared_run {
    uint32_t process, target;
};

typedef struct declared_graph {
    uint32_t process; /* the driver; if it restarted itself, its first run */
    enum declared_tool tool;
    bool is_serial;        /* .NOTPARALLEL: it runs one recipe at a time, in a fixed order */
    const char *directory; /* that names are relative to */
    const char *failure;   /* why there is no graph, or only a part of it; else NULL */
    const char *withheld;  /* a file that the tool was kept from changing while it was asked */
    GArray *targets;       /* struct declared_target; [0] is unused */
    GArray *runs;          /* struct declared_run */

    /* Private. */
    GStringChunk *texts;
    GHashTable *by_name;
} declared_graph;

struct declared_graph *declared_graph_new(uint32_t process, enum declared_tool tool);
void declared_graph_free(struct declared_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(declared_graph, declared_graph_free)

/** Returns a copy of @text that lasts as long as @graph, or NULL for NULL. */
const char *declared_graph_keep(struct declared_graph *graph, const char *text);

/** Adds a target with no edges, and returns its number. This moves the others in memory. */
uint32_t declared_graph_append(struct declared_graph *graph, const char *name);

/** Returns the number of the target called @name, or 0. */
uint32_t declared_graph_find(const struct declared_graph *graph, const char *name);

/** The same, but adds the target if there is none. */
uint32_t declared_graph_intern(struct declared_graph *graph, const char *name);

void declared_graph_add_edge(struct declared_graph *graph, uint32_t target, uint32_t prerequisite,
                             unsigned kind);

/** Says that the recipe of @first makes @sibling too. The first takes over its prerequisites. */
void declared_graph_group(struct declared_graph *graph, uint32_t first, uint32_t sibling);

/** Marks as wanted all that the wanted targets need. */
void declared_graph_spread_wants(struct declared_graph *graph);

/**
 * Joins the edges that lead to the same prerequisite. Keeps only the targets that ran or have one
 * of
 * @flags, and all that those need. This renumbers the targets.
 */
void declared_graph_compact(struct declared_graph *graph, uint32_t flags);

static inline struct declared_target *declared_target(const struct declared_graph *graph,
                                                      uint32_t target)
{
    return &g_array_index(graph->targets, struct declared_target, target);
}

/** Returns the target that has the recipe of @target. */
static inline uint32_t declared_graph_first(const struct declared_graph *graph, uint32_t target)
{
    const struct declared_target *own = declared_target(graph, target);
    return own->flags & TARGET_SIBLING && own->edges->len
               ? g_array_index(own->edges, struct declared_edge, 0).target
               : target;
}

/* A line of a recipe, as the tool would run it. It tells which process ran for which target, and is
 * not stored. */
struct declared_command {
    uint32_t target;
    const char *text;
};
