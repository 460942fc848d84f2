/*
 * Sends the tracer's events to the consumer, and gives processes and paths their ids. If the
 * consumer falls far behind, file events are dropped and that becomes a gap; if it is gone or the
 * recording is over, every call here does nothing.
 */
#pragma once

#include "recorder/sys/path_resolver.h"
#include "recorder/tracer/tracer.h"

struct emitter *emitter_new(int fd);

/** Whether events still go anywhere, and so are worth working out. */
bool emit_is_on(const struct tracer *tracer);

void emit(struct tracer *tracer, const struct event *event);
void emit_secret(struct tracer *tracer, const char *variable);

/** Emits @spawn under a new process id, which it returns. */
uint32_t emit_spawn(struct tracer *tracer, int64_t ts_ns, struct process_spawn spawn);

/** Returns the id of @node, defining it on first use; 0 for NULL. */
uint32_t emit_path(struct tracer *tracer, struct path_node *node);

/** Emits @file for @path and @to (or NULL), adding the flags that the type of @path implies. */
void emit_file(struct tracer *tracer, int64_t ts_ns, struct file_event file, struct path_node *path,
               struct path_node *to);

/** Emits a gap, unless the same was said before or there are very many of its kind. */
void emit_gap(struct tracer *tracer, const char *kind, uint32_t process, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/** Emits the last event. Flushing goes on until all is written. */
void emit_end(struct tracer *tracer);

void emit_flush(struct tracer *tracer, bool wait);
