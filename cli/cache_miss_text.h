/* How `diff` and `why --since` show why a compiler cache missed. */
#pragma once

#include "analysis/compare/cache_misses.h"
#include "render/document.h"
#include "render/json.h"

/* Both take the @names of the new build's jobs, in order of id. */

/** Adds a section with the first @limit causes, unless nothing missed. */
void cache_miss_text_add(struct document *document, const struct cache_misses *misses,
                         const GPtrArray *names, guint limit);

/** Writes the members "cache_misses" and "cache_jobs_unseen". */
void cache_miss_text_put(struct json_writer *json, const struct cache_misses *misses,
                         const GPtrArray *names);
