/*
 * Folds a recording into stacks with weights, as flame graphs show them. A recording may hold
 * stacks of several kinds, whose weights cannot be added, so one folding has one kind.
 */
#pragma once

#include "model/profile/profile.h"
#include "model/recording.h"

struct stack_kind {
    const char *name;
    enum profile_format format; /* PROFILE_FORMAT_COUNT for the build's own processes */
};

/** Returns the struct stack_kind that @recording has, the most useful first. */
GArray *folding_kinds(const struct recording *recording);

/**
 * Calls @visit for each "root;child;leaf" of @kind that has any weight, in sorted order. Returns a
 * constant sentence for each limit that was met, in an array for the caller to free.
 */
GPtrArray *folding_visit(struct recording *recording, const struct stack_kind *kind,
                         void (*visit)(const char *stack, uint64_t weight, void *data), void *data);
