/*
 * Collects file events and writes them as one Files record. Grouping them by process and storing
 * each column apart turns the includes that compilers share into runs that deflate well.
 */
#pragma once

#include "model/event.h"
#include "tracefmt/wire.h"

struct file_batch;

struct file_batch *file_batch_new(void);
void file_batch_free(struct file_batch *batch);

/** Adds an event. Returns true if the batch is now full, and so must be written. */
bool file_batch_add(struct file_batch *batch, int64_t ts_ns, const struct file_event *file);

bool file_batch_is_empty(const struct file_batch *batch);

/** Appends the record to @out as @field and empties the batch. Each process's events keep their
 * order. */
void file_batch_write(struct file_batch *batch, struct wire *out, uint32_t field);
