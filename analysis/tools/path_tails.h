/* Tells paths apart by their last components, as "bits/stdio.h" is told from "include/stdio.h". */
#pragma once

#include <glib.h>

typedef struct path_tails path_tails;

struct path_tails *path_tails_new(void);
void path_tails_free(struct path_tails *tails);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(path_tails, path_tails_free)

/** Adds @path, which must outlive @tails. Equal paths must be one pointer. */
void path_tails_add(struct path_tails *tails, const char *path);

/** Returns the one path that has the most last components in common with @spelling, or NULL. */
const char *path_tails_find(const struct path_tails *tails, const char *spelling);

/** Returns the shortest end of @path, which was added, that no other path has; or all of it. */
const char *path_tails_shortest(const struct path_tails *tails, const char *path);
