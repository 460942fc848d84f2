#include "analysis/compare/trend.h"

#include <math.h>

enum {
    WINDOW = 3, /* recordings compared on each side of a possible step */
};

#define SMALLEST_STEP 0.03

static double cost_of(const struct trend *self, const struct snapshot *snapshot)
{
    return (double)(self->has_cpu ? snapshot->cpu_ns : snapshot->wall_ns);
}

static struct side one(const struct snapshot *const *snapshot)
{
    return (struct side){snapshot, 1};
}

const struct interval *trend_change(const struct comparison *step)
{
    return &step->metrics[step->has_cpu ? METRIC_CPU : METRIC_WALL].change;
}

/* Each recording is measured against one anchor, so that errors do not add up along the way. */
static void place_point(struct trend *self, const struct snapshot_set *set,
                        struct trend_point *point, const struct snapshot *anchor)
{
    g_autoptr(comparison) against = comparison_new(set, one(&anchor), one(&point->snapshot));
    point->measured_ns = cost_of(self, point->snapshot);
    point->comparable = against->comparable;
    point->steady_ns = cost_of(self, anchor) * (1 + trend_change(against)->estimate);
}

/* The latest base recording that is like the new one; failing that, the latest. */
static const struct snapshot *choose_anchor(const struct snapshot_set *set, struct side base,
                                            struct side new)
{
    for (uint32_t i = base.count; i-- > 0;) {
        g_autoptr(comparison) against =
            comparison_new(set, one(&base.snapshots[i]), one(&new.snapshots[new.count - 1]));
        if (against->comparable)
            return base.snapshots[i];
    }
    return side_latest(base);
}

static double jump_at(struct trend_point *const *points, uint32_t at)
{
    return log((points[at]->steady_ns + 1) / (points[at - 1]->steady_ns + 1));
}

/* Whether the jump at @at is undone by the next recording, or undoes the one before. */
static bool is_spike(struct trend_point *const *points, uint32_t count, uint32_t at, uint32_t since)
{
    double jump = jump_at(points, at);
    bool is_undone = at + 1 < count && fabs(jump + jump_at(points, at + 1)) < fabs(jump) / 2;
    bool undoes = at - 1 > since && fabs(jump + jump_at(points, at - 1)) < fabs(jump) / 2;
    return is_undone || undoes;
}

/*
 * Whether most of a rise comes from new jobs, flags, programs or inputs. Later commits will have
 * those too, unlike a cold cache or a cost with no cause.
 */
static bool is_in_project(const struct comparison *step)
{
    double all_ns = 0, lasting_ns = 0;
    for (const struct job_change *job = step->jobs; job < step->jobs + step->job_count; job++) {
        if (!job->counts || !job->new || job->work_ns.estimate <= 0)
            continue;
        all_ns += job->work_ns.estimate;
        bool lost_cache = job->base && job->base->cache && !job->base->ran_compiler;
        if (!job->base || (job->causes.evidence >= EVIDENCE_POTENT && !lost_cache))
            lasting_ns += job->work_ns.estimate;
    }
    return 2 * lasting_ns > all_ns;
}

/* A jump is a step if a comparison of the recordings around it bears it out. */
static void find_steps(struct trend *self, const struct snapshot_set *set,
                       struct trend_point *const *points)
{
    const struct snapshot *const *snapshots = (const struct snapshot *const *)self->usable->pdata;
    uint32_t count = self->usable->len, since = 0, before = 0;
    for (uint32_t at = 1; at < count; at++) {
        double jump = jump_at(points, at);
        if (fabs(jump) < SMALLEST_STEP || is_spike(points, count, at, since))
            continue;
        uint32_t first = at - MIN(at - since, WINDOW), end = at + 1;
        while (end < MIN(count, at + WINDOW) && fabs(jump_at(points, end)) < fabs(jump) / 2)
            end++;
        g_autoptr(comparison) step =
            comparison_new(set, (struct side){snapshots + first, at - first},
                           (struct side){snapshots + at, end - at});
        const struct interval *change = trend_change(step);
        bool is_sure = jump > 0 ? change->low > 0 : change->high < 0;
        if (step->comparable && is_sure && fabs(change->estimate) >= SMALLEST_STEP) {
            points[at]->step = step;
            g_ptr_array_add(self->steps, g_steal_pointer(&step));
            before = since;
            since = at;
        }
    }
    self->baseline = (struct side){snapshots + since, count - since};
    if (since == 0 || since < count - 1)
        return;
    /* One recording after a step may be an outlier. Against only one other, the faster is safe. */
    bool is_rise = jump_at(points, since) > 0;
    if (is_rise ? !is_in_project(points[since]->step) : since - before > 1) {
        self->baseline = (struct side){snapshots + before, since - before};
        self->doubted = snapshots[since];
    }
}

struct trend *trend_new(const struct snapshot_set *set, struct side base, struct side new)
{
    struct trend *self = g_new0(struct trend, 1);
    self->count = base.count + new.count;
    self->points = g_new0(struct trend_point, self->count);
    self->usable = g_ptr_array_new();
    self->steps = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free);
    self->has_cpu = true;
    for (uint32_t i = 0; i < self->count; i++) {
        struct trend_point *point = &self->points[i];
        point->is_new = i >= base.count;
        point->snapshot = sides_at(base, new, i);
        self->has_cpu &= point->snapshot->has_cpu;
    }

    const struct snapshot *anchor = choose_anchor(set, base, new);
    g_autoptr(GPtrArray) usable_points = g_ptr_array_new();
    for (struct trend_point *point = self->points; point < self->points + self->count; point++) {
        place_point(self, set, point, anchor);
        if (point->snapshot == anchor || (point->comparable && !point->is_new)) {
            g_ptr_array_add(usable_points, point);
            g_ptr_array_add(self->usable, (void *)point->snapshot);
        }
    }
    find_steps(self, set, (struct trend_point *const *)usable_points->pdata);
    /* If only one of several base recordings is like the new build, it may be an outlier too. */
    if (self->usable->len == 1 && base.count > 2) {
        g_ptr_array_set_size(self->usable, 0);
        for (uint32_t i = 0; i < base.count; i++) {
            if (base.snapshots[i] != anchor)
                g_ptr_array_add(self->usable, (void *)base.snapshots[i]);
        }
        self->baseline =
            (struct side){(const struct snapshot *const *)self->usable->pdata, self->usable->len};
        self->doubted = anchor;
    }
    return self;
}

void trend_free(struct trend *self)
{
    g_ptr_array_unref(self->steps);
    g_ptr_array_unref(self->usable);
    g_free(self->points);
    g_free(self);
}
