#include "analysis/metrics/memory_use.h"

#include "base/arrays.h"
#include "base/order.h"

/* By then, the recorder has usually taken its next sample. */
#define NEXT_SAMPLE_NS 150000000

/* The samples, by process and then by time. */
struct samples {
    struct memory_level *all;
    uint32_t *first; /* by process id, and one more */
};

struct change {
    int64_t ts_ns, bytes;
};

static struct samples sort_samples(const struct recording *recording)
{
    struct samples samples = {g_new0(struct memory_level, recording->resident->len + 1),
                              g_new0(uint32_t, recording->process_count + 3)};
    FOR_ROWS (const struct resident_point, point, recording->resident)
        samples.first[point->sample.process + 2]++;
    for (uint32_t id = 1; id <= recording->process_count + 2; id++)
        samples.first[id] += samples.first[id - 1];
    FOR_ROWS (const struct resident_point, point, recording->resident)
        samples.all[samples.first[point->sample.process + 1]++] =
            (struct memory_level){point->ts_ns, point->sample.bytes};
    return samples;
}

static uint64_t held_at(const struct samples *samples, uint32_t process, int64_t ts_ns)
{
    uint32_t low = samples->first[process], high = samples->first[process + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (samples->all[middle].ts_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low > samples->first[process] ? samples->all[low - 1].bytes : 0;
}

static struct memory_level highest_sample(const struct samples *samples, uint32_t process)
{
    struct memory_level highest = {0};
    for (uint32_t i = samples->first[process]; i < samples->first[process + 1]; i++)
        if (samples->all[i].bytes >= highest.bytes)
            highest = samples->all[i];
    return highest;
}

/* Returns the highest of the exact peaks of the processes of @job, each with what those above it
 * held both before and after it ran. Sets @above, by process id, to the latter. */
static struct memory_level find_spike(const struct jobs *jobs, const struct job *job,
                                      const struct samples *samples, uint64_t *above)
{
    struct memory_level spike = {job->start_ns, 0};
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct process *parent = &jobs->recording->processes[process->parent];
        if (jobs->job_of[parent->id] == job->id && parent->end_ns >= process->end_ns &&
            parent->successor != process->id)
            above[process->id] =
                above[parent->id] +
                MIN(held_at(samples, parent->id, process->start_ns),
                    held_at(samples, parent->id, process->end_ns + NEXT_SAMPLE_NS));
        else if (parent->successor == process->id && jobs->job_of[parent->id] == job->id &&
                 jobs->recording->processes[parent->parent].end_ns >= process->end_ns)
            above[process->id] = above[parent->id];
        /* The peak of a fork includes the pages that it shares, which may be a driver's. */
        uint64_t bytes = process->usage.max_rss_bytes + (process->execed ? above[process->id] : 0);
        if (!process->execed && jobs->job_of[process->forked_by] != job->id)
            bytes -= MIN(bytes, jobs->recording->processes[process->forked_by].usage.max_rss_bytes);
        if (bytes <= spike.bytes)
            continue;
        struct memory_level highest = highest_sample(samples, process->id);
        spike = (struct memory_level){highest.bytes ? highest.ts_ns : process->start_ns, bytes};
    }
    spike.ts_ns = MIN(spike.ts_ns, job->end_ns);
    return spike;
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(a->ts_ns, b->ts_ns);
}

static void list_changes(const struct jobs *jobs, const struct job *job,
                         const struct samples *samples, GArray *changes)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        int64_t held = 0;
        for (uint32_t at = samples->first[process->id]; at < samples->first[process->id + 1];
             at++) {
            struct change change = {MIN(samples->all[at].ts_ns, process->end_ns),
                                    (int64_t)samples->all[at].bytes - held};
            g_array_append_val(changes, change);
            held += change.bytes;
        }
        if (held && process->end != PROCESS_RUNNING)
            g_array_append_vals(changes, &(struct change){process->end_ns, -held}, 1);
    }
}

static void add_levels(struct memory_use *use, const struct job *job, GArray *changes,
                       struct memory_level spike)
{
    g_array_append_vals(changes, &(struct change){spike.ts_ns, 0}, 1);
    g_array_sort(changes, by_time);
    int64_t held = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        held += change->bytes;
        if (change->ts_ns > job->end_ns)
            break;
        if (i + 1 < changes->len && change[1].ts_ns == change->ts_ns)
            continue;
        struct memory_level level = {change->ts_ns, (uint64_t)held};
        if (level.ts_ns == spike.ts_ns)
            level.bytes = MAX(level.bytes, spike.bytes);
        g_array_append_val(use->levels, level);
        use->of_job[job->id] = MAX(use->of_job[job->id], level.bytes);
    }
}

struct memory_use *memory_use_measure(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    bool is_sampled = recording->start.facts & FACT_RESIDENT;
    struct memory_use *use = g_new(struct memory_use, 1);
    *use = (struct memory_use){g_array_new(FALSE, FALSE, sizeof(struct memory_level)),
                               g_new0(uint32_t, jobs->count + 2), g_new0(uint64_t, jobs->count + 1),
                               g_new0(uint64_t, recording->process_count + 1)};
    struct samples samples = sort_samples(recording);
    g_autofree uint64_t *above = g_new0(uint64_t, recording->process_count + 1);
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        g_array_set_size(changes, 0);
        list_changes(jobs, job, &samples, changes);
        add_levels(use, job, changes,
                   is_sampled ? find_spike(jobs, job, &samples, above)
                              : (struct memory_level){job->start_ns, job->max_rss_bytes});
        use->first[id + 1] = use->levels->len;
    }
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (!jobs->job_of[id])
            use->of_driver[id] = is_sampled        ? highest_sample(&samples, id).bytes
                                 : process->execed ? process->usage.max_rss_bytes
                                                   : 0;
    }
    g_free(samples.all);
    g_free(samples.first);
    return use;
}

void memory_use_free(struct memory_use *use)
{
    g_array_unref(use->levels);
    g_free(use->first);
    g_free(use->of_job);
    g_free(use->of_driver);
    g_free(use);
}

void memory_use_assign(struct jobs *jobs)
{
    g_autoptr(memory_use) use = memory_use_measure(jobs);
    for (uint32_t id = 1; id <= jobs->count; id++)
        jobs->jobs[id].peak_rss_bytes = use->of_job[id];
}
