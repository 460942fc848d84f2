/* What can be told of a file from its name alone. Nothing here looks at a file system. */
#pragma once

#include "model/recording.h"
#include "model/system_paths.h"

#include <stdbool.h>
#include <stddef.h>

/** Returns the part of @path after its last slash. Unlike g_path_get_basename(), copies nothing. */
const char *path_base(const char *path);

/** Returns the way from @folder to @path, with ".." as needed, for g_free(). Both are absolute. */
char *path_relative(const char *folder, const char *path);

/** Whether @path ends in a dot and one of @extensions, a list or NULL. */
bool path_has_extension(const char *path, const char *const *extensions);

/** Whether @path is named like something that a compiler or assembler takes. */
bool path_is_source(const char *path);

/** Whether @path is named like a file for #include. */
bool path_is_header(const char *path);

/** Whether @path is named like a compiler's list of dependencies. D's sources are named so too. */
bool path_is_depfile(const char *path);

/** Whether @path is what the kernel calls a file that has no name, as one of O_TMPFILE. */
bool path_is_nameless(const char *path);

bool path_is_lock(const char *path);
bool path_is_log(const char *path);

/** Whether @path is where a compiler, CMake or Kbuild lists the headers of an object. */
bool path_is_generated_dependencies(const char *path);

/** Whether @path is a file in which a generator of builds, such as CMake, keeps commands. */
bool path_is_command_record(const char *path);

/** Returns the length of the folder for temporaries, such as "/tmp/", that starts @path; or 0. */
size_t path_temporary_prefix(const char *path);

/**
 * Whether @path is in a tool's cache, or holds a build tool's state. A build may itself run below
 * ~/.cache, so the folders that @path shares with the working directory @cwd do not count.
 */
bool path_is_tool_state(const char *path, const char *cwd);

/** Whether @path is the system's, and outside the folder in which @recording's build started. */
bool path_is_installed(const char *path, const struct recording *recording);

/** Whether programs read @path as part of the machine that they run on, not as their input. */
bool path_is_environment(const char *path, const char *cwd);

/** Whether @path is in a folder where a configure step tries a compiler out. */
bool path_is_trial(const char *path);
