#include "base/statistics.h"

#include "base/arrays.h"
#include "base/order.h"

#include <math.h>

GArray *observations_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct observation));
}

void observations_add(GArray *observations, double value, double weight)
{
    struct observation observation = {value, weight};
    if (weight > 0)
        g_array_append_val(observations, observation);
}

double observations_weight(const GArray *observations)
{
    double weight = 0;
    for (guint i = 0; i < observations->len; i++)
        weight += g_array_index(observations, struct observation, i).weight;
    return weight;
}

DEFINE_ORDER(by_value, struct observation, value, ASCENDING)

double observations_median(GArray *observations)
{
    g_array_sort(observations, by_value);
    const struct observation *all = (const struct observation *)observations->data;
    double left = observations_weight(observations) / 2;
    for (guint i = 0; i < observations->len; i++) {
        left -= all[i].weight;
        if (left == 0 && i + 1 < observations->len)
            return (all[i].value + all[i + 1].value) / 2;
        if (left <= 0)
            return all[i].value;
    }
    return 0;
}

double observations_mean(const GArray *observations, double centre, double reach)
{
    double sum = 0;
    FOR_ROWS (const struct observation, one, observations)
        sum += one->weight * CLAMP(one->value - centre, -reach, reach);
    return observations->len ? centre + sum / observations_weight(observations) : centre;
}

double observations_spread(GArray *observations, double centre, double limit, double prior)
{
    /* What is left of a normal distribution's variance without its furthest tenth. */
    const double trimmed_variance = 0.62;
    const double prior_weight = 2;

    g_autoptr(GArray) distances = observations_new();
    FOR_ROWS (const struct observation, one, observations)
        observations_add(distances, fabs(one->value - centre), one->weight);
    g_array_sort(distances, by_value);
    double total = observations_weight(distances);
    double allowance = total - MAX(1, total / 10) + 1e-9;
    double weight = 0, squares = 0;
    FOR_ROWS (const struct observation, one, distances) {
        if (one->value > limit || weight + one->weight > allowance)
            break;
        weight += one->weight;
        squares += one->weight * one->value * one->value / trimmed_variance;
    }
    return sqrt((squares + prior_weight * prior * prior) / (weight + prior_weight));
}

double statistics_threshold(double risk, double tests)
{
    double low = 0, high = 10;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        if (erfc(middle / G_SQRT2) > risk / MAX(tests, 1))
            low = middle;
        else
            high = middle;
    }
    return high;
}
