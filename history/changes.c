#include "history/changes.h"

#include "analysis/compare/comparison.h"
#include "base/arrays.h"
#include "base/statistics.h"
#include "history/last_runs.h"

#include <math.h>

enum {
    CAUSES_KEPT = 3,
    WHOLE_TRIES = 3, /* another project's builds may lie between */
};

/* Without the contents of files, a job that looks the same may have been edited. */
#define UNSEEN_EDIT_ERROR 0.02

char **changes_describe(const struct series *series, const GPtrArray *groups)
{
    g_autoptr(GStrvBuilder) causes = g_strv_builder_new();
    FOR_FIRST_ITEMS (const struct cause_group, group, groups, CAUSES_KEPT) {
        g_autofree char *text = series->wording.group(group);
        g_strv_builder_add(causes, text);
    }
    return g_strv_builder_end(causes);
}

/*
 * A gate gives a visible cause the benefit of the doubt about the machine. A trend must not, or
 * what it misjudges in one build stays in all later ones.
 */
static struct interval with_all_doubt(const struct comparison *comparison)
{
    double changed_ns = 0;
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        const struct job_change *job = &comparison->jobs[i];
        changed_ns += job->counts && job->new ? job->base_cost.work_ns : 0;
    }
    double error = comparison->machine.error * changed_ns / (comparison->base_work_ns + 1);
    double margin = Z_95 * (comparison->has_versions ? error : MAX(error, UNSEEN_EDIT_ERROR));
    struct interval change = comparison->work_change;
    return (struct interval){change.estimate, MIN(change.low, change.estimate - margin),
                             MAX(change.high, change.estimate + margin)};
}

static void take_result(const struct series *series, const struct comparison *comparison,
                        const struct history_build *base, struct stored_change *change)
{
    change->base = base->id;
    change->is_by_job = side_latest(comparison->base)->is_gathered;
    change->base_cpu_ns = comparison->base_work_ns;
    change->cpu = with_all_doubt(comparison);
    if (!change->is_by_job)
        change->wall = comparison->metrics[METRIC_WALL].change;
    change->time_factor = exp(comparison->machine.log_factor);
    g_auto(GStrv) groups = changes_describe(series, comparison->groups);
    g_autofree char *schedule = change->is_by_job ? NULL : series->wording.schedule(comparison);
    g_autoptr(GStrvBuilder) causes = g_strv_builder_new();
    g_strv_builder_addv(causes, (const char **)groups);
    if (schedule)
        g_strv_builder_add(causes, schedule);
    g_strfreev(change->causes);
    change->causes = g_strv_builder_end(causes);
}

bool changes_shards_agree(const struct comparison *comparison, guint base_shards, guint new_shards)
{
    return base_shards == new_shards ||
           (base_shards < new_shards &&
            comparison->base_work_ns >= WHOLE_SHARE * comparison->new_work_ns);
}

/* A whole build goes against the last whole one, which shows removed jobs and the wall time too. */
static bool compare_directly(const struct series *series, guint at, struct snapshot_set *set,
                             const struct snapshot *new, struct stored_change *change,
                             GError **error)
{
    const struct history_build *build = series_at(series, at);
    guint tries = build->is_whole ? WHOLE_TRIES : 1;
    for (guint i = at; i-- > 0 && tries > 0 && !*change->base;) {
        const struct history_build *earlier = series_at(series, i);
        bool only_looked_whole = earlier->change && earlier->change->is_by_job &&
                                 series_has_far_fewer_jobs(earlier, build);
        if (build->is_whole && (!earlier->is_whole || only_looked_whole))
            continue;
        tries--;
        if (earlier->shards->len > build->shards->len) /* some may not have come yet */
            break;
        const struct snapshot *base = history_build_load(series->store, set, earlier, error);
        if (!base)
            return false;
        g_autoptr(comparison) comparison =
            comparison_new(set, (struct side){&base, 1}, (struct side){&new, 1});
        if (changes_shards_agree(comparison, earlier->shards->len, build->shards->len) &&
            last_runs_are_needless(comparison, build->is_whole))
            take_result(series, comparison, earlier, change);
    }
    return true;
}

static bool measure(const struct series *series, guint at, struct stored_change *change,
                    GError **error)
{
    const struct history_build *build = series_at(series, at);
    if (!build->sum.job_count) {
        change->base = change->previous;
        change->is_by_job = true;
        return true;
    }
    g_autoptr(snapshot_set) set = snapshot_set_new();
    const struct snapshot *new = history_build_load(series->store, set, build, error);
    if (!new || !compare_directly(series, at, set, new, change, error))
        return false;
    struct last_runs runs = {0};
    if (!*change->base && !last_runs_find(series, at, set, new, build->is_whole, 0, &runs, error))
        return false;
    if (runs.base) {
        g_autoptr(comparison) comparison =
            comparison_new(set, (struct side){&runs.base, 1}, (struct side){&runs.new, 1});
        take_result(series, comparison, runs.latest, change);
    } else if (!*change->base && !build->is_whole) { /* as when all are hits for the first time */
        change->base = change->previous;
        change->is_by_job = true;
    }
    return true;
}

bool changes_complete(struct series *series, guint limit, GError **error)
{
    guint first = series->builds->len;
    while (first > 1 && limit > 0)
        limit -= !series_at(series, --first)->change;
    for (guint at = MAX(first, 1); at < series->builds->len; at++) {
        struct history_build *build = series_at(series, at);
        if (build->change)
            continue;
        struct stored_change *change = g_new(struct stored_change, 1);
        *change =
            (struct stored_change){series->key, build->id,        series_at(series, at - 1)->id,
                                   "",          .time_factor = 1, .causes = g_new0(char *, 1)};
        g_ptr_array_add(series->changes, change);
        if (!measure(series, at, change, error))
            return false;
        build->change = change;
    }
    return true;
}

bool changes_update(struct store *store, struct series_key key, struct wording wording,
                    GError **error)
{
    g_autoptr(GPtrArray) builds = history_builds_of(store, key, error);
    g_autoptr(series) series = builds ? series_new(store, key, builds, wording, error) : NULL;
    return series && changes_complete(series, G_MAXUINT, error) &&
           store_add_changes(store, series->changes, error);
}
