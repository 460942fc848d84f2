/* Compares each build of a series with those before it, so that no trend has to. */
#pragma once

#include "history/series.h"

/** Works out the changes that @series lacks, but no more than the latest @limit of them. */
bool changes_complete(struct series *series, guint limit, GError **error);

/** Works out and stores all that the series @key lacks. */
bool changes_update(struct store *store, struct series_key key, struct wording wording,
                    GError **error);

/** Returns the sentences for the dearest of @groups (struct cause_group *). For g_strfreev(). */
char **changes_describe(const struct series *series, const GPtrArray *groups);

/** Returns false if a side of @comparison may lack shards, as when some are not stored yet. */
bool changes_shards_agree(const struct comparison *comparison, guint base_shards, guint new_shards);
