#include "analysis/snapshot/shards.h"

#include "base/arrays.h"
#include "model/labels.h"

#include <stdbool.h>

/* The latest build of one run. */
struct run {
    GPtrArray *items;
    GHashTable *positions; /* shard's name -> its position among those, from 1 */
};

static void run_free(void *data)
{
    struct run *run = data;
    g_hash_table_unref(run->positions);
    g_free(run);
}

static char *run_key(char **labels)
{
    return g_strjoin("\n", label_get(labels, LABEL_PROJECT), label_get(labels, LABEL_JOB),
                     label_get(labels, LABEL_BRANCH), label_get(labels, LABEL_RUN),
                     label_get(labels, LABEL_COMMIT), NULL);
}

static GPtrArray *start_build(GPtrArray *builds)
{
    g_ptr_array_add(builds, g_ptr_array_new());
    return builds->pdata[builds->len - 1];
}

GPtrArray *shards_group(const GArray *candidates)
{
    GPtrArray *builds = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, run_free);
    FOR_ROWS (const struct shard_candidate, candidate, candidates) {
        const char *shard = label_get(candidate->labels, LABEL_SHARD);
        const char *name = *shard ? shard : candidate->command;
        bool has_run = *label_get(candidate->labels, LABEL_RUN);
        if (!name || (!has_run && !*shard)) {
            g_ptr_array_add(start_build(builds), candidate->item);
            continue;
        }
        g_autofree char *key = run_key(candidate->labels);
        struct run *run = g_hash_table_lookup(runs, key);
        guint position = run ? GPOINTER_TO_UINT(g_hash_table_lookup(run->positions, name)) : 0;
        if (position && *shard && has_run) {
            run->items->pdata[position - 1] = candidate->item;
            continue;
        }
        if (!run || position) {
            run = g_new(struct run, 1);
            *run = (struct run){start_build(builds), g_hash_table_new(g_str_hash, g_str_equal)};
            g_hash_table_replace(runs, g_steal_pointer(&key), run);
        }
        g_ptr_array_add(run->items, candidate->item);
        g_hash_table_insert(run->positions, (char *)name, GUINT_TO_POINTER(run->items->len));
    }
    return builds;
}
