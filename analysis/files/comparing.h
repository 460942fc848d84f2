/* Steps that compare before they write, and so leave a file alone if it would come out the same. */
#pragma once

#include "analysis/files/file_history.h"

/** Whether @program reads files only to tell whether they differ, as cmp does. */
bool comparing_only_reads(const struct program *program);

/** Whether @job runs a program that compares files. That shows even if it then wrote nothing. */
bool comparing_is_done_by(const struct jobs *jobs, const struct job *job);

/**
 * Returns, by path id, whether the job or driver that first wrote the file had looked at it before.
 * A look may fail, as in a clean build. Compiles, links and archives never count. The caller frees
 * it.
 */
bool *comparing_find_paths(const struct jobs *jobs, const struct file_history *history);
