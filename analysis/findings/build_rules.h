/* Says how to order two jobs, in the language of the build file that they came from. */
#pragma once

#include "analysis/graph/graph.h"

/* A dependency that a build lacks. */
struct missing_order {
    const GArray *users; /* uint32_t: the jobs that must wait; at least one */
    uint32_t maker;      /* the job to wait for */
    uint32_t path;       /* what it makes for them, or 0 if they must only come after it */
    bool is_folder;
};

/** Returns whole sentences that name the target and the line to add, for the caller to free. */
char *build_rules_advise_order(const struct graph *graph, struct missing_order order);

/** The same for two jobs that both make @path. */
char *build_rules_advise_one_maker(const struct graph *graph, uint32_t path, uint32_t first,
                                   uint32_t second);

/* The words that such advice is made of. Each result that is not const is the caller's. */

/** Returns the build file of process @driver that a maintainer would edit. The text is interned. */
const char *build_rules_file(const struct jobs *jobs, uint32_t driver);

/** Returns @path as a build file in @folder would spell it. */
char *build_rules_spell(const struct recording *recording, const char *folder, const char *path);

/** Appends @name to @text, with what is special to make, or else to Ninja, escaped. */
void build_rules_escape(GString *text, const char *name, bool is_make);

/** Returns the target of @job as its build file spells it, or else its command in quotes. */
char *build_rules_target(const struct graph *graph, uint32_t job);

/** Returns the command of @node, cut short. */
char *build_rules_command(const struct jobs *jobs, const struct tree_node *node);

/** Returns the name of the folder in @path that ends in @suffix, without that; or NULL. */
char *build_rules_owner(const char *path, const char *suffix);
