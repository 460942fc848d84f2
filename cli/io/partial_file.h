/*
 * The file that a journal is streamed to while the build runs. It is in the user's cache directory,
 * else the temporary one, where the build neither sees nor cleans it. Only its owner can read it.
 * It is locked for as long as any process has its descriptor, which is closed on exec.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct partial {
    int fd; /* for reading and writing */
    char *path;
} partial;

struct partial *partial_file_create(GError **error);

/** Deletes the file, once its content is safe elsewhere or of no use. */
void partial_file_remove(struct partial *partial);

/** Closes the file, which stays unless it was removed. */
void partial_file_free(struct partial *partial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(partial, partial_file_free)

/** Whether a recorder still writes to the file that @fd was opened on. */
bool partial_file_is_live(int fd);

/** Returns the paths of the user's own partial files, live or not, for the caller to free. */
GPtrArray *partial_file_list(void);

/** Says on standard error which partial files earlier runs left behind, if any did. With @only_new,
 * each only once. */
void partial_file_report_leftovers(bool only_new);
