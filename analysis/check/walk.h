/*
 * Answers whether one declared target leads to another. A search goes only as far as it must, and
 * the next question about the same target goes on from there. Each answer marks the edges of one
 * shortest way as used, so the edges that stay unmarked can all be dropped together.
 */
#pragma once

#include "analysis/files/file_history.h"
#include "analysis/jobs/targets.h"

struct walks;

struct walks *walks_new(const struct jobs *jobs, const struct file_history *history);
void walks_free(struct walks *walks);

/** Whether the driver finishes @earlier before it starts @later. */
bool walks_orders(struct walks *walks, uint32_t later, uint32_t earlier);

/**
 * Whether a change to @path, or a new run of @maker if that is not 0, makes @target out of date.
 * This follows a file into the graph of the driver that makes it.
 */
bool walks_reruns(struct walks *walks, uint32_t target, uint32_t path, uint32_t maker);

/** Counts @steps against the limit of all searches. Past that it returns false, and each question
 * gets the answer yes. */
bool walks_spend(struct walks *walks, uint32_t steps);

/** Whether an answer has relied on the edge with that number. */
bool walks_used(const struct walks *walks, uint32_t edge);
