/* Loads one side of a comparison from files and directories, one recording at a time. */
#pragma once

#include "analysis/comparison.h"

struct diff_inputs {
    struct digest_set *set;
    const char *output;  /* the file that the result goes to, which no input may be; or NULL */
    GPtrArray *warnings; /* char *: gains a line for each file that is left out */
};

/**
 * Returns the digests of @paths, oldest first, and at least one. A directory stands for the
 * recordings in it and in its own directories, apart from any that are in @others (or NULL).
 */
GPtrArray *diff_inputs_load(const struct diff_inputs *inputs, char **paths, const GPtrArray *others,
                            GError **error);

/** Returns @digests without the failed and cut builds, unless there are no others. */
GPtrArray *diff_inputs_successful(const struct diff_inputs *inputs, const GPtrArray *digests);
