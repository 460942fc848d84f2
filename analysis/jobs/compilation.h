/*
 * Finds the runs of compilers of the C family. What the user calls, such as gcc, is the front. It
 * may leave the work to a compiler proper, such as cc1, whose command line is of no use to others.
 */
#pragma once

#include "analysis/jobs/compile_request.h"
#include "analysis/jobs/jobs.h"
#include "analysis/jobs/opened_files.h"

struct compilation {
    const struct process *process; /* the front */
    char **argv;                   /* borrowed; without a launcher such as ccache */
    uint8_t *roles;                /* enum argument_role, one for each argument; never OPERAND */
    uint8_t *languages;            /* enum language, likewise, for the sources */
    const char *output;            /* as given to -o, or NULL */
    guint source_count;            /* at least 1 */
    GArray *processes;             /* uint32_t: the front, and what it ran */
};

/**
 * Returns a struct compilation for each front that compiled a source, in order of start. Where one
 * passes the source on to another, as mpicc does, the last counts, but a launcher stands for all
 * below it. Runs that only preprocess are left out.
 */
GArray *compilations_find(const struct jobs *jobs);

/** Returns an absolute path to the file that @argument names, for the caller to free. */
char *compilation_path(const struct recording *recording, const struct compilation *compilation,
                       const char *argument);

/** Returns the files that @compilation opened, to ask about several of its arguments. */
struct opened_files compilation_files(const struct recording *recording,
                                      const struct compilation *compilation);

/** Whether @source, an absolute path, is a test of Autoconf's, CMake's or Meson's own. */
bool compilation_is_probe(const struct recording *recording, const struct compilation *compilation,
                          const char *source);
