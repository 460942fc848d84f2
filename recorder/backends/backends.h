/* The list of back ends. Each but ptrace, which needs no hooks, is in the file of its name. */
#pragma once

struct backend;

/** Returns the back ends to try for @name (NULL for "auto"), best first, ending with NULL. */
const struct backend *const *backends_to_try(const char *name);
