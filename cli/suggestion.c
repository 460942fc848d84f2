#include "cli/suggestion.h"

#include <glib.h>

enum {
    LONGEST_WORD = 32
};

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    size_t typed_length = strlen(suggestion->typed), name_length = strlen(name);
    if (typed_length < 3 || typed_length > LONGEST_WORD || name_length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, name, name_length);
    if (g_str_has_prefix(name, suggestion->typed))
        distance = MIN(distance, 1);
    if (distance <= typed_length / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
