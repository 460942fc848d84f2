/* Loads and saves recordings for the subcommands. */
#pragma once

#include "analysis/build.h"
#include "cli/io/partial_file.h"
#include "model/recording.h"

#include <stdio.h>

/** Reads the recording at @path ("-" is standard input), and warns if it is cut or damaged. */
struct recording *load_recording(const char *path, GError **error);

/** Gives that warning, for a recording that was read in another way. */
void warn_if_incomplete(const struct recording *recording, const char *name);

/**
 * Writes the recording of @build to @path as output.h does: its journal, its profiles, and a
 * timeline drawn afresh. It must have come from a load function or recording_new().
 */
bool save_recording(struct build *build, const char *path, GError **error);

/** As save_recording(), to @stream, where write errors show. */
bool write_recording(FILE *stream, struct build *build, GError **error);

/** Reads what was streamed to @partial, even if the file has lost its name. Does not warn. */
struct recording *load_partial(const struct partial *partial, GError **error);

/**
 * As save_recording(), for a recording from load_partial(). Makes the folder of @path again if it
 * is gone, so pass an absolute path. Removes @partial on success; else the error says where it is.
 */
bool save_partial(struct partial *partial, struct build *build, const char *path, GError **error);

/** For a recording that was not saved: sees that it is in some file, and adds which to *@error. */
void keep_partial(const struct partial *partial, struct build *build, GError **error);

/**
 * As output_spares(), but @recording may replace the file @input that it was loaded from, unless
 * that is damaged: what follows the damage would be lost. Call it before opening @path.
 */
bool save_spares(const char *path, struct recording *recording, const char *input, GError **error);

/** Stops these functions from showing their progress in this thread, as they do on a terminal when
 * it is slow. */
void save_hide_progress(void);
