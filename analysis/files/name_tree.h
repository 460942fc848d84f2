/*
 * The directory tree as the build's changes leave it, one change at a time. For file_history.c.
 * An entry is one name of one file. It keeps its id when it is renamed, or a directory above it is.
 *
 * Renaming a directory takes constant time for each file in it only the first few times. After
 * that, the listener hears of a file's move when one of its names is next used.
 */
#pragma once

#include "base/string_table.h"

#include <stdbool.h>

struct file_version;
typedef struct name_tree name_tree;

/** Called when @path came to name @version at @step, or nothing if that is NULL. The calls for one
 * path are in order. */
typedef void name_tree_listener(void *data, uint32_t path, struct file_version *version,
                                uint32_t step);

/** Returns a tree with no files. It adds to @paths the names that files get by a directory's
 * rename, but takes only ids that were there before. */
struct name_tree *name_tree_new(struct string_table *paths, name_tree_listener *listener,
                                void *data);
void name_tree_free(struct name_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_tree, name_tree_free)

/** Says, before the first change, that a directory will be renamed from or to @folder. */
void name_tree_expect_move(struct name_tree *tree, uint32_t folder);

/** Whether @path is or lies below such a directory, so that its uses need name_tree_visit(). */
bool name_tree_may_move(const struct name_tree *tree, uint32_t path);

/** Says that the changes from now on are those of @step, which counts up from 1. */
void name_tree_step(struct name_tree *tree, uint32_t step);

/** Brings the listener up to date with @path, or with every path. */
void name_tree_visit(struct name_tree *tree, uint32_t path);
void name_tree_visit_all(struct name_tree *tree);

/** Returns the version that @path names now, or NULL. */
struct file_version *name_tree_get(struct name_tree *tree, uint32_t path);

/** Whether @path is a file, or a directory below which a name has been used. */
bool name_tree_knows(struct name_tree *tree, uint32_t path);

/** Returns the entry of the file that is at @path now, or 0. */
uint32_t name_tree_entry(struct name_tree *tree, uint32_t path);

/** Returns where @entry, or the one that was renamed over it, is now; 0 if it was deleted. */
uint32_t name_tree_locate(struct name_tree *tree, uint32_t entry);

/** Puts @version in the file that @path names, and so under its hard links as well. Returns false
 * if those are too many to follow. */
bool name_tree_write(struct name_tree *tree, uint32_t path, struct file_version *version);

/** Makes @path name a new file that holds @version. */
void name_tree_create(struct name_tree *tree, uint32_t path, struct file_version *version);

void name_tree_delete(struct name_tree *tree, uint32_t path);

/** Makes @to a hard link to the file at @path, which must exist. */
void name_tree_link(struct name_tree *tree, uint32_t path, uint32_t to);

/** Renames a file, or a directory with all below it. With @exchange, @to goes to @path as well. */
void name_tree_move(struct name_tree *tree, uint32_t path, uint32_t to, bool exchange);
