/* The fit of levels, on made-up series whose true levels are known. */
#include "history/levels.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    COUNT = 400,
    STEP_AT = 150,
    ROUNDS = 100
};

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* It creeps up, and steps once. At every twentieth point all jobs change, so the change is unsure.
 */
static double make_series(GRand *random, struct level_point *points)
{
    double level = 0;
    for (size_t i = 0; i < COUNT; i++) {
        double change = i == STEP_AT ? 0.05 : 0.0005, error = i % 20 ? 0.003 : 0.05;
        level += i ? change : 0;
        bool is_slow = g_rand_boolean(random);
        points[i] =
            (struct level_point){level + 0.4 * is_slow + 0.1 * normal(random),
                                 is_slow ? "slow" : "fast", change + error * normal(random), error};
    }
    return level;
}

Test(levels, the_growth_is_within_its_interval_and_the_one_step_is_found)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned covered = 0, found = 0, false_steps = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct level_point points[COUNT];
        double growth = make_series(random, points), error = levels_fit(points, COUNT);
        /* The changes alone would be off by 0.23. */
        cr_assert_lt(error, 0.05);
        covered += fabs(points[COUNT - 1].level - points[0].level - growth) < 1.96 * error;
        for (size_t at = 1; at < COUNT; at++)
            *(at == STEP_AT ? &found : &false_steps) += levels_step_at(points, COUNT, at, 0.03);
    }
    cr_expect_geq(covered, 90);
    cr_expect_eq(found, ROUNDS);
    cr_expect_leq(false_steps, 2);
}
