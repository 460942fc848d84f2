/* Tells the files that a build keeps its books in from those that carry its work. */
#pragma once

#include "analysis/files/file_history.h"

/** Returns, for each of the first @path_end path ids, whether it is bookkeeping. For g_free(). */
bool *bookkeeping_find(const struct jobs *jobs, const struct file_history *history,
                       uint32_t path_end);

/** Whether @process is ccache or its like, and @path, which it wrote, is part of its cache. */
bool bookkeeping_is_cache_entry(const struct jobs *jobs, uint32_t process, const char *path);
