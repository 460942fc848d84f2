#include "history/trend.h"

#include "analysis/compare/comparison.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/statistics.h"
#include "history/changes.h"
#include "history/job_trend.h"
#include "history/summary.h"

#include <math.h>

enum {
    MOST_MISSING = 20, /* changes that a reader works out; `history add` stores them all */
    END_BUILDS = 3,    /* compared at each end of a stretch of creep */
    CREEPING_JOBS = 10,
};

#define SMALLEST_STEP 0.03
#define SMALLEST_WALL_STEP 0.1
#define SMALLEST_CREEP 0.02

static const struct level_point *points_of(const struct placed_builds *placed)
{
    return (const struct level_point *)placed->points->data;
}

static double rise_between(const struct placed_builds *placed, guint from, guint to)
{
    return placed_point(placed, to)->level - placed_point(placed, from)->level;
}

static struct interval growth_of(const struct placed_builds *placed)
{
    double rise = placed->points->len ? rise_between(placed, 0, placed->points->len - 1) : 0;
    double margin = Z_95 * placed->growth_error;
    return (struct interval){expm1(rise), expm1(rise - margin), expm1(rise + margin)};
}

static void add_step(struct history_trend *self, const struct placed_builds *placed, guint at,
                     enum metric_kind metric)
{
    static char *none[] = {NULL};
    const struct history_build *build = placed->builds->pdata[at];
    char **causes = self->causes->len ? self->causes->pdata[at]
                    : build->change   ? build->change->causes
                                      : NULL;
    struct history_step step = {placed->builds->pdata[at - 1], build, metric,
                                expm1(rise_between(placed, at - 1, at)), causes ? causes : none};
    g_array_append_val(self->steps, step);
}

DEFINE_ORDER(oldest_first, struct history_step, build->sum.start_unix_ns, ASCENDING)

static bool has_step_in(const GArray *steps, const struct history_build *after,
                        const struct history_build *until)
{
    FOR_ROWS (const struct history_step, step, steps) {
        int64_t start_ns = step->build->sum.start_unix_ns;
        if (start_ns > after->sum.start_unix_ns && start_ns <= until->sum.start_unix_ns)
            return true;
    }
    return false;
}

/* A machine that is busy for a while passes for a step in wall time, unless the comparison is sure.
 */
static void find_wall_steps(struct history_trend *self)
{
    const struct placed_builds *wall = &self->placing->wall;
    for (guint at = 1; at < wall->points->len; at++) {
        const struct level_point *point = placed_point(wall, at);
        if (fabs(point->change) > Z_95 * point->change_error &&
            levels_step_at(points_of(wall), wall->points->len, at, SMALLEST_WALL_STEP) &&
            !has_step_in(self->steps, wall->builds->pdata[at - 1], wall->builds->pdata[at]))
            add_step(self, wall, at, METRIC_WALL);
    }
    g_array_sort(self->steps, oldest_first);
}

/* Builds from the first to the last, between two steps. */
struct stretch {
    guint first, last;
};

/* Returns the stretch that moved furthest. */
static struct stretch find_cpu_steps(struct history_trend *self)
{
    const struct placed_builds *cpu = &self->placing->cpu;
    struct stretch furthest = {0};
    double stepped = 0;
    for (guint at = 1, first = 0; at <= cpu->points->len; at++) {
        bool is_end = at == cpu->points->len;
        if (!is_end && !levels_step_at(points_of(cpu), cpu->points->len, at, SMALLEST_STEP))
            continue;
        if (fabs(rise_between(cpu, first, at - 1)) >
            fabs(rise_between(cpu, furthest.first, furthest.last)))
            furthest = (struct stretch){first, at - 1};
        first = at;
        if (!is_end) {
            add_step(self, cpu, at, METRIC_CPU);
            stepped += rise_between(cpu, at - 1, at);
        }
    }
    self->stepped = expm1(stepped);
    return furthest;
}

DEFINE_ORDER(most_growth_first, struct creeping_job, change_ns, DESCENDING)
DEFINE_ORDER(least_growth_first, struct creeping_job, change_ns, ASCENDING)

static void creeping_job_clear(void *data)
{
    g_free(((struct creeping_job *)data)->name);
}

static void list_creeping_jobs(struct creep *creep, const struct comparison *comparison,
                               GHashTable *wanted)
{
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        const struct job_change *job = &comparison->jobs[i];
        if (job->status != CHANGE_SAME && job->work_ns.estimate * creep->change > 0 &&
            job_trend_wants(wanted, comparison, job)) {
            struct creeping_job row = {g_strdup(job->name), job->base_cost.work_ns,
                                       job->work_ns.estimate};
            g_array_append_val(creep->jobs, row);
        }
    }
    g_array_sort(creep->jobs, creep->change > 0 ? most_growth_first : least_growth_first);
    g_array_set_size(creep->jobs, MIN(creep->jobs->len, CREEPING_JOBS));
}

/* No one build shows creep, so the two ends of its stretch are compared. */
static bool explain_creep(struct history_trend *self, const struct series *series,
                          struct stretch stretch, GHashTable *wanted, GError **error)
{
    const struct placed_builds *cpu = &self->placing->cpu;
    double rise = cpu->points->len ? rise_between(cpu, stretch.first, stretch.last) : 0;
    if (fabs(rise) < MAX(SMALLEST_CREEP, cpu->growth_error))
        return true;
    self->creep.from = cpu->builds->pdata[stretch.first];
    self->creep.to = cpu->builds->pdata[stretch.last];
    self->creep.change = expm1(rise);

    g_autoptr(GPtrArray) whole = g_ptr_array_new(), ends = g_ptr_array_new();
    for (guint i = stretch.first; i <= stretch.last; i++) {
        if (wanted || ((struct history_build *)cpu->builds->pdata[i])->is_whole)
            g_ptr_array_add(whole, cpu->builds->pdata[i]);
    }
    if (whole->len < 2)
        return true;
    guint count = CLAMP(whole->len / 10, 1, END_BUILDS);
    for (guint i = 0; i < 2 * count; i++) /* the latest first, so that paths are spelled as now */
        g_ptr_array_add(ends, whole->pdata[i < count ? whole->len - count + i : i - count]);
    g_autoptr(snapshot_set) set = snapshot_set_new();
    g_autoptr(GPtrArray) loaded = history_builds_load(series->store, set, ends, error);
    if (!loaded)
        return false;
    const struct snapshot *const *snapshots = (const struct snapshot *const *)loaded->pdata;
    g_autoptr(comparison) comparison = comparison_new(set, (struct side){snapshots + count, count},
                                                      (struct side){snapshots, count});
    list_creeping_jobs(&self->creep, comparison, wanted);
    g_strfreev(self->creep.causes);
    self->creep.causes = job_trend_describe(series, wanted, comparison);
    return true;
}

static GHashTable *index_wanted(const GArray *jobs)
{
    GHashTable *wanted = summary_job_table_new(NULL);
    FOR_ROWS (const struct job_key, job, jobs) {
        struct job_key key = {g_intern_string(job->name), g_intern_string(job->output)};
        g_hash_table_insert(wanted, g_memdup2(&key, sizeof key), NULL);
    }
    return wanted;
}

struct history_trend *history_trend_new(struct series *series, const GArray *jobs, GHashTable *sums,
                                        GError **error)
{
    if (!changes_complete(series, MOST_MISSING, error))
        return NULL;
    g_autoptr(history_trend) self = g_new(struct history_trend, 1);
    *self = (struct history_trend){
        .placing = placing_new(series, series->builds->len),
        .steps = g_array_new(FALSE, FALSE, sizeof(struct history_step)),
        .creep = {.jobs = g_array_new(FALSE, FALSE, sizeof(struct creeping_job)),
                  .causes = g_new0(char *, 1)},
        .causes = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
    };
    g_array_set_clear_func(self->creep.jobs, creeping_job_clear);
    self->is_of_whole_builds = jobs || self->placing->wall.builds->len;
    g_autoptr(GHashTable) wanted = jobs ? index_wanted(jobs) : NULL;
    if (wanted && !job_trend_place(series, self->placing, wanted, sums, self->causes, error))
        return NULL;
    self->growth = growth_of(&self->placing->cpu);
    self->wall_growth = growth_of(&self->placing->wall);
    struct stretch stretch = find_cpu_steps(self);
    find_wall_steps(self);
    return explain_creep(self, series, stretch, wanted, error) ? g_steal_pointer(&self) : NULL;
}

void history_trend_free(struct history_trend *self)
{
    placing_free(self->placing);
    g_array_unref(self->steps);
    g_array_unref(self->creep.jobs);
    g_strfreev(self->creep.causes);
    g_ptr_array_unref(self->causes);
    g_free(self);
}
