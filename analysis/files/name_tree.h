/* The directory tree as the build's changes leave it, one change at a time. For file_history.c. */
#pragma once

#include "analysis/files/file_history.h"

typedef struct name_tree name_tree;

/** Called whenever @path comes to name @version, or nothing if that is NULL. */
typedef void name_tree_listener(void *data, uint32_t path, struct file_version *version);

/** Returns a tree with no files. Names are ids in @paths, which must outlive it. */
struct name_tree *name_tree_new(const struct string_table *paths, name_tree_listener *listener,
                                void *data);
void name_tree_free(struct name_tree *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_tree, name_tree_free)

/** Returns the version that @path names now, or NULL. */
struct file_version *name_tree_get(const struct name_tree *names, uint32_t path);

/** Puts @version in the file that @path names, and so under its hard links as well. */
void name_tree_write(struct name_tree *names, uint32_t path, struct file_version *version);

/** Makes @path name a file of its own that holds @version, or nothing if that is NULL. */
void name_tree_replace(struct name_tree *names, uint32_t path, struct file_version *version);

/** Makes @to a hard link to the file at @path. */
void name_tree_link(struct name_tree *names, uint32_t path, uint32_t to);

/** Renames a file, or a directory with all below it. Returns false if it knows of neither. */
bool name_tree_move(struct name_tree *names, uint32_t path, uint32_t to);
