#include "history/placing.h"

#include "base/arrays.h"

#include <math.h>

struct placed_builds placed_builds_new(void)
{
    return (struct placed_builds){g_ptr_array_new(),
                                  g_array_new(FALSE, FALSE, sizeof(struct level_point))};
}

void placed_builds_clear(struct placed_builds *placed)
{
    g_ptr_array_unref(placed->builds);
    g_array_unref(placed->points);
}

void placed_builds_add(struct placed_builds *placed, const struct history_build *build,
                       struct level_point point)
{
    g_ptr_array_add(placed->builds, (void *)build);
    g_array_append_val(placed->points, point);
}

struct level_point placing_point(const struct history_build *build, double ns)
{
    return (struct level_point){log(ns + 1), build->sum.machine, 0, LEVEL_UNKNOWN_ERROR};
}

/* Returns the latest build's family, unless that build is alone in it; then the largest. */
static uint32_t find_families(const struct series *series, guint count, GHashTable *by_id)
{
    g_autofree uint32_t *sizes = g_new0(uint32_t, count);
    uint32_t largest = 0;
    for (guint i = 0; i < count; i++) {
        struct history_build *build = series_at(series, i);
        const struct stored_change *change = build->change;
        const struct history_build *base = change ? g_hash_table_lookup(by_id, change->base) : NULL;
        build->family = base                              ? base->family
                        : i && (!change || *change->base) ? series_at(series, i - 1)->family
                                                          : i;
        if (++sizes[build->family] >= sizes[largest])
            largest = build->family;
        g_hash_table_insert(by_id, build->id, build);
    }
    uint32_t latest = series_at(series, count - 1)->family;
    return sizes[latest] > 1 ? latest : largest;
}

static void add_whole(struct placed_builds *cpu, struct placed_builds *wall,
                      const struct history_build *build)
{
    const struct history_build *last =
        cpu->builds->len ? cpu->builds->pdata[cpu->builds->len - 1] : NULL;
    const struct stored_change *change = build->change;
    /* Two that could not be compared as wholes show that the smaller only looked like one. */
    if (last && change && change->is_by_job && series_has_far_fewer_jobs(build, last))
        return;
    if (last && change && change->is_by_job && series_has_far_fewer_jobs(last, build) &&
        cpu->builds->len == 1) {
        g_ptr_array_set_size(cpu->builds, 0);
        g_array_set_size(cpu->points, 0);
        g_ptr_array_set_size(wall->builds, 0);
        g_array_set_size(wall->points, 0);
    }
    struct level_point work = placing_point(build, (double)build->sum.cpu_ns);
    struct level_point length = placing_point(build, (double)build->sum.own_wall_ns);
    if (last && change && !change->is_by_job && g_str_equal(change->base, last->id)) {
        level_set_change(&work, change->cpu);
        level_set_change(&length, change->wall);
    }
    placed_builds_add(cpu, build, work);
    placed_builds_add(wall, build, length);
}

/* A build that ran some jobs moves the level by what those jobs gained. */
static struct level_point follow(struct history_build *build, double level, GHashTable *by_id)
{
    struct level_point point = {.level = level, .jump_error = LEVEL_UNKNOWN_ERROR};
    const struct stored_change *change = build->change;
    const struct history_build *base = change ? g_hash_table_lookup(by_id, change->base) : NULL;
    if (!base)
        return point;
    build->time_factor = CLAMP(base->time_factor * change->time_factor, 0.1, 10);
    double share = change->base_cpu_ns / base->time_factor / exp(level);
    level_set_change(&point, (struct interval){change->cpu.estimate * share,
                                               change->cpu.low * share, change->cpu.high * share});
    point.level += point.change;
    point.jump_error = point.change_error;
    return point;
}

/* Without a whole build, the dearest has to stand for one. */
static double dearest_level(const GPtrArray *builds)
{
    int64_t cpu_ns = 0;
    FOR_ITEMS (const struct history_build, build, builds)
        cpu_ns = MAX(cpu_ns, build->sum.cpu_ns);
    return log((double)cpu_ns + 1);
}

static void place_all(struct placing *self, const GPtrArray *family,
                      const struct placed_builds *whole, GHashTable *by_id)
{
    double level = dearest_level(family), variance = 0;
    guint next = 0;
    FOR_ITEMS (struct history_build, build, family) {
        struct level_point point;
        if (next < whole->builds->len && whole->builds->pdata[next] == build) {
            point = *placed_point(whole, next++);
            build->time_factor = exp(point.measured - point.level);
            variance = pow(whole->growth_error, 2);
        } else if (next || !whole->builds->len) {
            point = follow(build, level, by_id);
            variance += pow(point.change_error, 2);
        } else {
            continue;
        }
        placed_builds_add(&self->cpu, build, point);
        level = point.level;
    }
    self->cpu.growth_error = sqrt(variance);
}

struct placing *placing_new(const struct series *series, guint count)
{
    struct placing *self = g_new(struct placing, 1);
    *self = (struct placing){placed_builds_new(), placed_builds_new()};
    if (!count)
        return self;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t chosen = find_families(series, count, by_id);
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    struct placed_builds whole = placed_builds_new();
    FOR_FIRST_ITEMS (struct history_build, build, series->builds, count) {
        build->time_factor = 1;
        if (build->family != chosen)
            continue;
        g_ptr_array_add(family, build);
        if (build->is_whole)
            add_whole(&whole, &self->wall, build);
    }
    self->strangers = count - family->len;
    whole.growth_error = levels_fit((struct level_point *)whole.points->data, whole.points->len);
    self->wall.growth_error =
        levels_fit((struct level_point *)self->wall.points->data, self->wall.points->len);
    place_all(self, family, &whole, by_id);
    placed_builds_clear(&whole);
    return self;
}

void placing_free(struct placing *self)
{
    placed_builds_clear(&self->cpu);
    placed_builds_clear(&self->wall);
    g_free(self);
}
