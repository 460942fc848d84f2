/*
 * Spells the paths of several recordings alike, though they were made in other checkouts and with
 * other temporary names. The first recording is the reference. Where a later one keeps the same
 * files under another folder, that folder is taken for the reference's.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Stands for the working directory in a spelling that is to be stored. */
#define PATH_MAPPING_ROOT_MARK "/\001"

typedef struct path_mapping path_mapping;

struct path_mapping *path_mapping_new(void);
void path_mapping_free(struct path_mapping *path_mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(path_mapping, path_mapping_free)

/** From now on, paths below the reference's working directory start with the mark above. */
void path_mapping_mark_root(struct path_mapping *path_mapping);

/**
 * Prepares for a recording that was made in @cwd, in place of the one before. @landmarks are the
 * paths of its sources and outputs, by which a moved folder is recognised; no pointer is kept.
 * Returns false if more than 64 folders moved, so that some are not recognised.
 */
bool path_mapping_learn(struct path_mapping *path_mapping, const char *cwd,
                        const GPtrArray *landmarks);

/**
 * Sets @out to @text, a path or an argument that holds some, in the common spelling: relative to
 * the reference's working directory, with "*" for temporary names and long hashes.
 */
void path_mapping_apply(const struct path_mapping *path_mapping, const char *text, GString *out);

/** The same, but hashes stay. */
void path_mapping_move(const struct path_mapping *path_mapping, const char *text, GString *out);

/** Returns the reference's working directory. */
const char *path_mapping_root(const struct path_mapping *path_mapping);
