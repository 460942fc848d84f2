#include "history/summary.h"

#include "analysis/causes/causes.h"
#include "analysis/jobs/failures.h"
#include "analysis/names/unstable_names.h"
#include "analysis/snapshot/packing.h"
#include "analysis/tools/path_class.h"
#include "base/hash.h"
#include "model/labels.h"

#include <inttypes.h>
#include <string.h>

enum {
    ID_LETTERS = 20
};

struct series_key summary_series(char **labels)
{
    return (struct series_key){label_get(labels, LABEL_PROJECT), label_get(labels, LABEL_JOB),
                               label_get(labels, LABEL_BRANCH)};
}

/* It has only facts of the recording, so a later release, which may find other jobs, agrees. */
char *summary_id(const struct snapshot *snapshot)
{
    g_autofree char *facts = g_strdup_printf(
        "%" PRId64 " %" PRId64 " %" PRId64 "\n%s\n%s", snapshot->start_unix_ns, snapshot->wall_ns,
        snapshot->has_processes ? 0 : snapshot->jobs_ns, snapshot->cwd, snapshot->command);
    char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    id[ID_LETTERS] = '\0';
    return id;
}

char *summary_machine(const struct snapshot *snapshot)
{
    return g_strdup_printf("%s, %g CPUs, %s", snapshot->cpu_model, snapshot->cpus,
                           snapshot->backend);
}

bool summary_is_clean(struct build *build)
{
    g_autoptr(root_causes) causes = root_causes_find(build, NULL);
    return build_jobs(build)->count > 0 && (causes->is_clean || causes->obstacle);
}

/* A job's full name would not do, since that depends on which namesakes ran beside it. */
struct job_key summary_job_key(const struct snapshot_set *set, const struct snapshot_job *job)
{
    const char *first = NULL;
    for (uint32_t i = 0; i < job->outputs->count; i++) {
        const char *path = snapshot_set_text(set, job->outputs->ids[i]);
        if (*path != '/' && !path_is_depfile(path) && !path_is_log(path) &&
            (!first || strcmp(path, first) < 0))
            first = path;
    }
    g_autofree char *output = unstable_names_strip(first ? first : "");
    return (struct job_key){
        g_intern_string(snapshot_set_text(set, job->is_drivers ? job->name : job->plain_name)),
        g_intern_string(output)};
}

static guint key_hash(const void *key)
{
    return hash_bytes(key, sizeof(struct job_key));
}

static gboolean key_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct job_key)) == 0;
}

GHashTable *summary_job_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(key_hash, key_equal, g_free, free_value);
}

static GArray *list_runs(const struct snapshot_set *set, const struct snapshot *snapshot,
                         const struct jobs *jobs, struct stored_recording *recording)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct stored_run));
    g_autoptr(GHashTable) positions = summary_job_table_new(NULL);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct snapshot_job *job = &snapshot->jobs[i];
        struct job_key key = summary_job_key(set, job);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, &key));
        if (!position) {
            position = g_array_append_vals(runs, &(struct stored_run){key}, 1)->len;
            g_hash_table_insert(positions, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(position));
        }
        struct stored_run *run = &g_array_index(runs, struct stored_run, position - 1);
        run->cpu_ns += snapshot->has_cpu ? job->cpu_ns : job->wall_ns;
        run->wall_ns += job->wall_ns;
        run->failed |= !job->is_drivers && job_failed(jobs, &jobs->jobs[i + 1]);
        run->cache_hits += job->cache_result == CACHE_HIT;
        run->cache_misses += job->cache_result == CACHE_MISS;
        recording->cache_hits += job->cache_result == CACHE_HIT;
        recording->cache_misses += job->cache_result == CACHE_MISS;
        if (job->cache && job->cache_result != CACHE_UNKNOWN)
            recording->cache = snapshot_set_text(set, job->cache);
    }
    return runs;
}

bool summary_add(struct store *store, struct build *build, char **labels, int64_t start_unix_ns,
                 bool *is_new, GError **error)
{
    g_autoptr(GBytes) packed = snapshot_pack(build);
    g_autoptr(snapshot_set) set = snapshot_set_new();
    const struct snapshot *snapshot = snapshot_set_unpack(set, packed, "the recording", error);
    if (!snapshot)
        return false;
    g_autofree char *id = summary_id(snapshot), *machine = summary_machine(snapshot);
    struct stored_recording recording = {
        .series = summary_series(labels),
        .id = id,
        .start_unix_ns = start_unix_ns,
        .labels = labels,
        .command = snapshot->command,
        .machine = machine,
        .succeeded = snapshot_succeeded(snapshot),
        .is_clean = summary_is_clean(build),
        .has_cpu = snapshot->has_cpu,
        .wall_ns = snapshot->wall_ns,
        .own_wall_ns = snapshot->own_wall_ns,
        .cpu_ns = snapshot->has_cpu ? snapshot->cpu_ns : snapshot->jobs_ns,
        .job_count = snapshot->job_count - 1,
        .cache = "",
    };
    g_autoptr(GArray) runs = list_runs(set, snapshot, build_jobs(build), &recording);
    return store_add(store, &recording, runs, packed, is_new, error);
}
