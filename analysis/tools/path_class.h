/* What can be told of a file from its name alone. Nothing here looks at a file system. */
#pragma once

#include <stdbool.h>

/** Returns the part of @path after its last slash. Unlike g_path_get_basename(), copies nothing. */
const char *path_base(const char *path);

/** Whether @path ends in a dot and one of @extensions, which end with NULL. */
bool path_has_extension(const char *path, const char *const *extensions);

/** Whether @path is named like something that a compiler or assembler takes. */
bool path_is_source(const char *path);

/** Whether @path is named like a file for #include. */
bool path_is_header(const char *path);

/** Whether @path is the kernel's rather than a stored file: /proc, /sys, /dev, a pipe. */
bool path_is_pseudo_file(const char *path);
