/* Streams events to a file as they happen, in bounded memory. Whatever was flushed can be read. */
#pragma once

#include "model/event.h"

#include <glib.h>

typedef struct journal_writer journal_writer;

/** Starts a journal on @fd, which stays the caller's. */
struct journal_writer *journal_writer_new(int fd);
void journal_writer_free(struct journal_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(journal_writer, journal_writer_free)

/** Adds @event, writing a chunk when one is full. A failure is kept for the next flush to report.
 */
void journal_writer_add(struct journal_writer *writer, const struct event *event);

/** Writes all that is pending. Once it has failed, the writer drops events and fails again. */
bool journal_writer_flush(struct journal_writer *writer, GError **error);
