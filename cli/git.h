/* Asks git about the checkout that the working directory is in. */
#pragma once

/**
 * Runs git with @arguments, and returns the lines that it printed, for g_strfreev(). There are none
 * if git or the checkout is missing. It changes no signal's action, which a build would inherit.
 */
char **git_ask(const char *const *arguments);

/** Returns @commit and the commits before it, nearest first; or NULL if git does not know it. */
char **git_ancestors(const char *commit);
