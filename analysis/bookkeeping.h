/* Tells the files that a build keeps its books in from those that carry its work. */
#pragma once

#include "analysis/file_history.h"

/** Returns, for each of the first @path_end path ids, whether it is bookkeeping. For g_free(). */
bool *bookkeeping_find(const struct jobs *jobs, const struct file_history *history,
                       uint32_t path_end);
