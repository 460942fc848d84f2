/* Jobs that could run together, and that together would not fit in memory. */
#include "analysis/findings/memory_limit.h"

#include "analysis/metrics/memory_peak.h"

enum {
    MAX_CANDIDATES = 1024, /* only the largest jobs are considered */
};

/* The largest jobs that could have run at one moment, as far as the first that does not fit. */
struct job_group {
    GArray *jobs;
    uint64_t bytes;
};

static uint64_t room_bytes(const struct finding_context *context)
{
    return context->recording->start.memory_bytes / 10 * 9;
}

/* Fills @group with up to @limit jobs ready or running at @ts_ns; true if they do not fit. */
static bool gather(const struct finding_context *context, const GArray *largest, int64_t ts_ns,
                   guint limit, struct job_group *group)
{
    uint64_t room = room_bytes(context);
    group->bytes = 0;
    g_array_set_size(group->jobs, 0);
    for (guint i = 0; i < largest->len && group->jobs->len < limit && group->bytes <= room; i++) {
        const struct job *job = &context->jobs->jobs[g_array_index(largest, uint32_t, i)];
        if (context->graph->nodes[job->id].ready_ns <= ts_ns && ts_ns < job->end_ns) {
            g_array_append_val(group->jobs, job->id);
            group->bytes += job->peak_rss_bytes;
        }
    }
    return group->bytes > room;
}

static uint32_t safe_slots(const struct job_group *group)
{
    return MAX(group->jobs->len - 1, 1);
}

/* Smaller jobs would let a build that keeps to the limit go faster. One above it has no gain. */
static void report(struct finding_context *context, const struct job_group *group, uint32_t wanted)
{
    uint32_t safe = safe_slots(group);
    bool is_above = context->pricing->slots > safe;
    int64_t safe_ns = context_replay_ns(context, &(struct scenario){.slots = safe}, NULL);
    int64_t free_ns = is_above
                          ? context->replay_ns
                          : context_replay_ns(context, &(struct scenario){.slots = wanted}, NULL);
    int64_t price_ns = MAX(safe_ns - free_ns, 0);
    struct finding *finding =
        context_report(context, is_above ? 0 : price_ns, "Memory limits the safe -j to %u", safe);
    finding->is_upper_bound = finding->cost_ns > 0;
    g_array_append_vals(finding->jobs, group->jobs->data, group->jobs->len);
    finding_evidence(finding,
                     "%u of the largest jobs can run together and need %s, of the %s there is",
                     group->jobs->len, units_bytes(group->bytes).text,
                     units_bytes(context->recording->start.memory_bytes).text);
    FOR_FIRST_ROWS (const uint32_t, id, group->jobs, EXAMPLES_PER_FINDING) {
        const struct job *job = &context->jobs->jobs[*id];
        finding_evidence(finding, "%s needs %s", job->name, units_bytes(job->peak_rss_bytes).text);
    }
    if (price_ns)
        finding_evidence(finding, "keeping to that limit costs %s", units_duration(price_ns).text);
    const struct program *scheduler = context_scheduler(context);
    bool has_pools = scheduler && scheduler->tool->jobs.by_default == DEFAULT_NINJA;
    finding_advise(finding, "%s %s, or %s.", is_above ? "Go down to" : "Go no higher than",
                   scheduler ? context_slots_option(scheduler, safe).text
                             : units_printf("%u at a time", safe).text,
                   has_pools ? "put the largest jobs in a pool of their own"
                             : "make the largest jobs smaller");
}

static GArray *largest_jobs(const struct finding_context *context)
{
    GArray *largest = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; context->recording->start.memory_bytes && id <= context->jobs->count;
         id++)
        g_array_append_val(largest, id);
    memory_peak_sort_jobs(context->jobs, largest);
    return g_array_set_size(largest, MIN(largest->len, MAX_CANDIDATES));
}

/* Fills @group with the fewest jobs, of up to @wanted, that do not fit; false if all do. */
static bool find_worst(const struct finding_context *context, const GArray *largest,
                       uint32_t wanted, struct job_group *group)
{
    /* The worst group is at a moment when one of its jobs became ready. */
    guint limit = wanted;
    int64_t worst_ns = -1;
    FOR_ROWS (const uint32_t, id, largest) {
        int64_t ts_ns = context->graph->nodes[*id].ready_ns;
        if (gather(context, largest, ts_ns, limit, group)) {
            worst_ns = ts_ns;
            limit = group->jobs->len - 1;
        }
    }
    return worst_ns >= 0 && gather(context, largest, worst_ns, wanted, group);
}

uint32_t memory_limit_slots(const struct finding_context *context, uint32_t wanted)
{
    g_autoptr(GArray) largest = largest_jobs(context);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct job_group group = {ids};
    return find_worst(context, largest, wanted, &group) ? safe_slots(&group) : wanted;
}

static void find(struct finding_context *context)
{
    g_autoptr(GArray) largest = largest_jobs(context);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct job_group group = {ids};
    uint32_t wanted = MAX(context->cores, context->is_elsewhere ? MIN(context->pricing->slots,
                                                                      context->jobs->lane_count)
                                                                : context->jobs->lane_count);
    uint32_t safe = wanted;
    if (find_worst(context, largest, wanted, &group)) {
        report(context, &group, wanted);
        safe = safe_slots(&group);
    }

    /* Those that were left out can matter only if the largest would not fit together. */
    uint64_t bytes = 0;
    FOR_FIRST_ROWS (const uint32_t, id, largest, safe)
        bytes += context->jobs->jobs[*id].peak_rss_bytes;
    if (context->jobs->count > largest->len && safe > 1 && bytes > room_bytes(context))
        context_note_limit(context);
}

const struct finding_kind memory_limit_finding = {
    "memory-limit", find, .needs = ASPECT_MEMORY, .is_about_memory = true,
    .limit = "Only the 1024 largest jobs were tried together, so memory may allow fewer jobs at "
             "once than the findings say."};
