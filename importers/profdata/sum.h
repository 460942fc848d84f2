/*
 * Adds up LLVM profiles as 'llvm-profdata merge' does, one at a time, so that memory grows with the
 * distinct functions and not with the files.
 *
 * Records with the same name and hash become one, also within a file. Counts stop at their largest
 * value. A record that differs in shape from the first of its name and hash is left out. Both
 * events are told in the notes of the sum.
 */
#pragma once

#include "model/profile/profile.h"

typedef struct profdata_sum profdata_sum;

/** Returns a sum of nothing, whose profile will be called @source. */
struct profdata_sum *profdata_sum_new(const char *source);
void profdata_sum_free(struct profdata_sum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profdata_sum, profdata_sum_free)

/**
 * Adds @part, which is not kept. Fails, naming it and changing nothing, if it was instrumented in a
 * way that cannot be added to those before.
 */
bool profdata_sum_add(struct profdata_sum *sum, const struct profile *part, GError **error);

/** Returns the sum, owned by the caller. Afterwards @sum can only be freed. */
struct profile *profdata_sum_finish(struct profdata_sum *sum);
