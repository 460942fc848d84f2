#include "history/levels.h"

#include "base/statistics.h"

#include <math.h>

#define RISK 0.01          /* of calling any of a trend's jumps a step by luck */
#define LEAST_ERROR 0.0005 /* of a change, even if no job differs */
#define MACHINE_NOISE 0.1  /* at least; a slow spell lasts, so neighbours understate it */
#define MACHINE_PASSES 4

/* What the points on one side say of a level. A precision of 0 means nothing. */
struct belief {
    double mean, precision;
};

static struct belief combine(struct belief a, struct belief b)
{
    double precision = a.precision + b.precision;
    return (struct belief){(a.mean * a.precision + b.mean * b.precision) / precision, precision};
}

static struct belief carry(struct belief belief, double change, double error)
{
    return (struct belief){belief.mean + change,
                           belief.precision / (1 + belief.precision * error * error)};
}

void level_set_change(struct level_point *point, struct interval interval)
{
    point->change = log1p(MAX(interval.estimate, -0.99));
    double width = log1p(MAX(interval.high, -0.99)) - log1p(MAX(interval.low, -0.99));
    point->change_error = MAX(width / 2 / Z_95, LEAST_ERROR);
}

static double measure_noise(const struct level_point *points, size_t count)
{
    g_autoptr(GArray) surprises = observations_new();
    for (size_t i = 1; i < count; i++) {
        if (points[i].change_error < LEVEL_UNKNOWN_ERROR &&
            g_str_equal(points[i].machine, points[i - 1].machine))
            observations_add(surprises,
                             points[i].measured - points[i - 1].measured - points[i].change, 1);
    }
    return MAX(MACHINE_NOISE, observations_spread(surprises, 0, 2, MACHINE_NOISE) / G_SQRT2);
}

static double smooth(struct level_point *points, size_t count, const double *offsets, double noise)
{
    g_autofree struct belief *forward = g_new(struct belief, count);
    struct belief seen = {.precision = 1 / (noise * noise)}, belief = {0};
    double chain_variance = 0;
    for (size_t i = 0; i < count; i++) {
        seen.mean = points[i].measured - offsets[i];
        forward[i] = belief =
            combine(carry(belief, points[i].change, points[i].change_error), seen);
        chain_variance += i ? pow(points[i].change_error, 2) : 0;
    }
    struct belief later = {0};
    for (size_t i = count; i-- > 0;) {
        points[i].level = combine(forward[i], later).mean;
        seen.mean = points[i].measured - offsets[i];
        belief = combine(later, seen);
        if (i > 0) {
            double from_sides = 1 / belief.precision + 1 / forward[i - 1].precision;
            points[i].jump_error = 1 / sqrt(1 / from_sides + 1 / pow(points[i].change_error, 2));
        }
        later = carry(belief, -points[i].change, points[i].change_error);
    }
    /* The two ends share their evidence, so the smaller error is a bound and no more. */
    return sqrt(MIN(chain_variance, 1 / belief.precision + 1 / forward[count - 1].precision));
}

struct machine_sum {
    double excess;
    size_t count;
};

/* Sets how much more each point's kind of machine takes than the last point's. */
static void measure_machines(const struct level_point *points, size_t count, double *offsets)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (size_t i = 0; i < count; i++) {
        struct machine_sum *sum = g_hash_table_lookup(sums, points[i].machine);
        if (!sum)
            g_hash_table_insert(sums, (char *)points[i].machine,
                                sum = g_new0(struct machine_sum, 1));
        sum->excess += points[i].measured - points[i].level;
        sum->count++;
    }
    const struct machine_sum *last = g_hash_table_lookup(sums, points[count - 1].machine);
    for (size_t i = 0; i < count; i++) {
        const struct machine_sum *sum = g_hash_table_lookup(sums, points[i].machine);
        offsets[i] = sum->excess / (double)sum->count - last->excess / (double)last->count;
    }
}

/* A first guess at the machines: what is left of a difference where one kind follows another. */
static void guess_machines(const struct level_point *points, size_t count, double *offsets)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = count; i-- > 0;) {
        const double *offset = g_hash_table_lookup(known, points[i].machine);
        if (offset)
            offsets[i] = *offset;
        else if (i + 1 < count)
            offsets[i] = points[i].measured -
                         (points[i + 1].measured - offsets[i + 1] - points[i + 1].change);
        g_hash_table_insert(known, (char *)points[i].machine, &offsets[i]);
    }
}

double levels_fit(struct level_point *points, size_t count)
{
    if (!count)
        return 0;
    g_autofree double *offsets = g_new0(double, count);
    double noise = measure_noise(points, count);
    guess_machines(points, count, offsets);
    for (int pass = 1; pass < MACHINE_PASSES; pass++) {
        smooth(points, count, offsets, noise);
        measure_machines(points, count, offsets);
    }
    return smooth(points, count, offsets, noise);
}

static double jump_at(const struct level_point *points, size_t at)
{
    return points[at].level - points[at - 1].level;
}

static bool undo_each_other(double first, double second)
{
    return fabs(first + second) < MAX(fabs(first), fabs(second)) / 3;
}

/* Whether the jump at @at is undone by the next point, or undoes the one before. */
static bool is_spike(const struct level_point *points, size_t count, size_t at)
{
    return (at + 1 < count && undo_each_other(jump_at(points, at), jump_at(points, at + 1))) ||
           (at > 1 && undo_each_other(jump_at(points, at - 1), jump_at(points, at)));
}

bool levels_step_at(const struct level_point *points, size_t count, size_t at, double smallest)
{
    double jump = jump_at(points, at);
    /* A slow spell of the machine moves the level too, but no comparison bears it out. */
    return fabs(expm1(jump)) >= smallest && points[at].change / jump > 0.5 &&
           fabs(jump) > statistics_threshold(RISK, (double)count) * points[at].jump_error &&
           !is_spike(points, count, at);
}
