/* Takes the base of a comparison from a history. */
#pragma once

#include "cli/diff/inputs.h"
#include "history/baseline.h"

struct store_options {
    char *address; /* NULL for the default */
    char *branch, *since;
    struct wording wording;
};

/** Loads the recordings at @paths as the new side, and finds its base. */
struct baseline *diff_store_load(struct diff_inputs *inputs, const struct store_options *options,
                                 char **paths, GError **error);
