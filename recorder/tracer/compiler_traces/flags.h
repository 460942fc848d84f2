/*
 * Knows Clang, LLD and rustc: which files are they, and what a command needs to write a time trace
 * with no other effect. In any doubt, the plan is to leave it alone.
 */
#pragma once

#include <stdbool.h>

enum trace_tool {
    TOOL_NONE,
    TOOL_OLD_CLANG, /* 9 to 15, which name the trace after the output */
    TOOL_CLANG,
    TOOL_OLD_LLD, /* likewise; later ones have changed how they name it */
    TOOL_LLD,
    TOOL_RUSTC,
    TOOL_NIGHTLY_RUSTC, /* as rustup installs it */
};

/** Whether the file at the canonical @path is worth trace_tool_identify(). */
bool trace_tool_is_likely(const char *path);

/** Identifies the program at @path, whose content is read from @fd. This may read all of it. */
enum trace_tool trace_tool_identify(const char *path, int fd);

struct trace_plan {
    bool is_own;                  /* the command asks for a trace itself */
    unsigned index;               /* where in argv the words go */
    const char *words[3];         /* ends with NULL; the last is the flag */
    const char *const *variables; /* to add to the environment, or NULL */
    const char *ending;           /* of the path that the flag makes it create, or NULL */
};

/** @args is @argv with its response files read in. */
struct trace_plan trace_plan_make(enum trace_tool tool, char **argv, char **args, char **env);
