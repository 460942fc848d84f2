/* Loads one side of a comparison from files and directories, at most two recordings at a time. */
#pragma once

#include "analysis/compare/comparison.h"
#include "base/background.h"

typedef struct diff_inputs {
    struct snapshot_set *set;
    const char *output;  /* the file that the result goes to, which no input may be; or NULL */
    GPtrArray *warnings; /* char *: gains a line for each file that is left out */
    struct prepared *ahead;
    struct background freeing; /* the recording that was loaded last */
} diff_inputs;

/** Starts on the file at @path in the background, so that it is ready when its turn comes. */
void diff_inputs_start(struct diff_inputs *inputs, const char *path);
void diff_inputs_clear(struct diff_inputs *inputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(diff_inputs, diff_inputs_clear)

/**
 * Returns the snapshots of @paths, oldest first, and at least one. A directory stands for the
 * recordings in it and in its own directories, apart from any that are in @others (or NULL).
 */
GPtrArray *diff_inputs_load(struct diff_inputs *inputs, char **paths, const GPtrArray *others,
                            GError **error);

/**
 * Recordings with and without standard streams divide a script into different jobs. Where that
 * applies, this warns, and loads the former again without theirs, if they are plain files.
 */
bool diff_inputs_divide_alike(struct diff_inputs *inputs, GPtrArray *base, GPtrArray *new,
                              GError **error);

/** Returns @snapshots without the failed and cut builds, unless there are no others. */
GPtrArray *diff_inputs_successful(const struct diff_inputs *inputs, const GPtrArray *snapshots);
