/*
 * The directory tree as the build's changes leave it, one change at a time. For file_history.c.
 * An entry is one name of one file. It keeps its id when it is renamed, or a directory above it is.
 */
#pragma once

#include "base/string_table.h"

#include <stdbool.h>

struct file_version;
typedef struct name_tree name_tree;

/** Called whenever @path comes to name @version, or nothing if that is NULL. */
typedef void name_tree_listener(void *data, uint32_t path, struct file_version *version);

/**
 * Returns a tree with no files. It is given ids in @recorded, and gives back ids in @paths. That
 * starts with the same strings, and the tree adds the names that files get by a directory's rename.
 */
struct name_tree *name_tree_new(const struct string_table *recorded, struct string_table *paths,
                                name_tree_listener *listener, void *data);
void name_tree_free(struct name_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_tree, name_tree_free)

/** Returns the version that @path names now, or NULL. */
struct file_version *name_tree_get(const struct name_tree *tree, uint32_t path);

/** Whether @path is a file, or a directory that has held one since it was last renamed. */
bool name_tree_knows(const struct name_tree *tree, uint32_t path);

/** Returns the entry that is at @path now, or 0. */
uint32_t name_tree_entry(const struct name_tree *tree, uint32_t path);

/** Returns where @entry, or the one that was renamed over it, is now; 0 if it was deleted. */
uint32_t name_tree_locate(struct name_tree *tree, uint32_t entry);

/** Puts @version in the file that @path names, and so under its hard links as well. */
void name_tree_write(struct name_tree *tree, uint32_t path, struct file_version *version);

/** Makes @path name a new file that holds @version. */
void name_tree_create(struct name_tree *tree, uint32_t path, struct file_version *version);

void name_tree_delete(struct name_tree *tree, uint32_t path);

/** Makes @to a hard link to the file at @path, which must exist. */
void name_tree_link(struct name_tree *tree, uint32_t path, uint32_t to);

/** Renames a file, or a directory with all below it. With @exchange, @to goes to @path as well. */
void name_tree_move(struct name_tree *tree, uint32_t path, uint32_t to, bool exchange);
