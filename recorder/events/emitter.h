/*
 * Sends the tracer's events to the writer, and gives processes and paths their ids. If the writer
 * falls far behind, file events are dropped and that becomes a gap. If it is gone or the recording
 * is over, every call here does nothing.
 */
#pragma once

#include "model/event.h"
#include "model/gap_kinds.h"
#include "recorder/states/sighting.h"
#include "recorder/sys/path_resolver.h"

#include <glib.h>

struct emitter;

/** Returns an emitter that takes over the pipe @fd. It lasts as long as the process. */
struct emitter *emitter_new(int fd);

/** Sets the time of the gaps and paths that follow. */
void emitter_set_time(struct emitter *emitter, int64_t now_ns);

/** From now on, emit_file() does nothing. */
void emitter_ignore_files(struct emitter *emitter);

/** Whether events still go anywhere, and so are worth working out. */
bool emitter_is_on(const struct emitter *emitter);

/** Whether a file event would be emitted now. */
bool emitter_takes_files(const struct emitter *emitter);

/** Writes what the pipe will take, or with @wait all. Returns false once it has closed the pipe. */
bool emitter_flush(struct emitter *emitter, bool wait);

void emit(struct emitter *emitter, const struct event *event);
void emit_secret(struct emitter *emitter, const char *variable);
void emit_sighting(struct emitter *emitter, const struct sighting *sighting);

/** Emits @spawn under a new process id, which it returns. */
uint32_t emit_spawn(struct emitter *emitter, int64_t ts_ns, struct process_spawn spawn);

/** Returns the id of @node, defining it on first use; 0 for NULL. */
uint32_t emit_path(struct emitter *emitter, struct path_node *node);

/** Emits @file for @path and @to (or NULL). Returns false if it was dropped. */
bool emit_file(struct emitter *emitter, int64_t ts_ns, struct file_event file,
               struct path_node *path, struct path_node *to);

/** Emits a gap, unless the same was said before or there are very many of its kind. */
void emit_gap(struct emitter *emitter, enum gap_kind kind, uint32_t process, const char *format,
              ...) G_GNUC_PRINTF(4, 5);

/** Emits the last event. Flushing goes on until all is written. */
void emit_end(struct emitter *emitter, int64_t ts_ns, const struct build_end *end);
