/* Gets a recording that may be on the web or in a zip archive, through curl, gh and unzip. */
#pragma once

#include <glib.h>

/**
 * Returns a descriptor for the content of @source, or -1. It is a path, "-" for standard input, or
 * an HTTP address. From a zip archive it takes @member, or if that is NULL the only recording.
 * Sets @name to the file's base name, for the caller to free. Leaves no file behind.
 */
int fetch_open(const char *source, const char *member, char **name, GError **error);
