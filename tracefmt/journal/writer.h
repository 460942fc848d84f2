/* Streams events to a file as they happen. Whatever was flushed can be read. */
#pragma once

#include "model/event.h"
#include "model/text_filter.h"

#include <glib.h>

typedef struct journal_writer journal_writer;

/**
 * Starts a journal on @fd, which stays the caller's. Every text passes through @filter, unless that
 * is NULL. A record that it changes is also kept in memory as it was.
 */
struct journal_writer *journal_writer_new(int fd, struct text_filter *filter);
void journal_writer_free(struct journal_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(journal_writer, journal_writer_free)

/** Notes in the header where the recording is to be saved. Call it before anything is added. */
void journal_writer_name_output(struct journal_writer *writer, const char *path);

/** Adds @event, writing a chunk when one is full. A failure is kept for the next flush to report.
 */
void journal_writer_add(struct journal_writer *writer, const struct event *event);

struct declared_graph;

/** Adds @graph, after the build's end and after the graphs of earlier processes. */
void journal_writer_add_declared(struct journal_writer *writer, const struct declared_graph *graph);

/** Writes all that is pending. Once it has failed, the writer drops events and fails again. */
bool journal_writer_flush(struct journal_writer *writer, GError **error);

/**
 * Flushes, and filters all the journal again if the filter has learnt anything since last time.
 * Returns whether it changed. If it did and the file has no room for that, the file stays as it was
 * and *@unstored, unless @unstored is NULL, is set to the new bytes.
 */
bool journal_writer_revise(struct journal_writer *writer, GBytes **unstored);
