#include "analysis/metrics/memory_peak.h"

#include "base/order.h"

DEFINE_ID_ORDER(largest_first, struct job, peak_rss_bytes, DESCENDING)

void memory_peak_sort_jobs(const struct jobs *jobs, GArray *ids)
{
    g_array_sort_with_data(ids, largest_first, jobs->jobs);
}

GArray *memory_largest_jobs(const struct jobs *jobs)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (jobs->jobs[id].peak_rss_bytes)
            g_array_append_val(ids, id);
    memory_peak_sort_jobs(jobs, ids);
    return ids;
}

struct memory_peak memory_peak_find(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    struct memory_peak peak = {.jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (guint i = 0; i < recording->load->len; i++) {
        const struct load_point *point = &g_array_index(recording->load, struct load_point, i);
        if (point->sample.rss_bytes > peak.bytes) {
            peak.bytes = point->sample.rss_bytes;
            peak.ts_ns = point->ts_ns;
        }
    }
    /* One process may have risen above that between two samples; when, nobody knows. */
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (process->usage.max_rss_bytes > peak.bytes) {
            peak.bytes = process->usage.max_rss_bytes;
            peak.ts_ns = process->start_ns + (process->end_ns - process->start_ns) / 2;
        }
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (job->peak_rss_bytes > peak.bytes) {
            peak.bytes = job->peak_rss_bytes;
            peak.ts_ns = CLAMP(peak.ts_ns, job->start_ns, job->end_ns);
        }
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (job->peak_rss_bytes && job->start_ns <= peak.ts_ns && peak.ts_ns <= job->end_ns)
            g_array_append_val(peak.jobs, id);
    }
    memory_peak_sort_jobs(jobs, peak.jobs);
    return peak;
}
