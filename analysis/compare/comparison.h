/* Compares the recordings of a base with new ones. docs/internals/comparing.md has the method. */
#pragma once

#include "analysis/compare/result.h"

/** Each side has at least one snapshot of @set. All three must outlive the result. */
struct comparison *comparison_new(const struct snapshot_set *set, struct side base,
                                  struct side new);
void comparison_free(struct comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison, comparison_free)

/* From best to worst. */
enum gate_result {
    GATE_PASSED,
    GATE_UNSURE,   /* over the limit but within the noise */
    GATE_UNJUDGED, /* comparison_obstacle() says why */
    GATE_TRIPPED,
};

/** Whether @kind grew by more than @limit (0.05 is 5%), and stands out from the noise. */
enum gate_result comparison_gate(const struct comparison *comparison, enum metric_kind kind,
                                 double limit);

/** Returns what keeps @kind from being judged in full, and what to do about it; or NULL. */
const char *comparison_obstacle(const struct comparison *comparison, enum metric_kind kind);

/**
 * Returns a snapshot that has no standard streams, if another has them and a shell is a driver;
 * else NULL. The same pipelines then make different jobs.
 */
const struct snapshot *comparison_find_streamless(struct side base, struct side new);
