#include "analysis/snapshot/gathering.h"

#include "analysis/snapshot/builder.h"
#include "base/arrays.h"
#include "base/order.h"

/* Returns a copy of @model that has no jobs yet. */
static struct snapshot *start_like(struct snapshot_set *set, const struct snapshot *model,
                                   const char *file)
{
    struct snapshot *snapshot = g_memdup2(model, sizeof *model);
    snapshot->file = g_intern_string(file);
    snapshot->command = g_strdup(model->command);
    snapshot->labels = g_strdupv(model->labels);
    snapshot->limits = g_ptr_array_copy(model->limits, NULL, NULL);
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        snapshot->blind_spots[aspect] = g_strdup(model->blind_spots[aspect]);
    snapshot->jobs = NULL;
    snapshot->job_count = 0;
    g_ptr_array_add(set->snapshots, snapshot);
    return snapshot;
}

static struct snapshot_job *add_job(GArray *jobs, const struct snapshot_job *job)
{
    struct snapshot_job copy = *job;
    copy.programs = g_memdup2(job->programs, job->program_count * sizeof *job->programs);
    copy.cache_use = g_memdup2(job->cache_use, sizeof *job->cache_use);
    return &g_array_index(g_array_append_val(jobs, copy), struct snapshot_job, jobs->len - 1);
}

static void take_jobs(struct snapshot *snapshot, GArray *jobs)
{
    snapshot->job_count = jobs->len;
    snapshot->jobs = (struct snapshot_job *)g_array_free(jobs, FALSE);
}

static const struct snapshot_job *drivers_of(const struct snapshot *snapshot)
{
    return &snapshot->jobs[snapshot->job_count - 1];
}

/* What one source lacks, the result lacks. */
static void inherit_faults(struct snapshot *snapshot, const struct snapshot *source)
{
    snapshot->has_files &= source->has_files;
    snapshot->has_cpu &= source->has_cpu;
    snapshot->has_versions &= source->has_versions;
    snapshot->has_queueing &= source->has_queueing;
    snapshot->gap_count = MAX(snapshot->gap_count, source->gap_count);
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        if (!snapshot->blind_spots[aspect])
            snapshot->blind_spots[aspect] = g_strdup(source->blind_spots[aspect]);
    }
}

static void add_all(struct snapshot_builder *builder, const struct id_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        snapshot_list_add(builder, list->ids[i]);
}

static const struct id_list *unite(struct snapshot_builder *builder, const struct id_list *a,
                                   const struct id_list *b)
{
    add_all(builder, a);
    add_all(builder, b);
    return snapshot_list_finish(builder);
}

static void join_totals(struct snapshot_builder *builder, struct snapshot *whole,
                        const struct snapshot *shard)
{
    inherit_faults(whole, shard);
    whole->start_unix_ns = MIN(whole->start_unix_ns, shard->start_unix_ns);
    whole->exit_code = whole->exit_code ? whole->exit_code : shard->exit_code;
    whole->hidden_failure = whole->hidden_failure ? whole->hidden_failure : shard->hidden_failure;
    whole->complete &= shard->complete;
    whole->is_live |= shard->is_live;
    whole->has_shell_driver |= shard->has_shell_driver;
    whole->cpu_ns += shard->cpu_ns;
    whole->jobs_ns += shard->jobs_ns;
    whole->wall_ns = MAX(whole->wall_ns, shard->wall_ns);
    whole->own_wall_ns = MAX(whole->own_wall_ns, shard->own_wall_ns);
    whole->critical_path_ns = MAX(whole->critical_path_ns, shard->critical_path_ns);
    whole->own_critical_path_ns = MAX(whole->own_critical_path_ns, shard->own_critical_path_ns);
    whole->peak_jobs = MAX(whole->peak_jobs, shard->peak_jobs);
    whole->peak_rss_bytes = MAX(whole->peak_rss_bytes, shard->peak_rss_bytes);
    whole->largest_rss_bytes = MAX(whole->largest_rss_bytes, shard->largest_rss_bytes);
    whole->steady_versions = unite(builder, whole->steady_versions, shard->steady_versions);
    whole->driver_inputs = unite(builder, whole->driver_inputs, shard->driver_inputs);
    whole->driver_outputs = unite(builder, whole->driver_outputs, shard->driver_outputs);
}

DEFINE_ORDER(by_start, struct snapshot_job, start_ns, ASCENDING)

const struct snapshot *snapshot_set_join(struct snapshot_set *set,
                                         const struct snapshot *const *shards, uint32_t count)
{
    if (count == 1)
        return shards[0];
    struct snapshot_builder builder;
    snapshot_builder_init(&builder, set);
    g_autofree char *file = g_strdup_printf("%s (%u shards)", shards[0]->file, count);
    struct snapshot *whole = start_like(set, shards[0], file);
    struct snapshot_job drivers = *drivers_of(shards[0]);
    for (uint32_t i = 1; i < count; i++) {
        join_totals(&builder, whole, shards[i]);
        drivers.cpu_ns += drivers_of(shards[i])->cpu_ns;
        drivers.products = unite(&builder, drivers.products, drivers_of(shards[i])->products);
    }
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct snapshot_job));
    for (uint32_t i = 0; i < count; i++) {
        for (const struct snapshot_job *job = shards[i]->jobs; !job->is_drivers; job++)
            add_job(jobs, job)->is_critical &=
                shards[i]->critical_path_ns == whole->critical_path_ns;
    }
    g_array_sort(jobs, by_start);
    add_job(jobs, &drivers);
    take_jobs(whole, jobs);
    snapshot_builder_clear(&builder);
    return whole;
}

/* Returns the ids of the steady versions of @snapshot, by the string id of the path. */
static uint32_t *index_steady(const struct snapshot_set *set, const struct snapshot *snapshot)
{
    uint32_t *steady = g_new0(uint32_t, snapshot_set_text_end(set));
    const struct id_list *list = snapshot->steady_versions;
    for (uint32_t i = 0; i < list->count; i++)
        steady[snapshot_set_version(set, list->ids[i])->path] = list->ids[i];
    return steady;
}

/* Each source had its own steady versions, so a job has to list all that it saw. */
static const struct id_list *all_versions(struct snapshot_builder *builder,
                                          const struct snapshot_job *job, const uint32_t *steady)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < job->own_versions->count; i++) {
        uint32_t path = snapshot_set_version(builder->set, job->own_versions->ids[i])->path;
        g_hash_table_add(listed, GUINT_TO_POINTER(path));
    }
    add_all(builder, job->own_versions);
    for (uint32_t i = 0; i < job->inputs->count; i++) {
        if (!g_hash_table_contains(listed, GUINT_TO_POINTER(job->inputs->ids[i])))
            snapshot_list_add(builder, steady[job->inputs->ids[i]]);
    }
    return snapshot_list_finish(builder);
}

static void scale_times(struct snapshot_job *job, double scale)
{
    job->cpu_ns = (int64_t)((double)job->cpu_ns * scale);
    job->wall_ns = (int64_t)((double)job->wall_ns * scale);
    job->own_ns = (int64_t)((double)job->own_ns * scale);
    job->end_ns = job->start_ns + job->wall_ns;
    job->pace.work_ns = (uint32_t)MIN(job->pace.work_ns * scale, UINT32_MAX);
    for (uint32_t i = 0; i < job->program_count; i++)
        job->programs[i].cpu_ns = (int64_t)((double)job->programs[i].cpu_ns * scale);
}

static void forget_schedule(struct snapshot_job *job)
{
    job->is_critical = job->needs_awaited = false;
    job->awaited = job->serial_make = 0;
}

struct snapshot *snapshot_set_gather(struct snapshot_set *set, const GArray *runs,
                                     const struct snapshot *whole, const struct snapshot *machine,
                                     const char *file)
{
    struct snapshot_builder builder;
    snapshot_builder_init(&builder, set);
    struct snapshot *snapshot = start_like(set, machine, file);
    snapshot->is_gathered = true;
    snapshot->steady_versions = snapshot_list_finish(&builder);
    snapshot->driver_inputs = snapshot->driver_outputs = snapshot->steady_versions;
    snapshot->wall_ns = snapshot->own_wall_ns = snapshot->jobs_ns = 0;
    snapshot->critical_path_ns = snapshot->own_critical_path_ns = 0;
    snapshot->peak_rss_bytes = snapshot->largest_rss_bytes = snapshot->slots = 0;
    snapshot->cpu_ns = drivers_of(whole)->cpu_ns;

    g_autoptr(GHashTable) steady = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct snapshot_job));
    FOR_ROWS (const struct gathered_run, run, runs) {
        if (!g_hash_table_contains(steady, run->from)) {
            g_hash_table_insert(steady, (void *)run->from, index_steady(set, run->from));
            inherit_faults(snapshot, run->from);
        }
        struct snapshot_job *job = add_job(jobs, run->job);
        job->own_versions = all_versions(&builder, job, g_hash_table_lookup(steady, run->from));
        scale_times(job, run->scale);
        forget_schedule(job);
        snapshot->cpu_ns += job->cpu_ns;
        snapshot->largest_rss_bytes = MAX(snapshot->largest_rss_bytes, job->max_rss_bytes);
    }
    add_job(jobs, drivers_of(whole));
    take_jobs(snapshot, jobs);
    snapshot_builder_clear(&builder);
    return snapshot;
}
