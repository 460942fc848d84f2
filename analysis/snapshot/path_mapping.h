/*
 * Spells the paths of several recordings alike, though they were made in other checkouts and with
 * other temporary names. The first recording is the reference. Where a later one keeps the same
 * files under another folder, that folder is taken for the reference's.
 */
#pragma once

#include "analysis/jobs/jobs.h"

typedef struct path_mapping path_mapping;

struct path_mapping *path_mapping_new(void);
void path_mapping_free(struct path_mapping *path_mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(path_mapping, path_mapping_free)

/** Prepares for the recording of @jobs, in place of the one before. Keeps no pointer into it. */
void path_mapping_learn(struct path_mapping *path_mapping, const struct jobs *jobs);

/**
 * Sets @out to @text, a path or an argument that holds some, in the common spelling: relative to
 * the reference's working directory, with "*" for temporary names and long hashes.
 */
void path_mapping_apply(const struct path_mapping *path_mapping, const char *text, GString *out);

/** The same, but hashes stay. */
void path_mapping_move(const struct path_mapping *path_mapping, const char *text, GString *out);

/** Returns the reference's working directory. */
const char *path_mapping_root(const struct path_mapping *path_mapping);
