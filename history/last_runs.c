#include "history/last_runs.h"

#include "analysis/snapshot/gathering.h"
#include "base/arrays.h"
#include "base/order.h"
#include "history/placing.h"
#include "history/summary.h"

#define BASE_NAME "the last run of each job"

/* The jobs with one key. Both sides get as many of them. */
struct wanted_job {
    bool has_hit;
    guint count, found;
    const struct snapshot *from; /* NULL until its run is found */
};

struct source {
    const struct history_build *build;
    guint runs;
};

bool last_runs_are_needless(const struct comparison *comparison, bool are_whole)
{
    for (uint32_t i = 0; i < comparison->job_count && comparison->comparable; i++) {
        const struct snapshot_job *base = comparison->jobs[i].base, *new = comparison->jobs[i].new;
        if (!base || !new ? !are_whole
                          : (base->cache_result == CACHE_HIT) != (new->cache_result == CACHE_HIT))
            return false;
    }
    return comparison->comparable;
}

/* Returns a table from the key of each job of @snapshot to a struct wanted_job. */
static GHashTable *index_jobs(const struct snapshot_set *set, const struct snapshot *snapshot)
{
    GHashTable *jobs = summary_job_table_new(g_free);
    for (const struct snapshot_job *job = snapshot->jobs; !job->is_drivers; job++) {
        struct job_key key = summary_job_key(set, job);
        struct wanted_job *wanted = g_hash_table_lookup(jobs, &key);
        if (!wanted)
            g_hash_table_insert(jobs, g_memdup2(&key, sizeof key),
                                wanted = g_new0(struct wanted_job, 1));
        wanted->count++;
        wanted->has_hit |= job->cache_result == CACHE_HIT;
    }
    return jobs;
}

static GArray *list_wanted(GHashTable *jobs)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct stored_run));
    GHashTableIter iter;
    void *key, *wanted;
    for (g_hash_table_iter_init(&iter, jobs); g_hash_table_iter_next(&iter, &key, &wanted);) {
        struct stored_run run = {*(struct job_key *)key,
                                 .cache_hits = ((struct wanted_job *)wanted)->has_hit};
        g_array_append_val(runs, run);
    }
    return runs;
}

DEFINE_ORDER(most_runs_first, struct source, runs, DESCENDING)
DEFINE_ORDER(latest_first, struct source, build->sum.start_unix_ns, DESCENDING)

static int64_t last_start_ns(const struct history_build *build)
{
    int64_t start_ns = INT64_MIN;
    FOR_ITEMS (const struct stored_recording, shard, build->shards)
        start_ns = MAX(start_ns, shard->start_unix_ns);
    return start_ns;
}

/* Returns the builds that have the runs, those with the most first. */
static GArray *find_sources(const struct series *series, guint first, guint count, GHashTable *jobs,
                            GError **error)
{
    g_autoptr(GArray) wanted = list_wanted(jobs);
    g_autoptr(GHashTable) counts = store_find_last_runs(
        series->store, series->key, wanted, series_at(series, first)->sum.start_unix_ns,
        MIN(last_start_ns(series_at(series, count - 1)), INT64_MAX - 1) + 1, error);
    if (!counts)
        return NULL;
    GArray *sources = g_array_new(FALSE, FALSE, sizeof(struct source));
    for (guint i = count; i-- > first;) {
        struct source source = {series_at(series, i)};
        FOR_ITEMS (const struct stored_recording, shard, source.build->shards)
            source.runs += GPOINTER_TO_UINT(g_hash_table_lookup(counts, shard->id));
        if (source.runs)
            g_array_append_val(sources, source);
    }
    g_array_sort(sources, most_runs_first);
    return sources;
}

/* Takes from @from the runs that no later build had. */
static void take_runs(const struct snapshot_set *set, const struct snapshot *from, double scale,
                      GHashTable *jobs, GArray *runs)
{
    g_autoptr(GHashTable) offered = index_jobs(set, from);
    for (const struct snapshot_job *job = from->jobs; !job->is_drivers; job++) {
        struct job_key key = summary_job_key(set, job);
        struct wanted_job *wanted = g_hash_table_lookup(jobs, &key);
        const struct wanted_job *offer = g_hash_table_lookup(offered, &key);
        if (!wanted || wanted->has_hit != offer->has_hit ||
            (wanted->from && wanted->from != from) || wanted->found == wanted->count)
            continue;
        wanted->from = from;
        wanted->found++;
        g_array_append_vals(runs, &(struct gathered_run){from, job, scale}, 1);
    }
}

/* Sorts the jobs of @new into those that have a run, and the others. */
static void sort_jobs(const struct snapshot_set *set, const struct snapshot *new, GHashTable *jobs,
                      GArray *paired, GArray *unpaired)
{
    for (const struct snapshot_job *job = new->jobs; !job->is_drivers; job++) {
        struct job_key key = summary_job_key(set, job);
        struct wanted_job *wanted = g_hash_table_lookup(jobs, &key);
        g_array_append_vals(wanted->found ? paired : unpaired, &(struct gathered_run){new, job, 1},
                            1);
        wanted->found -= wanted->found > 0;
    }
}

static int64_t work_ns(const GArray *runs)
{
    int64_t sum = 0;
    FOR_ROWS (const struct gathered_run, run, runs)
        sum += run->from->has_cpu ? run->job->cpu_ns : run->job->wall_ns;
    return sum;
}

/* Moves the jobs that are surely new from @unpaired to @paired, if they cost @least_ns. A hit may
 * lack a run only because it was never a hit before. */
static void keep_added(GArray *paired, GArray *unpaired, double least_ns)
{
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    FOR_ROWS (const struct gathered_run, run, unpaired)
        g_array_append_vals(run->job->cache_result == CACHE_HIT ? hits : added, run, 1);
    if ((double)work_ns(added) < least_ns)
        return;
    g_array_append_vals(paired, added->data, added->len);
    g_array_append_vals(g_array_set_size(unpaired, 0), hits->data, hits->len);
}

const struct history_build *last_runs_whole(const struct series *series, guint count)
{
    guint first = count - MIN(count, LAST_RUNS_BUILDS);
    while (count > first && !series_at(series, count - 1)->is_whole)
        count--;
    return count > first ? series_at(series, count - 1) : NULL;
}

/* Returns the runs that @sources, the latest first, have for @jobs. */
static GArray *load_runs(const struct series *series, struct snapshot_set *set,
                         const GArray *sources, GHashTable *jobs, GError **error)
{
    double time_factor = g_array_index(sources, struct source, 0).build->time_factor;
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    FOR_ROWS (const struct source, source, sources) {
        const struct snapshot *from = history_build_load(series->store, set, source->build, error);
        if (!from)
            return NULL;
        take_runs(set, from, time_factor / source->build->time_factor, jobs, runs);
    }
    return g_steal_pointer(&runs);
}

bool last_runs_find(const struct series *series, guint count, struct snapshot_set *set,
                    const struct snapshot *new, bool is_whole, double least_added,
                    struct last_runs *found, GError **error)
{
    *found = (struct last_runs){0};
    guint first = count - MIN(count, LAST_RUNS_BUILDS);
    g_autoptr(GHashTable) jobs = index_jobs(set, new);
    g_autoptr(GArray) sources = find_sources(series, first, count, jobs, error);
    if (!sources || !sources->len)
        return sources != NULL;
    /* Only with a whole build, and all sources, does a job without a run have to be new. */
    const struct history_build *whole =
        sources->len <= LAST_RUNS_SOURCES ? last_runs_whole(series, count) : NULL;
    g_array_sort(g_array_set_size(sources, MIN(sources->len, LAST_RUNS_SOURCES)), latest_first);
    placing_free(placing_new(series, count)); /* for the time factors */
    g_autoptr(GArray) runs = load_runs(series, set, sources, jobs, error);
    if (!runs || !runs->len || (is_whole && runs->len * 4 < new->job_count - 1))
        return runs != NULL;

    g_autoptr(GArray) paired = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    g_autoptr(GArray) unpaired = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    sort_jobs(set, new, jobs, paired, unpaired);
    if (whole)
        keep_added(paired, unpaired, is_whole ? 0 : least_added * (double)whole->sum.cpu_ns);
    const struct snapshot *machine = g_array_index(runs, struct gathered_run, 0).from;
    struct snapshot *base = snapshot_set_gather(set, runs, new, machine, BASE_NAME);
    if (!whole && work_ns(unpaired) > work_ns(paired) && !base->blind_spots[ASPECT_WORK])
        base->blind_spots[ASPECT_WORK] =
            g_strdup("most of the work has no earlier run; add a clean build to the history");
    *found = (struct last_runs){base, snapshot_set_gather(set, paired, new, new, new->file),
                                g_array_index(sources, struct source, 0).build, unpaired->len,
                                work_ns(unpaired)};
    return true;
}

void last_runs_without_any(const struct series *series, guint count, struct snapshot_set *set,
                           const struct snapshot *new, double least_added, struct last_runs *found)
{
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    g_autoptr(GArray) unpaired = g_array_new(FALSE, FALSE, sizeof(struct gathered_run));
    const struct history_build *whole = last_runs_whole(series, count);
    for (const struct snapshot_job *job = new->jobs; !job->is_drivers; job++) {
        if (!whole || job->cache_result == CACHE_HIT)
            return;
        g_array_append_vals(unpaired, &(struct gathered_run){new, job, 1}, 1);
    }
    if (whole)
        keep_added(added, unpaired, least_added * (double)whole->sum.cpu_ns);
    *found = (struct last_runs){snapshot_set_gather(set, none, new, new, BASE_NAME),
                                snapshot_set_gather(set, added, new, new, new->file),
                                series_at(series, count - 1), unpaired->len, work_ns(unpaired)};
}
