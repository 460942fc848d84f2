/*
 * Tells the files that carry a build's work from its bookkeeping: logs, locks, counters, depfiles
 * and cache entries. Such a file makes no edge in the graph, and sharing it is no race.
 */
#pragma once

#include "analysis/files/file_history.h"

/** Returns, by path id, whether the build changed the file and it is bookkeeping. For g_free(). */
bool *bookkeeping_find(const struct jobs *jobs, const struct file_history *history);

/** Whether @process is ccache or its like, and @path, which it wrote, is part of its cache. */
bool bookkeeping_is_cache_entry(const struct jobs *jobs, uint32_t process, uint32_t path);
