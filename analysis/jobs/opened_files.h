/*
 * Finds which file a program meant by a path that it spelt in its own way. The text cannot tell, as
 * any part of it may be a symbolic link, but the recording has the real names of what was opened.
 */
#pragma once

#include "analysis/tools/path_tails.h"
#include "model/recording.h"

/* Set the first three fields, and leave the rest zero. */
typedef struct opened_files {
    const struct recording *recording;
    const uint32_t *processes; /* ids; borrowed */
    guint count;

    bool was_asked;
    struct path_tails *tails;
} opened_files;

void opened_files_clear(struct opened_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(opened_files, opened_files_clear)

/**
 * Returns the recording's path for @spelling, which is relative to the first process's folder. It
 * is NULL if the processes did not read or make such a file, or if a link gave it another name.
 */
const char *opened_files_find(struct opened_files *files, const char *spelling);

/** Returns an absolute path that leads where @spelling did, and is like it. The caller frees it. */
char *opened_files_absolute(struct opened_files *files, const char *spelling);
