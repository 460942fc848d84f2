/*
 * Turns the entries of logs into events, in two steps. Fetching copies them and notes whose they
 * are, so it must come before a thread ends or its process is replaced. Emitting resolves their
 * paths, so it must come before a link or a directory changes.
 */
#pragma once

#include "recorder/backends/inline/logs.h"
#include "recorder/tracer/task.h"

struct entries *entries_new(struct tracer *tracer);

/** Takes what is new in @log, as log_take() does. A log that makes no sense is a gap, and is
 * retired. */
void entries_fetch(struct entries *entries, struct log *log, bool reopen);

/**
 * Emits, in order, the fetched calls that had returned by @cutoff_ticks. Every log must have been
 * fetched since then, or an earlier call could be left to come after a later one.
 */
void entries_emit(struct entries *entries, uint64_t cutoff_ticks);

/** Returns the exec that the holder of @lane had begun, for the caller to free; or NULL. */
struct exec_request *entries_read_exec(const struct lane *lane);

/** Emits the call in @frame, which the stopped @task has made and not logged. */
void entries_recover(struct entries *entries, struct task *task, const struct stub_frame *frame);
