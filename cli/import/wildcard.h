/* Expands a pattern that the shell could not, since the files did not exist yet. */
#pragma once

#include <glib.h>

/**
 * Returns the regular files (char *, sorted) that match @pattern, for the caller to free. The
 * syntax is that of glob(7), with braces and "~". One component may be "**", which stands for any
 * number of folders, hidden ones too, without following links.
 */
GPtrArray *wildcard_find_files(const char *pattern);
