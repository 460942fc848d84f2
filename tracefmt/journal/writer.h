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

/** Adds @event, writing a chunk when one is full. A failure is kept for the next flush to report.
 */
void journal_writer_add(struct journal_writer *writer, const struct event *event);

/** Writes all that is pending. Once it has failed, the writer drops events and fails again. */
bool journal_writer_flush(struct journal_writer *writer, GError **error);

/**
 * Flushes, and filters all the journal again if the filter has learnt anything since last time.
 * Returns its bytes if they changed, else NULL. The file gets them too, unless it has no room.
 */
GBytes *journal_writer_revise(struct journal_writer *writer);
