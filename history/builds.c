#include "history/builds.h"

#include "analysis/snapshot/gathering.h"
#include "analysis/snapshot/packing.h"
#include "analysis/snapshot/shards.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"
#include "model/labels.h"

#include <string.h>

bool series_key_equal(struct series_key a, struct series_key b)
{
    return g_str_equal(a.project, b.project) && g_str_equal(a.ci_job, b.ci_job) &&
           g_str_equal(a.branch, b.branch);
}

static void build_clear(void *data)
{
    struct history_build *build = data;
    g_free(build->id);
    g_ptr_array_unref(build->shards);
    g_free(build);
}

static int oldest_first(const void *a, const void *b)
{
    const struct stored_recording *x = a, *y = b;
    int order = COMPARE(x->start_unix_ns, y->start_unix_ns);
    return order ? order : strcmp(x->id, y->id);
}

static char *joint_id(const GPtrArray *shards)
{
    const struct stored_recording *first = shards->pdata[0];
    if (shards->len == 1)
        return g_strdup(first->id);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    FOR_ITEMS (const struct stored_recording, shard, shards)
        g_checksum_update(digest, (const guchar *)shard->id, -1);
    return g_strndup(g_checksum_get_string(digest), strlen(first->id));
}

static struct history_build *sum_shards(GPtrArray *shards)
{
    struct history_build *build = g_new(struct history_build, 1);
    *build = (struct history_build){joint_id(shards), g_ptr_array_ref(shards),
                                    *(struct stored_recording *)shards->pdata[0], .time_factor = 1};
    struct stored_recording *sum = &build->sum;
    for (guint i = 1; i < shards->len; i++) {
        const struct stored_recording *shard = shards->pdata[i];
        sum->succeeded &= shard->succeeded;
        sum->is_clean &= shard->is_clean;
        sum->has_cpu &= shard->has_cpu;
        sum->wall_ns = MAX(sum->wall_ns, shard->wall_ns);
        sum->own_wall_ns = MAX(sum->own_wall_ns, shard->own_wall_ns);
        sum->cpu_ns += shard->cpu_ns;
        sum->job_count += shard->job_count;
        sum->cache = *shard->cache ? shard->cache : sum->cache;
        sum->cache_hits += shard->cache_hits;
        sum->cache_misses += shard->cache_misses;
    }
    return build;
}

static int by_start(const void *a, const void *b)
{
    return oldest_first(&(*(struct history_build *const *)a)->sum,
                        &(*(struct history_build *const *)b)->sum);
}

GPtrArray *history_builds_list(struct store *store, const GArray *series, GError **error)
{
    GArray *recordings = store_list_recordings(store, series, error);
    if (!recordings)
        return NULL;
    g_array_sort(recordings, oldest_first);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct shard_candidate));
    FOR_ROWS (struct stored_recording, recording, recordings) {
        struct shard_candidate candidate = {recording, recording->labels, recording->command};
        g_array_append_val(candidates, candidate);
    }
    g_autoptr(GPtrArray) groups = shards_group(candidates);
    GPtrArray *builds = g_ptr_array_new_with_free_func(build_clear);
    FOR_ITEMS (GPtrArray, shards, groups)
        g_ptr_array_add(builds, sum_shards(shards));
    g_ptr_array_sort(builds, by_start); /* a first shard may have been run again */
    return builds;
}

GPtrArray *history_builds_of(struct store *store, struct series_key series, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof series);
    return history_builds_list(store, g_array_append_val(keys, series), error);
}

char *history_build_name(const struct history_build *build)
{
    const char *commit = label_get(build->sum.labels, LABEL_COMMIT);
    if (*commit)
        return g_strdup_printf("%.12s", commit);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(build->sum.start_unix_ns / NS_PER_S);
    return g_date_time_format(start, "%F %T");
}

const struct snapshot *history_build_load(struct store *store, struct snapshot_set *set,
                                          const struct history_build *build, GError **error)
{
    g_autofree char *name = history_build_name(build);
    g_autoptr(GPtrArray) shards = g_ptr_array_new();
    FOR_ITEMS (const struct stored_recording, recording, build->shards) {
        g_autoptr(GBytes) packed = store_read_packed(store, recording, error);
        const struct snapshot *shard =
            packed ? snapshot_set_unpack(set, packed, name, error) : NULL;
        if (!shard)
            return NULL;
        g_ptr_array_add(shards, (void *)shard);
    }
    return snapshot_set_join(set, (const struct snapshot *const *)shards->pdata, shards->len);
}

GPtrArray *history_builds_load(struct store *store, struct snapshot_set *set,
                               const GPtrArray *builds, GError **error)
{
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    FOR_ITEMS (const struct history_build, build, builds) {
        const struct snapshot *snapshot = history_build_load(store, set, build, error);
        if (!snapshot)
            return NULL;
        g_ptr_array_add(snapshots, (void *)snapshot);
    }
    return g_steal_pointer(&snapshots);
}
