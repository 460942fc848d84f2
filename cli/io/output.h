/*
 * Where a command's result goes. A regular file appears whole or not at all, and an earlier one
 * stays until then. A symbolic link is followed. Devices, FIFOs, files that are mount points and
 * names of open descriptors (/dev/stdout) are written in place.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct output output;

/** Fails if @path could not be written now. Leaves nothing behind, and does not open a FIFO. */
bool output_check(const char *path, GError **error);

/** As output_check(), and fails for a terminal, under whatever name. */
bool output_check_binary(const char *path, GError **error);

/** Whether @path names a descriptor that we were given, such as standard output. */
bool output_is_descriptor(const char *path);

/** Whether @path would get a new file, and so is not written in place. */
bool output_is_replaced(const char *path);

/** Fails if writing @path would destroy the file @input, under whatever name. "-" is standard
 * output or input, and so is a @path of NULL. */
bool output_spares(const char *path, const char *input, GError **error);

/** Makes the folder of @path, with any above it, for when a build has deleted them. */
bool output_make_folder(const char *path, GError **error);

/** Starts writing @path; NULL and "-" mean standard output. */
struct output *output_open(const char *path, GError **error);

/** Returns the stream to write to, which stays @output's. Its errors show in output_commit(). */
FILE *output_stream(struct output *output);

/** Puts the result in place, or fails if any of it could not be written. Call it at most once. */
bool output_commit(struct output *output, GError **error);

/** Frees @output. Unless it was committed, a regular file at its path stays as it was. */
void output_free(struct output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output, output_free)
