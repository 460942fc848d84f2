#include "history/job_trend.h"

#include "analysis/compare/comparison.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/statistics.h"
#include "history/changes.h"
#include "history/summary.h"

#include <math.h>

enum {
    MOST_COMPARISONS = 12, /* stored changes are of whole builds, so these are made on the spot */
    WINDOW = 5,            /* builds on each side of a possible step */
};

#define DRIFT_ERROR 0.01 /* of the change between two builds that were not compared */

struct job_sum job_trend_sum(const struct history_build *build, GHashTable *sums)
{
    struct job_sum all = {0};
    FOR_ITEMS (const struct stored_recording, shard, build->shards) {
        const struct job_sum *sum = g_hash_table_lookup(sums, shard->id);
        if (sum)
            all = (struct job_sum){all.jobs + sum->jobs, all.full_runs + sum->full_runs,
                                   all.cpu_ns + sum->cpu_ns, MAX(all.wall_ns, sum->wall_ns)};
    }
    return all;
}

bool job_trend_wants(GHashTable *wanted, const struct comparison *comparison,
                     const struct job_change *job)
{
    if (!wanted)
        return true;
    struct job_key key = summary_job_key(comparison->set, job->new ? job->new : job->base);
    return g_hash_table_contains(wanted, &key);
}

char **job_trend_describe(const struct series *series, GHashTable *wanted,
                          const struct comparison *comparison)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    FOR_ITEMS (struct cause_group, group, comparison->groups) {
        bool has_wanted = false;
        FOR_ITEMS (const struct job_change, job, group->jobs)
            has_wanted = has_wanted || job_trend_wants(wanted, comparison, job);
        if (has_wanted)
            g_ptr_array_add(groups, group);
    }
    return changes_describe(series, groups);
}

static double median_of(const struct placed_builds *placed, guint first, guint end)
{
    g_autoptr(GArray) values = observations_new();
    for (guint i = first; i < end; i++)
        observations_add(values, placed_point(placed, i)->measured, 1);
    return observations_median(values);
}

struct suspect {
    guint at;
    double score;
};

DEFINE_ORDER(likeliest_first, struct suspect, score, DESCENDING)

/* A step shows both between two builds and between the few on each side. */
static GArray *rank_suspects(const struct placed_builds *placed)
{
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    for (guint at = 1, count = placed->points->len; at < count; at++) {
        double lasting = median_of(placed, at, MIN(at + WINDOW, count)) -
                         median_of(placed, at - MIN(at, WINDOW), at);
        double jump = placed_point(placed, at)->measured - placed_point(placed, at - 1)->measured;
        g_array_append_vals(suspects, &(struct suspect){at, lasting * jump}, 1);
    }
    g_array_sort(suspects, likeliest_first);
    return suspects;
}

static bool compare_at(const struct series *series, const struct placed_builds *placed, guint at,
                       GHashTable *wanted, GPtrArray *causes, GError **error)
{
    g_autoptr(snapshot_set) set = snapshot_set_new();
    const struct snapshot *new =
        history_build_load(series->store, set, placed->builds->pdata[at], error);
    const struct snapshot *base =
        new ? history_build_load(series->store, set, placed->builds->pdata[at - 1], error) : NULL;
    if (!base)
        return false;
    g_autoptr(comparison) comparison =
        comparison_new(set, (struct side){&base, 1}, (struct side){&new, 1});
    struct interval change = {0};
    double base_ns = 1;
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        const struct job_change *job = &comparison->jobs[i];
        if (!job_trend_wants(wanted, comparison, job))
            continue;
        base_ns += job->base_cost.work_ns;
        if (job->counts)
            change =
                (struct interval){change.estimate + job->work_ns.estimate,
                                  change.low + job->work_ns.low, change.high + job->work_ns.high};
    }
    level_set_change(
        placed_point(placed, at),
        (struct interval){change.estimate / base_ns, change.low / base_ns, change.high / base_ns});
    causes->pdata[at] = job_trend_describe(series, wanted, comparison);
    return true;
}

bool job_trend_place(const struct series *series, struct placing *placing, GHashTable *wanted,
                     GHashTable *sums, GPtrArray *causes, GError **error)
{
    struct placed_builds placed = placed_builds_new();
    int64_t usual_jobs = 1;
    FOR_ITEMS (const struct history_build, build, placing->cpu.builds) {
        struct job_sum sum = job_trend_sum(build, sums);
        if (sum.full_runs < sum.jobs || sum.jobs < (build->is_whole ? 1 : usual_jobs))
            continue;
        usual_jobs = sum.jobs;
        struct level_point point = placing_point(build, (double)sum.cpu_ns / build->time_factor);
        point.machine = "";
        point.change_error = DRIFT_ERROR;
        placed_builds_add(&placed, build, point);
    }
    placed_builds_clear(&placing->cpu);
    placed_builds_clear(&placing->wall);
    placing->cpu = placed;
    placing->wall = placed_builds_new();

    g_ptr_array_set_size(causes, (int)placed.builds->len);
    g_autoptr(GArray) suspects = rank_suspects(&placed);
    FOR_FIRST_ROWS (const struct suspect, suspect, suspects, MOST_COMPARISONS) {
        if (!compare_at(series, &placed, suspect->at, wanted, causes, error))
            return false;
    }
    placing->cpu.growth_error =
        levels_fit((struct level_point *)placed.points->data, placed.points->len);
    return true;
}
