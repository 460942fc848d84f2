/* The directory tree as the build's changes leave it, one change at a time. For file_history.c. */
#pragma once

#include "analysis/files/file_history.h"

typedef struct file_names file_names;

/** Called whenever @path comes to name @version, or nothing if that is NULL. */
typedef void file_names_listener(void *data, uint32_t path, struct file_version *version);

/** Returns a tree with no files. Names are ids in @paths, which must outlive it. */
struct file_names *file_names_new(const struct string_table *paths, file_names_listener *listener,
                                  void *data);
void file_names_free(struct file_names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(file_names, file_names_free)

/** Returns the version that @path names now, or NULL. */
struct file_version *file_names_get(const struct file_names *names, uint32_t path);

/** Puts @version in the file that @path names, and so under its hard links as well. */
void file_names_write(struct file_names *names, uint32_t path, struct file_version *version);

/** Makes @path name a file of its own that holds @version, or nothing if that is NULL. */
void file_names_replace(struct file_names *names, uint32_t path, struct file_version *version);

/** Makes @to a hard link to the file at @path. */
void file_names_link(struct file_names *names, uint32_t path, uint32_t to);

/** Renames a file, or a directory with all below it. Returns false if it knows of neither. */
bool file_names_move(struct file_names *names, uint32_t path, uint32_t to);
