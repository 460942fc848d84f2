/* Finds the name that a mistyped word was probably meant to be. */
#pragma once

#include <stddef.h>

/* Starts with only @typed set. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while no name is near enough */
    size_t distance;
};

/** Makes @name the best, if it is a few edits from what was typed, or starts with it. */
void suggestion_consider(struct suggestion *suggestion, const char *name);
