/* Turns a recording into what a store keeps of it. */
#pragma once

#include "history/store/store.h"

/** Adds @build under @labels. If it is there already, sets *@is_new to false and changes nothing.
 */
bool summary_add(struct store *store, struct build *build, char **labels, int64_t start_unix_ns,
                 bool *is_new, GError **error);

/** Returns the series that @labels name, and which borrows from them. */
struct series_key summary_series(char **labels);

/** Returns the id of a recording, which every copy of it has. For g_free(). */
char *summary_id(const struct snapshot *snapshot);

/** Returns what tells the machine of @snapshot from unlike ones. For g_free(). */
char *summary_machine(const struct snapshot *snapshot);

/** Whether nothing shows that @build reused the work of an earlier one. */
bool summary_is_clean(struct build *build);

/** Returns the key of @job, whose texts are interned. Paths are as @set spells them. */
struct job_key summary_job_key(const struct snapshot_set *set, const struct snapshot_job *job);

/** Returns an empty table whose keys are copies of struct job_key from summary_job_key(). */
GHashTable *summary_job_table_new(GDestroyNotify free_value);
