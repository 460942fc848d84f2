/* Loads one side of a comparison from files and directories, at most two recordings at a time. */
#pragma once

#include "analysis/compare/comparison.h"
#include "base/background.h"

typedef struct diff_inputs {
    struct snapshot_set *set;
    const char *output;  /* the file that the result goes to, which no input may be; or NULL */
    GPtrArray *warnings; /* char *: gains a line for each file that is left out */
    /* If asked to, it notes whether any build was incremental or had a cache's hit. */
    bool finds_reuse, has_reuse;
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

/** Returns one snapshot for each build of @shards, a result of shards_group(). */
GPtrArray *diff_inputs_join(struct diff_inputs *inputs, const GPtrArray *shards);

/** As diff_inputs_load(), but recordings that are labelled as shards of one run are one build. */
GPtrArray *diff_inputs_load_builds(struct diff_inputs *inputs, char **paths,
                                   const GPtrArray *others, GError **error);

/**
 * Recordings with and without standard streams divide a script into different jobs. Where that
 * applies, this warns, and loads the former again without theirs, if they are plain files.
 */
bool diff_inputs_divide_alike(struct diff_inputs *inputs, GPtrArray *base, GPtrArray *new,
                              GError **error);

/** Returns @snapshots without the failed and cut builds, unless there are no others. */
GPtrArray *diff_inputs_successful(const struct diff_inputs *inputs, const GPtrArray *snapshots);
