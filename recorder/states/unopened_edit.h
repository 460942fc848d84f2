/*
 * Looks for an edit to a file that the build never opened. Make and Ninja only ask for the times of
 * prerequisites, so such an edit can set a job off and leave no other trace.
 * docs/reference/file-states.md tells where it looks.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct unopened_search {
    const char *project; /* the canonical folder that the build started in */
    GTree *used;         /* its keys are the paths of the files that the build used */
    /* Unix times: the latest of an old file that the build replaced, and the build's start. */
    int64_t previous_ns, start_ns;
};

/** Returns the Unix time of the latest such edit, or 0. It uses file_hash_find(). */
int64_t unopened_edit_find(const struct unopened_search *search);
