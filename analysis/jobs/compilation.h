/* Reads the command line of a compiler of the C family, in the manner of GCC's. */
#pragma once

#include "analysis/jobs/jobs.h"

enum argument_role {
    ARGUMENT_FLAG,   /* the compiler, and whatever affects the result */
    ARGUMENT_SOURCE, /* a file to compile */
    ARGUMENT_OUTPUT, /* says only where the object or the dependency list goes */
};

struct compilation {
    const struct process *process;
    char **argv;        /* borrowed; from the compiler on, without a launcher such as ccache */
    uint8_t *roles;     /* enum argument_role, one for each argument */
    const char *output; /* as given to -o, or NULL */
    guint source_count; /* at least 1 */
};

/**
 * Returns a struct compilation for each run of a compiler on source files, in order of start. What
 * a compiler or launcher runs in turn is left out, and so are runs that only preprocess.
 */
GArray *compilations_find(const struct jobs *jobs);

/** Returns @argument as an absolute path, for the caller to free. */
char *compilation_path(const struct recording *recording, const struct compilation *compilation,
                       const char *argument);

/** Whether @source, an absolute path, is a test of Autoconf's, CMake's or Meson's own. */
bool compilation_is_probe(const struct recording *recording, const struct compilation *compilation,
                          const char *source);
